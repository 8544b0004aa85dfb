//! Attaches this crate to the signals and panics of the process. `reprise_stack` has taken the traps out already.

use super::incident::Incident;
use super::{attempt, ending, handover, listener};
use crate::settings::Event;
use reprise_stack::signal::{self, Delivery};
use reprise_stack::{Attached, Cause, Identity, Role, Signal};
use std::panic::PanicHookInfo;
use std::sync::Once;

/// Not for signal handlers.
pub fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        Attached::prepare_process();
        signal::set_crash_handler(on_crash);
        let previous = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !take_panic(panic) {
                previous(panic);
            }
        }));
    });
}

/// Makes SIGQUIT an event. Not for signal handlers.
pub fn install_for_user_event() {
    // A fatal signal that is sent to a thread in this handler waits, so that its dump shows the code that was running.
    signal::handle(Signal::SIGQUIT, signal::blocked_in_handlers(), |delivery| {
        handover::report_and_go_on(Incident::of_signal(Event::User, delivery));
    });
}

fn on_crash(delivery: &mut Delivery) {
    let owns_process = listener::settings().is_some_and(|settings| settings.owns_process);
    if owns_process || Identity::current().role.is_some() {
        return report(delivery);
    }
    if delivery.pass_on() {
        return;
    }
    if ending::is_crashing() {
        // Somebody else's crash must not cut a dump short.
        report(delivery);
    } else {
        delivery.die_on_return(delivery.signal);
    }
}

/// Not inlined, so that a fault that is none of ours takes little of a small alternate stack.
#[inline(never)]
fn report(delivery: &mut Delivery) {
    let incident = Incident::of_signal(Event::of_crash(delivery.signal), delivery);
    if delivery.is_own() && attempt::leave_step(delivery, &incident) {
        return;
    }
    // However many more signals come, they do not pile up on this stack.
    let _ = signal::blocked_in_handlers().thread_block();
    if listener::is_this_thread() && delivery.fault_address().is_none() {
        handover::report_crash_later(incident);
    } else {
        delivery.die_on_return(handover::report_crash(incident));
    }
}

/// Sees a panic before anything unwinds. Returns false to leave it to the hook that was there before.
fn take_panic(panic: &PanicHookInfo) -> bool {
    let Some(role) = Identity::current().role else { return false };
    let cause = Cause::of_panic(panic);
    let incident = Incident::abort(Some(cause));
    let is_to_survive = listener::settings().is_some_and(|settings| settings.survive_compiler_panics);
    match role {
        Role::Diagnostic => attempt::note_failure(&incident),
        // The baseline compiler runs on the application thread.
        Role::Compile | Role::Application if is_to_survive && incident.phase.is_some() => {
            handover::report_and_go_on(incident);
            true
        }
        // The agent says what went wrong, and needs no lock for it.
        Role::Compile | Role::Application if listener::is_running() => {
            cause.announce();
            std::process::abort()
        }
        Role::Compile | Role::Application => false,
    }
}
