//! Turns guest frames that a trap has left behind into an error, which reads the same in every tier.

use super::instance::Instance;
use super::runaway;
use crate::error::Error;
use reprise_abi::{Registers, Trap};
use reprise_bytecode::MethodId;
use reprise_dump::agent::Event;
use reprise_stack::walk::{Frame, FrameKind, walk_current};

const FRAMES_SHOWN: usize = 32;

/// # Safety
/// The trap has just ended the instance's call, and the thread is still attached to its context.
pub unsafe fn error_for(instance: &Instance, trap: Trap) -> Error {
    let error = instance.halt.take().unwrap_or_else(|| Error::trap(trap.to_string()));
    if instance.events.are_wanted() {
        instance.events.unwound(&active_methods());
    }
    let Error::Trap { message, .. } = error else {
        return error;
    };
    reprise_dump::raise(Event::Trap, &message);

    let symbols = instance.engine.catalog.symbols();
    let sources = instance.engine.catalog.shared_sources();
    let lines = |frame: Frame| {
        let calls = symbols.describe_with(frame, &sources.debug_info).calls();
        calls.into_iter().map(|call| format!("at {call}"))
    };
    let mut stack = Vec::new();
    if trap == Trap::StackExhausted {
        // How deep a stack can grow depends on the tier, so only its outer end is shown.
        // SAFETY: by this function's contract.
        unsafe { runaway::shorten_stack(instance.ctx) };
        let mut frames = Vec::new();
        for_each_frame(|frame| frames.push(frame));
        let left_out = frames.len().saturating_sub(FRAMES_SHOWN);
        if left_out > 0 {
            stack.push("... many more frames, of which these are the outermost".into());
        }
        stack.extend(frames[left_out..].iter().copied().flat_map(lines));
    } else {
        let mut depth = 0;
        for_each_frame(|frame| {
            depth += 1;
            if depth <= FRAMES_SHOWN {
                stack.extend(lines(frame));
            }
        });
        if depth > FRAMES_SHOWN {
            stack.push(format!("... and {} more", depth - FRAMES_SHOWN));
        }
    }
    Error::Trap { message, stack }
}

/// Visits the frames of methods and host functions, innermost first.
fn for_each_frame(mut visit: impl FnMut(Frame)) {
    walk_current(Registers::default(), |frame| {
        if frame.callee.method().is_some() && frame.kind != FrameKind::Trampoline {
            visit(frame);
        }
    });
}

/// Innermost first. A host function has no bci, and gives no events.
fn active_methods() -> Vec<MethodId> {
    let mut methods = Vec::new();
    for_each_frame(|frame| {
        if frame.bci.is_some() {
            methods.extend(frame.callee.method());
        }
    });
    methods
}
