//! What runs at the moment of a crash.
//!
//! Unless it says otherwise, the code here runs in signal handlers, or while a parked thread may hold any lock.
//! So it takes no lock, and neither allocates from `malloc` nor formats into the heap.

pub mod arena;
pub mod attempt;
pub mod incident;
pub mod panic;
pub mod signal;
pub mod thread;
pub mod timer;
pub mod x86_64;
