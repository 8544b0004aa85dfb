//! This machine, if it is x86-64.

use libc::ucontext_t;
use reprise_abi::{FramePosition, Registers};

pub const FIRST_IN_CONTEXT: usize = std::mem::offset_of!(ucontext_t, uc_mcontext.gregs);
/// `syscall`
pub const SYSTEM_CALL: [u8; 2] = [0x0f, 0x05];

std::arch::global_asm!(
    ".pushsection .text.reprise_probe, \"ax\", @progbits",
    ".globl reprise_probe; .hidden reprise_probe; .type reprise_probe, @function",
    ".globl reprise_probe_failed; .hidden reprise_probe_failed",
    // rdi: to, rsi: from, rdx: length.
    "reprise_probe:",
    "    mov eax, 1",
    "    jmp 3f",
    // By words, so that a field that another thread stores is never torn.
    "2:  mov rcx, [rsi]",
    "    mov [rdi], rcx",
    "    add rsi, 8",
    "    add rdi, 8",
    "3:  sub rdx, 8",
    "    jae 2b",
    // Then the odd bytes.
    "    add rdx, 8",
    "    jz 5f",
    "4:  mov cl, [rsi + rdx - 1]",
    "    mov [rdi + rdx - 1], cl",
    "    dec rdx",
    "    jnz 4b",
    "5:  ret",
    "reprise_probe_failed:",
    "    xor eax, eax",
    "    ret",
    ".popsection",
);

pub fn pc(context: &ucontext_t) -> u64 {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] as u64
}

pub fn set_pc(context: &mut ucontext_t, pc: u64) {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] = pc as i64;
}

pub fn set_first_argument(context: &mut ucontext_t, value: u64) {
    context.uc_mcontext.gregs[libc::REG_RDI as usize] = value as i64;
}

pub fn number_of_system_call(context: &ucontext_t) -> i64 {
    context.uc_mcontext.gregs[libc::REG_RAX as usize]
}

pub fn result_of_system_call(context: &ucontext_t) -> i64 {
    context.uc_mcontext.gregs[libc::REG_RAX as usize]
}

/// Here a probe moves the stack pointer along, so it is like any other access to a frame.
pub fn is_stack_probe(_code: [u8; 4]) -> bool {
    false
}

/// Here the return address is on the stack from a callee's first instruction on.
pub fn call_that_overflowed(at: Registers) -> FramePosition {
    FramePosition { pc: at.pc, sp: at.sp, fp: at.fp }
}
