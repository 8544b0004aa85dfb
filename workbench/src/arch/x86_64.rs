//! How x86-64 code is described to debuggers and profilers.

use gimli::X86_64;
use gimli::write::{CallFrameInstruction, CommonInformationEntry, FrameDescriptionEntry};

const WORD: i32 = 8;
/// The offsets in every body after its `push rbp`, and after its `mov rbp, rsp`.
const AFTER_PUSH: u32 = 1;
pub const PROLOGUE_END: u32 = 4;

/// The frame at a function's first instruction, where only the return address has been pushed.
pub fn frame_at_entry(encoding: gimli::Encoding) -> CommonInformationEntry {
    let mut entry = CommonInformationEntry::new(encoding, 1, -WORD as i8, X86_64::RA);
    entry.add_instruction(CallFrameInstruction::Cfa(X86_64::RSP, WORD));
    entry.add_instruction(CallFrameInstruction::Offset(X86_64::RA, -WORD));
    entry
}

/// DWARF finds all else from the CFA, which is the stack pointer before the call:
///
/// ```text
///     CFA -> | the caller's    |
///            | return address  |
///     rbp -> | caller's rbp    |
/// ```
///
/// gdb knows by itself that the frame is gone at a `ret`.
pub fn describe_frame(frame: &mut FrameDescriptionEntry, _code: reprise_abi::Span) {
    frame.add_instruction(AFTER_PUSH, CallFrameInstruction::CfaOffset(2 * WORD));
    frame.add_instruction(AFTER_PUSH, CallFrameInstruction::Offset(X86_64::RBP, -2 * WORD));
    frame.add_instruction(PROLOGUE_END, CallFrameInstruction::CfaRegister(X86_64::RBP));
}
