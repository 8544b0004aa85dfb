//! What the compiler must know of an architecture. Each has one such table.

use crate::assembler::Assembler;
use cranelift_codegen::CompiledCode;
use cranelift_codegen::isa::CallConv;
use reprise_abi::arch::SavedRegisters;
use reprise_abi::{Position, Site};
use std::fmt;

pub struct Isa {
    /// Cranelift picks its back end by this.
    pub triple: &'static str,
    /// It passes words as `reprise_abi::Native` takes them, and allows tail calls.
    pub convention: CallConv,
    /// For a call that has a handler. It is the same, but Cranelift trusts the unwinder to restore the preserved
    /// registers. So values can stay in them, and the handler costs nothing until something is thrown.
    pub convention_with_handler: CallConv,
    /// For the baseline compiler.
    pub assembler: fn() -> Box<dyn Assembler>,
    pub saved_registers: fn(&CompiledCode) -> SavedRegisters,
    pub disassemble: fn(&[u8], &[Position]) -> Vec<AsmLine>,
    pub without_address: fn(&str) -> &str,
    pub without_registers: fn(&str) -> String,
}

pub struct AsmLine {
    pub offset: u32,
    pub len: u32,
    pub site: Option<Site>,
    pub text: String,
    /// Whether it is what a register allocator adds: a copy of a whole register, a spill or a reload.
    pub is_move: bool,
}

/// Prints `@SITE OFFSET  TEXT`, both numbers in hexadecimal.
impl fmt::Display for AsmLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let site = self.site.map(|site| site.to_string()).unwrap_or_default();
        write!(f, "{site:5} {:6x}  {}", self.offset, self.text)
    }
}
