//! This machine, if it is Arm.

use libc::ucontext_t;
use reprise_abi::{FramePosition, Registers};

pub const FIRST_IN_CONTEXT: usize = std::mem::offset_of!(ucontext_t, uc_mcontext.regs);
/// `svc 0`
pub const SYSTEM_CALL: [u8; 4] = 0xd400_0001_u32.to_le_bytes();

std::arch::global_asm!(
    ".pushsection .text.reprise_probe, \"ax\", @progbits",
    ".globl reprise_probe; .hidden reprise_probe; .type reprise_probe, @function",
    ".globl reprise_probe_failed; .hidden reprise_probe_failed",
    ".p2align 2",
    // x0: to, x1: from, x2: length.
    "reprise_probe:",
    "    b 3f",
    // By words, so that a field that another thread stores is never torn.
    "2:  ldr x3, [x1], 8",
    "    str x3, [x0], 8",
    "3:  subs x2, x2, 8",
    "    b.hs 2b",
    // Then the odd bytes.
    "    adds x2, x2, 8",
    "    b.eq 5f",
    "4:  subs x2, x2, 1",
    "    ldrb w3, [x1, x2]",
    "    strb w3, [x0, x2]",
    "    b.ne 4b",
    // Without this, a later load could pass these.
    "5:  dmb ishld",
    "    mov w0, 1",
    "    ret",
    "reprise_probe_failed:",
    "    mov w0, 0",
    "    ret",
    ".popsection",
);

pub fn pc(context: &ucontext_t) -> u64 {
    context.uc_mcontext.pc
}

pub fn set_pc(context: &mut ucontext_t, pc: u64) {
    context.uc_mcontext.pc = pc;
}

pub fn set_first_argument(context: &mut ucontext_t, value: u64) {
    context.uc_mcontext.regs[0] = value;
}

pub fn number_of_system_call(context: &ucontext_t) -> i64 {
    context.uc_mcontext.regs[8] as i64
}

pub fn result_of_system_call(context: &ucontext_t) -> i64 {
    context.uc_mcontext.regs[0] as i64
}

/// `str wzr, [sp, x16]`, with which Cranelift touches each page of a large frame before it moves the stack pointer.
pub fn is_stack_probe(code: [u8; 4]) -> bool {
    u32::from_le_bytes(code) == 0xb830_6bff
}

/// The callee has found no room for its return address, so the stack ends with its caller, in the call.
pub fn call_that_overflowed(at: Registers) -> FramePosition {
    FramePosition { pc: at.link.wrapping_sub(4), sp: at.sp, fp: at.fp }
}
