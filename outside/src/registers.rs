//! Finds where a thread's guest code was, whatever signal handler has run on the thread since.

use crate::descriptor::Crash;
use crate::native::NativeThread;
use libc::ucontext_t;
use reprise_abi::{Image, Registers, Span};
use reprise_stack::arch::{BREAKPOINT, BREAKPOINT_BYTES, registers_in_context, walk_registers};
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
    let native = threads.iter().find(|native| native.tid == tid).map(|native| walk_registers(&native.registers));
    let at = crash.map(|crash| crash.at).or(native).unwrap_or_default();
    let before = at.pc.wrapping_sub(BREAKPOINT_BYTES);
    if crash.is_some_and(|crash| crash.signal == libc::SIGTRAP) && memory.read(before) == Some(BREAKPOINT) {
        return Registers { pc: before, ..at };
    }
    let on_guest_stack = |at: &Registers| image.stack.contains(at.sp) || image.guard.contains(at.sp);
    [at].into_iter().chain(interrupted(memory, at.sp)).find(on_guest_stack).unwrap_or(at)
}

/// The registers in each signal frame above `sp`. A frame is known by naming the alternate stack that it is on.
fn interrupted(memory: &impl Memory, sp: u64) -> impl Iterator<Item = Registers> {
    (sp & !7..sp.saturating_add(REACH)).step_by(8).filter_map(move |frame| {
        let word = |offset: usize| memory.read::<u64>(frame.wrapping_add(offset as u64));
        let start = word(offset_of!(ucontext_t, uc_stack.ss_sp))?;
        let stack = Span { start, len: word(offset_of!(ucontext_t, uc_stack.ss_size))? };
        let at = registers_in_context(word)?;
        (stack.len <= 16 * REACH && stack.contains(sp) && stack.contains(frame)).then_some(at)
    })
}
