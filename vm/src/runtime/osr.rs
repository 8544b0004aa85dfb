//! Ticks, and on-stack replacement (OSR): from the interpreter into compiled code in the middle of a method.
//!
//! The interpreter ticks now and then, to let the engine act on a method's heat. If it has just gone round a loop that
//! has an OSR body, the answer is that body's address. The interpreter then calls the body with the address of its
//! frame's registers. The body loads those that are live, and runs the rest of the method.
//!
//! ```text
//!   during the tick                                  after it
//!
//!   native stack        value stack                  native stack        value stack
//!
//!   | tick        |
//!   | exit        |                                  | OSR body    | --+ reads the registers once
//!   | enter       |                                  | enter       |   v
//!   | interpreter |     | f, at its loop |           | interpreter |   | f, taken over |
//!   | ...         |     | f's caller     |           | ...         |   | f's caller    |
//! ```
//!
//! The frame that was taken over stays where it is, and a stack trace shows the body in its place. When the body
//! returns, the interpreter pops the frame and hands the result to the caller. If a guard fails instead, `deopt`
//! brings the frame up to date.
//!
//! A baseline body ticks too. If its loop has got a hot OSR body, it leaves through `deopt` for the interpreter, which
//! then enters that body as above.
//!
//! # Safety
//! As for `natives`.
#![expect(unsafe_op_in_unsafe_fn)]

use super::instance::Instance;
use reprise_abi::{Ctx, InterpretedFrame, Record, STAY, arch};
use reprise_bytecode::MethodId;
use reprise_interp::Methods;

/// The answer to a tick that lets its caller go on.
const CARRY_ON: u64 = 0;

/// A counter of the method's profile has come round, in the interpreter.
pub unsafe extern "C" fn tick(ctx: Ctx, method: u64, counter: u64, _: u64, _: u64, _: u64) -> u64 {
    let instance = Instance::of(ctx);
    let id = MethodId(method as u32);
    let counter = counter as u32;
    let method = instance.engine.method(id);

    // The engine may wait for the compiler, and a dump or a sample meanwhile should show where the frame is.
    let code = instance.prepared(id);
    let entry = (*ctx.top()).previous as *const Record;
    let frame = (*entry).previous as *mut InterpretedFrame;
    (*frame).bci = code.edge(counter).from;

    let registers = || {
        let count = ((*frame).size as usize - size_of::<InterpretedFrame>()) / size_of::<u64>();
        std::slice::from_raw_parts(frame.add(1).cast::<u64>(), count).to_vec()
    };
    match instance.engine.interpreter_tick(method, code, counter) {
        Some(body) if instance.may_enter(body, registers) => body,
        _ => CARRY_ON,
    }
}

pub unsafe extern "C" fn baseline_tick(ctx: Ctx, method: u64, counter: u64, _: u64, _: u64, _: u64) -> u64 {
    let engine = &Instance::of(ctx).engine;
    let header = engine.baseline_tick(engine.method(MethodId(method as u32)), counter as u32);
    header.map_or(STAY, |header| header.0).into()
}

/// Where the helper that is running returns to.
pub unsafe fn return_address(ctx: Ctx) -> u64 {
    (*arch::link_of_exit(ctx.top())).return_address
}
