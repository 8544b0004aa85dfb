//! Unrolls a loop that is one small block. Each copy keeps its test, so the trip count need not be known.
//!
//! ```text
//!     .-> loop --> after          .-> copy 1 --> exit --> after
//!     '----'              =>      |     v         ^
//!                                 '-- copy 2 -----'
//! ```
//!
//! Only every second round then takes a branch, and values that change places each round need fewer moves. What the
//! loop computes may be used after it, and now comes from either copy. So `exit` has a parameter for each value.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::entities::{Block, Inst, Value};
use crate::graph::{Edge, Graph};
use crate::op::Op;
use crate::twins::Twins;

pub const PASS: Pass = Pass {
    name: "unroll",
    summary: "Makes two copies of a small loop that goes round many times.",
    runs: Runs::InHotBodies,
    run,
};

fn run(graph: &mut Graph, cx: &mut Context) {
    for block in graph.blocks() {
        let branch = graph.last(block);
        let Op::Branch { .. } = graph[branch].op else { continue };
        let (back, out) = match graph.edges(block) {
            [back, out] | [out, back] if back.to == block && out.to != block => (back, out),
            _ => continue,
        };
        let (Some(rounds), Some(exits)) = (back.frequency, out.frequency) else { continue };
        let trips = rounds / exits.max(1.0);
        let size = graph.insts_in(block).count();
        let verdict = if graph.insts_in(block).any(|inst| graph[inst].op.effects().may_call) {
            Verdict::no("makes-calls")
        } else if size > cx.options.unroll_size as usize {
            Verdict::no("too-large").option("unroll-size")
        } else if trips < f64::from(cx.options.unroll_trips) {
            Verdict::no("few-trips").option("unroll-trips")
        } else {
            Verdict::yes("many-trips").option("unroll-trips")
        };
        if cx.decide_to_add(size, "unroll", graph[branch].site, verdict.fact("size", size).runs("trips", trips)) {
            unroll(graph, block);
        }
    }
}

/// The loop as it was.
struct Loop {
    block: Block,
    params: Vec<Value>,
    insts: Vec<Inst>,
    /// Its parameters and results.
    values: Vec<Value>,
}

fn unroll(graph: &mut Graph, block: Block) {
    let params = std::mem::take(&mut graph[block].params);
    let insts: Vec<Inst> = graph.insts_in(block).collect();
    let mut values = params.clone();
    values.extend(insts.iter().flat_map(|&inst| graph.results(inst)));
    let original = Loop { block, params, insts, values };
    let site = graph[graph.last(block)].site;
    let out = graph.edges(block).iter().find(|edge| edge.to != block).expect("the loop has a way out").clone();

    let exit = graph.add_block(out.frequency);
    let frequency = graph[block].frequency.map(|frequency| frequency / 2.0);
    let first = graph.add_block(frequency);
    let second = graph.add_block(frequency);
    fill(graph, &original, first, second, exit);
    fill(graph, &original, second, first, exit);
    graph.end(exit, Op::Jump, &[], site, vec![out]);
    for &value in &original.values {
        let param = graph.add_param(exit, graph.type_of(value));
        graph.replace(value, param);
    }

    // The old block stays as the way in.
    graph.clear(block);
    graph[block].state = None;
    graph[block].frequency = graph[exit].frequency;
    let args: Vec<Value> = original.params.iter().map(|&param| graph.add_param(block, graph.type_of(param))).collect();
    graph.end_with_jump(block, first, &args, site);
}

/// Makes an empty block a copy of the loop, which goes on to `next` or else to `exit`.
fn fill(graph: &mut Graph, original: &Loop, copy: Block, next: Block, exit: Block) {
    let mut twins = Twins::default();
    for &param in &original.params {
        twins.pair(param, graph.add_param(copy, graph.type_of(param)));
    }
    for &inst in &original.insts {
        let args = twins.of(graph, &graph.args(inst));
        let twin = graph.append(copy, graph[inst].op, &args, graph[inst].site);
        twins.pair_results(graph, inst, twin);
    }
    for edge in graph.edges(original.block).to_vec() {
        let (to, args) = if edge.to == original.block { (next, &edge.args) } else { (exit, &original.values) };
        let frequency = edge.frequency.map(|frequency| frequency / 2.0);
        let edge = Edge::new(to, &twins.of(graph, args), frequency);
        graph.edges_mut(copy).push(edge);
    }
}
