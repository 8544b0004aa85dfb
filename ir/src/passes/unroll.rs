//! Makes two copies of a small loop, which take turns. Each keeps its tests, so the trip count need not be known.
//!
//! ```text
//!     .-> loop --> after          .-> copy 1 --> after
//!     '----'              =>      |     v         ^
//!                                 '-- copy 2 -----'
//! ```
//!
//! Only every second trip then takes a branch back, and values that change places each trip need fewer moves.

use crate::context::{Context, Pass, Runs};
use crate::copier::Copier;
use crate::decision::Verdict;
use crate::dominators::Dominators;
use crate::graph::Graph;
use crate::loops::{Loop, find_loops, redirect};

pub const PASS: Pass = Pass {
    name: "unroll",
    summary: "Makes two copies of a small loop that goes round many times.",
    runs: Runs::InHotBodies,
    run,
};

fn run(graph: &mut Graph, cx: &mut Context) {
    let mut copier = Copier::default();
    for each in find_loops(graph, &Dominators::new(graph)) {
        let (true, Some(trips)) = (each.is_innermost, each.trips(graph)) else { continue };
        let insts = each.insts(graph);
        let size = insts.len();
        let verdict = if insts.iter().any(|&inst| graph[inst].op.effects().may_collect) {
            Verdict::no("makes-calls")
        } else if size > cx.options.unroll_size as usize {
            Verdict::no("too-large").option("unroll-size")
        } else if trips < f64::from(cx.options.unroll_trips) {
            Verdict::no("few-trips").option("unroll-trips")
        } else {
            Verdict::yes("many-trips").option("unroll-trips")
        };
        let site = graph[insts[size - 1]].site;
        if cx.decide_to_add(size, "unroll", site, verdict.fact("size", size).runs("trips", trips)) {
            unroll(graph, &mut copier, &each);
        }
    }
    copier.repair(graph);
}

fn unroll(graph: &mut Graph, copier: &mut Copier, original: &Loop) {
    let first = &original.blocks;
    let second = copier.copy(graph, first, 0.5).blocks(first);
    redirect(graph, first, first[0], second[0]);
    redirect(graph, &second, second[0], first[0]);
}
