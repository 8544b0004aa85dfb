//! Removes the branches and the bounds checks that an earlier one has decided.
//!
//! ```text
//!         length = array.len a
//!         br_if (i < 0), fail
//!         br_if (i >= length), fail
//!         x = array.get a, i              becomes `element.get`, which checks nothing
//!         br_if (i >= length), fail       goes
//! ```

use crate::condition::Condition;
use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::dominators::{Dominators, Facts};
use crate::entities::{Block, Inst, Value};
use crate::graph::Graph;
use crate::op::Op;
use reprise_bytecode::ObjectOp;

pub const PASS: Pass = Pass {
    name: "drop-checks",
    summary: "Removes a branch or a bounds check that an earlier one has decided.",
    runs: Runs::InHotBodies,
    run,
};

struct Known<'a> {
    conditions: Facts<'a, Condition, bool>,
    /// By array.
    lengths: Facts<'a, Value, Value>,
    /// Each array with an index that it has been accessed at.
    accessed: Facts<'a, (Value, Value), ()>,
}

fn run(graph: &mut Graph, cx: &mut Context) {
    let predecessors = graph.predecessors();
    let dominators = Dominators::new(graph);
    let mut known = Known {
        conditions: Facts::new(&dominators),
        lengths: Facts::new(&dominators),
        accessed: Facts::new(&dominators),
    };
    for &block in dominators.preorder() {
        known.conditions.enter(block);
        known.lengths.enter(block);
        known.accessed.enter(block);
        if let [(from, edge)] = predecessors[block][..]
            && let Some((condition, holds)) = graph.condition_on(from, edge)
        {
            known.conditions.set(condition, holds);
        }
        for inst in Vec::from_iter(graph.insts_in(block)) {
            match graph[inst].op {
                Op::Object(ObjectOp::ArrayLen) => known.lengths.set(graph.args(inst)[0], graph.result(inst)),
                Op::Object(ObjectOp::ArrayNew(_)) => known.lengths.set(graph.result(inst), graph.args(inst)[1]),
                Op::Object(op @ (ObjectOp::ArrayGet { .. } | ObjectOp::ArraySet(_))) => {
                    visit_access(graph, cx, inst, op, &mut known);
                }
                _ => {}
            }
        }
        visit_branch(graph, cx, block, &known);
    }
}

fn visit_branch(graph: &mut Graph, cx: &mut Context, block: Block, known: &Known) {
    let Some((condition, on_first_edge)) = graph.condition_on(block, 0) else { return };
    let Some(holds) = known.conditions.get(&condition) else { return };
    let edge = if holds == on_first_edge { 0 } else { 1 };
    if cx.decide("drop-branch", graph[graph.last(block)].site, Verdict::yes("decided-before").fact("edge", edge)) {
        graph.keep_only_edge(block, edge);
    }
}

fn visit_access(graph: &mut Graph, cx: &mut Context, access: Inst, op: ObjectOp, known: &mut Known) {
    let args = graph.args(access);
    let array = args[0];
    let index = args[1];
    let zero = graph.constant(0);
    let answer = |condition: Condition| known.conditions.get(&condition);
    let is_compared = known.lengths.get(&array).is_some_and(|length| {
        let is_not_negative = answer(Condition::Less(index, zero)) == Some(false);
        let is_less = answer(Condition::Less(index, length)) == Some(true);
        (is_not_negative && is_less) || answer(Condition::Below(index, length)) == Some(true)
    });
    let verdict = if is_compared {
        Verdict::yes("compared-with-length")
    } else if known.accessed.get(&(array, index)).is_some() {
        Verdict::yes("accessed-before")
    } else {
        return known.accessed.set((array, index), ());
    };
    if cx.decide("drop-bounds-check", graph[access].site, verdict) {
        graph[access].op = Op::InBounds(op);
    }
}
