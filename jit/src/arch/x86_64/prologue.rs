//! What a body's prologue saves.

use cranelift_codegen::CompiledCode;
use cranelift_codegen::isa::unwind::UnwindInst;
use reprise_abi::arch::{PRESERVED_REGISTERS, SavedRegisters};

pub fn saved_registers(code: &CompiledCode) -> SavedRegisters {
    let mut saved = SavedRegisters::default();
    let mut area_below_fp = 0;
    for (_, inst) in &code.buffer.unwind_info {
        match *inst {
            UnwindInst::DefineNewFrame { offset_downward_to_clobbers, .. } => {
                area_below_fp = offset_downward_to_clobbers
            }
            UnwindInst::SaveReg { clobber_offset, reg } => {
                let index = PRESERVED_REGISTERS.iter().position(|&number| number == reg.hw_enc());
                let index = index.expect("a body saves only the registers that it must preserve");
                saved.below_fp[index] = (area_below_fp - clobber_offset) as u8;
            }
            _ => {}
        }
    }
    saved
}
