//! Marks the blocks that seldom run as cold. They are laid out after all the others, so the rest is dense in the
//! CPU's caches, and the register allocator spills there first.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::dominators::Dominators;
use crate::entities::Block;
use crate::graph::Graph;
use crate::loops::{Loop, find_loops};
use crate::op::Op;
use crate::options::Options;

pub const PASS: Pass = Pass {
    name: "move-away",
    summary: "Moves blocks that seldom or never ran out of line.",
    runs: Runs::InHotBodies,
    run,
};

/// A block stays in line if it can be reached without taking a rare edge.
fn run(graph: &mut Graph, cx: &mut Context) {
    let loops = find_loops(graph, &Dominators::new(graph));
    // Inner loops come later.
    let mut innermost = graph.by_block(None);
    for each in &loops {
        for &block in &each.blocks {
            innermost[block] = Some(each);
        }
    }
    let mut in_line = graph.by_block(false);
    in_line[Graph::ENTRY] = true;
    let mut work = vec![Graph::ENTRY];
    while let Some(from) = work.pop() {
        for edge in graph.edges(from) {
            if in_line[edge.to] || graph[edge.to].cold {
                continue;
            }
            if let Some(verdict) = why_rare(graph, cx.options, innermost[from], from, edge.to)
                && cx.decide("move-away", graph[graph.first(edge.to)].site, verdict)
            {
                continue;
            }
            in_line[edge.to] = true;
            work.push(edge.to);
        }
    }
    for block in graph.blocks() {
        graph[block].cold = !in_line[block];
    }
}

/// `around` is the innermost loop of `from`. A way out of it is not rare just because the loop is long, so such a block
/// must also be rare beside the calls of its method.
fn why_rare(graph: &Graph, options: &Options, around: Option<&Loop>, from: Block, to: Block) -> Option<Verdict> {
    let end = graph.last(from);
    let runs = graph[to].frequency?;
    if runs == 0.0 && graph[end].op != Op::Jump {
        return Some(Verdict::yes("never-ran"));
    }
    let Op::Branch { .. } = graph[end].op else { return None };
    let branch_runs = graph.edges(from)[0].frequency? + graph.edges(from)[1].frequency?;
    let is_detour = around.is_some_and(|around| around.contains(to));
    if is_detour && runs * f64::from(options.detour_ratio) < branch_runs {
        return Some(
            Verdict::yes("rare-detour").option("detour-ratio").runs("runs", runs).runs("branch-runs", branch_runs),
        );
    }
    let (scope, _) = graph.locate(graph[end].site);
    let calls = scope.method.calls() as f64 * scope.scale;
    if runs * f64::from(options.cold_ratio) >= f64::min(branch_runs, calls) {
        return None;
    }
    let verdict = Verdict::yes("rarely-ran").option("cold-ratio");
    Some(verdict.runs("runs", runs).runs("branch-runs", branch_runs).runs("calls", calls))
}
