//! Takes an exception from where it is thrown to a handler, across frames of every tier.
//!
//! First it searches, and changes nothing, so that the trace of an exception which nothing catches is whole. Then it
//! drops all frames above the one that it found, at once. Here `g` throws:
//!
//! ```text
//!        the native stack              the value stack     if this frame catches
//!
//!      | `exit`     Exit record  |
//!      | the interpreter         |     | main |            it gets its handler's bci, and `abandon`
//!      | `enter`    Entry record |                         returns from this `enter` to the interpreter
//!      | f, compiled             |                         `land` jumps to the landing pad of its call
//!      | `exit`     Exit record  |
//!      | the interpreter         |     | g    |
//!      | `enter`    Entry record |
//!      | `exit`     Exit record  | <- top
//!      | `throw` (Rust)          |
//! ```
//!
//! The frame that catches expects the registers that a call preserves to be as it left them. For the interpreter,
//! `enter` has saved them all. For a body they are gathered on the way: `exit` has saved them all too, and each
//! compiled frame that is dropped gives back those that it had taken over.
#![expect(unsafe_op_in_unsafe_fn)]

use super::frames::{GuestFrame, GuestFrames};
use super::instance::Instance;
use reprise_abi::arch;
use reprise_bytecode::{Bci, Caught, MethodId, TagId};
use std::sync::atomic::Ordering::Relaxed;

/// The frame that catches an exception.
pub(super) struct Catcher<'a> {
    pub frame: GuestFrame<'a>,
    /// Whether its `catch` gives the program a reference to the exception.
    pub takes_reference: bool,
}

/// For each function here: a helper is running, with its exit record on top.
impl Instance {
    /// The innermost frame that catches the tag. If there is one, the methods that end on the way there are reported.
    pub(super) unsafe fn find_catcher(&self, tag: TagId) -> Option<Catcher<'_>> {
        let is_observed = self.events.are_wanted();
        let mut unwound = Vec::new();
        let mut frames = GuestFrames::new(&self.engine.catalog, self.ctx);
        while let Some(frame) = frames.next() {
            if !is_observed && !self.has_handler(frame) {
                continue;
            }
            for (method, bci) in self.methods_in(frame) {
                if let Some(catch) = self.bytecode(method).catch_for(bci, tag) {
                    self.events.unwound(&unwound);
                    return Some(Catcher { frame, takes_reference: catch.gives != Caught::Nothing });
                }
                if is_observed {
                    unwound.push(method);
                }
            }
        }
        None
    }

    /// The `most` innermost of the calls that an exception with this tag passes, with the one that catches it.
    pub(super) unsafe fn calls_up_to_catcher(&self, most: usize, tag: TagId) -> Vec<(MethodId, Bci)> {
        let mut calls = Vec::new();
        let mut frames = GuestFrames::new(&self.engine.catalog, self.ctx);
        while let Some(frame) = frames.next() {
            for (method, bci) in self.methods_in(frame) {
                calls.push((method, bci));
                if calls.len() == most || self.bytecode(method).catch_for(bci, tag).is_some() {
                    return calls;
                }
            }
        }
        calls
    }

    /// Where an exception goes that a `catch` has turned down. The search has made sure that it is caught in the end.
    pub(super) unsafe fn next_handler(&self) -> GuestFrame<'_> {
        let mut frames = GuestFrames::new(&self.engine.catalog, self.ctx);
        loop {
            let frame = frames.next().expect("some frame catches the exception");
            if self.has_handler(frame) {
                return frame;
            }
        }
    }

    /// Drops all frames above this one, which has a handler, and goes on there. No Rust frame since the helper began
    /// may have anything to drop.
    pub(super) unsafe fn unwind_to(&self, frame: GuestFrame) -> ! {
        match frame {
            GuestFrame::Interpreted { frame, entry } => {
                let method = self.engine.method(MethodId((*frame).record.callee));
                let bci = (*frame).bci;
                let handler = method.code.insts[bci.index()].handler().expect("the frame has a handler");
                method.counters[method.layout.first(bci) as usize].fetch_add(1, Relaxed);
                reprise_interp::unwind_to(self.ctx, frame, handler);
                (*entry).previous = frame as u64;
                arch::abandon(entry)
            }
            GuestFrame::Compiled(frame) => {
                let pad = frame.landing_pad().expect("the frame has a handler");
                (*self.ctx.context()).value_top = frame.value_top;
                (*self.ctx.context()).stop.at = frame.registers.at;
                arch::land(self.ctx, frame.entry, pad, &frame.registers.preserved)
            }
        }
    }

    unsafe fn has_handler(&self, frame: GuestFrame) -> bool {
        match frame {
            GuestFrame::Interpreted { frame, .. } => {
                let code = self.bytecode(MethodId((*frame).record.callee));
                code.insts[(*frame).bci.index()].handler().is_some()
            }
            GuestFrame::Compiled(frame) => frame.landing_pad().is_some(),
        }
    }

    /// Each method of the frame with the instruction that it is in, innermost first.
    unsafe fn methods_in(&self, frame: GuestFrame) -> Vec<(MethodId, Bci)> {
        match frame {
            GuestFrame::Interpreted { frame, .. } => vec![(MethodId((*frame).record.callee), (*frame).bci)],
            GuestFrame::Compiled(frame) => frame.installed.body.methods_at(frame.return_offset() - 1),
        }
    }
}
