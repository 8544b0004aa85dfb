//! Everything that examines a VM from outside its own control flow: the stack walker, crash capture, the dump agent,
//! the dump format and replay. This crate knows no interpreter.
//!
//! A crash, step by step:
//!
//! 1. `crash::signal` looks the PC up. A trap site is the program's own error. Anything else becomes an `Incident`,
//!    and the thread parks.
//! 2. `agent` wakes on the diagnostic thread, which takes no lock and allocates from `crash::arena`.
//! 3. `agent::report` writes what needs no compiler, then re-runs each compilation. Every step is a
//!    `crash::attempt`, which survives its own crash or hang.
//! 4. The parked thread dies by its signal.

pub mod agent;
mod catalog;
mod crash;
pub mod format;
pub mod malloc_reserve;
pub mod rerun;
pub mod root;
pub mod sampler;
pub mod walk;

pub use catalog::{Catalog, Installed, Provenance};
pub use crash::arena::Allocator;
pub use crash::attempt::{Failure, STACK_BYTES, on_diagnostic_thread};
pub use crash::incident::{before_exit, is_crashing, raise};
pub use crash::signal::{die_now, name as signal_name};
pub use crash::thread::{hold_signals, release_signals};
pub use crash::timer::Watchdog;
pub use crash::x86_64::registers_of;
pub use root::{Attached, Role};

/// Writes a line of the VM's own to standard error, without the standard library's lock. If that fails there is
/// nowhere to say so.
pub fn say(message: std::fmt::Arguments) {
    let line = format!("vm: {}\n", reprise_bytecode::printable(&message.to_string()));
    let _ = nix::unistd::write(std::io::stderr(), line.as_bytes());
}
