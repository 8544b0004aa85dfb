//! The dump: its format, the capture of a crash, and the agent that writes it. This crate knows no interpreter or
//! viewer, and attaches to a VM from outside.
//!
//! A crash, step by step:
//!
//! 1. `reprise_stack` finds that a fatal signal is no trap, and calls `crash::handlers`. That makes an `Incident`,
//!    posts it in a mailbox, and parks the thread.
//! 2. `agent::service` wakes on the diagnostic thread, which takes no lock and allocates from `crash::arena`.
//! 3. `writer` writes what needs no compiler, then re-runs each compilation. Every step is a `crash::attempt`,
//!    which survives its own crash or hang.
//! 4. The parked thread dies by its signal.
//!
//! The writer reads nothing but plain memory, so it also serves for a core file and for a process that runs on.

pub mod agent;
mod arch;
mod crash;
mod failure;
pub mod format;
pub mod rerun;
pub mod revision;
mod say;
mod settings;
pub mod writer;

pub use crash::arena::Allocator;
pub use crash::attempt::attempt;
pub use crash::diagnostic::on_diagnostic_thread;
pub use crash::ending::{before_exit, is_crashing};
pub use crash::handover::raise;
pub use crash::listener::is_running as is_listening;
pub use failure::{Failure, FailureCause};
pub use say::{say, say_to};
