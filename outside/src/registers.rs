//! Finds where a thread's guest code was, whatever signal handler has run on the thread since.

use crate::descriptor::Crash;
use crate::native::NativeThread;
use libc::ucontext_t;
use reprise_abi::{Image, Registers, Span};
use reprise_stack::arch::GeneralRegisters;
use reprise_stack::walk::Memory;
use std::mem::offset_of;

/// How deep signal handlers go into their stack.
const REACH: u64 = 128 << 10;

pub fn guest_registers(
    memory: &impl Memory,
    threads: &[NativeThread],
    tid: u32,
    crash: Option<&Crash>,
    image: &Image,
) -> Registers {
    let crash = crash.filter(|crash| crash.tid == tid);
    let native = threads.iter().find(|native| native.tid == tid).map(|native| native.registers.for_walk());
    let at = crash.map(|crash| crash.at).or(native).unwrap_or_default();
    let breakpoint = memory.cpu().passed_breakpoint;
    let before = Span { start: at.pc.wrapping_sub(breakpoint.len() as u64), len: breakpoint.len() as u64 };
    let is_trap = crash.is_some_and(|crash| crash.signal == libc::SIGTRAP);
    if is_trap && memory.bytes(before).as_deref() == Some(breakpoint) {
        return Registers { pc: before.start, ..at };
    }
    let on_guest_stack = |at: &Registers| image.stack.contains(at.sp) || image.guard.contains(at.sp);
    [at].into_iter().chain(interrupted(memory, at.sp)).find(on_guest_stack).unwrap_or(at)
}

/// The registers in each signal frame above `sp`. A frame is known by naming the alternate stack that it is on, which
/// it does at the same offset on every CPU.
fn interrupted(memory: &impl Memory, sp: u64) -> impl Iterator<Item = Registers> {
    (sp & !7..sp.saturating_add(REACH)).step_by(8).filter_map(move |frame| {
        let word = |offset: usize| memory.read::<u64>(frame.wrapping_add(offset as u64));
        let start = word(offset_of!(ucontext_t, uc_stack.ss_sp))?;
        let stack = Span { start, len: word(offset_of!(ucontext_t, uc_stack.ss_size))? };
        if stack.len > 16 * REACH || !stack.contains(sp) || !stack.contains(frame) {
            return None;
        }
        Some(GeneralRegisters::in_context(memory.cpu(), word)?.for_walk())
    })
}
