//! Steps that may crash or hang without taking the diagnostic thread with them.
//!
//! When a step faults or overruns, the signal handler sends the thread back to where the step began. The step's frames
//! are dropped without unwinding, and what they own leaks. That is sound enough here because a diagnostic thread
//! holds no lock, and it means that any number of failures need no new thread, which could not be made while a
//! crashed thread holds malloc's lock.
#![expect(unsafe_code)]

use super::incident::Incident;
use super::timer::Watchdog;
use super::{arena, signal, thread, x86_64};
use crate::root::{Attached, Role};
use reprise_jit::{Phase, Progress};
use std::cell::Cell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

/// As large as a compile thread's, so that a re-run overflows only where the original did.
pub const STACK_BYTES: usize = 8 << 20;

/// How a compilation or a step went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub phase: Option<Phase>,
    pub signal: String,
    /// A panic's message, [`Failure::HANG`], `stack overflow`, or nothing more than the signal says.
    pub cause: String,
    /// Tells places in this process apart: the faulting instruction if it is telling, or a hash of a panic's source line.
    pub pc: Option<u64>,
}

impl Failure {
    pub const HANG: &str = "hang";

    pub(crate) fn of(incident: &Incident) -> Failure {
        let cause = incident.cause.as_str().to_owned();
        let pc = Some(incident.at.pc).filter(|_| incident.address.is_some() && cause.is_empty());
        let line = Some(incident.panic_at.as_str()).filter(|line| !line.is_empty());
        let pc = pc.or(line.map(|line| BuildHasherDefault::<DefaultHasher>::new().hash_one(line)));
        Failure { phase: incident.phase, signal: signal::name(incident.signal).into(), cause, pc }
    }

    pub fn is_hang(&self) -> bool {
        self.cause == Failure::HANG
    }

    /// Whether the two happened in the same place and in the same way.
    pub fn is_like(&self, other: &Failure) -> bool {
        let same_pc = self.pc.zip(other.pc).is_none_or(|(ours, theirs)| ours == theirs);
        (self.phase, &self.signal, &self.cause) == (other.phase, &other.signal, &other.cause) && same_pc
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if self.cause.is_empty() { &self.signal } else { &self.cause })?;
        self.phase.iter().try_for_each(|phase| write!(f, " in {phase}"))
    }
}

/// A step in progress.
struct Step {
    /// See [`x86_64::escapable`].
    escape: Cell<u64>,
    deadline: Instant,
    failure: Cell<Option<Incident>>,
    outer: *const Step,
}

thread_local! {
    static STEP: Cell<*const Step> = const { Cell::new(std::ptr::null()) };
    static WATCHDOG: Cell<*const Watchdog> = const { Cell::new(std::ptr::null()) };
}

/// The innermost step that can be left.
fn running_step<'a>() -> Option<&'a Step> {
    // SAFETY: a step is linked only while `attempt` has it on this thread's stack.
    let steps = std::iter::successors(unsafe { STEP.get().as_ref() }, |step| unsafe { step.outer.as_ref() });
    steps.into_iter().find(|step| step.escape.get() != 0)
}

/// Makes this new thread a diagnostic thread, and runs `work` on it. Not for signal handlers.
pub fn become_diagnostic<T>(work: impl FnOnce() -> T) -> T {
    let _attached = Attached::new(Role::Diagnostic, None);
    signal::install_timeout();
    let watchdog = Watchdog::new(signal::timeout());
    WATCHDOG.set(&raw const watchdog);
    Progress::watch_passes();
    arena::enter();
    work()
}

/// Runs `work` on a new thread on which [`crate::rerun::rerun`] survives the crashes that it reproduces.
pub fn on_diagnostic_thread<T: Send>(work: impl FnOnce() -> T + Send) -> std::io::Result<T> {
    let sheltered = || {
        thread::shelter();
        work()
    };
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("diagnostic".into()).stack_size(STACK_BYTES);
        let done = builder.spawn_scoped(scope, || become_diagnostic(sheltered))?.join();
        done.map_err(|_| std::io::Error::other("the diagnostic thread panicked"))
    })
}

/// Runs `work` on a diagnostic thread for at most `limit`. Attempts may nest.
pub fn attempt<T>(limit: Duration, work: impl FnOnce() -> T) -> Result<T, Failure> {
    unsafe extern "sysv64" fn call<F: FnMut()>(closure: *mut ()) {
        // SAFETY: `run` passes its own closure, which does not unwind.
        unsafe { (*closure.cast::<F>())() }
    }
    fn run<F: FnMut()>(mut closure: F, step: &Step) {
        // SAFETY: the closure and the step outlive the call.
        unsafe { x86_64::escapable((&raw mut closure).cast(), call::<F>, step.escape.as_ptr()) }
    }

    // SAFETY: `become_diagnostic` keeps it for as long as the thread works.
    let watchdog = unsafe { WATCHDOG.get().as_ref() }.expect("attempts are made on diagnostic threads");
    let step =
        Step { escape: Cell::new(0), deadline: Instant::now() + limit, failure: Cell::new(None), outer: STEP.get() };
    let (mut work, mut result) = (Some(work), None);
    STEP.set(&raw const step);
    let guarded = || {
        watchdog.arm(limit);
        result = work.take().and_then(|work| catch_unwind(AssertUnwindSafe(work)).ok());
    };
    run(guarded, &step);
    STEP.set(step.outer);
    match running_step() {
        Some(outer) => watchdog.arm(outer.deadline.saturating_duration_since(Instant::now())),
        None => watchdog.disarm(),
    }
    result.ok_or_else(|| {
        Progress::reset();
        Failure::of(&step.failure.get().unwrap_or_else(|| Incident::here(crate::agent::Event::Abort)))
    })
}

/// Records why the running step is about to end. Returns false if there is none.
pub fn note_failure(incident: &Incident) -> bool {
    running_step().map(|step| step.failure.set(Some(*incident))).is_some()
}

pub fn is_overdue() -> bool {
    running_step().is_some_and(|step| Instant::now() >= step.deadline)
}

/// Ends the running step when the signal handler returns. Returns false if there is none.
pub fn abandon_step(context: &mut libc::ucontext_t, incident: &Incident) -> bool {
    note_failure(incident);
    running_step().map(|step| x86_64::escape_to(context, step.escape.get())).is_some()
}
