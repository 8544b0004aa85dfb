//! What runs at the moment of a crash.
//!
//! Unless it says otherwise, the code here runs in signal handlers, or while a parked thread may hold any lock.
//! So it takes no lock, and neither allocates from `malloc` nor formats into the heap.

pub mod arena;
pub mod attempt;
pub mod diagnostic;
pub mod ending;
mod futex;
pub mod handlers;
pub mod handover;
pub mod incident;
pub mod listener;
pub mod mailbox;
mod safe_point;
