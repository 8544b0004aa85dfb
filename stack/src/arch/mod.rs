//! All in this crate that depends on the machine.

mod x86_64;

pub use x86_64::*;
