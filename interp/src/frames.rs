//! The ways into the interpreter: a call, or frames that a deoptimisation rebuilds.
//!
//! # Safety
//! For every function here: `ctx` is live and run by this thread under `reprise_abi::x86_64::run`; the prepared code
//! and its counters belong to `ctx` and outlive the run; and the callers have nothing to drop, since a trap skips them.
#![expect(unsafe_code, unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]

use crate::machine::State;
use crate::prepare::{Prepared, slot};
use reprise_abi::{Ctx, InterpretedFrame, REGISTER_ARGS, Record, RecordKind, Trap};
use reprise_bytecode::{Bci, Reg};

/// Interprets a method, with arguments and results as in the calling convention.
pub unsafe fn call(ctx: Ctx, code: &Prepared, args: [u64; REGISTER_ARGS]) -> u64 {
    let context = ctx.context();
    let fp = (*context).value_top as *mut InterpretedFrame;
    let slots = fp.add(1).cast::<u64>();
    slots.cast::<[u64; REGISTER_ARGS]>().write(args);
    for index in REGISTER_ARGS..code.params {
        slots.add(index).write((*context).transfer[index]);
    }
    (*fp).record.previous = ctx.top() as u64;
    run(ctx, fp, code.entry())
}

/// Writes a frame at `at`, stopped before the instruction at `bci` or, with `in_call`, inside that call.
/// The frame is not published. Returns where the next frame goes.
pub unsafe fn push_frame(
    ctx: Ctx,
    (at, previous): (*mut InterpretedFrame, u64),
    (code, bci, in_call): (&Prepared, Bci, bool),
    values: impl Iterator<Item = (Reg, u64)>,
) -> *mut InterpretedFrame {
    if at as u64 + u64::from(code.frame_size) > (*ctx.context()).value_limit {
        ctx.raise(Trap::StackExhausted);
    }
    let record = Record { previous, kind: RecordKind::Interpreted as u32, callee: code.method.0 };
    at.write(InterpretedFrame { record, bci, size: code.frame_size, resume: code.resume_point(bci, in_call) });
    values.for_each(|(reg, bits)| at.byte_add(slot(reg) as usize).cast::<u64>().write(bits));
    at.byte_add(code.frame_size as usize)
}

/// Runs the frame on top of the chain, and those that it returns to.
pub unsafe fn resume(ctx: Ctx) -> u64 {
    let fp = ctx.top().cast::<InterpretedFrame>();
    run(ctx, fp, (*fp).resume)
}

unsafe fn run(ctx: Ctx, fp: *mut InterpretedFrame, ip: u64) -> u64 {
    let value_top = (*ctx.context()).value_top;
    let result = State { ip: ip as *const u32, fp, ctx, acc: 0, facc: 0.0 }.run();
    (*ctx.context()).value_top = value_top;
    result
}
