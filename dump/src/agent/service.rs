//! The agent's thread.

use super::{remote, report};
use crate::crash::attempt::attempt;
use crate::crash::mailbox::{self, Pending};
use crate::crash::{diagnostic, ending, handlers, listener};
use crate::settings::{Event, Settings};
use crate::writer::{keep_spare_descriptor, local_time};
use reprise_stack::{hold_signals, release_signals};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;
use strum::EnumCount;

/// What a dump gets for the code between its steps.
const SPARE_TIME: Duration = Duration::from_secs(5);
const LAST_ACT_TIME: Duration = Duration::from_secs(5);

static LAST_ACT: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();

/// Puts `settings` in force, and starts the agent's thread if it is not running. From its return on, a dump needs
/// nothing of `malloc`, and so signals that were held back are let in.
pub fn configure(settings: Settings) -> std::io::Result<()> {
    static CONFIGURING: Mutex<()> = Mutex::new(());
    let _only_one = CONFIGURING.lock();
    hold_signals();
    handlers::install();
    if settings.wants(Event::User) {
        handlers::install_for_user_event();
    }
    listener::put_in_force(settings);
    let started = if listener::was_started() { Ok(()) } else { start() };
    release_signals();
    started
}

/// Has `act` run after the dump of a crash, as one more step that may fail. Only the first call counts.
pub fn before_dying(act: impl Fn() + Send + Sync + 'static) {
    let _ = LAST_ACT.set(Box::new(act));
}

fn start() -> std::io::Result<()> {
    keep_spare_descriptor();
    local_time::load_time_zone();
    diagnostic::builder().spawn(|| {
        // It takes no signal until it knows itself.
        hold_signals();
        diagnostic::become_diagnostic(serve)
    })?;
    listener::wait_until_listening();
    ending::guard_exit();
    Ok(())
}

fn serve() {
    listener::begin_listening();
    diagnostic::shelter();
    let mut occurrences = [0; Event::COUNT];
    loop {
        let pending = mailbox::wait_for(is_next);
        let event = pending.incident.event;
        occurrences[event as usize] += 1;
        if let Some(settings) = listener::settings() {
            let agent = settings.agent_for(event, occurrences[event as usize]);
            // Each step has its own attempt. This one is for the code between them.
            let _ = attempt(settings.longest_time() + SPARE_TIME, || report::write(settings, agent, pending));
        }
        if pending.is_fatal {
            remote::announce_crash(&pending.incident);
            if let Some(act) = LAST_ACT.get() {
                let _ = attempt(LAST_ACT_TIME, act);
            }
            ending::finish_crash();
        }
        mailbox::release(pending);
    }
}

/// The leading crash comes next or, while there is none, any other event.
fn is_next(pending: &Pending) -> bool {
    if ending::is_crashing() { pending.leads() } else { !pending.is_fatal }
}
