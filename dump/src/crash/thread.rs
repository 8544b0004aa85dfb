//! What a thread needs before a signal comes: a stack for handlers, and the right signal mask. Only the masks may be
//! changed in a signal handler.
#![expect(unsafe_code)]

use super::signal::{self, FATAL};
use crate::root::Role;
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use std::cell::Cell;
use std::ffi::c_void;

/// Rust's own alternate stack has 8 KiB, too little for handlers that nest.
const ALTERNATE_STACK_BYTES: usize = 128 << 10;

thread_local! {
    /// While signals are held back, the mask that there was before.
    static HELD: Cell<Option<SigSet>> = const { Cell::new(None) };
}

/// Makes signals that are sent to this thread wait until there is an agent to dump them: until
/// [`crate::agent::configure`] or [`release_signals`]. A thread that is started meanwhile holds them until it attaches.
/// It may run before `main`, as a constructor.
pub extern "C" fn hold_signals() {
    let held = SigSet::from_iter(FATAL) | Signal::SIGQUIT;
    HELD.set(HELD.get().or_else(|| held.thread_swap_mask(SigmaskHow::SIG_BLOCK).ok()));
}

pub fn release_signals() {
    if let Some(mut before) = HELD.take() {
        FATAL.into_iter().for_each(|signal| before.remove(signal));
        let _ = before.thread_set_mask();
    }
}

/// Readies the thread for its role. It is cheap after the first time.
pub fn prepare(role: Role) {
    thread_local! {
        static ALTERNATE_STACK: Option<AlternateStack> = {
            let stack = AlternateStack::new();
            // A thread inherits its mask, and the kernel kills one that faults while the signal is blocked.
            if HELD.get().is_none() {
                let _ = SigSet::from_iter(FATAL).thread_unblock();
            }
            stack
        };
    }
    let _ = ALTERNATE_STACK.try_with(|_| ());
    if role != Role::Application {
        // These are for application threads.
        let _ = SigSet::from_iter([Signal::SIGQUIT, Signal::SIGPROF]).thread_block();
    }
}

/// Leaves a diagnostic thread only its own faults and its watchdog. So no handler of the host's runs in a step, and a
/// write that fails gives an error instead of SIGPIPE, SIGXFSZ or SIGTTOU.
pub fn shelter() {
    let mut blocked = SigSet::all();
    FATAL.into_iter().for_each(|signal| blocked.remove(signal));
    let mut blocked = *blocked.as_ref();
    // SAFETY: the set is initialised.
    unsafe {
        libc::sigdelset(&mut blocked, signal::timeout());
        libc::pthread_sigmask(libc::SIG_SETMASK, &blocked, std::ptr::null_mut());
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
