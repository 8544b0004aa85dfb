//! Makes a profiling body count what the interpreter counts: calls, the way of each branch, and call targets.
//!
//! It comes first, while each branch is still the one in the bytecode.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::entities::{Inst, Value};
use crate::graph::{Edge, Graph};
use crate::op::{Op, Probe};
use reprise_bytecode::BinaryOp;

pub const PASS: Pass = Pass {
    name: "counters",
    summary: "Makes a profiling body count its calls, its branches and the targets of its indirect calls.",
    runs: Runs::InProfilingBodies,
    run,
};

fn run(graph: &mut Graph, cx: &mut Context) {
    let start = graph.first(Graph::ENTRY);
    if !cx.decide("count", graph[start].site, Verdict::yes("profiling-body")) {
        return;
    }
    // An OSR body goes on with a call that the interpreter has counted.
    if graph.osr.is_none() {
        let period = cx.options.profiling_period.max(1);
        graph.insert_before(start, Op::Probe(Probe::CountCall { period }), &[]);
    }
    for inst in graph.insts() {
        match graph[inst].op {
            Op::CallRef(_) | Op::TailCallRef(_) => count_target(graph, inst),
            Op::IfThrew => count_on_each_edge(graph, inst),
            Op::Jump | Op::Branch { .. } | Op::Switch => count_edge(graph, inst),
            _ => {}
        }
    }
}

fn count_target(graph: &mut Graph, call: Inst) {
    let (scope, bci) = graph.locate(graph[call].site);
    let first = scope.method.layout.targets(bci).start as u32;
    let reference = graph.args(call)[0];
    graph.insert_before(call, Op::Probe(Probe::CountTarget { first }), &[reference]);
}

/// The counters of a block's edges stand in a row, so counting takes no branch of its own.
fn count_edge(graph: &mut Graph, end: Inst) {
    let Some(first) = graph.edges(graph.block_of(end))[0].counter else { return };
    let index = index_of_edge_taken(graph, end);
    graph.insert_before(end, Op::Probe(Probe::CountEdge { first }), &[index]);
}

/// No value says whether an instruction threw, so each edge gets a block that counts it.
fn count_on_each_edge(graph: &mut Graph, end: Inst) {
    let block = graph.block_of(end);
    let site = graph[end].site;
    let zero = graph.constant(0_i32);
    for (index, edge) in graph.edges(block).to_vec().into_iter().enumerate() {
        let Some(first) = edge.counter else { continue };
        let counting = graph.add_block(edge.frequency);
        graph.append(counting, Op::Probe(Probe::CountEdge { first }), &[zero], site);
        graph.end_with_jump(counting, edge.to, &edge.args, site);
        graph.edges_mut(block)[index] = Edge::new(counting, &[], edge.frequency);
    }
}

fn index_of_edge_taken(graph: &mut Graph, end: Inst) -> Value {
    let zero = graph.constant(0_i32);
    let args = graph.args(end);
    let index = match graph[end].op {
        Op::Branch { when: true } => graph.insert_before(end, Op::Binary(BinaryOp::I32Eq), &[args[0], zero]),
        Op::Branch { when: false } => graph.insert_before(end, Op::Binary(BinaryOp::I32Ne), &[args[0], zero]),
        Op::Switch => {
            let last = graph.constant(graph.edges(graph.block_of(end)).len() as i32 - 1);
            let in_range = graph.insert_before(end, Op::Binary(BinaryOp::I32LtU), &[args[0], last]);
            graph.insert_before(end, Op::Select(graph.type_of(last)), &[graph.result(in_range), args[0], last])
        }
        _ => return zero,
    };
    graph.result(index)
}
