//! x86-64. Guest code is called as a C function is: the context pointer is in rdi, and the result in rax.
#![expect(unsafe_code)]

use crate::{Slot, offset};

macro_rules! trampolines {
    () => {
        include_str!("x86_64.s")
    };
}
pub(super) use trampolines;

/// rbx, and r12 to r15.
pub const PRESERVED_REGISTERS: usize = 5;

/// `enter` pushes the preserved registers, the context and then its record.
pub const ENTRY_RECORD_BELOW_FP: u64 = 64;

/// Room for as deep a recursion as native code has in 8 MiB, also if each call goes through the trampolines.
pub const STACK_KIB: u32 = 256 << 10;

/// The entry of a cell that has no body: `mov eax, slot; jmp [rdi + EXIT]`. It has no frame.
pub fn thunk(slot: Slot) -> [u8; 8] {
    const _: () = assert!(offset::EXIT >= i8::MIN as i32);
    const MOV_EAX: u8 = 0xb8;
    const JMP_VIA_RDI: [u8; 2] = [0xff, 0x67];
    let [a, b, c, d] = slot.0.to_le_bytes();
    [MOV_EAX, a, b, c, d, JMP_VIA_RDI[0], JMP_VIA_RDI[1], offset::EXIT as u8]
}

#[inline(always)]
pub fn stack_pointer() -> u64 {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// `stack_pointer() < floor`, in two instructions.
#[inline(always)]
pub fn stack_is_below(floor: u64) -> bool {
    // SAFETY: it only compares registers.
    unsafe { std::arch::asm!("cmp rsp, {}", "jb {}", in(reg) floor, label { return true }, options(nomem, nostack)) };
    false
}
