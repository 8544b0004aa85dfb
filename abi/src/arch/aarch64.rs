//! Arm. Guest code is called by Cranelift's `tail` convention, which begins at x2 where C begins at x0:
//!
//! ```text
//!              context   five words   result
//!   guest        x2       x3..x7        x2
//!   Rust         x0       x1..x5        x0
//! ```
//!
//! The trampolines move the words from the one row to the other.
#![expect(unsafe_code)]

use crate::{Slot, offset};

macro_rules! trampolines {
    () => {
        include_str!("aarch64.s")
    };
}
pub(super) use trampolines;

/// x19 to x28, and then d8 to d15.
pub const PRESERVED_REGISTERS: usize = 18;

/// `enter` pushes the preserved registers, the context with a word of padding, and then its record.
pub const ENTRY_RECORD_BELOW_FP: u64 = 176;

/// Twice that of x86-64, since the trampolines have so many more registers to save.
pub const STACK_KIB: u32 = 512 << 10;

/// The entry of a cell that has no body. It puts the slot in w9 and jumps to `exit`, and has no frame.
pub fn thunk(slot: Slot) -> [u8; 16] {
    const _: () = assert!(offset::EXIT >= -256);
    let low_half = slot.0 & 0xffff;
    let high_half = slot.0 >> 16;
    let exit = offset::EXIT as u32 & 0x1ff;
    zerocopy::transmute!([
        0x5280_0009 | low_half << 5,  // movz w9, low_half
        0x72a0_0009 | high_half << 5, // movk w9, high_half, lsl 16
        0xf840_0050 | exit << 12,     // ldur x16, [x2, EXIT]
        0xd61f_0200,                  // br x16
    ])
}

#[inline(always)]
pub fn stack_pointer() -> u64 {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { std::arch::asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// `stack_pointer() < floor`, in two instructions.
#[inline(always)]
pub fn stack_is_below(floor: u64) -> bool {
    // SAFETY: it only compares registers.
    unsafe { std::arch::asm!("cmp sp, {}", "b.lo {}", in(reg) floor, label { return true }, options(nomem, nostack)) };
    false
}
