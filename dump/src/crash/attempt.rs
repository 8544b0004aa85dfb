//! Steps that may crash or hang without taking the diagnostic thread with them.
//!
//! When a step faults or overruns, the signal handler sends the thread back to where the step began. The step's frames
//! are dropped without unwinding, and what they own leaks. That is sound enough here because a diagnostic thread
//! holds no lock, and it means that any number of failures need no new thread, which could not be made while a
//! crashed thread holds malloc's lock.
#![expect(unsafe_code)]

use super::incident::Incident;
use super::safe_point;
use crate::arch;
use crate::failure::Failure;
use reprise_jit::Progress;
use reprise_stack::signal::Delivery;
use reprise_stack::watchdog::running_time;
use reprise_stack::{Cause, Watchdog};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

/// A step in progress.
struct Step {
    /// See [`arch::escapable`]. Zero before the step's work has begun, and after it has ended.
    escape: Cell<u64>,
    /// In the thread's running time.
    deadline: Duration,
    failure: Cell<Option<Incident>>,
    outer: *const Step,
}

thread_local! {
    static INNERMOST: Cell<*const Step> = const { Cell::new(std::ptr::null()) };
    static WATCHDOG: Cell<*const Watchdog> = const { Cell::new(std::ptr::null()) };
}

/// Runs `work`, in which this thread may make attempts. Not for signal handlers.
pub fn allowing_attempts<T>(work: impl FnOnce() -> T) -> T {
    let watchdog = Watchdog::new(leave_if_overdue);
    WATCHDOG.set(&raw const watchdog);
    let result = work();
    WATCHDOG.set(std::ptr::null());
    result
}

/// Runs `work` on a diagnostic thread for at most `limit`. Attempts may nest.
pub fn attempt<T>(limit: Duration, work: impl FnOnce() -> T) -> Result<T, Failure> {
    // SAFETY: `allowing_attempts` keeps it for as long as the thread works.
    let watchdog = unsafe { WATCHDOG.get().as_ref() }.expect("attempts are made on diagnostic threads");
    let deadline = running_time() + limit;
    let step = Step { escape: Cell::new(0), deadline, failure: Cell::new(None), outer: INNERMOST.get() };
    let mut work = Some(work);
    let mut result = None;

    INNERMOST.set(&raw const step);
    run_escapably(&step, &mut || {
        watchdog.arm(limit);
        if let Some(work) = work.take() {
            result = catch_unwind(AssertUnwindSafe(work)).ok();
        }
    });
    INNERMOST.set(step.outer);

    match running_step() {
        Some(outer) => watchdog.arm(outer.deadline.saturating_sub(running_time())),
        None => watchdog.disarm(),
    }
    if let Some(result) = result {
        return Ok(result);
    }
    Progress::reset();
    // A panic that no hook of ours has seen leaves no incident.
    Err(step.failure.get().unwrap_or_else(|| Incident::abort(None)).failure())
}

/// `work` must not unwind.
fn run_escapably(step: &Step, mut work: &mut dyn FnMut()) {
    unsafe extern "C" fn call(work: *mut ()) {
        // SAFETY: it is the pointer that is made below.
        unsafe { (*work.cast::<&mut dyn FnMut()>())() }
    }
    // SAFETY: the work and the step outlive the call.
    unsafe { arch::escapable((&raw mut work).cast(), call, step.escape.as_ptr()) }
}

/// The innermost step that can be left.
fn running_step<'a>() -> Option<&'a Step> {
    let mut next = INNERMOST.get();
    // SAFETY: a step is linked only while `attempt` has it on this thread's stack.
    while let Some(step) = unsafe { next.as_ref() } {
        if step.escape.get() != 0 {
            return Some(step);
        }
        next = step.outer;
    }
    None
}

/// Records why the running step is about to end. Returns false if there is none.
pub fn note_failure(incident: &Incident) -> bool {
    let Some(step) = running_step() else { return false };
    step.failure.set(Some(*incident));
    true
}

/// Ends the running step when the signal handler returns. Returns false if there is none.
pub fn leave_step(delivery: &mut Delivery, incident: &Incident) -> bool {
    let Some(step) = running_step() else { return false };
    step.failure.set(Some(*incident));
    arch::escape_to(delivery.context, step.escape.get());
    true
}

/// If the step cannot be left here, the watchdog's next tick tries again.
fn leave_if_overdue(delivery: &mut Delivery) {
    let is_overdue = running_step().is_some_and(|step| running_time() >= step.deadline);
    if is_overdue && safe_point::may_leave(delivery) {
        leave_step(delivery, &Incident::abort(Some(Cause::Hang)));
    }
}
