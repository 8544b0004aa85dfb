//! Single instructions that crash, for fault injection. Each returns only if its signal is ignored.
#![expect(unsafe_code)]

use std::arch::asm;

/// # Safety
/// Nothing may be mapped at `address` that could be written.
pub unsafe fn store_to(address: u64) {
    // SAFETY: by this function's contract, the store changes nothing.
    unsafe { asm!("strb wzr, [{}]", in(reg) address) }
}

pub fn illegal_instruction() {
    // SAFETY: it only raises a signal.
    unsafe { asm!("udf 0") }
}

/// Here a division by zero gives zero, so the signal has to be asked for.
pub fn divide_by_zero() {
    // SAFETY: it only raises a signal.
    unsafe { libc::raise(libc::SIGFPE) };
}

pub fn breakpoint() {
    // SAFETY: it only raises a signal.
    unsafe { asm!("brk 0") }
}
