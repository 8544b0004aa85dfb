//! The ways into the interpreter, and the loop that handlers return to.
#![expect(unsafe_code, unsafe_op_in_unsafe_fn)]

use crate::frames::AT_ITS_BCI;
use crate::machine::{Dispatch, Machine, Next, Paused};
use crate::prepared::Prepared;
use reprise_abi::{Ctx, InterpretedFrame, REGISTER_ARGS, RecordKind, arch};
use reprise_bytecode::MethodId;

/// How far below the loop's frame the stack pointer may be before handlers pause. One that jumps needs far less.
const STACK_ALLOWANCE: u64 = 2048;

/// The runtime, as far as the interpreter knows it.
pub trait Methods {
    /// The method's threaded code, which lives as long as the context.
    fn prepared(&self, method: MethodId) -> &Prepared;
}

/// Interprets a method, with arguments and results as in the calling convention. It may leave a tail call.
///
/// # Safety
/// `ctx` is live and run by this thread, under [`arch::run`], and `methods` are its methods. No Rust frame since
/// `exit` has anything to drop, since a trap skips them.
pub unsafe fn call(ctx: Ctx, methods: &impl Methods, method: MethodId, args: [u64; REGISTER_ARGS]) -> u64 {
    let code = methods.prepared(method);
    let frame = (*ctx.context()).value_top as *mut InterpretedFrame;
    let slots = frame.add(1).cast::<u64>();
    slots.cast::<[u64; REGISTER_ARGS]>().write(args);
    for index in REGISTER_ARGS..code.parameter_words {
        slots.add(index).write((*ctx.context()).transfer[index]);
    }
    (*frame).record.previous = ctx.top() as u64;
    run(machine_at(ctx, frame, code.code.address(0)), methods)
}

/// Runs the frame on top of the chain, and those that it returns to.
///
/// # Safety
/// As for [`call`], and the record on top is an interpreted frame.
pub unsafe fn resume(ctx: Ctx, methods: &impl Methods) -> u64 {
    run(machine_for(ctx, ctx.top().cast(), 0, methods), methods)
}

/// Runs until a frame returns to something that is not the interpreter.
#[inline(always)]
unsafe fn run(mut machine: Machine, methods: &impl Methods) -> u64 {
    let ctx = machine.ctx;
    let value_top = (*ctx.context()).value_top;
    loop {
        machine.stack_floor = arch::stack_pointer() - STACK_ALLOWANCE;
        let Paused { mut acc } = Dispatch::go(machine);
        if (*ctx.context()).stop.trap != 0 {
            leave_after_trap(ctx, methods);
        }
        if (*ctx.context()).tail_call != 0
            && let Some(caller) = frame_on_top(ctx)
        {
            acc = make_tail_call(ctx, caller);
        }
        let Some(frame) = frame_on_top(ctx) else {
            (*ctx.context()).value_top = value_top;
            return acc;
        };
        machine = machine_for(ctx, frame, acc, methods);
    }
}

/// Makes the call that a dropped frame has left in the context. It returns to `caller`, as that frame would have.
unsafe fn make_tail_call(ctx: Ctx, caller: *mut InterpretedFrame) -> u64 {
    let context = ctx.context();
    let entry = (&raw mut (*context).tail_call).replace(0);
    (*context).value_top = caller as u64 + u64::from((*caller).size);
    arch::enter(ctx, (&raw const (*context).transfer).cast(), entry, RecordKind::Entry).result
}

#[inline]
unsafe fn frame_on_top(ctx: Ctx) -> Option<*mut InterpretedFrame> {
    let top = ctx.top();
    if (*top).kind == RecordKind::Interpreted as u32 { Some(top.cast()) } else { None }
}

#[inline]
fn machine_at(ctx: Ctx, frame: *mut InterpretedFrame, ip: *const u8) -> Machine {
    Machine { ip, frame, ctx, acc: 0, float_acc: 0.0, stack_floor: 0 }
}

/// The registers with which `frame` goes on.
unsafe fn machine_for(ctx: Ctx, frame: *mut InterpretedFrame, acc: u64, methods: &impl Methods) -> Machine {
    if (*frame).resume != AT_ITS_BCI {
        return Machine { acc, ..machine_at(ctx, frame, (*frame).resume as *const u8) };
    }
    // The uop before has not run, so the accumulators get from the frame what it would have left in them.
    let prepared = methods.prepared(MethodId((*frame).record.callee));
    let start = prepared.starts[(*frame).bci.index()];
    let mut machine = machine_at(ctx, frame, prepared.code.address(start.offset));
    machine.acc = frame.byte_add(start.accumulated.acc as usize).cast::<u64>().read();
    machine.float_acc = frame.byte_add(start.accumulated.float_acc as usize).cast::<f64>().read();
    machine
}

/// Uops do not carry their bci, to stay small. For the stack trace it is looked up here.
#[cold]
unsafe fn leave_after_trap(ctx: Ctx, methods: &impl Methods) -> ! {
    if let Some(frame) = frame_on_top(ctx) {
        let prepared = methods.prepared(MethodId((*frame).record.callee));
        (*frame).bci = prepared.bci_before((*frame).resume);
    }
    arch::unwind(ctx)
}
