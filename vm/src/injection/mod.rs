//! Fault injection: `--crash-in` and `--miscompile-in`.
//!
//! It attaches to a VM as its [`crate::observer::Observer`]. Neither the engine nor the runtime knows of it.

mod injector;
mod spec;

pub use crate::observer::Lock;
pub use injector::{HANG_TIME, Injector};
pub use spec::Injection;
