//! The explanation of a bad reference, which is part of its event.

use crate::format::Node;
use reprise_stack::bad_reference::{Explanation, Place};

pub fn bad_reference_node(explanation: &Explanation) -> Node {
    let Explanation { problem, verified, left_out, holder, met_in, stores } = explanation;
    let holder = Node::new("holder")
        .with("kind", holder.kind)
        .with_some("name", holder.name.as_ref())
        .with_some("object", holder.object.map(hex))
        .with_some("field", holder.field.as_ref())
        .with_some("index", holder.index);
    Node::new("badReference")
        .with("problem", problem)
        .with("verified", verified)
        .children(left_out.iter().map(|place| place_node("leftOut", place)))
        .children([holder])
        .children(met_in.iter().map(|place| place_node("metIn", place)))
        .children(stores.iter().map(|place| place_node("store", place)))
        .children(explanation.lines().into_iter().map(|line| Node::new("says").text(line)))
}

fn place_node(name: &str, place: &Place) -> Node {
    let node = Node::new(name)
        .with_some("frame", place.frame)
        .with_method(Some(&place.method))
        .with("bci", place.bci)
        .with_some("source", place.source.as_ref());
    let Some(code) = &place.code else { return node.with("tier", "interp") };
    node.with("tier", code.tier)
        .with("body", code.body)
        .with("bodyOf", &code.body_of)
        .with("offset", hex(code.offset))
        .with("site", format_args!("{:04x}", code.site))
        .with_some("safepoint", code.safepoint.map(hex))
        .with_some("slot", code.slot)
}

fn hex(number: u32) -> String {
    format!("{number:#x}")
}
