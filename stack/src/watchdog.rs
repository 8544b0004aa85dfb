//! Ends a hang, whether it computes or waits. It needs no thread, lock or allocation.
//!
//! While a watchdog is armed, a timer of the kernel's sends its thread a tick now and then. The handler looks at the
//! thread's running time, which leaves out the time that the process was stopped, and acts when that is over the limit.
#![expect(unsafe_code)]

use crate::cause::Cause;
use crate::identity::thread_id;
use crate::running_time::{Stopwatch, next_look};
use crate::signal::{self, Delivery, Handler, Signal};
use nix::sys::signal::{SigEvent, SigSet, SigevNotify};
use nix::sys::time::TimeSpec;
use nix::sys::timer::{Expiration, Timer, TimerSetTimeFlags};
use nix::time::ClockId;
use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;
use std::time::Duration;

/// Debuggers pass this signal on without stopping, and one that strays does no harm.
pub const TICK: Signal = Signal::SIGURG;
/// Tells our ticks from the same signal of a program that embeds the VM.
const OUR_TIMER: usize = 0x7265_7072;

/// A thread's watchdog, as the handler sees it.
#[derive(Clone, Copy)]
struct Watch {
    stopwatch: Stopwatch,
    /// On the stopwatch. Missing while the watchdog is not armed.
    deadline: Option<Duration>,
    when_overdue: Handler,
}

thread_local! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
    /// Set while the thread changes its watch or is excused. The handler then does nothing, and waits for the next tick.
    static IGNORES_TICKS: Cell<bool> = const { Cell::new(false) };
}

/// Watches the thread that made it. A thread has one at a time.
pub struct Watchdog {
    /// Missing if the process is out of timers.
    timer: Option<RefCell<Timer>>,
}

impl Watchdog {
    /// A watchdog that ends a hang as a crash, by SIGABRT.
    pub fn aborting() -> Watchdog {
        Watchdog::new(abort_on_return)
    }

    /// Once the time is up, `when_overdue` runs in the handler of each tick. Not for signal handlers.
    pub fn new(when_overdue: Handler) -> Watchdog {
        let mut blocked = signal::blocked_in_handlers();
        // The handler may read memory that is not there.
        blocked.remove(Signal::SIGSEGV);
        blocked.remove(Signal::SIGBUS);
        signal::handle(TICK, blocked, on_tick);
        let _ = SigSet::from(TICK).thread_unblock();
        let watch = Watch { stopwatch: Stopwatch::start(), deadline: None, when_overdue };
        ignoring_ticks(|| WATCH.set(Some(watch)));

        let to_this_thread =
            SigevNotify::SigevThreadId { signal: TICK, thread_id: thread_id() as i32, si_value: OUR_TIMER as isize };
        let timer = Timer::new(ClockId::CLOCK_MONOTONIC, SigEvent::new(to_this_thread));
        Watchdog { timer: timer.ok().map(RefCell::new) }
    }

    /// Allows the thread `limit` from now. This may be called after the thread has jumped out of [`excused`].
    pub fn arm(&self, limit: Duration) {
        const TICKS_AT_LEAST: u32 = 8;
        self.set(Some(limit), next_look(limit / TICKS_AT_LEAST));
    }

    pub fn disarm(&self) {
        self.set(None, Duration::ZERO);
    }

    fn set(&self, limit: Option<Duration>, period: Duration) {
        ignoring_ticks(|| {
            if let Some(mut watch) = WATCH.get() {
                let now = watch.stopwatch.look();
                watch.deadline = limit.map(|limit| now.saturating_add(limit));
                WATCH.set(Some(watch));
            }
            if let Some(timer) = &self.timer {
                let ticks = Expiration::Interval(TimeSpec::from_duration(period));
                let _ = timer.borrow_mut().set(ticks, TimerSetTimeFlags::empty());
            }
        });
        IGNORES_TICKS.set(false);
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        ignoring_ticks(|| WATCH.set(None));
    }
}

fn ignoring_ticks<T>(work: impl FnOnce() -> T) -> T {
    let before = IGNORES_TICKS.replace(true);
    compiler_fence(SeqCst);
    let result = work();
    compiler_fence(SeqCst);
    IGNORES_TICKS.set(before);
    result
}

/// The time that this thread's watchdog has counted in all. It is zero on a thread without one.
pub fn running_time() -> Duration {
    ignoring_ticks(|| {
        let Some(mut watch) = WATCH.get() else { return Duration::ZERO };
        let now = watch.stopwatch.look();
        WATCH.set(Some(watch));
        now
    })
}

/// Runs `wait` without counting its time against this thread's watchdog. It is for a wait that says nothing about the
/// thread's own work, such as a write to a pipe whose reader is slow.
pub fn excused<T>(wait: impl FnOnce() -> T) -> T {
    ignoring_ticks(|| {
        running_time();
        let result = wait();
        if let Some(mut watch) = WATCH.get() {
            watch.stopwatch.skip();
            WATCH.set(Some(watch));
        }
        result
    })
}

fn on_tick(delivery: &mut Delivery) {
    if delivery.timer_value() != Some(OUR_TIMER) {
        delivery.pass_on();
        return;
    }
    if IGNORES_TICKS.get() {
        return;
    }
    let Some(Watch { deadline: Some(deadline), when_overdue, .. }) = WATCH.get() else { return };
    if running_time() >= deadline {
        when_overdue(delivery);
    }
}

/// SIGABRT is blocked in this handler. It comes when the handler returns, and so shows where the thread hung.
fn abort_on_return(_: &mut Delivery) {
    Cause::Hang.announce();
    // SAFETY: it is async-signal-safe.
    unsafe { libc::raise(libc::SIGABRT) };
}
