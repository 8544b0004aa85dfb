//! Turns guest frames that a trap has left behind into an error, which reads the same in every tier.

use super::instance::Instance;
use crate::error::Error;
use reprise_abi::{Registers, Trap};
use reprise_dump::agent::Event;
use reprise_stack::walk::{Frame, FrameKind, walk_current};
use std::collections::VecDeque;

const FRAMES_SHOWN: usize = 32;

/// The frames of a stack that are shown, innermost first.
struct Excerpt {
    /// How deep a stack can grow depends on the tier, so of one that is exhausted only the outer end is shown.
    keeps_outermost: bool,
    frames: VecDeque<Frame>,
    left_out: usize,
}

impl Excerpt {
    fn add(&mut self, frame: Frame) {
        if self.frames.len() == FRAMES_SHOWN {
            self.left_out += 1;
            if !self.keeps_outermost {
                return;
            }
            self.frames.pop_front();
        }
        self.frames.push_back(frame);
    }
}

/// The thread must still be attached to the instance's context.
pub fn error_for(instance: &Instance, trap: Trap) -> Error {
    let error = instance.halt.take().unwrap_or_else(|| Error::trap(trap.to_string()));
    let mut excerpt = Excerpt { keeps_outermost: trap == Trap::StackExhausted, frames: VecDeque::new(), left_out: 0 };
    let are_events_wanted = instance.events.are_wanted();
    let mut unwound = Vec::new();
    walk_current(Registers::default(), |frame| {
        let Some(method) = frame.callee.method() else {
            return;
        };
        if frame.kind == FrameKind::Trampoline {
            return;
        }
        // A host function has no bci, and gives no events.
        if are_events_wanted && frame.bci.is_some() {
            unwound.push(method);
        }
        excerpt.add(frame);
    });
    instance.events.unwound(&unwound);

    let Error::Trap { message, .. } = error else {
        return error;
    };
    reprise_dump::raise(Event::Trap, &message);
    let symbols = instance.engine.catalog.symbols();
    let mut stack: Vec<String> =
        excerpt.frames.iter().map(|&frame| format!("at {}", symbols.describe(frame))).collect();
    if excerpt.left_out > 0 {
        if excerpt.keeps_outermost {
            stack.insert(0, "... many more frames, of which these are the outermost".into());
        } else {
            stack.push(format!("... and {} more", excerpt.left_out));
        }
    }
    Error::Trap { message, stack }
}
