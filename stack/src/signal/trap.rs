//! Compiled code traps by faulting. This runs in the signal handler, and turns such a fault into the end of the call.
#![expect(unsafe_code)]

use super::delivery::Delivery;
use crate::arch;
use crate::identity::Identity;
use crate::memory::{Found, Live, Memory};
use crate::walk::body_at;
use nix::sys::signal::Signal;
use reprise_abi::heap::NULL_GUARD;
use reprise_abi::{BodyRecord, Ctx, FramePosition, Image, Record, RecordKind, Registers, Stop, Trap, TrapSite, offset};

const MEMORY: Live = Live::HANDLED;

/// If the fault is the program's own error, arranges for the thread to leave its guest frames and returns true.
pub fn catch(delivery: &mut Delivery) -> bool {
    let Some(guest) = Identity::current().guest() else { return false };
    let ctx = Ctx(guest.context as *mut u8);
    if !is_in_compiled_code(ctx) {
        return false;
    }
    let Some(image) = MEMORY.read(guest.image) else { return false };
    let Some(trap) = trap_of(delivery, &image, ctx) else { return false };
    let at = innermost_frame(delivery.at(), &image);
    // SAFETY: the context is attached to this thread, which was running its compiled code.
    unsafe { (*ctx.context()).stop = Stop { at, trap: trap as u64 } };
    arch::unwind_guest(delivery.context, ctx);
    true
}

/// Only the stack's end can stop code at its first instruction, where it has no frame yet.
fn innermost_frame(at: Registers, image: &Image) -> FramePosition {
    let starts_here = |body: Found<BodyRecord>| body.item.code.start == at.pc;
    if at.pc == image.exit.start || body_at(&MEMORY, image, at.pc).is_some_and(starts_here) {
        return arch::call_that_overflowed(at);
    }
    FramePosition { pc: at.pc, sp: at.sp, fp: at.fp }
}

fn is_in_compiled_code(ctx: Ctx) -> bool {
    let Some(top) = MEMORY.read::<u64>(ctx.at::<u64>(offset::TOP) as u64) else { return false };
    let Some(record) = MEMORY.read::<Record>(top) else { return false };
    RecordKind::from_repr(record.kind).is_some_and(RecordKind::is_entry)
}

/// The instruction, the signal and the address must all be as the trap table expects. Any other fault is a crash.
fn trap_of(delivery: &Delivery, image: &Image, ctx: Ctx) -> Option<Trap> {
    let at = delivery.at();
    let address = delivery.fault_address()?;
    let is_bad_access = delivery.signal == Signal::SIGSEGV;
    let body = body_at(&MEMORY, image, at.pc);

    let sp_is_at_guard = at.sp.abs_diff(image.stack.start) < image.guard.len;
    let is_probe = || MEMORY.read(at.pc).is_some_and(arch::is_stack_probe);
    if is_bad_access && image.guard.contains(address) && (sp_is_at_guard || is_probe()) {
        let is_guest_code = body.is_some() || image.exit.contains(at.pc);
        return if is_guest_code { Some(Trap::StackExhausted) } else { None };
    }

    let body = body?.item;
    let offset = (at.pc - body.code.start) as u32;
    let Ok(Some(site)) = MEMORY.search(body.traps, |site: &TrapSite| site.offset <= offset) else { return None };
    if site.item.offset != offset {
        return None;
    }
    let trap = site.item.trap()?;
    let is_as_expected = if trap == Trap::MemoryOutOfBounds {
        is_bad_access && image.memory.contains(address)
    } else if is_bad_access && trap.may_be_null_access() {
        let base: u64 = MEMORY.read(ctx.at::<u64>(offset::HEAP_BASE) as u64)?;
        address.wrapping_sub(base) < NULL_GUARD.into()
    } else {
        matches!(delivery.signal, Signal::SIGILL | Signal::SIGFPE)
    };
    if is_as_expected { Some(trap) } else { None }
}
