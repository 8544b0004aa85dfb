//! A thread's event, and the frames of its stack.

use super::bad_reference::bad_reference_node;
use crate::format::{Node, source_line_node};
use crate::writer::examined::Examined;
use reprise_stack::walk::{Described, FrameKind, Memory, VirtualFrame};

pub fn event_node(examined: &Examined<impl Memory>) -> Node {
    let event = examined.thread.bare_event().with_some("phase", phase(examined));
    event.with_method(method(examined).as_deref()).children(examined.bad_reference.iter().map(bad_reference_node))
}

/// The method that it was compiling or running.
fn method(examined: &Examined<impl Memory>) -> Option<String> {
    if examined.thread.compiling.is_some() {
        return examined.compiled_name.clone();
    }
    let stack = &examined.stack;
    let frame = stack.innermost_with_bytecode().or(stack.frames.first().copied())?;
    Some(examined.symbols.as_ref()?.name(frame.callee))
}

/// The compiler's phase, or what kind of code an application thread was in.
fn phase(examined: &Examined<impl Memory>) -> Option<String> {
    if let Some(compiling) = examined.thread.compiling {
        return Some(compiling.phase.to_string());
    }
    if examined.is_collecting() {
        return Some("collector".into());
    }
    let frame = examined.stack.frames.first()?;
    let place = match frame.kind {
        FrameKind::Compiled | FrameKind::Inlined | FrameKind::Osr => "body",
        FrameKind::Interpreted => "interp",
        FrameKind::Host if frame.callee.helper().is_some() => "runtime",
        FrameKind::Host => "host",
        FrameKind::Deopt => "deopt",
        FrameKind::Trampoline => "trampoline",
    };
    Some(place.into())
}

pub fn frame_node(examined: &Examined<impl Memory>, frame: VirtualFrame) -> Option<Node> {
    let Described { name, source, lines } = examined.symbols.as_ref()?.describe_with(frame, &examined.debug_info);
    let mut node = Node::new("frame")
        .with("kind", frame.kind)
        .with_method(Some(&name))
        .with_some("bci", frame.bci)
        .with_some("source", source)
        .with("tier", frame.tier());
    if let Some(code) = frame.code {
        node = node
            .with("body", code.body)
            .with("offset", format_args!("{:#x}", code.offset))
            .with("site", format_args!("{:04x}", code.site.0));
    }
    Some(node.children(lines.iter().map(source_line_node)))
}
