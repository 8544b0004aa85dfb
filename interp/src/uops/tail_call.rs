//! Tail calls, in which the callee takes the caller's place on the stack.
//!
//! An interpreted callee gets the caller's frame. For any other callee the frame is dropped, and the call is left in
//! the context for whoever would have got the result:
//!
//! ```text
//!   below the frame is        the call is made by
//!
//!   an interpreted frame      the loop in `run`, for that frame
//!   an exit record            `exit`, which drops its own frame and jumps
//!   a deoptimised body        that body, likewise
//! ```

use super::call::{Call, CallIndirect, CallSite, Lookup};
use crate::machine::{Dispatch, Machine, Next, Paused, Uop};
use reprise_abi::{Cell, Record};
use reprise_bytecode::Bci;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

#[repr(transparent)]
pub struct TailCall(pub Call);

impl Uop for TailCall {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        let TailCall(call) = self;
        replace_frame(machine.past(self), &call.site, machine.ctx.at(call.cell))
    }
}

#[repr(transparent)]
pub struct TailCallIndirect<L>(pub CallIndirect<L>);

impl<L: Lookup> Uop for TailCallIndirect<L> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        let TailCallIndirect(call) = self;
        match call.find_callee(&machine) {
            Ok(cell) => replace_frame(machine.past(self), &call.site, cell),
            Err(trap) => machine.trap(trap),
        }
    }
}

#[inline(always)]
unsafe fn replace_frame(mut machine: Machine, site: &CallSite, cell: *const Cell) -> Paused {
    let frame = machine.frame;
    let args = frame.byte_add(site.frame_size as usize).add(1).cast::<u64>();
    let count = site.argument_words as usize;
    let code = (*cell).interpreted.load(Relaxed);
    if code == 0 {
        let transfer = (&raw mut (*machine.context()).transfer).cast::<u64>();
        transfer.copy_from(args, count);
        (*machine.context()).tail_call = (*cell).entry.load(Acquire);
        machine.ctx.publish((*frame).record.previous as *const Record);
        return Paused { acc: 0 };
    }

    // The frame stays on the chain while it changes its method, so it needs a bci that both methods have.
    (*frame).bci = Bci::ENTRY;
    // If the callee's frame does not fit, this uop is blamed.
    (*frame).resume = machine.ip as u64;
    frame.add(1).cast::<u64>().copy_from(args, count);
    machine.ip = code as *const u8;
    Dispatch::go(machine)
}
