//! All that depends on the kind of CPU.

mod isa;
mod target;
mod x86_64;

pub use isa::AsmLine;
pub use target::{Architecture, Target};
#[cfg(target_arch = "x86_64")]
pub use x86_64::crash;
