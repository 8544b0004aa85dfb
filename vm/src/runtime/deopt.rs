//! Deoptimisation: from a failed guard to the interpreter, with a frame for each method that was inlined there.
//!
//! A called body stays on the native stack, out of sight, while the interpreter runs its frames to the end; then it
//! returns their result. An OSR body is dropped instead, and the frame that it took over runs on. So a loop that
//! goes in and out of compiled code for ever takes no more stack each time.
#![expect(unsafe_op_in_unsafe_fn)]

use super::natives::{return_address, runtime};
use reprise_abi::{Ctx, InterpretedFrame, Record, RecordKind, x86_64};
use reprise_interp::{FrameWriter, Position};
use reprise_jit::ExitReason;
use reprise_jit::fault::Place;
use std::sync::atomic::Ordering::Relaxed;

/// `natives` has the safety contract.
pub unsafe extern "sysv64" fn deoptimise(ctx: Ctx, exit: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    let (runtime, anchor) = (runtime(ctx), ctx.top());
    let engine = &runtime.engine;
    let number = engine.catalog.body_at(return_address(ctx)).expect("only a body has guards");
    let installed = engine.catalog.body(number).expect("it was just found");
    let (exit, osr) = (&installed.body.exits[exit as u32 as usize], installed.request.osr);
    let method = |id| engine.method(id).expect("a frame's method has code");
    let innermost = exit.frames.last().expect("an exit has a frame");

    engine.stats.deoptimisations.add(1);
    exit.counter
        .into_iter()
        .for_each(|counter| _ = method(innermost.method).counters[counter as usize].fetch_add(1, Relaxed));
    if exit.reason != ExitReason::Stress {
        if engine.config.verbose {
            let (name, bci) = (engine.name(innermost.method), innermost.bci);
            engine.log(format_args!("deopt: body {number} meets an {} in {name} at {bci}", exit.reason));
        }
        engine.guard_failed(method(exit.frames[0].method), osr, number);
    }

    // An OSR body is called straight from `enter`, whose record follows the anchor and precedes the frame taken over.
    let entry = (*anchor).previous as *mut Record;
    let mut writer = match osr {
        Some(_) => FrameWriter::in_place_of(ctx, (*entry).previous as *mut InterpretedFrame),
        None => FrameWriter::on_top(ctx),
    };
    let mut values = (0..).map(|index: usize| (*ctx.context()).transfer[index]);
    for (depth, frame) in exit.frames.iter().enumerate() {
        runtime.reach(Place::Deopt, frame.method);
        let is_innermost = depth + 1 == exit.frames.len();
        let position = if is_innermost { Position::Before(frame.bci) } else { Position::InCall(frame.bci) };
        let live = frame.live.iter().copied().zip(&mut values);
        writer.push(runtime.prepared(frame.method), position, live);
    }
    let top = writer.publish();
    if osr.is_some() {
        (*entry).previous = top as u64;
        x86_64::abandon(entry);
    }
    (&raw mut (*anchor).kind).write_volatile(RecordKind::Deoptimised as u32);
    reprise_interp::resume(ctx, runtime)
}
