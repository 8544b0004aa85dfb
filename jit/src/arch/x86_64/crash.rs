//! Single instructions that crash, for fault injection. Each returns only if its signal is ignored.
#![expect(unsafe_code)]

use std::arch::asm;

/// # Safety
/// Nothing may be mapped at `address` that could be written.
pub unsafe fn store_to(address: u64) {
    // SAFETY: by this function's contract, the store changes nothing.
    unsafe { asm!("mov byte ptr [{}], 0", in(reg) address) }
}

pub fn illegal_instruction() {
    // SAFETY: it only raises a signal.
    unsafe { asm!("ud2") }
}

pub fn divide_by_zero() {
    // SAFETY: it only raises a signal.
    unsafe { asm!("div {:e}", in(reg) 0, inout("eax") 1 => _, inout("edx") 0 => _) }
}

pub fn breakpoint() {
    // SAFETY: it only raises a signal.
    unsafe { asm!("int3") }
}
