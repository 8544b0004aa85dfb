//! Interpreted frames: their layout, and how a deoptimisation writes them.
//!
//! They lie on the *value stack*, which grows upwards and is apart from the native stack. A caller writes the
//! arguments straight into the slots of the frame above its own, where they are the callee's first registers.
//! A register has one slot, and a `v128` has two. One of a traced type always holds a valid reference, if only null.
//!
//! ```text
//!             | r0: argument |
//!             | ...          |     the next callee's frame, of which only the arguments are written
//!             +--------------+  -
//!             | spare        |  |  two words, for use within one instruction
//!             | r1           |  |
//!             | r0           |  |  size
//!             | resume       |  |  the uop to go on with, when this frame is on top again
//!             | bci, size    |  |
//!    top ---> | record       |  -  the method, and the link to the caller's record
//!             +--------------+
//!             | the caller   |
//! ```
#![expect(unsafe_code, unsafe_op_in_unsafe_fn)]

use crate::prepared::Prepared;
use reprise_abi::{Ctx, InterpretedFrame, Record, RecordKind, Trap};
use reprise_bytecode::Bci;

/// The `resume` of a frame that goes on with the instruction at its `bci`.
pub(crate) const AT_ITS_BCI: u64 = 0;

/// The offset of a word of the registers in its frame.
#[inline]
pub(crate) fn slot_offset(word: usize) -> u32 {
    (size_of::<InterpretedFrame>() + size_of::<u64>() * word) as u32
}

pub(crate) fn frame_size(words: usize) -> u32 {
    slot_offset(words + 2)
}

/// Where in its method a frame is.
#[derive(Clone, Copy)]
pub enum Position {
    /// About to run this instruction, which may be any.
    Before(Bci),
    /// Waiting for this call to return.
    InCall(Bci),
}

/// Writes frames one above the other, outermost first. Nothing sees them until they are published.
pub struct FrameWriter {
    ctx: Ctx,
    next: *mut InterpretedFrame,
    /// The record that the next frame links to.
    previous: *const Record,
}

impl FrameWriter {
    /// Starts in the free part of the value stack, with a frame that returns to the record on top.
    ///
    /// # Safety
    /// `ctx` is live and run by this thread. No Rust frame since `exit` has anything to drop, since a trap skips them.
    pub unsafe fn on_top(ctx: Ctx) -> FrameWriter {
        FrameWriter { ctx, next: (*ctx.context()).value_top as *mut InterpretedFrame, previous: ctx.top() }
    }

    /// Starts by overwriting `frame`.
    ///
    /// # Safety
    /// As for [`FrameWriter::on_top`], and `frame` is the last on the value stack.
    pub unsafe fn in_place_of(ctx: Ctx, frame: *mut InterpretedFrame) -> FrameWriter {
        FrameWriter { ctx, next: frame, previous: (*frame).record.previous as *const Record }
    }

    /// Traps if the stack is full.
    ///
    /// # Safety
    /// `code` belongs to the context and outlives the run, and `values` has every word that is live at `position`,
    /// after its index in the frame.
    pub unsafe fn push(&mut self, code: &Prepared, position: Position, values: impl Iterator<Item = (usize, u64)>) {
        let frame = self.next;
        let end = frame.byte_add(code.frame_size as usize);
        if end as u64 > (*self.ctx.context()).value_limit {
            self.ctx.raise(Trap::StackExhausted);
        }

        let record =
            Record { previous: self.previous as u64, kind: RecordKind::Interpreted as u32, callee: code.method.0 };
        let size = code.frame_size;
        frame.write(match position {
            Position::Before(bci) => InterpretedFrame { record, bci, size, resume: AT_ITS_BCI },
            Position::InCall(bci) => InterpretedFrame { record, bci, size, resume: code.return_point(bci) as u64 },
        });
        for &index in &code.traced_words {
            frame.byte_add(slot_offset(index) as usize).cast::<u64>().write(0);
        }
        for (index, word) in values {
            frame.byte_add(slot_offset(index) as usize).cast::<u64>().write(word);
        }

        self.previous = frame.cast();
        self.next = end;
    }

    /// Makes the last frame the top of the chain, and returns its record.
    ///
    /// # Safety
    /// The last frame is [`Position::Before`] an instruction, and each of the others is in a call.
    pub unsafe fn publish(self) -> *const Record {
        self.ctx.publish(self.previous);
        self.previous
    }
}

/// Drops the frames above `frame`, and has it go on at `handler` when its interpreter runs again.
///
/// # Safety
/// `ctx` is live and run by this thread, `frame` is on its chain, and `handler` is that of the frame's instruction.
pub unsafe fn unwind_to(ctx: Ctx, frame: *mut InterpretedFrame, handler: Bci) {
    ctx.publish(frame.cast());
    (*frame).bci = handler;
    (*frame).resume = AT_ITS_BCI;
}
