//! All of this crate that depends on the processor.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("Reprise runs on Linux on x86-64 only");

mod x86_64;

pub use x86_64::*;
