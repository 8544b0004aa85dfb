//! x86-64.

pub mod crash;
mod disassembly;
mod target;

pub use disassembly::{AsmLine, disassemble};
pub use target::{TRIPLE, Target};
