//! What looks at running guest code from outside its control flow. This crate knows no dump and no interpreter.
//!
//! | Module | Job |
//! | --- | --- |
//! | `catalog` | A VM's methods and bodies, readable at any moment without a lock. |
//! | [`archive`] | Their requests, as plain data. |
//! | [`log`] | The latest events of the JIT, likewise. |
//! | [`bad_reference`] | What explains one, likewise. |
//! | [`walk`] | The stack walker. |
//! | `attach`, [`root`] | Which threads are a VM's, for signal handlers and for the core reader. |
//! | [`signal`] | The handler that tells a trap from a crash. |
//! | [`watchdog`] | Ends a hang. |
//! | [`sampler`] | The profiler. |
//!
//! A trap needs nothing but this crate. A crash ends the process by its signal, unless a crash reporter has attached
//! itself through [`signal::set_crash_handler`].

pub mod arch;
pub mod archive;
mod attach;
pub mod bad_reference;
mod catalog;
mod cause;
mod identity;
mod layout;
pub mod log;
mod memory;
mod panic;
pub mod root;
mod running_time;
pub mod sampler;
pub mod signal;
mod threads;
pub mod walk;
pub mod watchdog;

pub use attach::Attached;
pub use catalog::{Catalog, Installed, Provenance};
pub use cause::{Cause, ShortText};
pub use identity::{Identity, thread_id};
pub use root::Role;
pub use running_time::{Stopwatch, TimeLimit, thread_cpu_time};
pub use signal::{Signal, die_now};
pub use threads::{STACK_BYTES, hold_signals, release_signals, spawn_helper};
pub use watchdog::Watchdog;
