//! Removes what nothing needs: frame states that no guard took, and then the values that only they, or nothing, used.
//!
//! It finds what is needed, and removes the rest. Counting uses instead would keep a loop counter that only feeds
//! itself.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::entities::{Inst, Table, Value};
use crate::graph::{Graph, Origin};
use crate::op::Op;
use reprise_abi::Site;

pub const PASS: Pass = Pass {
    name: "dead-code",
    summary: "Removes unused frame states, and the instructions and block parameters that nothing needs.",
    runs: Runs::InHotBodies,
    run,
};

fn run(graph: &mut Graph, cx: &mut Context) {
    let insts = graph.insts();
    drop_unused_states(graph, cx, &insts);
    let needed = find_needed(graph, &insts);

    // What uses a dead value is dead too, but may be kept by `transform-limit`. A zero in its place keeps that valid.
    for inst in insts {
        let is_dead = !must_run(graph, inst) && graph.results(inst).all(|result| !needed[result]);
        if is_dead && cx.decide("remove", graph[inst].site, Verdict::yes("unused")) {
            for result in graph.results(inst) {
                replace_by_zero(graph, result);
            }
            graph.remove(inst);
        }
    }
    let predecessors = graph.predecessors();
    for block in graph.blocks().into_iter().filter(|&block| block != Graph::ENTRY) {
        let site = graph[graph.first(block)].site;
        for param in graph[block].params.clone() {
            if !needed[param] && cx.decide("remove-parameter", site, Verdict::yes("unused")) {
                replace_by_zero(graph, param);
            }
        }
        graph.drop_replaced_params(block, &predecessors[block]);
    }
}

/// The builder gave a state to every place where a guard might go. Passes after this one can place no guard.
fn drop_unused_states(graph: &mut Graph, cx: &mut Context, insts: &[Inst]) {
    let is_spare = |&inst: &Inst| graph[inst].state.is_some() && !matches!(graph[inst].op, Op::Deopt { .. });
    let insts: Vec<Inst> = insts.iter().copied().filter(is_spare).collect();
    let mut blocks = graph.blocks();
    blocks.retain(|&block| graph[block].state.is_some());
    let count = insts.len() + blocks.len();
    if count > 0 && cx.decide("drop-states", Site::FIRST, Verdict::yes("no-guard-uses-them").fact("states", count)) {
        for inst in insts {
            graph[inst].state = None;
        }
        for block in blocks {
            graph[block].state = None;
        }
    }
}

fn must_run(graph: &Graph, inst: Inst) -> bool {
    graph[inst].op.ends_block() || graph[inst].op.effects().must_run()
}

/// A value is needed if an instruction that must run uses it, or a frame state, or whatever makes a needed value.
fn find_needed(graph: &Graph, insts: &[Inst]) -> Table<Value, bool> {
    let mut work: Vec<Value> = Vec::new();
    for &inst in insts {
        if must_run(graph, inst) {
            work.extend(graph.args(inst));
        }
    }
    let block_states = graph.blocks().into_iter().filter_map(|block| graph[block].state);
    for state in insts.iter().filter_map(|&inst| graph[inst].state).chain(block_states) {
        work.extend(graph.state_values(state));
    }

    let predecessors = graph.predecessors();
    let mut index_of_param = graph.by_value(0);
    for block in graph.blocks() {
        for (index, &param) in graph[block].params.iter().enumerate() {
            index_of_param[param] = index;
        }
    }
    let mut needed = graph.by_value(false);
    while let Some(value) = work.pop() {
        if needed[value] {
            continue;
        }
        needed[value] = true;
        match graph.origin(value) {
            Origin::Result(inst) => work.extend(graph.args(inst)),
            Origin::Param(block) => {
                let index = index_of_param[value];
                work.extend(predecessors[block].iter().map(|&(from, edge)| graph.edges(from)[edge].args[index]));
            }
            Origin::Constant(_) | Origin::Replaced(_) => {}
        }
    }
    needed
}

fn replace_by_zero(graph: &mut Graph, value: Value) {
    let zero = graph.zero(graph.type_of(value));
    graph.replace(value, zero);
}
