//! Turns a panic on one of the VM's threads into a crash, before anything unwinds.

use super::attempt;
use super::incident::{Cause, Incident};
use crate::agent::{self, Event};
use crate::root::{self, Role};
use std::cell::Cell;

thread_local! {
    /// The panic that the coming SIGABRT stands for.
    static PANIC: Cell<Option<(Cause, Cause)>> = const { Cell::new(None) };
}

/// The message and the place of this thread's panic.
pub fn current() -> Option<(Cause, Cause)> {
    PANIC.get()
}

/// Not for signal handlers. Panics on other threads go to the hook that was there before.
pub fn install_hook() {
    let previous = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let Some(role) = root::identity().role else { return previous(panic) };
        let survive = agent::settings().is_some_and(|settings| settings.survive_compiler_panics);
        let cause = Cause::of(format_args!("panic: {}", panic.payload_as_str().unwrap_or("(no message)")));
        let panic_at = panic.location().map(Cause::of).unwrap_or_default();
        let incident = Incident { signal: libc::SIGABRT, cause, panic_at, ..Incident::here(Event::Abort) };
        match role {
            Role::Diagnostic if attempt::note_failure(&incident) => {}
            Role::Diagnostic => previous(panic),
            Role::Compile if survive && incident.phase.is_some() => incident.report_and_go_on(),
            Role::Compile | Role::Application => {
                if !agent::is_running() {
                    // Nobody else would say what went wrong.
                    previous(panic);
                }
                PANIC.set(Some((cause, panic_at)));
                std::process::abort();
            }
        }
    }));
}
