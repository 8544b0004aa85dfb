//! The signal handlers: they tell a trap from a crash, and ours from somebody else's.
#![expect(unsafe_code)]

use super::incident::{Cause, Incident};
use super::{attempt, panic, x86_64};
use crate::Failure;
use crate::agent::{self, Event};
use crate::root::{self, Role};
use crate::walk::{Live, Memory, body_at};
use libc::{siginfo_t, ucontext_t};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use reprise_abi::{Ctx, Image, Record, RecordKind, Registers, Stop, Trap, TrapSite, offset};
use std::ffi::c_void;
use std::sync::{Once, OnceLock};

const FATAL: [Signal; 7] =
    [Signal::SIGSEGV, Signal::SIGILL, Signal::SIGFPE, Signal::SIGBUS, Signal::SIGTRAP, Signal::SIGABRT, Signal::SIGSYS];

/// Rust's own alternate stack has 8 KiB, too little for handlers that nest.
const ALTERNATE_STACK_BYTES: usize = 128 << 10;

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

fn action(handler: Handler) -> SigAction {
    // Without SA_NODEFER, a probe that faults in a handler would kill the process.
    let flags = SaFlags::SA_ONSTACK | SaFlags::SA_RESTART | SaFlags::SA_NODEFER;
    let mut blocked = SigSet::all();
    FATAL.into_iter().for_each(|signal| blocked.remove(signal));
    // A parked thread may be the only one that can take these.
    [Signal::SIGINT, Signal::SIGTERM].into_iter().for_each(|signal| blocked.remove(signal));
    SigAction::new(SigHandler::SigAction(handler), flags, blocked)
}

fn handle(signal: Signal, handler: Handler) {
    // SAFETY: our handlers are async-signal-safe.
    if let Ok(previous) = unsafe { sigaction(signal, &action(handler)) } {
        let _ = PREVIOUS[signal as usize].set(previous);
    }
}

/// The first call is not for signal handlers, nor is any call of the next three functions.
pub fn install() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        FATAL.into_iter().for_each(|signal| handle(signal, on_fatal));
        panic::install_hook();
    });
}

pub fn install_user() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| handle(Signal::SIGQUIT, on_user));
}

pub fn install_timeout() {
    // SAFETY: the handler is async-signal-safe.
    unsafe { libc::sigaction(timeout(), &action(on_timeout).into(), std::ptr::null_mut()) };
}

/// Gives the thread a stack for handlers, and leaves the signals that are sent to the process to application threads.
pub fn prepare_thread(role: Role) {
    thread_local! {
        static ALTERNATE_STACK: Option<AlternateStack> = AlternateStack::new();
    }
    let _ = ALTERNATE_STACK.try_with(|_| ());
    if role != Role::Application {
        let _ = SigSet::from_iter([Signal::SIGQUIT, Signal::SIGPROF, Signal::SIGXFSZ]).thread_block();
    }
}

struct AlternateStack(#[expect(dead_code)] region::Allocation);

impl AlternateStack {
    fn new() -> Option<AlternateStack> {
        let guard = region::page::size();
        let mut memory = region::alloc(guard + ALTERNATE_STACK_BYTES, region::Protection::READ_WRITE).ok()?;
        let base = memory.as_mut_ptr::<c_void>();
        // SAFETY: the memory is ours, and the kernel forgets it before it is freed.
        unsafe {
            region::protect(base, guard, region::Protection::NONE).ok()?;
            let stack = libc::stack_t { ss_sp: base.byte_add(guard), ss_flags: 0, ss_size: ALTERNATE_STACK_BYTES };
            libc::sigaltstack(&stack, std::ptr::null_mut());
        }
        Some(AlternateStack(memory))
    }
}

impl Drop for AlternateStack {
    fn drop(&mut self) {
        let disabled = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
        // SAFETY: no handler is running, since this is a thread-local destructor.
        unsafe { libc::sigaltstack(&disabled, std::ptr::null_mut()) };
    }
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

    fn incident(&self, event: Event) -> Incident {
        /// How far from the stack pointer a fault still counts as the stack's.
        const NEAR: u64 = 64 << 10;
        let (at, address) = (x86_64::registers_of(self.context), self.fault_address());
        let (cause, panic_at) = match self.sender() {
            Some(pid) => (Cause::of(format_args!("sent by process {pid}")), Cause::default()),
            None if self.info.si_code == libc::SI_TIMER => (Cause::of(Failure::HANG), Cause::default()),
            None if self.signal == libc::SIGSEGV && address.is_some_and(|address| address.abs_diff(at.sp) < NEAR) => {
                (Cause::of("stack overflow"), Cause::default())
            }
            None => panic::current().unwrap_or_default(),
        };
        let registers = Some(x86_64::general_registers(self.context));
        Incident { signal: self.signal, address, at, registers, cause, panic_at, ..Incident::here(event) }
    }

    /// Calls the handler that was there before ours. Returns false if the signal had its default action.
    fn pass_on(&mut self) -> bool {
        match PREVIOUS[self.signal as usize].get().map(SigAction::handler) {
            Some(SigHandler::SigAction(handler)) => {
                handler(self.signal, self.info, std::ptr::from_mut(self.context).cast())
            }
            Some(SigHandler::Handler(handler)) => handler(self.signal),
            Some(SigHandler::SigIgn) if self.fault_address().is_none() => {}
            _ => return false,
        }
        true
    }

    /// The signal stays pending until the handler returns, so a core file shows the thread where it crashed.
    fn die_on_return(self, signal: i32) {
        // SAFETY: these calls are async-signal-safe, and the mask is the kernel's own.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            let _ = SigSet::all().thread_block();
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
        let incident = delivery.incident(if delivery.signal == libc::SIGABRT { Event::Abort } else { Event::Gpf });
        let owns_process = agent::settings().is_some_and(|settings| settings.owns_process);
        match incident.thread.role {
            Some(Role::Diagnostic) if delivery.sender().is_some() && agent::is_this_thread() => {
                incident.report_crash_later()
            }
            Some(Role::Diagnostic)
                if delivery.sender().is_none() && attempt::abandon_step(delivery.context, &incident) => {}
            None if !owns_process && delivery.pass_on() => {}
            None if !owns_process => delivery.die_on_return(incident.signal),
            _ => delivery.die_on_return(incident.report_crash()),
        }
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
