//! The signal handlers: they tell a trap from a crash, and ours from somebody else's.
#![expect(unsafe_code)]

use super::incident::{self, Cause, Incident};
use super::{attempt, panic, x86_64};
use crate::Failure;
use crate::agent::{self, Event};
use crate::root;
use crate::walk::{Live, Memory, body_at};
use libc::{siginfo_t, ucontext_t};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use reprise_abi::{Ctx, Image, Record, RecordKind, Registers, Stop, Trap, TrapSite, offset};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::{Once, OnceLock};

pub const FATAL: [Signal; 7] =
    [Signal::SIGSEGV, Signal::SIGILL, Signal::SIGFPE, Signal::SIGBUS, Signal::SIGTRAP, Signal::SIGABRT, Signal::SIGSYS];

/// What handled each signal before us.
static PREVIOUS: [OnceLock<SigAction>; 32] = [const { OnceLock::new() }; 32];

type Handler = extern "C" fn(i32, *mut siginfo_t, *mut c_void);

pub fn name(signal: i32) -> &'static str {
    Signal::try_from(signal).map_or("", Signal::as_str)
}

/// The signal of a diagnostic thread's watchdog.
pub fn timeout() -> i32 {
    libc::SIGRTMAX() - 2
}

/// What is blocked while a thread is parked. It may be the only thread that can take the other two.
fn parked_mask() -> SigSet {
    let mut blocked = SigSet::all();
    [Signal::SIGINT, Signal::SIGTERM].into_iter().for_each(|signal| blocked.remove(signal));
    blocked
}

fn action(handler: Handler, blocked: SigSet) -> SigAction {
    // Without SA_NODEFER, a probe that faults in a handler would kill the process.
    let flags = SaFlags::SA_ONSTACK | SaFlags::SA_RESTART | SaFlags::SA_NODEFER;
    SigAction::new(SigHandler::SigAction(handler), flags, blocked)
}

fn fatal_action() -> SigAction {
    let mut blocked = parked_mask();
    FATAL.into_iter().for_each(|signal| blocked.remove(signal));
    action(on_fatal, blocked)
}

fn handle(signal: Signal, action: SigAction) -> Option<SigAction> {
    // SAFETY: our handlers are async-signal-safe.
    unsafe { sigaction(signal, &action) }.ok()
}

/// The first call is not for signal handlers, nor is any call of the next two functions.
pub fn install() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        for signal in FATAL {
            if let Some(previous) = handle(signal, fatal_action()) {
                let _ = PREVIOUS[signal as usize].set(previous);
            }
        }
        panic::install_hook();
    });
}

/// A fatal signal that is sent to a thread in this handler waits, so that its dump shows the code that was running.
pub fn install_user() {
    handle(Signal::SIGQUIT, action(on_user, parked_mask()));
}

pub fn install_timeout() {
    // SAFETY: the handler is async-signal-safe.
    unsafe { libc::sigaction(timeout(), &action(on_timeout, parked_mask()).into(), std::ptr::null_mut()) };
}

/// A signal as the kernel delivered it.
struct Delivery<'a> {
    signal: i32,
    info: &'a mut siginfo_t,
    context: &'a mut ucontext_t,
}

impl Delivery<'_> {
    /// Runs a handler's work, and leaves `errno` as the interrupted code had it.
    fn receive(signal: i32, info: *mut siginfo_t, context: *mut c_void, work: fn(Delivery)) {
        let errno = nix::errno::Errno::last_raw();
        // SAFETY: the kernel passes both to a handler that was installed with SA_SIGINFO.
        work(unsafe { Delivery { signal, info: &mut *info, context: &mut *context.cast() } });
        nix::errno::Errno::set_raw(errno);
    }

    /// `None` unless an instruction of this thread raised the signal.
    fn fault_address(&self) -> Option<u64> {
        // SAFETY: the field is valid for signals that come from the kernel.
        (self.info.si_code > 0).then(|| unsafe { self.info.si_addr() } as u64)
    }

    fn sender(&self) -> Option<i32> {
        let sent = matches!(self.info.si_code, libc::SI_USER | libc::SI_TKILL | libc::SI_QUEUE);
        // SAFETY: the field is valid for signals that a process sent.
        sent.then(|| unsafe { self.info.si_pid() }).filter(|&pid| pid != nix::unistd::getpid().as_raw())
    }

    /// Whether this thread's own work may have raised it: by a fault, by `abort`, or by overrunning a watchdog.
    fn is_own(&self) -> bool {
        matches!(self.info.si_code, 1..|libc::SI_TKILL| libc::SI_TIMER) && self.sender().is_none()
    }

    fn incident(&self, event: Event) -> Incident {
        /// How far from the stack pointer a fault still counts as the stack's.
        const NEAR: u64 = 64 << 10;
        let (at, address) = (x86_64::registers_of(self.context), self.fault_address());
        let is_stack = |address: u64| address != at.pc && address.abs_diff(at.sp) < NEAR;
        let (cause, panic_at) = match self.sender() {
            Some(pid) => (Cause::of(format_args!("sent by process {pid}")), Cause::default()),
            None if self.info.si_code == libc::SI_TIMER => (Cause::of(Failure::HANG), Cause::default()),
            None if self.signal == libc::SIGSEGV && address.is_some_and(is_stack) => {
                (Cause::of("stack overflow"), Cause::default())
            }
            None => panic::current().unwrap_or_default(),
        };
        let registers = Some(x86_64::general_registers(self.context));
        Incident { signal: self.signal, address, at, registers, cause, panic_at, ..Incident::here(event) }
    }

    /// Calls the handler that was there before ours. Returns false if the signal is to have its default action.
    fn pass_on(&mut self) -> bool {
        match PREVIOUS[self.signal as usize].get().map(SigAction::handler) {
            Some(SigHandler::SigAction(handler)) => {
                handler(self.signal, self.info, std::ptr::from_mut(self.context).cast())
            }
            Some(SigHandler::Handler(handler)) => handler(self.signal),
            Some(SigHandler::SigIgn) if self.fault_address().is_none() => {}
            _ => return false,
        }
        // A handler gives up by restoring the default action, as Rust's own does. Other threads still need ours.
        let (Ok(signal), mut now) = (Signal::try_from(self.signal), MaybeUninit::<libc::sigaction>::zeroed()) else {
            return true;
        };
        // SAFETY: the call only reads the action, and all zeroes is a valid one.
        let gave_up = unsafe {
            libc::sigaction(self.signal, std::ptr::null(), now.as_mut_ptr());
            now.assume_init().sa_sigaction == libc::SIG_DFL
        };
        if gave_up {
            handle(signal, fatal_action());
        }
        !gave_up
    }

    /// Not inlined, so that a fault that is none of ours takes little of a small alternate stack.
    #[inline(never)]
    fn crash(self) {
        let incident = self.incident(if self.signal == libc::SIGABRT { Event::Abort } else { Event::Gpf });
        if self.is_own() && attempt::abandon_step(self.context, &incident) {
            return;
        }
        // However many more signals come, they do not pile up on this stack.
        let _ = parked_mask().thread_block();
        if agent::is_this_thread() && self.fault_address().is_none() {
            incident.report_crash_later();
        } else {
            self.die_on_return(incident.report_crash());
        }
    }

    /// The signal stays pending until the handler returns, so a core file shows the thread where it crashed.
    fn die_on_return(self, signal: i32) {
        // The first process of a container is deaf to a signal that it does not handle.
        if std::process::id() == 1 {
            die_now(signal);
        }
        // SAFETY: these calls are async-signal-safe, and the mask is the kernel's own.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            let _ = SigSet::all().thread_block();
            for other in FATAL {
                libc::sigaddset(&mut self.context.uc_sigmask, other as i32);
            }
            libc::sigdelset(&mut self.context.uc_sigmask, signal);
            libc::raise(signal);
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

extern "C" fn on_fatal(signal: i32, info: *mut siginfo_t, context: *mut c_void) {
    Delivery::receive(signal, info, context, |mut delivery| {
        if let Some(address) = delivery.fault_address()
            && (x86_64::recover_probe(delivery.context) || catch_trap(&mut delivery, address).is_some())
        {
            return;
        }
        let ours = root::identity().role.is_some() || agent::settings().is_some_and(|settings| settings.owns_process);
        if !ours && delivery.pass_on() {
            return;
        }
        // Somebody else's crash must not cut a dump short.
        let signal = delivery.signal;
        if ours || incident::is_crashing() { delivery.crash() } else { delivery.die_on_return(signal) }
    });
}

extern "C" fn on_user(signal: i32, info: *mut siginfo_t, context: *mut c_void) {
    Delivery::receive(signal, info, context, |delivery| delivery.incident(Event::User).report_and_go_on());
}

extern "C" fn on_timeout(signal: i32, info: *mut siginfo_t, context: *mut c_void) {
    Delivery::receive(signal, info, context, |delivery| {
        if attempt::is_overdue() {
            let incident = Incident { signal: libc::SIGABRT, ..delivery.incident(Event::Abort) };
            attempt::abandon_step(delivery.context, &incident);
        }
    });
}

/// If the fault is the program's own error, arranges for the thread to leave its guest frames.
fn catch_trap(delivery: &mut Delivery, address: u64) -> Option<()> {
    let (thread, at) = (root::identity(), x86_64::registers_of(delivery.context));
    let ctx = Ctx(Some(thread.context).filter(|&context| context != 0)? as *mut u8);
    let top: Record = Live.read(Live.read(ctx.at::<u64>(offset::TOP) as u64)?)?;
    if !matches!(RecordKind::from_repr(top.kind)?, RecordKind::Entry | RecordKind::OsrEntry) {
        return None;
    }
    let trap = trap_at(&Live.read(thread.catalog as u64)?, delivery.signal, at, address)?;
    // SAFETY: the context is attached to this thread, which was running its compiled code.
    unsafe { (*ctx.context()).stop = Stop { at, trap: trap as u64 } };
    x86_64::unwind_guest(delivery.context, ctx);
    Some(())
}

/// Both the instruction and the address must be as the trap table expects. Any other fault is a crash.
fn trap_at(image: &Image, signal: i32, at: Registers, address: u64) -> Option<Trap> {
    let body = body_at(&Live, image, at.pc);
    if signal == libc::SIGSEGV && image.guard.contains(address) && at.sp.abs_diff(image.stack.start) < image.guard.len {
        return (body.is_some() || image.exit.contains(at.pc)).then_some(Trap::StackExhausted);
    }
    let (_, body) = body?;
    let offset = (at.pc - body.code.start) as u32;
    let (_, site) = Live.search(body.traps, |site: &TrapSite| site.offset <= offset)?;
    let trap = site.trap().filter(|_| site.offset == offset)?;
    let expected = match trap {
        Trap::MemoryOutOfBounds => signal == libc::SIGSEGV && image.memory.contains(address),
        _ => signal == libc::SIGILL || signal == libc::SIGFPE,
    };
    expected.then_some(trap)
}
