//! 64-bit Arm.

mod assembler;
#[cfg(target_arch = "aarch64")]
pub mod crash;
mod disassembly;
mod encoder;
mod floats;

use super::isa::Isa;
use cranelift_codegen::isa::CallConv;
use regalloc2::{PReg, RegClass};

pub const ISA: Isa = Isa {
    triple: "aarch64-unknown-linux-gnu",
    convention: CallConv::Tail,
    convention_with_handler: CallConv::SystemV,
    // `tail` begins at x2, and System V at x0.
    padding_with_handler: 2,
    usual_features: "",
    has_wide_displacements: false,
    division_faults: false,
    tears_stores: true,
    assembler: || Box::<assembler::ArmAssembler>::default(),
    preserved_index,
    disassemble: disassembly::disassemble,
    without_address: disassembly::without_address,
    without_registers: disassembly::without_registers,
};

/// x19 to x28, and then d8 to d15.
fn preserved_index(register: PReg) -> Option<usize> {
    match (register.class(), register.hw_enc()) {
        (RegClass::Int, number @ 19..=28) => Some(number - 19),
        (RegClass::Float, number @ 8..=15) => Some(10 + number - 8),
        _ => None,
    }
}
