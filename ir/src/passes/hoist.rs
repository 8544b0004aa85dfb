//! Moves what is the same in every trip of a loop to its preheader.
//!
//! ```text
//!     loop:                                         items = struct.get List.items, list
//!         items = struct.get List.items, list       br_if mode, deopt
//!         br_if mode, deopt                =>   loop:
//!         x = array.get items, i                    x = array.get items, i
//! ```
//!
//! This looks at the blocks that every trip begins with. What cannot trap may always move. What can must trap just when
//! it would have, so it moves only if nothing that the program could notice comes before it. `peel` deals with the rest.
//!
//! A guard may move past anything. If it fails, the interpreter runs the loop from its start, and comes to the same branch.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::dominators::Dominators;
use crate::entities::{Block, Inst};
use crate::graph::Graph;
use crate::guard::{guard_size, leave_before, state_to_leave_by};
use crate::loops::{Loop, find_loops};
use crate::op::{ExitReason, Op};

pub const PASS: Pass = Pass {
    name: "hoist",
    summary: "Moves the reads, checks and guards that are the same in every trip of a loop to just before it.",
    runs: Runs::InHotBodies,
    run,
};

/// Out of one loop. Each result then needs a register or a slot all through it.
const MOST_MOVED: usize = 32;

fn run(graph: &mut Graph, cx: &mut Context) {
    for mut each in find_loops(graph, &Dominators::new(graph)) {
        if each.is_innermost && graph[each.header()].frequency != Some(0.0) {
            hoist_from(graph, cx, &mut each);
        }
    }
}

fn hoist_from(graph: &mut Graph, cx: &mut Context, from: &mut Loop) {
    let mut moved = 0;
    let mut is_first_to_be_noticed = true;
    let mut next = Some(graph.first(from.header()));
    while let Some(inst) = next
        && moved < MOST_MOVED
    {
        next = next_in_every_trip(graph, from, inst);
        let is_invariant = graph.args(inst).iter().all(|&arg| from.is_invariant(graph, arg));
        let is_guard = graph[inst].op.ends_block() && graph.past_guard(graph.block_of(inst)).is_some();
        let may_trap = graph.effects(inst).may_trap;
        let has_moved = if is_invariant && is_guard {
            hoist_guard(graph, cx, from, inst)
        } else if is_invariant && from.is_steady(graph, inst) {
            hoist(graph, cx, from, inst, may_trap && !is_first_to_be_noticed)
        } else {
            false
        };
        if has_moved {
            moved += 1;
        } else if is_guard || graph.effects(inst).must_run() {
            is_first_to_be_noticed = false;
        }
    }
}

/// Control goes on to it for certain, unless it traps or a guard fails.
fn next_in_every_trip(graph: &Graph, within: &Loop, inst: Inst) -> Option<Inst> {
    if !graph[inst].op.ends_block() {
        return Some(graph.next(inst));
    }
    let block = graph.block_of(inst);
    let edge = if graph[inst].op == Op::Jump { 0 } else { graph.past_guard(block)? };
    let to = graph.edges(block)[edge].to;
    if to != within.header() && within.contains(to) { Some(graph.first(to)) } else { None }
}

fn hoist(graph: &mut Graph, cx: &mut Context, from: &mut Loop, inst: Inst, would_trap_early: bool) -> bool {
    let verdict = if would_trap_early { Verdict::no("would-trap-early") } else { Verdict::yes("invariant") };
    let moves = cx.decide("hoist", graph[inst].site, verdict);
    if moves {
        let entrance = from.entrance(graph);
        graph.move_before(inst, entrance);
    }
    moves
}

fn hoist_guard(graph: &mut Graph, cx: &mut Context, from: &mut Loop, branch: Inst) -> bool {
    let state = graph[from.header()].state;
    let verdict = state_to_leave_by(graph, state, cx.options).err().unwrap_or(Verdict::yes("invariant"));
    if !cx.decide_to_add(guard_size(graph, state), "hoist-guard", graph[branch].site, verdict) {
        return false;
    }
    let entrance = from.entrance(graph);
    let state = from.state_on_entry(graph).expect("the header has a state");
    let block: Block = graph.block_of(branch);
    let onward = graph.past_guard(block).expect("it is a guard");
    let fails_when = graph[branch].op == (Op::Branch { when: onward == 1 });
    leave_before(graph, entrance, graph.args(branch)[0], fails_when, ExitReason::UnseenValue, state);
    graph.keep_only_edge(block, onward);
    true
}
