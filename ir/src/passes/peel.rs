//! Puts a copy of a loop's first trip before the loop.
//!
//! ```text
//!                                    first trip --> exit
//!     .-> loop --> exit                  |           ^
//!     '----'                 =>      .-> loop -------'
//!                                    '----'
//! ```
//!
//! That alone gains nothing. But the copy dominates the loop, so each read, cast and guard that is the same in every
//! trip has now been done before, and the passes that remove such things take it out of the loop. Unlike `hoist`, this
//! needs no care for traps: all still happens in its order.

use super::{drop_casts, drop_checks, forward};
use crate::context::{Context, Pass, Runs};
use crate::copier::Copier;
use crate::decision::Verdict;
use crate::dominators::Dominators;
use crate::entities::Value;
use crate::graph::Graph;
use crate::loops::{Loop, find_loops, redirect};
use crate::op::Op;
use rustc_hash::FxHashSet;

pub const PASS: Pass = Pass {
    name: "peel",
    summary: "Copies a loop's first trip, so that the others need not repeat its reads and checks.",
    runs: Runs::InHotBodies,
    run,
};

fn run(graph: &mut Graph, cx: &mut Context) {
    let dominators = Dominators::new(graph);
    let mut chosen = Vec::new();
    for each in find_loops(graph, &dominators) {
        let (true, Some(trips)) = (each.is_innermost, each.trips(graph)) else { continue };
        let saved = repeated_checks(graph, &dominators, &each);
        if saved == 0 {
            continue;
        }
        let size = each.insts(graph).len();
        let verdict = if size > saved * cx.options.peel_size as usize {
            Verdict::no("saves-little").option("peel-size")
        } else if trips < f64::from(cx.options.peel_trips) {
            Verdict::no("few-trips").option("peel-trips")
        } else {
            Verdict::yes("saves-checks").option("peel-size")
        };
        let verdict = verdict.fact("size", size).fact("saved", saved).runs("trips", trips);
        if cx.decide_to_add(size, "peel", graph[graph.first(each.header())].site, verdict) {
            chosen.push((each, trips));
        }
    }
    if chosen.is_empty() {
        return;
    }
    let mut copier = Copier::default();
    for (mut each, trips) in chosen {
        peel(graph, &mut copier, &mut each, trips);
    }
    copier.repair(graph);
    cx.run_again(graph, &[&forward::PASS, &drop_casts::PASS, &drop_checks::PASS]);
}

/// How many instructions that may trap, and ways out of the loop, every trip passes with the same outcome.
fn repeated_checks(graph: &Graph, dominators: &Dominators, within: &Loop) -> usize {
    let back_edges = within.back_edges(graph);
    let mut steady: FxHashSet<Value> = FxHashSet::default();
    let mut count = 0;
    for &block in &within.blocks {
        if !back_edges.iter().all(|&(latch, _)| dominators.dominates(block, latch)) {
            continue;
        }
        for inst in graph.insts_in(block) {
            if !graph.args(inst).iter().all(|arg| within.is_invariant(graph, *arg) || steady.contains(arg)) {
                continue;
            }
            if within.is_steady(graph, inst) {
                steady.extend(graph.results(inst));
                count += usize::from(graph.effects(inst).may_trap);
            } else if let Op::Branch { .. } = graph[inst].op {
                count += usize::from(graph.edges(block).iter().any(|edge| !within.contains(edge.to)));
            }
        }
    }
    count
}

fn peel(graph: &mut Graph, copier: &mut Copier, the_loop: &mut Loop, trips: f64) {
    let entrance = the_loop.entrance(graph);
    let header = the_loop.header();
    let twins = copier.copy(graph, &the_loop.blocks, 1.0 / trips);
    let first_trip = twins.blocks(&the_loop.blocks);
    redirect(graph, &first_trip, first_trip[0], header);
    redirect(graph, &[graph.block_of(entrance)], header, first_trip[0]);
}
