//! Makes one block of two, where the first only jumps to the second and nothing else leads there.
//!
//! Inlining, pruning and folding leave many such pairs. Each block costs Cranelift time, and a reader attention.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::graph::Graph;
use crate::op::Op;

pub const PASS: Pass = Pass {
    name: "merge-blocks",
    summary: "Joins a block to the one before it, if that is its only way in and has no other way out.",
    runs: Runs::InHotBodies,
    run,
};

fn run(graph: &mut Graph, cx: &mut Context) {
    let predecessors = graph.predecessors();
    let mut merged = graph.by_block(false);
    for block in graph.blocks() {
        while !merged[block] && graph[graph.last(block)].op == Op::Jump {
            // With one way in, a block of a tidy graph has no parameters.
            let next = graph.edges(block)[0].to;
            let site = graph[graph.last(block)].site;
            if predecessors[next].len() != 1 || !cx.decide("merge", site, Verdict::yes("only-way-in")) {
                break;
            }
            graph.join(block, next);
            merged[next] = true;
        }
    }
}
