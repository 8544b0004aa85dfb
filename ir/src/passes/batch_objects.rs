//! Makes the most of the stretch between two safepoints, in which the collector cannot run.
//!
//! ```text
//!     a = struct.new Point, ...                   reserve 28         one test for room, and one safepoint
//!     b = struct.new Line, a, null       =>       a = reserved.new Point, ...
//!     struct.set Point.owner, a, b                b = reserved.new Line, a, null
//!     barrier Point.owner, a, b                   struct.set Point.owner, a, b
//! ```
//!
//! An object that was made in this stretch is still young, so a store into it needs no barrier.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::entities::{Inst, Value};
use crate::graph::Graph;
use crate::op::Op;
use reprise_abi::heap::Literal;
use reprise_bytecode::ObjectOp;

pub const PASS: Pass = Pass {
    name: "batch-objects",
    summary: "Lets neighbouring allocations share one test for room, and drops the barriers of stores into them.",
    runs: Runs::InHotBodies,
    run,
};

/// Of one batch.
const MOST_BYTES: u32 = 1024;

/// What has been made since the last safepoint.
#[derive(Default)]
struct Stretch {
    young: Vec<Value>,
    /// The allocation or the `reserve` that was that safepoint, if more objects may join it, and their bytes so far.
    batch: Option<(Inst, u32)>,
}

fn run(graph: &mut Graph, cx: &mut Context) {
    for block in graph.blocks() {
        let mut stretch = Stretch::default();
        for inst in Vec::from_iter(graph.insts_in(block)) {
            let op = graph[inst].op;
            if let Op::Barrier(_) = op {
                let is_young = stretch.young.contains(&graph.args(inst)[0]);
                if is_young && cx.decide("drop-barrier", graph[inst].site, Verdict::yes("just-made")) {
                    graph.remove(inst);
                }
            } else if let Some(bytes) = fixed_size(graph, op) {
                add_object(graph, cx, &mut stretch, inst, bytes);
            } else if op.effects().may_collect {
                stretch = Stretch::default();
                if let Op::Object(_) = op {
                    stretch.young.push(graph.result(inst));
                }
            }
        }
    }
}

fn fixed_size(graph: &Graph, op: Op) -> Option<u32> {
    let Op::Object(op @ (ObjectOp::StructNew(class) | ObjectOp::ArrayOf { class, .. })) = op else { return None };
    Some(Literal::of(op, graph.declarations.class(class)).bytes)
}

fn add_object(graph: &mut Graph, cx: &mut Context, stretch: &mut Stretch, new: Inst, bytes: u32) {
    if let Some((first, so_far)) = stretch.batch
        && so_far + bytes <= MOST_BYTES
        && cx.decide("batch", graph[new].site, Verdict::yes("no-safepoint-between").fact("bytes", so_far + bytes))
    {
        let reserve = match graph[first].op {
            Op::Reserve { .. } => first,
            _ => {
                use_reserved_room(graph, first);
                graph.insert_before(first, Op::Reserve { bytes: so_far, objects: 1 }, &[])
            }
        };
        if let Op::Reserve { bytes: reserved, objects } = &mut graph[reserve].op {
            *reserved += bytes;
            *objects += 1;
        }
        use_reserved_room(graph, new);
        stretch.batch = Some((reserve, so_far + bytes));
    } else {
        *stretch = Stretch { young: Vec::new(), batch: Some((new, bytes)) };
    }
    stretch.young.push(graph.result(new));
}

fn use_reserved_room(graph: &mut Graph, new: Inst) {
    if let Op::Object(op) = graph[new].op {
        graph[new].op = Op::Reserved(op);
    }
}
