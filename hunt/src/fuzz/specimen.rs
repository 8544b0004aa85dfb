//! One program to try, with the calls to make of it. It does the same in every tier, unless the VM has a bug.

pub use super::plan::Source;

use super::small::{self, SmallProgram, caller, mutant, sweep};
use super::{generator, profile, smith};
use crate::edit::TestCase;
use crate::evaluate::{Bits, Machine, State, Stop};
use fastrand::Rng;
use reprise_abi::arch;
use reprise_bytecode::{Error, MethodId, Program, text, wasm};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A mutant's call is not made if it takes more of one of these.
const FUEL_FOR_A_CALL: u64 = 1_500;
const STACK_FOR_A_CALL: u64 = 256 << 10;
const MOST_HEAP: u32 = 2 << 20;
/// After so many such calls, the rest are not made either.
const MOST_DROPPED: usize = 6;

pub struct Specimen {
    pub text: String,
    pub program: Arc<Program>,
    /// `main`, or the `run` of a small program.
    pub entry: MethodId,
    /// The arguments of each.
    pub calls: Vec<Vec<Bits>>,
    /// For all its runs, each as `NAME=VALUE`.
    pub options: Vec<String>,
    /// If it is one: what the corpus may keep of it.
    pub mutant: Option<TestCase>,
}

/// A program that should be valid, and that the VM does not take.
#[derive(Debug, Serialize, Deserialize)]
pub struct Unloadable {
    pub problem: String,
    pub extension: String,
    pub bytes: Vec<u8>,
}

impl Specimen {
    pub fn all_calls(&self) -> Vec<(MethodId, Vec<Bits>)> {
        self.calls.iter().map(|args| (self.entry, args.clone())).collect()
    }
}

pub fn draw(source: &Source, rng: &mut Rng) -> Result<Specimen, Unloadable> {
    match source {
        &Source::Generator { with_objects } => large(generator::program(with_objects, rng), rng),
        &Source::WasmSmith { with_objects } => {
            let module = smith::module(with_objects, rng);
            let import = || smith::program(&wasm::import(module.clone())?, &mut rng.fork());
            large(survive("wasm", &module, import)?, rng)
        }
        Source::Sweep(row) => small(sweep::program(row, rng), rng),
        Source::Mutant { parent, edits, .. } => {
            let parsed = survive("bc", parent.text.as_bytes(), || text::parse(&parent.text))?;
            let (mutant, program) = mutant::draw(TestCase::copy_of(&parsed), parent, *edits, rng);
            let mut specimen = small(program, rng)?;
            drop_endless_calls(&mut specimen);
            Ok(Specimen { mutant: Some(mutant), ..specimen })
        }
    }
}

/// What is run is what the printer makes of the draft, so that the printer is tried too.
fn large(draft: String, rng: &mut Rng) -> Result<Specimen, Unloadable> {
    let mut drafted = survive("bc", draft.as_bytes(), || text::parse(&draft))?;
    if rng.u8(..3) == 0 {
        let mut case = TestCase::copy_of(&drafted);
        profile::make_up_all(&mut case, rng);
        drafted = case.program().expect("a profile that was made up fits");
    }
    let text = text::print(&drafted).to_string();
    let program = survive("bc", text.as_bytes(), || text::parse(&text))?;
    let entry = program.entry().expect("it has a `main`");
    Ok(Specimen { text, program: program.into(), entry, calls: vec![Vec::new()], options: Vec::new(), mutant: None })
}

fn small(SmallProgram { mut case, calls, options }: SmallProgram, rng: &mut Rng) -> Result<Specimen, Unloadable> {
    small::vary_limits(&mut case, rng);
    let tried = case.program().expect("a small program is valid");
    let declared = tried.declarations();
    let signature = declared.signature(tried.find_method("m0").expect("every small program has it"));
    let text = format!("{}\n{}", text::print(&tried), caller::text(declared, signature, rng));
    let program = survive("bc", text.as_bytes(), || text::parse(&text))?;
    let entry = program.find_method(caller::RUN).expect("the caller has it");
    Ok(Specimen { text, program: program.into(), entry, calls, options, mutant: None })
}

/// An edit may have made a loop or a recursion without end. Counting in the program itself would change what the passes
/// make of it, so the evaluator tries each call first.
fn drop_endless_calls(specimen: &mut Specimen) {
    let mut dropped = 0;
    while let Some(endless) = first_endless_call(specimen) {
        dropped += 1;
        let end = if dropped < MOST_DROPPED { endless + 1 } else { specimen.calls.len() };
        specimen.calls.drain(endless..end);
    }
}

fn first_endless_call(specimen: &Specimen) -> Option<usize> {
    let mut machine = Machine::new(&specimen.program, State::new(&specimen.program), FUEL_FOR_A_CALL);
    machine.stack_floor = Some(arch::stack_pointer() - STACK_FOR_A_CALL);
    let has_started = machine.start().is_ok();
    specimen.calls.iter().position(|args| {
        machine.fuel = FUEL_FOR_A_CALL;
        let has_ended = !matches!(machine.call(specimen.entry, args.clone()), Err(Stop::GaveUp));
        !has_started || !has_ended || machine.state.heap.top > MOST_HEAP
    })
}

/// The importer and the parser run here on this `input`, and their panics are findings too.
fn survive<T>(extension: &str, input: &[u8], work: impl FnOnce() -> Result<T, Error>) -> Result<T, Unloadable> {
    let problem = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)) {
        Ok(Ok(result)) => return Ok(result),
        Ok(Err(error)) => error.message,
        Err(_) => "the VM panics as it loads the program".into(),
    };
    Err(Unloadable { problem, extension: extension.into(), bytes: input.into() })
}
