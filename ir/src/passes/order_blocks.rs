//! Turns each branch so that its likelier way is laid out straight after it. A branch that is not taken is the cheaper.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::graph::Graph;
use crate::op::Op;

pub const PASS: Pass = Pass {
    name: "order-blocks",
    summary: "Lays out the likelier way of each branch straight after it.",
    runs: Runs::InHotBodies,
    run,
};

fn run(graph: &mut Graph, cx: &mut Context) {
    for block in graph.blocks() {
        let branch = graph.last(block);
        let Op::Branch { when } = graph[branch].op else { continue };
        let edges = graph.edges(block);
        let (Some(taken), Some(not_taken)) = (edges[0].frequency, edges[1].frequency) else { continue };
        if taken <= not_taken {
            continue;
        }
        let verdict = Verdict::yes("mostly-taken").runs("taken", taken).runs("not-taken", not_taken);
        if cx.decide("invert", graph[branch].site, verdict) {
            graph[branch].op = Op::Branch { when: !when };
            graph.edges_mut(block).swap(0, 1);
        }
    }
}
