//! x86-64.

mod assembler;
#[cfg(target_arch = "x86_64")]
pub mod crash;
mod disassembly;
mod encoder;

use super::isa::Isa;
use cranelift_codegen::isa::CallConv;
use regalloc2::PReg;

pub const ISA: Isa = Isa {
    triple: "x86_64-unknown-linux-gnu",
    // Here Cranelift's `tail` convention has the registers of System V.
    convention: CallConv::Tail,
    convention_with_handler: CallConv::SystemV,
    padding_with_handler: 0,
    // What x86-64-v3 has, as CPUs have had since 2013.
    usual_features: "has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_popcnt has_bmi1 \
        has_bmi2 has_lzcnt",
    has_wide_displacements: true,
    division_faults: true,
    tears_stores: false,
    assembler: || Box::<assembler::X86Assembler>::default(),
    preserved_index,
    disassemble: disassembly::disassemble,
    without_address: disassembly::without_address,
    without_registers: disassembly::without_registers,
};

fn preserved_index(register: PReg) -> Option<usize> {
    assembler::PRESERVED.iter().position(|&preserved| preserved as usize == register.hw_enc())
}
