//! Fault injection: the VM's part of `--crash-in` and `--miscompile-in`. A first reading can skip all of it.
//!
//! The engine and the runtime tell the injector what they are about to do, and know nothing of what comes of that.
//! In an ordinary run it has no faults, and nothing does.

mod injector;
mod spec;

pub use injector::HANG_TIME;
pub(crate) use injector::{Injector, strike};
pub(crate) use spec::Locks;
pub use spec::{Injection, Lock};
