//! All that depends on the kind of CPU.

mod x86_64;

pub use x86_64::{AsmLine, TRIPLE, Target, assembler, crash, disassemble, saved_registers};
