//! Linux on x86-64. The frame of a body or a trampoline is built by `call`, `push rbp` and `mov rbp, rsp`, and `rbp` is
//! restored just before `ret`:
//!
//! ```text
//!        at offset 0, or at `ret`      at offset 1             anywhere else
//!
//!           | the caller's   |     | the caller's   |       | the caller's   |
//!     sp -> | return address |     | return address |       | return address |
//!                            sp -> | caller's fp    | fp -> | caller's fp    |
//!                                                           | spills ...     |
//!          fp is the caller's      fp is the caller's
//! ```

use super::cpu::{Cpu, FrameShape, Read, bytes_at};
use reprise_abi::Registers;
use reprise_jit::Architecture;

pub const CPU: Cpu = Cpu {
    architecture: Architecture::X86_64,
    elf_machine: libc::EM_X86_64,
    register_names: &[
        "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp",
        "rip", "eflags",
    ],
    first_in_context: 40,
    in_user_regs: |index| [9, 8, 7, 6, 3, 2, 1, 0, 14, 13, 4, 5, 12, 10, 11, 19, 16, 18][index],
    for_walk: |all| Registers { pc: all[RIP], sp: all[RSP], fp: all[RBP], link: 0 },
    passed_breakpoint: &INT3,
    frame: FrameShape {
        entry_record_below_fp: 64,
        sets_fp_at: AFTER_PUSH,
        return_bytes: RET.len() as u64,
        popped_by_epilogue: WORD,
        is_past_epilogue,
        return_address_without_frame,
    },
};

/// Places among the names.
const RBP: usize = 10;
const RSP: usize = 15;
const RIP: usize = 16;

const WORD: u64 = 8;
const AFTER_PUSH: u64 = 1;
const INT3: [u8; 1] = [0xcc];
const RET: [u8; 1] = [0xc3];
/// `pop rbp; jmp r10`, with which a body ends in a tail call. At the jump, as at a `ret`, its frame is gone.
const TAIL_CALL: [u8; 4] = [0x5d, 0x41, 0xff, 0xe2];
const JUMP_IN_TAIL_CALL: u64 = 1;

fn is_past_epilogue(pc: u64, read: Read) -> Option<bool> {
    if bytes_at(pc.wrapping_sub(JUMP_IN_TAIL_CALL), read) == Some(TAIL_CALL) {
        return Some(true);
    }
    Some(bytes_at(pc, read)? == RET)
}

fn return_address_without_frame(at: Registers, offset: u64, read: Read) -> Option<u64> {
    let above_sp = if offset == AFTER_PUSH { WORD } else { 0 };
    bytes_at(at.sp.wrapping_add(above_sp), read).map(u64::from_le_bytes)
}
