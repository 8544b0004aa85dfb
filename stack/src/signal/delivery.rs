//! A signal as the kernel delivered it, and what a handler can do with one.
#![expect(unsafe_code)]

use crate::arch::{self, SystemCall};
use crate::cause::Cause;
use crate::memory::{Live, Memory};
use libc::{siginfo_t, ucontext_t};
use nix::errno::Errno;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use reprise_abi::Registers;
use std::ffi::c_void;
use std::sync::OnceLock;

/// It must be async-signal-safe.
pub type Handler = fn(&mut Delivery);

/// How far from the stack pointer a fault still counts as the stack's.
const NEAR_THE_STACK: u64 = 64 << 10;

/// What is installed for one signal.
struct Installation {
    handler: OnceLock<Handler>,
    action: OnceLock<SigAction>,
    /// What handled the signal before us.
    previous: OnceLock<SigAction>,
}

/// By signal number.
static INSTALLATIONS: [Installation; 32] =
    [const { Installation { handler: OnceLock::new(), action: OnceLock::new(), previous: OnceLock::new() } }; 32];

/// Has `handler` take `signal` from now on, with the signals in `blocked` held back while it runs. Only the first call
/// for a signal counts. Not for signal handlers.
pub fn handle(signal: Signal, blocked: SigSet, handler: Handler) {
    let installation = &INSTALLATIONS[signal as usize];
    installation.handler.get_or_init(|| handler);
    installation.previous.get_or_init(|| {
        // Without SA_NODEFER, a probe that faults in a handler would kill the process.
        let flags = SaFlags::SA_ONSTACK | SaFlags::SA_RESTART | SaFlags::SA_NODEFER;
        let action = installation.action.get_or_init(|| SigAction::new(SigHandler::SigAction(receive), flags, blocked));
        // SAFETY: our handlers are async-signal-safe.
        unsafe { sigaction(signal, action) }.expect("the signal can be handled")
    });
}

/// Runs the signal's handler, and leaves `errno` as the interrupted code had it.
extern "C" fn receive(number: i32, info: *mut siginfo_t, context: *mut c_void) {
    let Ok(signal) = Signal::try_from(number) else { return };
    let Some(handler) = INSTALLATIONS[signal as usize].handler.get() else { return };
    let errno = Errno::last_raw();
    // SAFETY: the kernel passes both to a handler that was installed with SA_SIGINFO.
    let mut delivery = unsafe { Delivery { signal, info: &mut *info, context: &mut *context.cast() } };
    handler(&mut delivery);
    Errno::set_raw(errno);
}

/// Such as `SIGSEGV`, or the number if it has no name.
pub fn name(number: i32) -> String {
    Signal::try_from(number).map_or(number.to_string(), |signal| signal.to_string())
}

/// `SIG_DFL`, `SIG_IGN`, or the address of the function that takes the signal.
fn disposition(signal: Signal) -> libc::sighandler_t {
    // SAFETY: all zeroes is a valid `sigaction`, and the call only reads the present one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as i32, std::ptr::null(), &mut action);
        action.sa_sigaction
    }
}

/// Ctrl-C and `kill`, unless the process was told to ignore them, as a shell tells a job in the background.
pub fn interrupts() -> SigSet {
    [Signal::SIGINT, Signal::SIGTERM].into_iter().filter(|&signal| disposition(signal) != libc::SIG_IGN).collect()
}

pub struct Delivery<'a> {
    pub signal: Signal,
    info: &'a mut siginfo_t,
    /// The thread goes on from this when the handler returns.
    pub context: &'a mut ucontext_t,
}

impl Delivery<'_> {
    /// Where the thread was interrupted.
    pub fn at(&self) -> Registers {
        arch::general_registers(self.context).for_walk()
    }

    /// `None` unless an instruction of this thread raised the signal.
    pub fn fault_address(&self) -> Option<u64> {
        if self.info.si_code <= 0 {
            return None;
        }
        // SAFETY: the field is valid for signals that come from the kernel.
        Some(unsafe { self.info.si_addr() } as u64)
    }

    /// The other process that sent the signal, if one did.
    fn sender(&self) -> Option<i32> {
        if !matches!(self.info.si_code, libc::SI_USER | libc::SI_TKILL | libc::SI_QUEUE) {
            return None;
        }
        // SAFETY: the field is valid for signals that a process sent.
        let pid = unsafe { self.info.si_pid() };
        if pid == nix::unistd::getpid().as_raw() { None } else { Some(pid) }
    }

    /// The value that the timer was made with, if a timer sent the signal.
    pub fn timer_value(&self) -> Option<usize> {
        if self.info.si_code != libc::SI_TIMER {
            return None;
        }
        // SAFETY: the field is valid for signals of timers.
        Some(unsafe { self.info.si_value() }.sival_ptr as usize)
    }

    /// Whether this thread's own work may have raised the signal, by a fault or by `abort`.
    pub fn is_own(&self) -> bool {
        let was_raised = self.info.si_code == libc::SI_TKILL && self.sender().is_none();
        self.fault_address().is_some() || was_raised
    }

    pub fn cause(&self) -> Option<Cause> {
        if let Some(pid) = self.sender() {
            return Some(Cause::SentBy(pid));
        }
        let at = self.at();
        if self.signal == Signal::SIGSEGV
            && let Some(address) = self.fault_address()
            && address != at.pc
            && address.abs_diff(at.sp) < NEAR_THE_STACK
        {
            return Some(Cause::StackOverflow);
        }
        Cause::announced()
    }

    /// The system call that the signal broke into. This reads code, so SIGSEGV must not be blocked.
    pub fn system_call(&self, memory: Live) -> Option<SystemCall> {
        arch::system_call(self.context, |address| memory.read(address))
    }

    /// Calls the handler that was there before ours. Returns false if the signal is to have its default action.
    pub fn pass_on(&mut self) -> bool {
        let installation = &INSTALLATIONS[self.signal as usize];
        let Some(previous) = installation.previous.get() else { return false };
        match previous.handler() {
            SigHandler::SigAction(handler) => {
                handler(self.signal as i32, self.info, std::ptr::from_mut(self.context).cast());
            }
            SigHandler::Handler(handler) => handler(self.signal as i32),
            // A fault cannot be ignored: it would come again at once.
            SigHandler::SigIgn => return self.fault_address().is_none(),
            SigHandler::SigDfl => return false,
        }
        // A handler gives up by restoring the default action, as Rust's own does. Other threads still need ours.
        let gave_up = disposition(self.signal) == libc::SIG_DFL;
        if gave_up && let Some(ours) = installation.action.get() {
            // SAFETY: our handlers are async-signal-safe.
            let _ = unsafe { sigaction(self.signal, ours) };
        }
        !gave_up
    }

    /// Has the process die by `signal`. That stays pending until the handler returns, so a core file shows the thread
    /// where it was interrupted.
    pub fn die_on_return(&mut self, signal: Signal) {
        // The first process of a container is deaf to a signal that it does not handle.
        if std::process::id() == 1 {
            die_now(signal as i32);
        }
        let _ = SigSet::all().thread_block();
        let mask_on_return = &mut self.context.uc_sigmask;
        // SAFETY: these calls are async-signal-safe, and the mask is the kernel's own.
        unsafe {
            libc::signal(signal as i32, libc::SIG_DFL);
            for other in Signal::iterator() {
                libc::sigaddset(mask_on_return, other as i32);
            }
            libc::sigdelset(mask_on_return, signal as i32);
            libc::raise(signal as i32);
        }
    }
}

pub fn die_now(signal: i32) -> ! {
    // SAFETY: these calls are async-signal-safe.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        let _ = SigSet::all().thread_unblock();
        libc::raise(signal);
        libc::_exit(128 + signal)
    }
}
