//! Leaves out code that never ran. A branch to it becomes a guard: if it is ever taken, the interpreter takes over.
//!
//! This is the speculation that pays most. The body is smaller and is compiled sooner, and the code that did run no
//! longer has to agree with the code that did not about where each value is.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::entities::{Block, State};
use crate::graph::{Edge, Graph};
use crate::guard::{end_with_deopt, guard_size, state_to_leave_by};
use crate::op::{ExitReason, Op};
use crate::options::Options;
use std::collections::BTreeSet;

pub const PASS: Pass = Pass {
    name: "prune",
    summary: "Replaces code that never ran by a guard that deoptimises.",
    runs: Runs::InHotBodies,
    run,
};

fn run(graph: &mut Graph, cx: &mut Context) {
    prune_all(graph, cx, &graph.blocks());
}

/// Prunes what the branches of these blocks never went to.
pub(super) fn prune_all(graph: &mut Graph, cx: &mut Context, blocks: &[Block]) {
    let mut judged = BTreeSet::new();
    for &block in blocks {
        let has_run = graph[block].frequency.is_some_and(|frequency| frequency > 0.0);
        if !has_run || prune_cases(graph, cx, block) {
            continue;
        }
        for index in 0..graph.edges(block).len() {
            let Edge { to, counter, .. } = graph.edges(block)[index];
            // Only a counter can tell the next compilation that the guard has failed.
            if counter.is_some() && never_ran(graph, to) && judged.insert(to) {
                prune_block(graph, cx, to, counter);
            }
        }
    }
}

fn never_ran(graph: &Graph, block: Block) -> bool {
    graph[block].frequency == Some(0.0)
}

fn prune_block(graph: &mut Graph, cx: &mut Context, block: Block, counter: Option<u32>) {
    let state = graph[block].state;
    let mut site = graph[graph.first(block)].site;
    // The interpreter goes on at the block's start, which may be before the first instruction that the IR has of it.
    if let Some(state) = state {
        site = graph.locate(site).0.first_site.plus(graph[state].bci);
    }
    let verdict = judge(graph, cx.options, BTreeSet::from([block]), state);
    if let (true, Some(state)) = (cx.decide_to_add(guard_size(graph, state), "prune", site, verdict), state) {
        graph.clear(block);
        end_with_deopt(graph, block, ExitReason::UnseenBlock, counter, state, site);
    }
}

/// Lets all the cases of a switch that never ran share one guard, after which the interpreter runs the switch again.
fn prune_cases(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let switch = graph.last(block);
    if graph[switch].op != Op::Switch {
        return false;
    }
    let unseen: BTreeSet<Block> =
        graph.edges(block).iter().map(|edge| edge.to).filter(|&to| never_ran(graph, to)).collect();
    if unseen.len() < 2 {
        return false;
    }
    let site = graph[switch].site;
    let state = graph[switch].state;
    let verdict = judge(graph, cx.options, unseen.clone(), state).fact("cases", unseen.len());
    let (true, Some(state)) = (cx.decide_to_add(guard_size(graph, state), "prune-cases", site, verdict), state) else {
        return false;
    };
    let exit = graph.add_block(Some(0.0));
    end_with_deopt(graph, exit, ExitReason::UnseenCase, None, state, site);
    for edge in graph.edges_mut(block) {
        if unseen.contains(&edge.to) {
            *edge = Edge::new(exit, &[], Some(0.0));
        }
    }
    true
}

/// A guard stores every live register. So it pays only if more code than that hangs on `blocks` and never ran.
fn judge(graph: &Graph, options: &Options, blocks: BTreeSet<Block>, state: Option<State>) -> Verdict {
    let words = match state_to_leave_by(graph, state, options) {
        Ok(state) => graph.state_words(state),
        Err(objection) => return objection,
    };
    if options.stress > 0 {
        return Verdict::yes("never-ran").option("stress");
    }
    let cost = words + options.prune_size as usize;
    let saved = unused_code(graph, blocks, cost);
    let verdict = if saved >= cost { Verdict::yes("never-ran") } else { Verdict::no("smaller-than-guard") };
    verdict.option("prune-size").fact("saved", saved).fact("state", words)
}

/// How many instructions that never ran these blocks have and lead to. Counting stops soon after `enough`.
fn unused_code(graph: &Graph, mut seen: BTreeSet<Block>, enough: usize) -> usize {
    let mut work: Vec<Block> = seen.iter().copied().collect();
    let mut count = 0;
    while count < enough
        && let Some(block) = work.pop()
    {
        count += graph.insts_in(block).count();
        for edge in graph.edges(block) {
            if never_ran(graph, edge.to) && seen.insert(edge.to) {
                work.push(edge.to);
            }
        }
    }
    count
}
