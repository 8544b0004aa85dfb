//! All that depends on the kind of CPU. Without the feature `every-cpu`, only the host's back end is built.

#[cfg(any(target_arch = "aarch64", feature = "every-cpu"))]
mod aarch64;
mod isa;
mod target;
#[cfg(any(target_arch = "x86_64", feature = "every-cpu"))]
mod x86_64;

#[cfg(target_arch = "aarch64")]
pub use aarch64::crash;
pub use isa::{AsmLine, Isa};
pub use target::{Architecture, Target};
#[cfg(target_arch = "x86_64")]
pub use x86_64::crash;
