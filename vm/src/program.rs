//! Loads a program from a file, in any of its formats.

use crate::error::Error;
use reprise_bytecode::{Format, limits, text, wasm};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

/// A verified program, and what messages call it.
#[derive(Clone)]
pub struct Program {
    pub verified: Arc<reprise_bytecode::Program>,
    pub name: String,
}

impl Program {
    pub fn load(path: impl AsRef<Path>) -> Result<Program, Error> {
        let path = path.as_ref();
        let name = path.display().to_string();
        let bytes = read(path).map_err(|error| Error::Load(format!("{name}: {error}")))?;
        let format = format_of(path, &bytes);
        Program::parse(bytes, format, name)
    }

    pub fn parse(bytes: Vec<u8>, format: Format, name: String) -> Result<Program, Error> {
        let invalid = |text: &str, error: &reprise_bytecode::Error| Error::Load(Error::report(&name, text, error));
        let verified = match format {
            Format::Wasm => wasm::import(bytes).map_err(|error| invalid("", &error))?,
            Format::Wat => {
                let source = reprise_bytecode::decode(&bytes);
                wasm::import_text(&source).map_err(|error| invalid(&source, &error))?
            }
            Format::Bytecode => {
                let source = reprise_bytecode::decode(&bytes);
                text::parse(&source).map_err(|error| invalid(&source, &error))?
            }
        };
        Ok(Program { verified: Arc::new(verified), name })
    }
}

/// WebAssembly if the file begins like a module or is named like one, and otherwise `.bc` text.
pub fn format_of(path: &Path, bytes: &[u8]) -> Format {
    let by_name = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "wasm" => Format::Wasm,
        Some(extension) if extension == "wat" => Format::Wat,
        _ => Format::Bytecode,
    };
    Format::of_module(bytes).unwrap_or(by_name)
}

/// Reads a program file, but not one that is over the limit.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let limit = limits::FILE_BYTES as u64;
    let too_large = || io::Error::other(format!("the file is too large: the limit is {} MiB", limit >> 20));
    let file = std::fs::File::open(path)?;
    let size = file.metadata()?.len();
    if size > limit {
        return Err(too_large());
    }
    // A pipe tells no size, so the limit holds for the reading too.
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(too_large());
    }
    Ok(bytes)
}

/// Likewise, for a file of text.
pub fn read_text(path: &Path) -> io::Result<String> {
    Ok(reprise_bytecode::decode(&read(path)?).into())
}
