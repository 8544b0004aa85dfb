//! Turns guest frames that a trap has left behind into an error, which reads the same in every tier.

use super::instance::Instance;
use super::runaway;
use crate::error::Error;
use reprise_abi::{Registers, Trap};
use reprise_bytecode::{Bci, MethodId};
use reprise_dump::agent::Event;
use reprise_stack::Identity;
use reprise_stack::signal::live_memory;
use reprise_stack::walk::{FrameKind, VirtualFrame, walk_innermost};
use std::collections::BTreeMap;

pub const FRAMES_SHOWN: usize = 32;

/// How far from the inner end of a full stack its recursion is looked for.
const FRAMES_SEARCHED: usize = 1024;

const ALL_FRAMES: usize = usize::MAX;

/// # Safety
/// The trap has just ended the instance's call, and the thread is still attached to its context.
pub unsafe fn error_for(instance: &Instance, trap: Trap) -> Error {
    let error = instance.halt.take().unwrap_or_else(|| Error::trap(trap.to_string()));
    if instance.events.are_wanted() {
        instance.events.unwound(&active_methods());
    }
    // So far, only an exception that was thrown again has lines: those of its first throw.
    let Error::Trap { message, stack: first_throw } = error else {
        return error;
    };
    // An exception's payload is the program's data, which no dump holds.
    let cause = match message.split_once('(') {
        Some((without_payload, _)) if trap == Trap::UncaughtException => without_payload,
        _ => &message,
    };
    reprise_dump::raise(Event::Trap, cause);

    let mut stack = match trap {
        // SAFETY: by this function's contract.
        Trap::StackExhausted => unsafe { both_ends(instance) },
        _ => inner_end(instance),
    };
    if trap == Trap::UncaughtException {
        stack.extend(first_throw);
    }
    Error::Trap { message, stack }
}

/// The lines that say where an exception came from, before it was caught and thrown again.
pub fn first_throw(instance: &Instance, origin: &[(MethodId, Bci)]) -> Vec<String> {
    let mut frames = Vec::new();
    for &(method, bci) in origin {
        frames.push(VirtualFrame { kind: FrameKind::Interpreted, callee: method.into(), bci: Some(bci), code: None });
    }
    let mut stack = lines(instance, &frames);
    if !stack.is_empty() {
        stack.insert(0, "it was first thrown".into());
    }
    if origin.len() == FRAMES_SHOWN {
        stack.push("... and perhaps more".into());
    }
    stack
}

fn inner_end(instance: &Instance) -> Vec<String> {
    let mut frames = Vec::new();
    let mut left_out = 0;
    for_each_frame(ALL_FRAMES, |frame| {
        if frames.len() < FRAMES_SHOWN {
            frames.push(frame);
        } else {
            left_out += 1;
        }
    });
    let mut stack = lines(instance, &frames);
    if left_out > 0 {
        stack.push(format!("... and {left_out} more"));
    }
    stack
}

/// # Safety
/// As for [`error_for`].
unsafe fn both_ends(instance: &Instance) -> Vec<String> {
    let mut inner = Vec::new();
    for_each_frame(FRAMES_SEARCHED, |frame| inner.push(frame));
    if inner.len() <= FRAMES_SHOWN {
        return lines(instance, &inner);
    }
    // SAFETY: by this function's contract.
    unsafe { runaway::shorten_stack(instance.ctx) };
    let mut outer = Vec::new();
    for_each_frame(ALL_FRAMES, |frame| outer.push(frame));

    // The innermost frame may have been stopped before it made any call.
    let mut innermost = recursion(&inner[1..]);
    if innermost.is_empty() {
        innermost = inner[..inner.len() - FRAMES_SHOWN].to_vec();
    }
    innermost.truncate(FRAMES_SHOWN);
    let mut stack = lines(instance, &innermost);
    stack.push("... many more frames, of which those are among the innermost and these are the outermost".into());
    stack.extend(lines(instance, &outer[outer.len().saturating_sub(FRAMES_SHOWN)..]));
    stack
}

/// The calls that come again and again, each once. Where in their circle the stack became full depends on the tier, so
/// the list begins with the call that stands first in the program.
fn recursion(frames: &[VirtualFrame]) -> Vec<VirtualFrame> {
    let call = |frame: &VirtualFrame| (frame.callee.0, frame.bci);
    let mut counts = BTreeMap::new();
    for frame in frames {
        *counts.entry(call(frame)).or_insert(0) += 1;
    }
    counts.retain(|_, count| *count > 1);
    let Some(&first) = counts.keys().next() else { return Vec::new() };

    let mut circle = Vec::new();
    for frame in frames.iter().skip_while(|frame| call(frame) != first) {
        if counts.remove(&call(frame)).is_some() {
            circle.push(*frame);
        }
    }
    circle
}

fn lines(instance: &Instance, frames: &[VirtualFrame]) -> Vec<String> {
    let symbols = instance.engine.catalog.symbols();
    let sources = instance.engine.catalog.shared_sources();
    let calls = frames.iter().flat_map(|&frame| symbols.describe_with(frame, &sources.debug_info).calls());
    calls.map(|call| format!("at {call}")).collect()
}

/// Visits the frames of methods and host functions, among the `most` innermost.
fn for_each_frame(most: usize, mut visit: impl FnMut(VirtualFrame)) {
    let Some(guest) = Identity::current().guest() else { return };
    let _ = walk_innermost(most, &live_memory(), guest, Registers::default(), |frame| {
        if frame.callee.method().is_some() && frame.kind != FrameKind::Trampoline {
            visit(frame);
        }
    });
}

/// Innermost first. A host function has no bci, and gives no events.
fn active_methods() -> Vec<MethodId> {
    let mut methods = Vec::new();
    for_each_frame(ALL_FRAMES, |frame| {
        if frame.bci.is_some() {
            methods.extend(frame.callee.method());
        }
    });
    methods
}
