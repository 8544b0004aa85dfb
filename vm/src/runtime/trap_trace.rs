//! Turns guest frames that a trap has left behind into an error, which reads the same in every tier.

use super::Runtime;
use crate::Error;
use reprise_abi::{Registers, Trap};
use reprise_dump::agent::Event;
use reprise_dump::walk::{Frame, FrameKind, walk_current};
use std::collections::VecDeque;

const FRAMES_SHOWN: usize = 32;

impl Runtime {
    /// The thread must still be attached to this context.
    pub(super) fn stopped_by(&self, trap: Trap) -> Error {
        let halt = self.halt.take().unwrap_or_else(|| Error::trap(trap.to_string()));
        // How deep a stack can grow depends on the tier, so of one that is exhausted only the outer end is shown.
        let outermost = trap == Trap::StackExhausted;
        let (mut frames, mut depth): (VecDeque<Frame>, usize) = Default::default();
        let mut unwound = Vec::new();
        walk_current(Registers::default(), |frame| {
            let Some(method) = frame.callee.method().filter(|_| frame.kind != FrameKind::Trampoline) else { return };
            unwound.extend(frame.bci.filter(|_| self.has_observers()).and(Some(method)));
            depth += 1;
            if outermost && frames.len() == FRAMES_SHOWN {
                frames.pop_front();
            }
            frames.extend(Some(frame).filter(|_| frames.len() < FRAMES_SHOWN));
        });
        self.report_unwinding(&unwound);
        let Error::Trap { message, .. } = halt else { return halt };
        reprise_dump::raise(Event::Trap, &message);
        let symbols = self.engine.catalog.symbols();
        let mut stack: Vec<String> =
            frames.into_iter().map(|frame| format!("at {}", symbols.describe(frame))).collect();
        match depth - stack.len() {
            0 => {}
            _ if outermost => stack.insert(0, "... many more frames, of which these are the outermost".into()),
            more => stack.push(format!("... and {more} more")),
        }
        Error::Trap { message, stack }
    }
}
