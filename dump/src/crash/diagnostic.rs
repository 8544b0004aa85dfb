//! Diagnostic threads: they have a heap of their own, and survive the crashes of their steps. Not for signal handlers.

use super::{arena, attempt, handlers};
use nix::sys::signal::SigSet;
use reprise_jit::Progress;
use reprise_stack::signal::fatal_signals;
use reprise_stack::{Attached, Role, STACK_BYTES, watchdog};
use std::io;
use std::thread::Builder;

pub fn builder() -> Builder {
    Builder::new().name("diagnostic".into()).stack_size(STACK_BYTES)
}

/// Makes this new thread a diagnostic thread, and runs `work` on it.
pub fn become_diagnostic<T>(work: impl FnOnce() -> T) -> T {
    handlers::install();
    let _attached = Attached::new(Role::Diagnostic, None);
    Progress::watch_passes();
    attempt::allowing_attempts(|| {
        arena::enter();
        work()
    })
}

/// Leaves this thread only fatal signals and its watchdog. So no handler of the host's runs in a step, and a write that
/// fails gives an error instead of SIGPIPE, SIGXFSZ or SIGTTOU.
pub fn shelter() {
    let mut blocked = SigSet::all();
    for signal in &(fatal_signals() | watchdog::TICK) {
        blocked.remove(signal);
    }
    let _ = blocked.thread_set_mask();
}

/// Runs `work` on a new thread on which [`crate::rerun::rerun`] survives the crashes that it reproduces.
pub fn on_diagnostic_thread<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    let sheltered = || {
        shelter();
        work()
    };
    std::thread::scope(|scope| {
        let thread = builder().spawn_scoped(scope, || become_diagnostic(sheltered))?;
        thread.join().map_err(|_| io::Error::other("the diagnostic thread panicked"))
    })
}
