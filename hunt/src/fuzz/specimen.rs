//! One program to try. The seed and its number decide it, and all the ways in which it is run.

use super::{generator, smith};
use fastrand::Rng;
use reprise_bytecode::{text, wasm};
use xxhash_rust::xxh3::xxh3_64_with_seed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Generator { with_objects: bool },
    WasmSmith { with_objects: bool },
}

impl Source {
    pub fn of(number: u64) -> Source {
        match number % 8 {
            0 => Source::WasmSmith { with_objects: true },
            4 => Source::WasmSmith { with_objects: false },
            2 | 5 | 7 => Source::Generator { with_objects: true },
            _ => Source::Generator { with_objects: false },
        }
    }
}

/// A program that should be valid, and that the VM does not take.
#[derive(Debug)]
pub struct Unloadable {
    pub problem: String,
    pub extension: &'static str,
    pub bytes: Vec<u8>,
}

pub fn rng(seed: u64, number: u64) -> Rng {
    Rng::with_seed(xxh3_64_with_seed(&number.to_le_bytes(), seed))
}

/// The text of a program that does the same in every tier, unless the VM has a bug.
pub fn draw(source: Source, rng: &mut Rng) -> Result<String, Unloadable> {
    let draft = match source {
        Source::Generator { with_objects } => generator::program(with_objects, rng),
        Source::WasmSmith { with_objects } => {
            let module = smith::module(with_objects, rng);
            let imported = survive(|| smith::program(&wasm::import(module.clone())?, &mut rng.fork()));
            imported.map_err(|problem| Unloadable { problem, extension: "wasm", bytes: module })?
        }
    };
    let finished = survive(|| Ok(text::print(&text::parse(&draft)?).to_string()));
    finished.map_err(|problem| Unloadable { problem, extension: "bc", bytes: draft.into() })
}

/// The importer and the parser run in the fuzzer's own process, and their panics are findings too.
fn survive(work: impl FnOnce() -> Result<String, reprise_bytecode::Error>) -> Result<String, String> {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(|error| error.message),
        Err(_) => Err("the VM panics as it loads the program".into()),
    }
}
