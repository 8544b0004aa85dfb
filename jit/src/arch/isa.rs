//! What the compiler must know of an architecture. Each has one such table.

use crate::assembler::Assembler;
use cranelift_codegen::CompiledCode;
use cranelift_codegen::isa::CallConv;
use cranelift_codegen::isa::unwind::UnwindInst;
use regalloc2::PReg;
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
    /// Where that convention begins at an earlier register, so many words of padding come before the context pointer,
    /// and before the result.
    pub padding_with_handler: usize,
    /// For code that is made for this CPU on another.
    pub usual_features: &'static str,
    /// Whether a load has room for [`reprise_abi::FIXED_CONTEXT`]. If not, the pointer is better off in a register.
    pub has_wide_displacements: bool,
    /// Whether a division by zero raises a signal.
    pub division_faults: bool,
    /// Whether a store that faults at its end may have written its beginning. A load must then try the address first.
    pub tears_stores: bool,
    /// For the baseline compiler.
    pub assembler: fn() -> Box<dyn Assembler>,
    /// A register's place in [`SavedRegisters`].
    pub preserved_index: fn(PReg) -> Option<usize>,
    pub disassemble: fn(&[u8], &[Position]) -> Vec<AsmLine>,
    pub without_address: fn(&str) -> &str,
    pub without_registers: fn(&str) -> String,
}

impl Isa {
    /// What a body's prologue saves.
    pub fn saved_registers(&self, code: &CompiledCode) -> SavedRegisters {
        let mut saved = SavedRegisters::default();
        let mut area_below_fp = 0;
        for (_, inst) in &code.buffer.unwind_info {
            match *inst {
                UnwindInst::DefineNewFrame { offset_downward_to_clobbers, .. } => {
                    area_below_fp = offset_downward_to_clobbers
                }
                UnwindInst::SaveReg { clobber_offset, reg } => {
                    let index = (self.preserved_index)(reg.into());
                    let index = index.expect("a body saves only the registers that it must preserve");
                    saved.below_fp[index] = (area_below_fp - clobber_offset) as u8;
                }
                _ => {}
            }
        }
        saved
    }
}

/// The site of the code at an offset.
pub fn site_at(positions: &[Position], offset: usize) -> Option<Site> {
    let known = positions.partition_point(|position| position.offset as usize <= offset);
    positions[..known].last().map(|position| position.site)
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
