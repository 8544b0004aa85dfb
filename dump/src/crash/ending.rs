//! How the process ends: by a crash or by an exit, whichever begins first. Neither may tear a dump.
#![expect(unsafe_code)]

use super::futex::EventCount;
use super::incident::Incident;
use super::{listener, mailbox};
use reprise_stack::root::{Crash, ROOT};
use reprise_stack::{Signal, TimeLimit, die_now, thread_id};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// How long a thread waits for another that is about to end the process.
pub const GRACE: Duration = Duration::from_secs(10);

const RUNNING: u32 = 0;
const CRASHING: u32 = u32::MAX;

/// `RUNNING`, `CRASHING`, or the id of the thread that has begun to end the process in good order.
static STATE: AtomicU32 = AtomicU32::new(RUNNING);
/// It counts when the dump of a crash is over.
static FINISHED: EventCount = EventCount::new();

/// Whether a thread has crashed, so that the process is about to die.
pub fn is_crashing() -> bool {
    STATE.load(SeqCst) == CRASHING
}

/// Returns whether this is the crash that the process will die of.
pub fn begin_crash(incident: &Incident) -> bool {
    match STATE.compare_exchange(RUNNING, CRASHING, SeqCst, SeqCst) {
        Ok(_) => {}
        Err(CRASHING) => return false,
        Err(exiting) => {
            if exiting != incident.tid {
                // Another thread is a system call away from the exit, which would tear any dump that began now.
                await_the_end();
            }
            if STATE.swap(CRASHING, SeqCst) == CRASHING {
                return false;
            }
        }
    }
    ROOT.record(Crash {
        tid: incident.tid,
        signal: incident.signal.unwrap_or(Signal::SIGABRT),
        address: incident.address,
        at: incident.at,
        registers: incident.registers,
        cause: incident.cause.as_ref(),
    });
    true
}

pub fn is_finished() -> bool {
    FINISHED.count() > 0
}

/// Sleeps until the dump of the crash is over, or the time is up.
pub fn wait_until_finished(time_limit: &mut TimeLimit) {
    FINISHED.wait_for_first(time_limit);
}

/// Gives another thread its time to end the process.
pub fn await_the_end() {
    EventCount::new().wait_for_first(&mut TimeLimit::new(GRACE));
}

/// Lets the crashed thread die. If that is this thread, or it does not, the process dies here.
pub fn finish_crash() -> ! {
    FINISHED.notify();
    if !ROOT.fault.is_of_thread(thread_id()) {
        await_the_end();
    }
    die_now(ROOT.fault.fatal_signal() as i32)
}

/// To be called just before the process exits. It never returns if a crash is being dumped, and no dump begins after.
pub extern "C" fn before_exit() {
    loop {
        let is_dumping = listener::is_running() && !mailbox::is_empty();
        if !is_dumping && STATE.compare_exchange(RUNNING, thread_id(), SeqCst, SeqCst) != Err(CRASHING) {
            return;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Has `exit` call [`before_exit`], for hosts that know nothing of it. Not for signal handlers.
pub fn guard_exit() {
    // SAFETY: the function may run at any time, on any thread.
    unsafe { libc::atexit(before_exit) };
}
