//! The hand-over from a thread that needs a dump to the diagnostic thread, and the way that a process ends.
#![expect(unsafe_code)]

use super::timer::timespec;
use super::x86_64::REGISTER_NAMES;
use crate::agent::{self, Event};
use crate::root::{self, Identity, ROOT};
use reprise_abi::Registers;
use reprise_jit::{Phase, Progress};
use std::fmt::{self, Write};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::time::{Duration, Instant};

/// A short text that needs no heap. What does not fit is cut.
#[derive(Clone, Copy)]
pub struct Cause {
    bytes: [u8; 255],
    len: u8,
}

impl Default for Cause {
    fn default() -> Cause {
        Cause { bytes: [0; 255], len: 0 }
    }
}

impl Cause {
    pub fn of(text: impl fmt::Display) -> Cause {
        let mut cause = Cause::default();
        let _ = write!(cause, "{text}");
        cause
    }

    pub fn as_str(&self) -> &str {
        std::str::from_utf8(&self.bytes[..self.len.into()]).unwrap_or_default()
    }
}

impl Write for Cause {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = &mut self.bytes[self.len.into()..];
        let fits = text.floor_char_boundary(room.len());
        room[..fits].copy_from_slice(&text.as_bytes()[..fits]);
        self.len += fits as u8;
        Ok(())
    }
}

/// The state of a thread at an event. The thread stays parked while the agent uses it.
#[derive(Clone, Copy)]
pub struct Incident {
    pub event: Event,
    /// Zero if no signal came.
    pub signal: i32,
    /// For a fault of the hardware, the address that it names.
    pub address: Option<u64>,
    pub at: Registers,
    pub registers: Option<[u64; REGISTER_NAMES.len()]>,
    pub cause: Cause,
    pub panic_at: Cause,
    pub tid: u32,
    pub thread: Identity,
    pub progress: *const Progress,
    pub phase: Option<Phase>,
}

/// An incident that waits for the agent.
pub struct Pending {
    pub incident: Incident,
    pub fatal: bool,
    slot: &'static Mailbox,
}

struct Mailbox {
    pending: AtomicPtr<Pending>,
    /// Counts the incidents that were seen to.
    served: AtomicU32,
}

/// The first is kept for the crash that leads.
static MAILBOXES: [Mailbox; 64] =
    [const { Mailbox { pending: AtomicPtr::new(null_mut()), served: AtomicU32::new(0) } }; 64];
/// Counts the incidents that were posted.
static POSTED: AtomicU32 = AtomicU32::new(0);
/// Nonzero once the dump of a crash is over.
static FINISHED: AtomicU32 = AtomicU32::new(0);
/// Zero, or `CRASHING`, or the thread that has begun to end the process in good order.
static ENDING: AtomicU32 = AtomicU32::new(0);
const CRASHING: u32 = u32::MAX;

/// What the parked thread allows the agent beyond its own time limit.
const GRACE: Duration = Duration::from_secs(10);

impl Incident {
    pub fn here(event: Event) -> Incident {
        let (at, cause, panic_at, progress) =
            (Registers::default(), Cause::default(), Cause::default(), Progress::current());
        // SAFETY: it is this thread's own.
        let phase = unsafe { (*progress).phase() };
        let (tid, thread) = (root::tid(), root::identity());
        Incident { event, signal: 0, address: None, at, registers: None, cause, panic_at, tid, thread, progress, phase }
    }

    /// Posts the incident from `place`, which must stay put until the agent is done with it. Returns its mailbox and
    /// the count that it was at.
    fn post(self, fatal: bool, place: *mut Pending) -> Option<(&'static Mailbox, u32)> {
        let leads = fatal && self.tid == ROOT.fault.tid.load(SeqCst);
        let posted = MAILBOXES[usize::from(!leads)..].iter().find_map(|slot| {
            let served = slot.served.load(SeqCst);
            // SAFETY: the caller lends the place, and nobody else sees it until the exchange succeeds.
            unsafe { place.write(Pending { incident: self, fatal, slot }) };
            slot.pending.compare_exchange(null_mut(), place, SeqCst, SeqCst).is_ok().then_some((slot, served))
        });
        POSTED.fetch_add(1, SeqCst);
        wake(&POSTED);
        posted
    }

    /// Has the agent dump this event, if it is to, and returns.
    pub fn report_and_go_on(self) {
        let mut place = std::mem::MaybeUninit::uninit();
        if let Some((slot, mut served)) =
            agent::wants(self.event).then(|| self.post(false, place.as_mut_ptr())).flatten()
        {
            while slot.pending.load(SeqCst) == place.as_mut_ptr() {
                wait(&slot.served, served, None);
                served = slot.served.load(SeqCst);
            }
        }
    }

    /// Returns whether this is the crash that the process will die of.
    fn begin_crash(&self) -> bool {
        if ENDING
            .compare_exchange(0, CRASHING, SeqCst, SeqCst)
            .is_err_and(|ending| ending != CRASHING && ending != self.tid)
        {
            // The process is a system call away from its end, and would tear any dump that began now.
            sleep_until(Instant::now() + GRACE, &FINISHED);
        }
        ENDING.store(CRASHING, SeqCst);
        let leads = ROOT.fault.claim(self.tid, self.signal, self.address.unwrap_or(0), self.at);
        if leads {
            ROOT.fault.explain(self.cause.as_str());
        }
        leads
    }

    /// Parks until the dump is over or has had its time. Returns the signal that the process is to die by.
    pub fn report_crash(self) -> i32 {
        let leads = self.begin_crash();
        let mut place = std::mem::MaybeUninit::uninit();
        // A fault of the agent's own, outside every step, leaves nobody to wait for.
        if agent::is_this_thread() {
            return fatal_signal();
        }
        if let Some(settings) = agent::settings().filter(|_| agent::is_running()) {
            let deadline = Instant::now() + settings.longest_time() + GRACE;
            while self.post(true, place.as_mut_ptr()).is_none()
                && FINISHED.load(SeqCst) == 0
                && Instant::now() < deadline
            {
                wait(&FINISHED, 0, Some(Duration::from_millis(1)));
            }
            sleep_until(deadline, &FINISHED);
        }
        if !leads {
            sleep_until(Instant::now() + GRACE, &AtomicU32::new(0));
        }
        fatal_signal()
    }

    /// For a fatal signal that was sent to the agent's thread. That thread cannot park, so it goes
    /// back to what it was doing and finds this in its mail.
    pub fn report_crash_later(self) {
        static mut PLACE: std::mem::MaybeUninit<Pending> = std::mem::MaybeUninit::uninit();
        static TAKEN: AtomicU32 = AtomicU32::new(0);
        if TAKEN.swap(1, SeqCst) == 0 {
            self.begin_crash();
            Incident { phase: None, ..self }.post(true, (&raw mut PLACE).cast());
        }
    }
}

impl Pending {
    /// Lets the thread go on, or for a crash takes it off the list.
    pub fn release(&self) {
        let slot = self.slot;
        slot.pending.store(null_mut(), SeqCst);
        slot.served.fetch_add(1, SeqCst);
        wake(&slot.served);
    }

    pub fn leads(&self) -> bool {
        self.fatal && self.incident.tid == ROOT.fault.tid.load(SeqCst)
    }
}

/// For the agent alone, which may use each until it releases it.
pub fn pending() -> impl Iterator<Item = &'static Pending> {
    // SAFETY: a poster keeps its place until it is released, or until the process ends.
    MAILBOXES.iter().filter_map(|slot| unsafe { slot.pending.load(SeqCst).as_ref() })
}

/// Waits for the leading crash or, while there is none, for any other event.
pub fn next() -> &'static Pending {
    loop {
        let posted = POSTED.load(SeqCst);
        if let Some(next) = pending().find(|pending| if is_crashing() { pending.leads() } else { !pending.fatal }) {
            return next;
        }
        wait(&POSTED, posted, None);
    }
}

/// Lets the crashed thread die. If that is this thread, or it does not, the process dies here.
pub fn finish_crash() -> ! {
    FINISHED.store(1, SeqCst);
    wake(&FINISHED);
    if ROOT.fault.tid.load(SeqCst) != root::tid() {
        sleep_until(Instant::now() + GRACE, &AtomicU32::new(0));
    }
    super::signal::die_now(fatal_signal())
}

fn fatal_signal() -> i32 {
    Some(ROOT.fault.signal.load(SeqCst) as i32).filter(|&signal| signal != 0).unwrap_or(libc::SIGABRT)
}

/// Whether a thread has crashed, so that the process is about to die.
pub fn is_crashing() -> bool {
    ENDING.load(SeqCst) == CRASHING
}

/// Dumps an event that is no crash, if an agent wants it.
pub fn raise(event: Event, cause: &str) {
    Incident { cause: Cause::of(cause), ..Incident::here(event) }.report_and_go_on();
}

/// To be called just before the process exits. It never returns if a crash is being dumped, and no dump begins after.
pub extern "C" fn before_exit() {
    let dumping = || agent::is_running() && pending().next().is_some();
    while dumping() || ENDING.compare_exchange(0, root::tid(), SeqCst, SeqCst) == Err(CRASHING) {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Has `exit` call [`before_exit`], for hosts that know nothing of it. Not for signal handlers.
pub fn guard_exit() {
    // SAFETY: the function may run at any time, on any thread.
    unsafe { libc::atexit(before_exit) };
}

/// Sleeps until the deadline, or until `flag` is not zero.
fn sleep_until(deadline: Instant, flag: &AtomicU32) {
    while let Some(left) = deadline.checked_duration_since(Instant::now()).filter(|_| flag.load(SeqCst) == 0) {
        wait(flag, 0, Some(left));
    }
}

/// Sleeps while `word` is `expected`. It may return early.
fn wait(word: &AtomicU32, expected: u32, limit: Option<Duration>) {
    let limit = limit.map(timespec);
    let limit = limit.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: both pointers outlive the call.
    unsafe {
        libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, expected, limit)
    };
}

fn wake(word: &AtomicU32) {
    // SAFETY: the pointer outlives the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, i32::MAX) };
}
