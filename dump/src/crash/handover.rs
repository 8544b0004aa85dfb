//! The side of a thread that needs a dump: it posts its incident, and parks while the agent works.
#![expect(unsafe_code)]

use super::ending::{self, GRACE};
use super::incident::Incident;
use super::listener;
use super::mailbox::Pending;
use crate::settings::Event;
use reprise_stack::root::ROOT;
use reprise_stack::{Cause, ShortText, Signal, TimeLimit, sampler, watchdog};
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// Dumps an event that is no crash, if an agent wants it. `cause` may be empty.
pub fn raise(event: Event, cause: &str) {
    let cause = if cause.is_empty() { None } else { Some(Cause::Stated(ShortText::of(cause))) };
    report_and_go_on(Incident::here(event, cause));
}

/// Has the agent dump this event, if it is to, and returns.
pub fn report_and_go_on(incident: Incident) {
    if !listener::wants(incident.event) {
        return;
    }
    let pending = Pending { incident, is_fatal: false };
    // SAFETY: this frame stays until the release.
    if unsafe { pending.post() } {
        sampler::uncounted(|| watchdog::excused(|| pending.wait_until_released()));
    }
}

/// Parks until the dump is over or has had its time. Returns the signal that the process is to die by.
pub fn report_crash(incident: Incident) -> Signal {
    let leads = ending::begin_crash(&incident);
    let pending = Pending { incident, is_fatal: true };
    // A fault of the agent's own, outside every step, leaves nobody to wait for.
    if listener::is_this_thread() {
        return ROOT.fault.fatal_signal();
    }
    if listener::is_running()
        && let Some(settings) = listener::settings()
    {
        let mut time_limit = TimeLimit::new(settings.longest_time() + GRACE);
        // SAFETY: the process ends as soon as this function has returned.
        while !unsafe { pending.post() } && !ending::is_finished() && time_limit.next_wait().is_some() {
            std::thread::sleep(Duration::from_millis(1));
        }
        sampler::uncounted(|| ending::wait_until_finished(&mut time_limit));
    }
    if !leads {
        ending::await_the_end();
    }
    ROOT.fault.fatal_signal()
}

/// For a fatal signal that was sent to the agent's thread. That thread cannot park, so it goes back to what it was
/// doing and finds this in its mail. Only the first such signal counts.
pub fn report_crash_later(incident: Incident) {
    static mut PLACE: MaybeUninit<Pending> = MaybeUninit::uninit();
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    if IS_TAKEN.swap(true, SeqCst) {
        return;
    }
    ending::begin_crash(&incident);
    // The compilation that the thread is in will be over by the time of the dump.
    let incident = Incident { phase: None, ..incident };
    let place = (&raw mut PLACE).cast::<Pending>();
    // SAFETY: the swap has made the place ours, for good.
    unsafe {
        place.write(Pending { incident, is_fatal: true });
        (*place).post();
    }
}
