//! What a thread needs before a signal comes: a stack for handlers, and the right signal mask.
#![expect(unsafe_code)]

use crate::root::Role;
use crate::signal::{Signal, fatal_signals};
use nix::sys::signal::{SigSet, SigmaskHow};
use std::cell::Cell;
use std::ffi::c_void;
use std::io;

/// The stack of a thread that compiles. All have the same, so that a re-run overflows only where the original did.
pub const STACK_BYTES: usize = 8 << 20;

/// Rust's own alternate stack has 8 KiB, too little for handlers that nest.
const ALTERNATE_STACK_BYTES: usize = 128 << 10;
const HELPER_STACK_BYTES: usize = 1 << 20;

thread_local! {
    /// While signals are held back, the mask that there was before.
    static HELD: Cell<Option<SigSet>> = const { Cell::new(None) };

    /// Its first use on a thread lets that thread take fatal signals.
    static ALTERNATE_STACK: Option<AlternateStack> = {
        let stack = AlternateStack::new();
        // A thread inherits its mask, and the kernel kills one that faults while the signal is blocked.
        if HELD.get().is_none() {
            let _ = fatal_signals().thread_unblock();
        }
        stack
    };
}

/// Makes fatal signals and SIGQUIT that are sent to this thread wait until [`release_signals`], by when a crash
/// reporter can be ready. A thread that is started meanwhile holds them until it attaches.
/// It may run before `main`, as a constructor.
pub extern "C" fn hold_signals() {
    if HELD.get().is_none() {
        let held = fatal_signals() | Signal::SIGQUIT;
        HELD.set(held.thread_swap_mask(SigmaskHow::SIG_BLOCK).ok());
    }
}

pub fn release_signals() {
    let Some(mut mask) = HELD.take() else { return };
    for signal in &fatal_signals() {
        mask.remove(signal);
    }
    let _ = mask.thread_set_mask();
}

/// Readies the thread for its role. It is cheap after the first time.
pub fn prepare(role: Role) {
    take_fatal_signals();
    if role != Role::Application {
        let for_applications = Signal::SIGQUIT | Signal::SIGPROF;
        let _ = for_applications.thread_block();
    }
}

fn take_fatal_signals() {
    let _ = ALTERNATE_STACK.try_with(|_| ());
}

/// Starts a thread that works beside the VM, such as the profiler's. It takes fatal signals, so that its crash is
/// seen like any other, and leaves all other signals to the program's threads.
pub fn spawn_helper(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    // The new thread inherits this mask.
    let before = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let spawned = std::thread::Builder::new().name(name.into()).stack_size(HELPER_STACK_BYTES).spawn(|| {
        take_fatal_signals();
        work();
    });
    before.thread_set_mask()?;
    spawned.map(drop)
}

struct AlternateStack {
    _memory: region::Allocation,
}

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
        Some(AlternateStack { _memory: memory })
    }
}

impl Drop for AlternateStack {
    fn drop(&mut self) {
        let disabled = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
        // SAFETY: no handler is running, since this is a thread-local destructor.
        unsafe { libc::sigaltstack(&disabled, std::ptr::null_mut()) };
    }
}
