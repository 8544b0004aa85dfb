//! Linux on Arm. A call puts the return address in the link register, `lr`, and nothing on the stack. The frame of a
//! body or a trampoline is built by `stp fp, lr, [sp, -16]!` and `mov fp, sp`, and both are restored just before `ret`:
//!
//! ```text
//!        at offset 0, or at `ret`      at offset 4             anywhere else
//!
//!     sp -> | the caller's   |     | the caller's   |       | the caller's   |
//!                                  | return address |       | return address |
//!                            sp -> | caller's fp    | fp -> | caller's fp    |
//!                                                           | spills ...     |
//!           fp is the caller's, and lr returns to it          lr means nothing
//! ```

use super::cpu::{Cpu, FrameShape, Read, bytes_at};
use reprise_abi::Registers;
use reprise_jit::Architecture;

pub const CPU: Cpu = Cpu {
    architecture: Architecture::Aarch64,
    elf_machine: libc::EM_AARCH64,
    register_names: &[
        "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16",
        "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp", "pc",
        "pstate",
    ],
    first_in_context: 184,
    in_user_regs: |index| index,
    for_walk: |all| Registers { pc: all[PC], sp: all[SP], fp: all[FP], link: all[LR] },
    passed_breakpoint: &[],
    frame: FrameShape {
        entry_record_below_fp: 176,
        sets_fp_at: INSTRUCTION_BYTES,
        return_bytes: INSTRUCTION_BYTES,
        popped_by_epilogue: 16,
        is_past_epilogue,
        return_address_without_frame: |at, _, _| Some(at.link),
    },
};

/// Places among the names.
const FP: usize = 29;
const LR: usize = 30;
const SP: usize = 31;
const PC: usize = 32;

const INSTRUCTION_BYTES: u64 = 4;
/// `ldp fp, lr, [sp], 16`
const DROP_FRAME: u32 = 0xa8c1_7bfd;
const RET: u32 = 0xd65f_03c0;
/// `br x1`
const TAIL_CALL: u32 = 0xd61f_0020;
/// The upper six bits of `b`.
const JUMP: u32 = 0b00_0101;

/// Between the `ldp` and the `ret`, Cranelift may put an island of constants, with a jump over it.
fn is_past_epilogue(pc: u64, read: Read) -> Option<bool> {
    let instruction_at = |address| bytes_at(address, read).map(u32::from_le_bytes);
    let next = instruction_at(pc)?;
    let is_jump = next == TAIL_CALL || next >> 26 == JUMP;
    Some(next == RET || (is_jump && instruction_at(pc.wrapping_sub(INSTRUCTION_BYTES))? == DROP_FRAME))
}
