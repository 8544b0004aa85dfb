//! The only ways between Rust and guest code.
//!
//! Like every compiled body, `enter` and `exit` begin with `push rbp; mov rbp, rsp` and restore `rbp` just before
//! `ret`, so the walker finds their callers by the same rules at every instruction.
#![expect(unsafe_code)]

use crate::{Cell, Ctx, REGISTER_ARGS, Record, RecordKind, Slot, Span, Stop, Trap, offset};
use std::mem::offset_of;

std::arch::global_asm!(
    ".pushsection .text.reprise_trampolines, \"ax\", @progbits",
    ".macro reprise_label name",
    ".globl \\name; .hidden \\name; .type \\name, @function; \\name:",
    ".endm",
    //
    ".p2align 4",
    "reprise_label reprise_enter",
    "push rbp; mov rbp, rsp",
    "push rbx; push r12; push r13; push r14; push r15; push rdi",
    "mov ecx, ecx; push rcx; push qword ptr [rdi + {top}]",
    "mov [rdi + {top}], rsp",
    "mov rax, rdx",
    "mov rdx, [rsi + 8]; mov rcx, [rsi + 16]; mov r8, [rsi + 24]; mov r9, [rsi + 32]; mov rsi, [rsi]",
    "call rax",
    "xor edx, edx",
    "2: mov rdi, [rsp + 16]; mov rcx, [rsp]",
    "mov [rdi + {top}], rcx",
    "add rsp, 24",
    "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
    "ret",
    "reprise_label reprise_enter_end",
    //
    "reprise_label reprise_abandon",
    "mov rsp, rdi; mov edx, 1",
    "jmp 2b",
    //
    // A thunk has put the slot in eax. The arguments pass through untouched.
    ".p2align 4",
    "reprise_label reprise_exit",
    "push rbp; mov rbp, rsp",
    "mov r10, rax; shl r10, 32; or r10, {exit_kind}",
    "push r10; push qword ptr [rdi + {top}]",
    "mov [rdi + {top}], rsp",
    "cmp rsp, [rdi + {stack_limit}]; jb 3f",
    "push rdi; push rdi",
    "imul eax, eax, {cell_size}; mov eax, [rdi + rax + {cell_native}]",
    "call [rdi + 8 * rax + {natives}]",
    "reprise_label reprise_exit_returned",
    "mov rdi, [rsp]; mov rcx, [rsp + 16]",
    "mov [rdi + {top}], rcx",
    "leave",
    "ret",
    "reprise_label reprise_exit_end",
    "3: mov qword ptr [rdi + {stop_trap}], {exhausted}",
    "jmp reprise_unwind",
    //
    "reprise_label reprise_run",
    "push rbp; push rbx; push r12; push r13; push r14; push r15",
    "mov [rdi + {host_stack}], rsp",
    "mov rsp, rcx; mov rbx, rdi; mov ecx, {entry_kind}",
    "call reprise_enter",
    "mov rdi, rbx",
    "reprise_label reprise_unwind",
    "mov rsp, [rdi + {host_stack}]",
    "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
    "ret",
    ".purgem reprise_label",
    ".popsection",
    top = const offset::TOP,
    stack_limit = const offset::STACK_LIMIT,
    host_stack = const offset::HOST_STACK,
    natives = const offset::NATIVES,
    stop_trap = const offset::STOP + offset_of!(Stop, trap) as i32,
    cell_size = const size_of::<Cell>(),
    cell_native = const offset::CELLS + offset_of!(Cell, native) as i32,
    entry_kind = const RecordKind::Entry as u32,
    exit_kind = const RecordKind::Exit as u32,
    exhausted = const Trap::StackExhausted as u32,
);

#[repr(C)]
pub struct Entered {
    pub result: u64,
    /// Nonzero if the call ended by [`abandon`].
    pub abandoned: u64,
}

unsafe extern "sysv64" {
    /// Switches to the stack that ends at `stack` and calls `entry`. Returns its result, or garbage after a trap.
    #[link_name = "reprise_run"]
    pub fn run(ctx: Ctx, args: *const [u64; REGISTER_ARGS], entry: u64, stack: u64) -> u64;

    /// Calls `entry` under a record of the given kind.
    #[link_name = "reprise_enter"]
    pub fn enter(ctx: Ctx, args: *const [u64; REGISTER_ARGS], entry: u64, kind: RecordKind) -> Entered;

    /// Returns from the [`enter`] that pushed `entry`, dropping every frame since.
    #[link_name = "reprise_abandon"]
    pub fn abandon(entry: *const Record) -> !;

    /// Returns from [`run`].
    #[link_name = "reprise_unwind"]
    pub fn unwind(ctx: Ctx) -> !;

    fn reprise_enter_end();
    fn reprise_exit();
    fn reprise_exit_returned();
    fn reprise_exit_end();
}

fn between(start: *const (), end: *const ()) -> Span {
    Span { start: start as u64, len: end as u64 - start as u64 }
}

pub fn enter_code() -> Span {
    between(enter as *const (), reprise_enter_end as *const ())
}

pub fn exit_code() -> Span {
    between(reprise_exit as *const (), reprise_exit_end as *const ())
}

pub fn exit_returned() -> u64 {
    reprise_exit_returned as *const () as u64
}

/// The entry of a cell that has no body: `mov eax, slot; jmp [rdi + EXIT]`. It has no frame.
pub fn thunk(slot: Slot) -> [u8; 8] {
    const _: () = assert!(offset::EXIT >= i8::MIN as i32);
    let [a, b, c, d] = slot.0.to_le_bytes();
    [0xb8, a, b, c, d, 0xff, 0x67, offset::EXIT as u8]
}

/// The opcode of `ret`.
pub const RET: u8 = 0xc3;
