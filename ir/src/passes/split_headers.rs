//! Gives a loop a header of its own, so that what it leaves unchanged shows as invariant.
//!
//! An OSR body that starts in an inner loop has that loop's header first, so the outer loop seems to have the same one.
//! Then a value that only the outer loop changes is a parameter of the inner loop too:
//!
//! ```text
//!     .---> b1(row, i) <--.                .---> b1(row)
//!     |       |           |                |     b2(i) <--.
//!     |      ... ---------'  i + 1    =>   |      ... ----'  i + 1
//!     '----- ...  row + 1                  '----- ...  row + 1
//! ```
//!
//! So it is too if two ways lead into a loop from outside.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::dominators::Dominators;
use crate::entities::Block;
use crate::graph::{Edge, Graph};

pub const PASS: Pass = Pass {
    name: "split-headers",
    summary: "Gives a loop a header of its own, apart from its ways in and from a loop around it.",
    runs: Runs::InHotBodies,
    run,
};

/// A back edge that is taken less than once in so many trips counts as an outer loop's.
const RARE: f64 = 16.0;

fn run(graph: &mut Graph, cx: &mut Context) {
    let predecessors = graph.predecessors();
    let dominators = Dominators::new(graph);
    let mut chosen = Vec::new();
    for header in graph.blocks() {
        let Some(runs) = graph[header].frequency.filter(|&runs| runs > 0.0) else { continue };
        let edge = |&(from, index): &(Block, usize)| &graph.edges(from)[index];
        let mut back_edges = predecessors[header].to_vec();
        back_edges.retain(|&(from, _)| dominators.dominates(header, from));
        let usual: Vec<&Edge> = back_edges.iter().map(edge).filter(|edge| runs_of(edge) * RARE >= runs).collect();
        if usual.is_empty() {
            continue;
        }
        let params = &graph[header].params;
        let keeps = |edge: &Edge, index: usize| edge.args[index] == params[index];
        let kept: Vec<usize> = (0..params.len()).filter(|&index| usual.iter().all(|edge| keeps(edge, index))).collect();
        let site = graph[graph.first(header)].site;
        if !kept.is_empty() && cx.decide("split-header", site, Verdict::yes("keeps-values").fact("kept", kept.len())) {
            back_edges.retain(|way| kept.iter().all(|&index| keeps(edge(way), index)));
            chosen.push((header, back_edges));
        }
    }
    // Outer loops come first. One may have an inner header as its latch, whose edges move when that is split.
    for (outer, back_edges) in chosen {
        let inner = graph.split_at_start(outer);
        let mut entries = graph[outer].frequency.unwrap_or(0.0);
        for (latch, index) in back_edges {
            let edge = &mut graph.edges_mut(if latch == outer { inner } else { latch })[index];
            edge.to = inner;
            entries -= runs_of(edge);
        }
        graph[outer].frequency = Some(entries.max(1.0));
        graph.edges_mut(outer)[0].frequency = graph[outer].frequency;
    }
}

fn runs_of(edge: &Edge) -> f64 {
    edge.frequency.unwrap_or(0.0)
}
