//! How Arm code is described to debuggers and profilers.

use gimli::AArch64;
use gimli::write::{CallFrameInstruction, CommonInformationEntry, FrameDescriptionEntry};
use reprise_abi::Span;
use reprise_stack::signal::live_memory;
use reprise_stack::walk::Memory;

const WORD: i32 = 8;
const INSTRUCTION_BYTES: u32 = 4;
/// The offsets in every body after its `stp fp, lr, [sp, -16]!`, and after its `mov fp, sp`.
const AFTER_STORE: u32 = 4;
pub const PROLOGUE_END: u32 = 8;

/// The frame at a function's first instruction, where the return address is in the link register.
pub fn frame_at_entry(encoding: gimli::Encoding) -> CommonInformationEntry {
    let mut entry = CommonInformationEntry::new(encoding, INSTRUCTION_BYTES as u8, -WORD as i8, AArch64::X30);
    entry.add_instruction(CallFrameInstruction::Cfa(AArch64::SP, 0));
    entry
}

/// DWARF finds all else from the CFA, which is the stack pointer before the call:
///
/// ```text
///     CFA -> | the caller's    |
///            | return address  |
///      fp -> | caller's fp     |
/// ```
///
/// After each epilogue, all is for one instruction as it was at the entry.
pub fn describe_frame(frame: &mut FrameDescriptionEntry, code: Span) {
    frame.add_instruction(AFTER_STORE, CallFrameInstruction::CfaOffset(2 * WORD));
    frame.add_instruction(AFTER_STORE, CallFrameInstruction::Offset(AArch64::X29, -2 * WORD));
    frame.add_instruction(AFTER_STORE, CallFrameInstruction::Offset(AArch64::X30, -WORD));
    frame.add_instruction(PROLOGUE_END, CallFrameInstruction::CfaRegister(AArch64::X29));

    let memory = live_memory();
    for offset in (PROLOGUE_END..code.len as u32).step_by(INSTRUCTION_BYTES as usize) {
        if memory.cpu().is_past_epilogue(code.start + u64::from(offset), &|at, into| memory.read_bytes(at, into)) {
            frame.add_instruction(offset, CallFrameInstruction::RememberState);
            frame.add_instruction(offset, CallFrameInstruction::Cfa(AArch64::SP, 0));
            frame.add_instruction(offset, CallFrameInstruction::SameValue(AArch64::X29));
            frame.add_instruction(offset, CallFrameInstruction::SameValue(AArch64::X30));
            frame.add_instruction(offset + INSTRUCTION_BYTES, CallFrameInstruction::RestoreState);
        }
    }
}
