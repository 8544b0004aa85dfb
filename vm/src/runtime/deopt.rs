//! Deoptimisation: from a failed guard to the interpreter, with a frame for each method that was inlined there.
//!
//! The body has put its live values in the transfer slots and called [`deoptimise`] with the number of an *exit*, which
//! says whose registers they are. In both pictures a body of `f` has inlined `g`, and a guard fails in `g`.
//!
//! **A body that was called** stays on the native stack, out of sight, while the interpreter runs the new frames to
//! their end. Then it returns their result to its caller, or makes the tail call that they have left.
//!
//! ```text
//!   before                                      after
//!
//!   native stack        value stack             native stack          value stack
//!
//!                                               | interpreter   |
//!   | deoptimise    |                           | deoptimise    |     | g, at the guard |
//!   | exit          |                           | exit          |     | f, in its call  |
//!   | body of f + g |                           | (hidden body) |
//!   | f's caller    |   | older frames |        | f's caller    |     | older frames    |
//! ```
//!
//! **An OSR body** is dropped, and the frame that it took over is written anew and runs on. So a loop that goes in
//! and out of compiled code for ever takes no more stack each time.
//!
//! ```text
//!   before                                      after
//!
//!   | deoptimise    |
//!   | exit          |
//!   | body of f + g |
//!   | enter         |                                                 | g, at the guard |
//!   | interpreter   |   | f, taken over |       | interpreter   |     | f, in its call  |
//!   | ...           |   | f's caller    |       | ...           |     | f's caller      |
//! ```
//!
//! A baseline body has no guards, but leaves in the same two ways when a hot OSR body is ready for its loop, or when it
//! is an OSR body itself and comes to a tail call.
//!
//! # Safety
//! As for `natives`.
#![expect(unsafe_op_in_unsafe_fn)]

use super::failed_guard;
use super::instance::Instance;
use super::osr::return_address;
use crate::entrance::Entrance;
use reprise_abi::{Ctx, InterpretedFrame, Record, RecordKind, arch};
use reprise_bytecode::{Bci, MethodId, Reg};
use reprise_interp::{FrameWriter, Methods, Position};
use reprise_jit::fault::Place;
use reprise_jit::{Exit, ExitReason};
use std::sync::atomic::Ordering::Relaxed;

/// Where a body leaves.
enum Departure<'a> {
    /// The live values are in the transfer slots.
    Guard(&'a Exit),
    /// Baseline code has come to `bci`, and all its registers are in the `slots` of its frame.
    Baseline { method: MethodId, bci: Bci, slots: *const u64 },
}

impl Departure<'_> {
    /// Writes the interpreter's frames, and publishes them. Returns the innermost.
    unsafe fn write(self, instance: &Instance, mut writer: FrameWriter) -> *const Record {
        match self {
            Departure::Guard(exit) => write_frames(instance, exit, writer),
            Departure::Baseline { method, bci, slots } => {
                // The slot of a reference that is dead may be stale.
                let code = instance.bytecode(method);
                let live = instance.objects.borrow_mut().roots.of_method(method, code).before(code, bci);
                let regs = (0..code.regs.len()).map(Reg::new);
                let valid =
                    regs.filter(move |reg| !code.regs[reg.index()].is_traced() || live.binary_search(reg).is_ok());
                let words = valid.flat_map(|reg| code.words_of(reg)).map(|index| (index, slots.add(index).read()));
                writer.push(instance.prepared(method), Position::Before(bci), words);
                writer.publish()
            }
        }
    }
}

pub unsafe extern "C" fn deoptimise(ctx: Ctx, exit: u64, slots: u64, _: u64, _: u64, _: u64) -> u64 {
    hand_over(ctx, exit as u32, slots as *const u64);
    reprise_interp::resume(ctx, Instance::of(ctx))
}

/// Gives the body's frames to the interpreter. For an OSR body it does not return.
///
/// Out of line, so that its locals take no room in the frames that a deep recursion piles up.
#[inline(never)]
unsafe fn hand_over(ctx: Ctx, exit: u32, slots: *const u64) {
    let instance = Instance::of(ctx);
    let catalog = &instance.engine.catalog;
    let (number, installed) = catalog.body_at(return_address(ctx)).expect("only a body has guards");
    let entrance = Entrance::from_osr(installed.request.osr);
    let departure = if installed.request.is_baseline() {
        Departure::Baseline { method: installed.request.root().method, bci: Bci(exit), slots }
    } else {
        let exit = &installed.body.exits[exit as usize];
        failed_guard::report(instance, number, exit, return_address(ctx));
        learn_from(instance, exit, entrance, number);
        Departure::Guard(exit)
    };

    let anchor = ctx.top();
    match entrance {
        Entrance::Call => {
            departure.write(instance, FrameWriter::on_top(ctx));
            // This tells the stack walker that the body's frames are no longer its own.
            (&raw mut (*anchor).kind).write_volatile(RecordKind::Deoptimised as u32);
        }
        Entrance::Loop(_) => {
            let entry = (*anchor).previous as *mut Record;
            let taken_over = (*entry).previous as *mut InterpretedFrame;
            let innermost = departure.write(instance, FrameWriter::in_place_of(ctx, taken_over));
            // On its way out, `enter` makes the record before its own the top one.
            (*entry).previous = innermost as u64;
            arch::abandon(entry);
        }
    }
}

/// Counts the failure in the profile and against the body with this number, so that a later body knows better.
fn learn_from(instance: &Instance, exit: &Exit, entrance: Entrance, number: usize) {
    let engine = &instance.engine;
    let outermost = &exit.frames[0];
    let innermost = &exit.frames[exit.frames.len() - 1];
    if exit.reason == ExitReason::TailCall {
        return;
    }
    engine.stats.deoptimisations.add(1);
    if let Some(counter) = exit.counter {
        engine.method(innermost.method).counters[counter as usize].fetch_add(1, Relaxed);
    }
    if exit.reason == ExitReason::Stress {
        return;
    }
    engine.guard_failed(engine.method(outermost.method), instance.prepared(outermost.method), entrance, number);
}

/// Writes the exit's frames, outermost first, and publishes them. Returns the innermost.
unsafe fn write_frames(instance: &Instance, exit: &Exit, mut writer: FrameWriter) -> *const Record {
    let mut words = (0..).map(|index| instance.transfer.word(index));
    for (depth, frame) in exit.frames.iter().enumerate() {
        instance.engine.reach(Place::Deopt, frame.method);
        let is_innermost = depth + 1 == exit.frames.len();
        let position = if is_innermost { Position::Before(frame.bci) } else { Position::InCall(frame.bci) };
        let code = instance.bytecode(frame.method);
        let live = frame.live.iter().flat_map(|&reg| code.words_of(reg)).zip(&mut words);
        writer.push(instance.prepared(frame.method), position, live);
    }
    writer.publish()
}
