//! x86-64.

pub mod assembler;
pub mod crash;
mod disassembly;
mod prologue;
mod target;

pub use disassembly::{AsmLine, disassemble};
pub use prologue::saved_registers;
pub use target::{TRIPLE, Target};
