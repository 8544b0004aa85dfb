//! Sends the ticks, and takes a sample at each. `on_tick` and all that it calls run in a signal handler.
#![expect(unsafe_code)]

use super::history::SampleHistory;
use super::tree::{Entry, Tree};
use crate::identity::{Guest, Identity, thread_id};
use crate::memory::{Live, Memory};
use crate::running_time::thread_cpu_time;
use crate::signal::{self, Delivery, Signal};
use crate::threads::spawn_helper;
use crate::walk::{VirtualFrame, walk_innermost};
use nix::sys::signal::SigSet;
use reprise_abi::{Registers, Stop};
use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, compiler_fence};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Of a deeper stack a sample has the innermost frames, so that no sample takes long.
const MOST_FRAMES: usize = 512;

/// To wake a thread for a tick and let it sleep again takes less of its CPU time than this.
const COST_OF_WAKING: Duration = Duration::from_micros(50);

thread_local! {
    /// Whether this thread is in [`uncounted`], and the CPU time that it has used there.
    static IS_PAUSED: Cell<bool> = const { Cell::new(false) };
    static PAUSED_TIME: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static IS_COLLECTING: Cell<bool> = const { Cell::new(false) };
}

/// There is one for the process, as there is one handler of SIGPROF. That only ever tries this lock, and never waits.
static RECORDING: Mutex<Option<Recording>> = Mutex::new(None);
static IS_TICKING: AtomicBool = AtomicBool::new(false);
/// No tick is sent until the last has been handled, so the program gets on at any rate and any depth.
static IS_TICK_PENDING: AtomicBool = AtomicBool::new(false);

struct Recording {
    period: Duration,
    /// The [`program_time`], as far as the samples account for it.
    counted: Duration,
    /// That time at the last tick, if the thread was asleep then.
    slept_at: Option<Duration>,
    /// The sample that is being taken, innermost first. Like the tree, it never outgrows its first allocation.
    stack: Vec<Entry>,
    samples: Samples,
}

pub struct Samples {
    pub tree: Tree,
    /// If [`start`] was given one.
    pub history: Option<SampleHistory>,
}

fn recording() -> MutexGuard<'static, Option<Recording>> {
    RECORDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Begins to sample the current thread, `rate` times in each second that it runs.
pub fn start(rate: u32, history: Option<SampleHistory>) -> std::io::Result<()> {
    signal::install();
    // A walk may fault on purpose. Any other handler must wait, or it would find the registers of this one.
    let mut blocked = SigSet::all();
    blocked.remove(Signal::SIGSEGV);
    blocked.remove(Signal::SIGBUS);
    signal::handle(Signal::SIGPROF, blocked, on_tick);
    SigSet::from(Signal::SIGPROF).thread_unblock()?;

    let period = Duration::from_secs(1) / rate.max(1);
    let stack = Vec::with_capacity(MOST_FRAMES + 2);
    let samples = Samples { tree: Tree::new(), history };
    *recording() = Some(Recording { period, counted: program_time(), slept_at: None, stack, samples });
    IS_TICKING.store(true, SeqCst);
    let thread = thread_id();
    spawn_helper("ticker", move || send_ticks(thread, period))
}

/// Takes no more samples.
pub fn stop() {
    IS_TICKING.store(false, SeqCst);
}

/// Stops, and gives the samples to the first who asks.
pub fn take() -> Option<Samples> {
    stop();
    Some(recording().take()?.samples)
}

/// Does something that is no part of the program's run, such as waiting for the compiler or for a dump. No sample
/// falls in it, and none that comes later stands for its time. A signal handler may call this.
pub fn uncounted<T>(work: impl FnOnce() -> T) -> T {
    if !IS_TICKING.load(SeqCst) || IS_PAUSED.replace(true) {
        return work();
    }
    compiler_fence(SeqCst);
    let began = thread_cpu_time();
    let result = work();
    PAUSED_TIME.set(PAUSED_TIME.get() + thread_cpu_time().saturating_sub(began));
    compiler_fence(SeqCst);
    IS_PAUSED.set(false);
    result
}

/// The collector has no frame that a walk would find, so it says when it runs.
pub fn set_collecting(is_collecting: bool) {
    compiler_fence(SeqCst);
    IS_COLLECTING.set(is_collecting);
    compiler_fence(SeqCst);
}

fn program_time() -> Duration {
    thread_cpu_time().saturating_sub(PAUSED_TIME.get())
}

fn send_ticks(thread: u32, period: Duration) {
    // By default the kernel may wake a thread 50 microseconds late, which is a whole period at the highest rate.
    let _ = nix::sys::prctl::set_timerslack(1);
    let process = std::process::id();
    let mut due = Instant::now();
    while IS_TICKING.load(SeqCst) {
        let now = Instant::now();
        due = (due + period).max(now + period / 2);
        std::thread::sleep(due - now);
        if !IS_TICK_PENDING.swap(true, SeqCst) {
            // SAFETY: the handler is installed for good.
            unsafe { libc::syscall(libc::SYS_tgkill, process, thread, libc::SIGPROF) };
        }
    }
}

fn on_tick(delivery: &mut Delivery) {
    if !IS_PAUSED.get()
        && IS_TICKING.load(SeqCst)
        && let Ok(mut recording) = RECORDING.try_lock()
        && let Some(recording) = recording.as_mut()
    {
        match delivery.system_call(Live::HANDLED) {
            Some(_) => recording.tick_while_asleep(),
            None => recording.tick(delivery.at()),
        }
    }
    IS_TICK_PENDING.store(false, SeqCst);
}

/// The frames of a call that has trapped are kept for its report, but they run no more.
fn has_trapped(guest: Guest) -> bool {
    let stop = Live::HANDLED.read::<Stop>(Live::HANDLED.layout().stop_of(guest.context));
    stop.is_some_and(|stop| stop.trap != 0)
}

impl Recording {
    /// Over a long sleep, the cost of the ticks themselves would add up to a heavy sample of whatever ran next.
    fn tick_while_asleep(&mut self) {
        let now = program_time();
        if let Some(before) = self.slept_at.replace(now) {
            self.counted += now.saturating_sub(before).min(COST_OF_WAKING);
        }
    }

    /// A sample stands for the CPU time that has been used since the last, so a tick may come early or late.
    fn tick(&mut self, at: Registers) {
        self.slept_at = None;
        let used = program_time().saturating_sub(self.counted);
        let periods = used.div_duration_f64(self.period).round() as u32;
        self.counted += self.period * periods;
        if periods > 0 {
            self.sample(at, periods.into());
        }
    }

    fn sample(&mut self, at: Registers, weight: u64) {
        self.stack.clear();
        if IS_COLLECTING.get() {
            self.stack.push(Entry::Collector);
        }
        if let Some(guest) = Identity::current().guest()
            && !has_trapped(guest)
        {
            let mut is_placed = false;
            let visit = |frame: VirtualFrame| {
                if let Some(history) = &mut self.samples.history
                    && !is_placed
                    && frame.bci.is_some()
                {
                    history.add(frame, !self.stack.is_empty(), weight);
                    is_placed = true;
                }
                if self.stack.is_empty() {
                    self.samples.tree.add_innermost(frame, weight);
                }
                self.stack.push(Entry::from(frame));
            };
            let walked = walk_innermost(MOST_FRAMES, &Live::HANDLED, guest, at, visit);
            if let Err(problem) = walked {
                self.stack.push(Entry::Unknown(problem));
            }
        }
        if self.stack.is_empty() {
            self.stack.push(Entry::Runtime);
        }
        self.samples.tree.add(self.stack.iter().rev().copied(), weight);
    }
}
