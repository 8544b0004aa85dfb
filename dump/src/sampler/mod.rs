//! The sampling profiler. `on_tick` and all that it calls run in a signal handler.
//!
//! Timers on a CPU clock fire only at the kernel's own tick, often 100 or 250 times a second. So the timer here is on
//! the wall clock, and a tick that finds the thread asleep in a system call is not a sample.
#![expect(unsafe_code)]

mod tree;

pub use tree::{Entry, Tree};

use crate::Watchdog;
use crate::walk::{Live, Memory, walk_innermost};
use libc::{siginfo_t, ucontext_t};
use nix::errno::Errno;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use nix::time::ClockId;
use reprise_abi::Registers;
use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Of a deeper stack a sample has the innermost frames, so that no sample takes long.
const MOST_FRAMES: usize = 512;
/// More than the kernel takes to deliver a signal to a thread that is running.
const LATE: Duration = Duration::from_micros(100);

/// The handler only ever tries this lock, so it cannot wait for it.
static RECORDING: Mutex<Option<Recording>> = Mutex::new(None);

struct Recording {
    /// It fires once and is set again after each sample, so the program gets on at any rate and any depth.
    timer: Option<Watchdog>,
    period: Duration,
    due: Instant,
    /// The thread's CPU time at the last tick.
    used: Duration,
    /// The sample that is being taken, innermost first. Like the tree, it never outgrows its first allocation.
    stack: Vec<Entry>,
    tree: Tree,
}

// SAFETY: a timer belongs to the process, and any thread may delete it.
unsafe impl Send for Recording {}

fn recording() -> MutexGuard<'static, Option<Recording>> {
    RECORDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Begins to sample the current thread, `rate` times in each second that it runs.
pub fn start(rate: u32) -> nix::Result<()> {
    crate::crash::signal::install();
    // A walk may fault on purpose, and any other handler would find the registers of this one.
    let mut blocked = SigSet::all();
    [Signal::SIGSEGV, Signal::SIGBUS].into_iter().for_each(|signal| blocked.remove(signal));
    let action = SigAction::new(SigHandler::SigAction(on_tick), SaFlags::SA_ONSTACK | SaFlags::SA_RESTART, blocked);
    // SAFETY: the handler is async-signal-safe.
    unsafe { sigaction(Signal::SIGPROF, &action) }?;

    // A tick that came while the lock is held would be the last.
    let ticks = SigSet::from(Signal::SIGPROF);
    ticks.thread_block()?;
    let (timer, period) = (Watchdog::new(libc::SIGPROF), Duration::from_secs(1) / rate.max(1));
    let (stack, tree) = (Vec::with_capacity(MOST_FRAMES + 1), Tree::new());
    timer.arm(period);
    let due = Instant::now() + period;
    *recording() = Some(Recording { timer: Some(timer), period, due, used: cpu_time(), stack, tree });
    ticks.thread_unblock()
}

/// Takes no more samples.
pub fn stop() {
    recording().iter_mut().for_each(|recording| recording.timer = None);
}

/// Stops, and gives the samples to the first who asks.
pub fn take() -> Option<Tree> {
    recording().take().map(|recording| recording.tree)
}

/// Whether the process was told to ignore this signal, as a shell tells a job in the background.
pub fn is_ignored(signal: Signal) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and nothing is changed.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as i32, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

extern "C" fn on_tick(_: i32, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes both to a handler that was installed with SA_SIGINFO.
    let (info, context) = unsafe { (&*info, &*context.cast::<ucontext_t>()) };
    let errno = Errno::last_raw();
    if info.si_code == libc::SI_TIMER
        && let Ok(mut recording) = RECORDING.try_lock()
        && let Some(recording) = recording.as_mut().filter(|recording| recording.timer.is_some())
    {
        recording.tick(context);
    }
    Errno::set_raw(errno);
}

impl Recording {
    fn tick(&mut self, context: &ucontext_t) {
        // A tick is late if the thread was long in the kernel, or had no CPU. Then it stands for the time that was used.
        let before = std::mem::replace(&mut self.used, cpu_time());
        let periods = self.used.saturating_sub(before).div_duration_f64(self.period).round() as u64;
        let weight = if self.due.elapsed() > LATE { periods } else { 1 };
        if weight > 0 && !was_asleep(context) {
            self.sample(crate::registers_of(context), weight);
        }
        let now = Instant::now();
        self.due = (self.due + self.period).max(now + self.period / 2);
        self.timer.iter().for_each(|timer| timer.arm(self.due - now));
    }

    fn sample(&mut self, at: Registers, weight: u64) {
        let (thread, stack) = (crate::root::identity(), &mut self.stack);
        stack.clear();
        if thread.context != 0 {
            let visit = |frame| stack.push(Entry::from(frame));
            let walked = walk_innermost(MOST_FRAMES, &Live, thread.catalog as u64, thread.context, at, visit);
            stack.extend(walked.err().map(Entry::Unknown));
        }
        if stack.is_empty() {
            stack.push(Entry::Runtime);
        }
        self.tree.add(stack.iter().rev().copied(), weight);
    }
}

fn cpu_time() -> Duration {
    ClockId::CLOCK_THREAD_CPUTIME_ID.now().map_or(Duration::ZERO, Duration::from)
}

/// Whether the signal broke into a system call, which is now about to be made again or has failed for that reason.
fn was_asleep(context: &ucontext_t) -> bool {
    const SYSCALL: [u8; 2] = [0x0f, 0x05];
    let (pc, result) = (crate::registers_of(context).pc, context.uc_mcontext.gregs[libc::REG_RAX as usize]);
    let is_syscall = |address: u64| {
        let mut code = [0; SYSCALL.len()];
        Live.read_bytes(address, &mut code) && code == SYSCALL
    };
    is_syscall(pc) || result == -i64::from(libc::EINTR) && is_syscall(pc.wrapping_sub(SYSCALL.len() as u64))
}
