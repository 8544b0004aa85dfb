//! Sends the ticks, and takes a sample at each. `on_tick` and all that it calls run in a signal handler.
#![expect(unsafe_code)]

use super::trail::Trail;
use super::tree::{Entry, Tree};
use crate::identity::{Identity, thread_id};
use crate::memory::Live;
use crate::running_time::thread_cpu_time;
use crate::signal::{self, Delivery, Signal};
use crate::threads::spawn_helper;
use crate::walk::{Frame, walk_innermost};
use nix::sys::signal::SigSet;
use reprise_abi::Registers;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Of a deeper stack a sample has the innermost frames, so that no sample takes long.
const MOST_FRAMES: usize = 512;

struct Sampler {
    /// The handler only ever tries this lock, so it cannot wait for it.
    recording: Mutex<Option<Recording>>,
    is_ticking: AtomicBool,
    /// No tick is sent until the last has been handled, so the program gets on at any rate and any depth.
    is_tick_pending: AtomicBool,
}

/// There is one for the process, as there is one handler of SIGPROF.
static SAMPLER: Sampler = Sampler {
    recording: Mutex::new(None),
    is_ticking: AtomicBool::new(false),
    is_tick_pending: AtomicBool::new(false),
};

struct Recording {
    period: Duration,
    /// The thread's CPU time, as far as the samples account for it.
    counted: Duration,
    /// The sample that is being taken, innermost first. Like the tree, it never outgrows its first allocation.
    stack: Vec<Entry>,
    samples: Samples,
}

pub struct Samples {
    pub tree: Tree,
    /// If [`start`] was given one.
    pub trail: Option<Trail>,
}

fn recording() -> MutexGuard<'static, Option<Recording>> {
    SAMPLER.recording.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Begins to sample the current thread, `rate` times in each second that it runs.
pub fn start(rate: u32, trail: Option<Trail>) -> std::io::Result<()> {
    signal::install();
    // A walk may fault on purpose. Any other handler must wait, or it would find the registers of this one.
    let mut blocked = SigSet::all();
    blocked.remove(Signal::SIGSEGV);
    blocked.remove(Signal::SIGBUS);
    signal::handle(Signal::SIGPROF, blocked, on_tick);
    SigSet::from(Signal::SIGPROF).thread_unblock()?;

    let period = Duration::from_secs(1) / rate.max(1);
    let stack = Vec::with_capacity(MOST_FRAMES + 1);
    let samples = Samples { tree: Tree::new(), trail };
    *recording() = Some(Recording { period, counted: thread_cpu_time(), stack, samples });
    SAMPLER.is_ticking.store(true, SeqCst);
    let thread = thread_id();
    spawn_helper("ticker", move || send_ticks(thread, period))
}

/// Takes no more samples.
pub fn stop() {
    SAMPLER.is_ticking.store(false, SeqCst);
}

/// Stops, and gives the samples to the first who asks.
pub fn take() -> Option<Samples> {
    stop();
    Some(recording().take()?.samples)
}

fn send_ticks(thread: u32, period: Duration) {
    // By default the kernel may wake a thread 50 microseconds late, which is a whole period at the highest rate.
    let _ = nix::sys::prctl::set_timerslack(1);
    let process = std::process::id();
    let mut due = Instant::now();
    while SAMPLER.is_ticking.load(SeqCst) {
        let now = Instant::now();
        due = (due + period).max(now + period / 2);
        std::thread::sleep(due - now);
        if !SAMPLER.is_tick_pending.swap(true, SeqCst) {
            // SAFETY: the handler is installed for good.
            unsafe { libc::syscall(libc::SYS_tgkill, process, thread, libc::SIGPROF) };
        }
    }
}

fn on_tick(delivery: &mut Delivery) {
    let was_asleep = delivery.system_call(Live::HANDLED).is_some();
    if !was_asleep
        && SAMPLER.is_ticking.load(SeqCst)
        && let Ok(mut recording) = SAMPLER.recording.try_lock()
        && let Some(recording) = recording.as_mut()
    {
        recording.tick(delivery.at());
    }
    SAMPLER.is_tick_pending.store(false, SeqCst);
}

impl Recording {
    /// A sample stands for the CPU time that has been used since the last, so a tick may come early or late.
    fn tick(&mut self, at: Registers) {
        let used = thread_cpu_time().saturating_sub(self.counted);
        let periods = used.div_duration_f64(self.period).round() as u32;
        self.counted += self.period * periods;
        if periods > 0 {
            self.sample(at, periods.into());
        }
    }

    fn sample(&mut self, at: Registers, weight: u64) {
        self.stack.clear();
        if let Some(guest) = Identity::current().guest() {
            let mut is_placed = false;
            let visit = |frame: Frame| {
                if let Some(trail) = &mut self.samples.trail
                    && !is_placed
                    && frame.bci.is_some()
                {
                    trail.add(frame, !self.stack.is_empty(), weight);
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
