//! Checks before a counted loop that all its indices will be in bounds, so that the loop itself need not.
//!
//! ```text
//!                                              if 0 <= first and last < length:
//!     for i in first..=last:                       for i in first..=last:  x = element.get a, i
//!         x = array.get a, i           =>      else:
//!                                                  for i in first..=last:  x = array.get a, i
//! ```
//!
//! The loop keeps a copy with all its checks, out of line, which traps in the right trip. A program's own checks of an
//! index count too: branches on `index < bound` or `index < 0` that have never left the loop.

use crate::condition::Condition;
use crate::context::{Context, Pass, Runs};
use crate::copier::Copier;
use crate::counters::{Counters, Sum, Test};
use crate::cursor::Cursor;
use crate::decision::Verdict;
use crate::dominators::Dominators;
use crate::entities::{Block, Inst, Value};
use crate::graph::{Edge, Graph};
use crate::loops::{Loop, find_loops};
use crate::op::Op;
use reprise_bytecode::BinaryOp::{I32GeS, I32LeU, I32LtS, I32LtU, I32Sub};
use reprise_bytecode::{ClassId, ObjectOp, RefType};
use std::collections::BTreeSet;

pub const PASS: Pass = Pass {
    name: "hoist-bounds",
    summary: "Checks a counted loop's first and last index before the loop, in place of each index in it.",
    runs: Runs::InHotBodies,
    run,
};

/// In one loop. Each takes some branches in the preheader, across which all that the loop uses is live.
const MOST_CHECKS: usize = 16;

/// An array access, or a branch.
struct Check {
    inst: Inst,
    claim: Claim,
}

/// "In every trip, `0 <= index < bound`."
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    index: Sum,
    bound: Bound,
    /// Otherwise it falls, by 1 in each trip too.
    is_rising: bool,
    /// If not, it is also checked in the trip that fails the loop's test.
    is_after_test: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Bound {
    LengthOf(Value, ClassId),
    Number(Value),
    None,
}

fn run(graph: &mut Graph, cx: &mut Context) {
    let dominators = Dominators::new(graph);
    let predecessors = graph.predecessors();
    let mut chosen = Vec::new();
    for each in find_loops(graph, &dominators) {
        let (true, Some(trips)) = (each.is_innermost, each.trips(graph)) else { continue };
        let Some(counters) = Counters::of(graph, &each) else { continue };
        let Some(test) = counters.test(graph, &each, &dominators).filter(|test| test.speed == 1) else { continue };
        let onward = graph.edges(test.block)[test.edge].to;
        let is_after_test = |block: Block| predecessors[onward].len() == 1 && dominators.dominates(onward, block);

        let insts = each.insts(graph);
        let mut checks = Vec::new();
        for &inst in insts.iter().filter(|&&inst| inst != graph.last(test.block)) {
            if let Some((index, bound)) = what_is_checked(graph, &each, inst)
                && let Some(index) = counters.sum(graph, &each, index)
                && let stride @ (1 | -1) = counters.stride(&index)
            {
                let is_after_test = is_after_test(graph.block_of(inst));
                checks.push(Check { inst, claim: Claim { index, bound, is_rising: stride == 1, is_after_test } });
            }
        }
        checks.truncate(MOST_CHECKS);
        if checks.is_empty() {
            continue;
        }
        let verdict = if insts.len() > checks.len() * cx.options.bounds_size as usize {
            Verdict::no("saves-little").option("bounds-size")
        } else if trips < f64::from(cx.options.bounds_trips) {
            Verdict::no("few-trips").option("bounds-trips")
        } else {
            Verdict::yes("counted-index").option("bounds-size")
        };
        let verdict = verdict.fact("size", insts.len()).fact("checks", checks.len()).runs("trips", trips);
        if cx.decide_to_add(insts.len(), "hoist-bounds", graph[checks[0].inst].site, verdict) {
            chosen.push((each, test, checks));
        }
    }
    let mut copier = Copier::default();
    for (mut each, test, checks) in chosen {
        rewrite(graph, &mut copier, &mut each, &test, &checks);
    }
    copier.repair(graph);
}

/// An index, and its bound, which is invariant.
fn what_is_checked(graph: &Graph, within: &Loop, inst: Inst) -> Option<(Value, Bound)> {
    let args = graph.args(inst);
    if let Op::Object(ObjectOp::ArrayGet { class, .. } | ObjectOp::ArraySet(class)) = graph[inst].op {
        return within.is_invariant(graph, args[0]).then_some((args[1], Bound::LengthOf(args[0], class)));
    }
    match graph.condition_on(graph.block_of(inst), usual_edge(graph, within, inst)?)? {
        (Condition::Less(index, bound) | Condition::Below(index, bound), true) if within.is_invariant(graph, bound) => {
            Some((index, Bound::Number(bound)))
        }
        (Condition::Less(index, zero), false) if graph.as_constant(zero)?.bits() == 0 => Some((index, Bound::None)),
        _ => None,
    }
}

/// If the instruction is a branch with a way out of the loop that was never taken: the index of its other edge.
fn usual_edge(graph: &Graph, within: &Loop, inst: Inst) -> Option<usize> {
    let Op::Branch { .. } = graph[inst].op else { return None };
    let edges = graph.edges(graph.block_of(inst));
    let unused = edges.iter().position(|edge| !within.contains(edge.to) && edge.frequency == Some(0.0))?;
    Some(1 - unused)
}

fn rewrite(graph: &mut Graph, copier: &mut Copier, the_loop: &mut Loop, test: &Test, checks: &[Check]) {
    let first_values = the_loop.first_values(graph);
    let entrance = the_loop.entrance(graph);
    let header = the_loop.header();
    let with_checks = copier.copy(graph, &the_loop.blocks, 0.0).block(header);
    let otherwise = the_loop.bypass_to(graph, with_checks, Some(0.0));

    let cursor = &mut Cursor { graph, next: entrance };
    let passes = test.emit_sure_trips(cursor, &first_values);
    cursor.branch(passes, false, otherwise.clone());
    for claim in BTreeSet::from_iter(checks.iter().map(|check| &check.claim)) {
        let first = claim.index.emit(cursor, &first_values);
        prove(cursor, claim, first, passes, &otherwise);
    }
    for &Check { inst, .. } in checks {
        if let Op::Object(access) = graph[inst].op {
            graph[inst].op = Op::InBounds(access);
        } else if let Some(edge) = usual_edge(graph, the_loop, inst) {
            graph.keep_only_edge(graph.block_of(inst), edge);
        }
    }
}

/// `passes` trips pass the loop's test, and that is at least one.
fn prove(cursor: &mut Cursor, claim: &Claim, first: Value, passes: Value, otherwise: &Edge) {
    let bound = match claim.bound {
        Bound::LengthOf(array, class) => {
            // It may be null, and the cast that makes it an array may be in the loop.
            let test = ObjectOp::Test { ty: RefType::Class(class), or_null: false };
            let is_array = cursor.compute(Op::Object(test), &[array]);
            cursor.branch(is_array, false, otherwise.clone());
            cursor.compute(Op::Object(ObjectOp::ArrayLen), &[array])
        }
        Bound::Number(bound) => bound,
        Bound::None => cursor.constant(i32::MAX),
    };
    // How far the index moves from its first check to its last.
    let reach = cursor.with_constant(I32Sub, passes, i32::from(claim.is_after_test));
    let starts_at_zero_or_more = cursor.with_constant(I32GeS, first, 0);
    let starts_below_bound = cursor.binary(I32LtS, first, bound);
    let ends_within = if claim.is_rising {
        let room = cursor.binary(I32Sub, bound, first);
        cursor.binary(I32LtU, reach, room)
    } else {
        cursor.binary(I32LeU, reach, first)
    };
    for condition in [starts_at_zero_or_more, starts_below_bound, ends_within] {
        cursor.branch(condition, false, otherwise.clone());
    }
}
