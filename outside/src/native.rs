//! A thread as the kernel sees it.

use reprise_stack::arch::GeneralRegisters;

pub struct NativeThread {
    pub tid: u32,
    /// The one that ended or stopped the process, or zero.
    pub signal: i32,
    /// For a fault of the hardware, the address that it names.
    pub address: Option<u64>,
    pub registers: GeneralRegisters,
}

impl NativeThread {
    /// The thread that took the signal that a core was written for, which comes first there.
    pub fn signalled(threads: &[NativeThread]) -> Option<&NativeThread> {
        // A debugger reports the signal with which it stopped the process.
        threads.first().filter(|first| first.signal != 0 && first.signal != libc::SIGSTOP)
    }
}
