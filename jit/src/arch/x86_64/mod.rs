//! x86-64.

mod assembler;
pub mod crash;
mod disassembly;
mod encoder;
mod prologue;

use super::isa::Isa;
use cranelift_codegen::isa::CallConv;

pub const ISA: Isa = Isa {
    triple: "x86_64-unknown-linux-gnu",
    // Here Cranelift's `tail` convention has the registers of System V.
    convention: CallConv::Tail,
    convention_with_handler: CallConv::SystemV,
    assembler: || Box::<assembler::X86Assembler>::default(),
    saved_registers: prologue::saved_registers,
    disassemble: disassembly::disassemble,
    without_address: disassembly::without_address,
    without_registers: disassembly::without_registers,
};
