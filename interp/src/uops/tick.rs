//! Ticks, and the on-stack replacement (OSR) that may come of one.
//!
//! An OSR body starts at a loop's header. It reads the live registers from the interpreted frame, and runs the rest
//! of the method in that frame's stead. The frame stays where it is, and the walker skips it.
//!
//! ```text
//!       at the tick               in the OSR body                    after a failed guard
//!
//!                              native stack     value stack
//!                              | OSR body |                            top -> | inlined |
//!                       top -> | OsrEntry | --.                               | method  |  written anew
//!    top -> | method |                        '-> | method |  stale           | caller  |
//!           | caller |                            | caller |
//! ```
//!
//! If the body returns, so does the method. If a guard fails, the body is dropped and the interpreter goes on.

use crate::machine::Paused;
use reprise_abi::{Ctx, Helper, InterpretedFrame, Record, RecordKind, arch};
use reprise_bytecode::MethodId;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// Lets the runtime see a counter that has come round. It may answer with an OSR body for the loop that `ip` is at.
#[cold]
#[inline(never)]
pub unsafe fn tick(ip: *const u8, frame: *mut InterpretedFrame, ctx: Ctx, counter: *const AtomicU32) -> Paused {
    (*frame).resume = ip as u64;
    (*ctx.context()).value_top = frame as u64 + u64::from((*frame).size);

    let method = MethodId((*frame).record.callee);
    let first_counter = (*ctx.cell(method.into())).profile.load(Relaxed);
    let counter_index = (counter as u64 - first_counter) / size_of::<AtomicU32>() as u64;
    let helper = (*ctx.cell(Helper::Tick.into())).entry.load(Relaxed);
    let args = [u64::from(method.0), counter_index, 0, 0, 0];
    let osr_body = arch::enter(ctx, &args, helper, RecordKind::Entry).result;
    if osr_body == 0 {
        return Paused { acc: 0 };
    }

    let slots = frame.add(1) as u64;
    let entered = arch::enter(ctx, &[slots, 0, 0, 0, 0], osr_body, RecordKind::OsrEntry);
    if !entered.was_abandoned() {
        let caller = (*frame).record.previous as *const Record;
        ctx.publish(caller);
    }
    Paused { acc: entered.result }
}
