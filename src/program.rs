//! Programs, and the ways to load one.

use crate::Error;
use reprise_bytecode::Format;
use std::path::Path;

/// A verified program. Any number of VMs may share it.
#[derive(Clone)]
pub struct Program(pub(crate) reprise_vm::Program);

impl Program {
    /// Reads a file of `.bc` text, or of WebAssembly in binary or text form.
    pub fn load(path: impl AsRef<Path>) -> Result<Program, Error> {
        reprise_vm::Program::load(path).map(Program)
    }

    /// Reads `.bc` text.
    pub fn from_text(text: &str) -> Result<Program, Error> {
        reprise_vm::Program::parse(text.into(), Format::Bytecode, "<text>".into()).map(Program)
    }

    /// Reads a binary WebAssembly module.
    pub fn from_wasm(bytes: &[u8]) -> Result<Program, Error> {
        reprise_vm::Program::parse(bytes.into(), Format::Wasm, "<module>".into()).map(Program)
    }
}
