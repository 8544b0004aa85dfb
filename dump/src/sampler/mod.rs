//! The sampling profiler. `on_tick` and all that it calls run in a signal handler.
//!
//! Timers on a CPU clock fire only at the kernel's own tick, often 100 or 250 times a second. So ticks come by the wall
//! clock, and one that finds the thread asleep in a system call is not a sample. A thread of their own sends them: in
//! a virtual machine, a timer's interrupt on the program's core costs it twice what a signal from another core does.
#![expect(unsafe_code)]

mod tree;

pub use tree::{Entry, Tree};

use crate::walk::{Live, Memory, walk_innermost};
use libc::{siginfo_t, ucontext_t};
use nix::errno::Errno;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, SigmaskHow, Signal, sigaction};
use nix::time::ClockId;
use reprise_abi::Registers;
use std::ffi::c_void;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Of a deeper stack a sample has the innermost frames, so that no sample takes long.
const MOST_FRAMES: usize = 512;

/// The handler only ever tries this lock, so it cannot wait for it.
static RECORDING: Mutex<Option<Recording>> = Mutex::new(None);
static TICKING: AtomicBool = AtomicBool::new(false);
/// No tick is sent until the last has been handled, so the program gets on at any rate and any depth.
static UNANSWERED: AtomicBool = AtomicBool::new(false);

struct Recording {
    period: Duration,
    /// The thread's CPU time, as far as the samples account for it.
    counted: Duration,
    /// The sample that is being taken, innermost first. Like the tree, it never outgrows its first allocation.
    stack: Vec<Entry>,
    tree: Tree,
}

fn recording() -> MutexGuard<'static, Option<Recording>> {
    RECORDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Begins to sample the current thread, `rate` times in each second that it runs.
pub fn start(rate: u32) -> std::io::Result<()> {
    crate::crash::signal::install();
    // A walk may fault on purpose, and any other handler would find the registers of this one.
    let mut blocked = SigSet::all();
    [Signal::SIGSEGV, Signal::SIGBUS].into_iter().for_each(|signal| blocked.remove(signal));
    let action = SigAction::new(SigHandler::SigAction(on_tick), SaFlags::SA_ONSTACK | SaFlags::SA_RESTART, blocked);
    // SAFETY: the handler is async-signal-safe.
    unsafe { sigaction(Signal::SIGPROF, &action) }?;

    let (period, thread) = (Duration::from_secs(1) / rate.max(1), crate::root::tid());
    let (stack, tree) = (Vec::with_capacity(MOST_FRAMES + 1), Tree::new());
    *recording() = Some(Recording { period, counted: cpu_time(), stack, tree });
    TICKING.store(true, SeqCst);
    // The new thread inherits this mask, so that no signal that is meant for the program goes to it.
    let before = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let spawned = std::thread::Builder::new().name("ticker".into()).spawn(move || send_ticks(thread, period));
    before.thread_set_mask()?;
    SigSet::from(Signal::SIGPROF).thread_unblock()?;
    spawned.map(drop)
}

fn send_ticks(thread: u32, period: Duration) {
    crate::malloc_reserve::exclude();
    // By default the kernel may wake a thread 50 microseconds late, which is a whole period at the highest rate.
    let _ = nix::sys::prctl::set_timerslack(1);
    let (process, mut due) = (std::process::id(), Instant::now());
    while TICKING.load(SeqCst) {
        let now = Instant::now();
        due = (due + period).max(now + period / 2);
        std::thread::sleep(due - now);
        if !UNANSWERED.swap(true, SeqCst) {
            // SAFETY: the handler is installed for good.
            unsafe { libc::syscall(libc::SYS_tgkill, process, thread, libc::SIGPROF) };
        }
    }
}

/// Takes no more samples.
pub fn stop() {
    TICKING.store(false, SeqCst);
}

/// Stops, and gives the samples to the first who asks.
pub fn take() -> Option<Tree> {
    stop();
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

extern "C" fn on_tick(_: i32, _: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes it to a handler that was installed with SA_SIGINFO.
    let (context, errno) = (unsafe { &*context.cast::<ucontext_t>() }, Errno::last_raw());
    if TICKING.load(SeqCst)
        && !was_asleep(context)
        && let Ok(mut recording) = RECORDING.try_lock()
        && let Some(recording) = recording.as_mut()
    {
        recording.tick(context);
    }
    UNANSWERED.store(false, SeqCst);
    Errno::set_raw(errno);
}

impl Recording {
    /// A sample stands for the CPU time that has been used since the last, so a tick may come early or late.
    fn tick(&mut self, context: &ucontext_t) {
        let periods = cpu_time().saturating_sub(self.counted).div_duration_f64(self.period).round() as u32;
        self.counted += self.period * periods;
        if periods > 0 {
            self.sample(crate::registers_of(context), periods.into());
        }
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
