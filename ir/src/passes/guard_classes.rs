//! Bets that a cast which has only ever seen one class will go on seeing it.
//!
//! ```text
//!     ref.cast Shape, x                           unless (ref.test Ball, x):  deopt
//!     ... a virtual call, inlined ...     =>      ref.cast Shape, x           `drop-casts` removes
//!     ref.cast Ball, x                            ref.cast Ball, x            these two
//! ```
//!
//! The guard costs as much as one cast, so it must answer a later one too. If the bet is lost, the interpreter runs the
//! cast and counts the new class. So the next body does not bet.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::dominators::Dominators;
use crate::entities::{Inst, Value};
use crate::graph::Graph;
use crate::guard::{guard_size, leave_before, state_to_leave_by};
use crate::op::{ExitReason, Op};
use crate::uses::Uses;
use reprise_bytecode::{ClassId, ObjectOp, ProfileKind, RefType};
use rustc_hash::FxHashMap;

pub const PASS: Pass = Pass {
    name: "guard-classes",
    summary: "Guards for the one class that a cast or a test has seen, so that later checks of that object can go.",
    runs: Runs::InHotBodies,
    run,
};

/// Of one object's uses, no more are looked at for each guard.
const MOST_USES: usize = 64;

fn run(graph: &mut Graph, cx: &mut Context) {
    let mut checks = graph.insts();
    checks.retain(|&inst| type_checked_by(graph, inst).is_some() && graph[inst].state.is_some());
    if checks.is_empty() {
        return;
    }
    let dominators = Dominators::new(graph);
    let uses = Uses::new(graph);
    let mut last_guard: FxHashMap<Value, Inst> = FxHashMap::default();
    let mut chosen = Vec::new();
    for check in checks {
        let object = graph.args(check)[0];
        let site = graph[check].site;
        let (scope, bci) = graph.locate(site);
        let classes = scope.method.values(bci, ProfileKind::Class);
        let Some(usual) = classes.seen.first().map(|seen| ClassId(seen.key as u32)) else { continue };
        let is_guarded = last_guard.get(&object).is_some_and(|&guard| comes_after(graph, &dominators, guard, check));
        if is_guarded || graph.definition(object).is_some_and(|(op, _)| op.allocates()) {
            continue;
        }

        let answered = later_checks(graph, &dominators, &uses, check, usual);
        let state = state_to_leave_by(graph, graph[check].state, cx.options);
        let verdict = if classes.missed > 0 || classes.seen.len() > 1 {
            Verdict::no("class-changes").fact("changes", classes.missed as usize + classes.seen.len() - 1)
        } else if answered == 0 {
            Verdict::no("no-later-check")
        } else if let Err(objection) = &state {
            objection.clone()
        } else {
            Verdict::yes("only-class").fact("later-checks", answered)
        };
        if cx.decide_to_add(guard_size(graph, graph[check].state), "guard-class", site, verdict)
            && let Ok(state) = state
        {
            last_guard.insert(object, check);
            chosen.push((check, usual, state));
        }
    }
    // Splitting a block moves what comes after the check. From the end backwards, nothing is moved twice.
    for (check, usual, state) in chosen.into_iter().rev() {
        let test = ObjectOp::Test { ty: RefType::Class(usual), or_null: false };
        let is_usual = graph.insert_before(check, Op::Object(test), &graph.args(check));
        leave_before(graph, check, graph.result(is_usual), false, ExitReason::UnseenValue, state);
    }
}

fn type_checked_by(graph: &Graph, inst: Inst) -> Option<RefType> {
    let Op::Object(ObjectOp::Cast { ty, .. } | ObjectOp::Test { ty, .. }) = graph[inst].op else { return None };
    Some(ty)
}

/// `second` is later in the graph's order.
fn comes_after(graph: &Graph, dominators: &Dominators, first: Inst, second: Inst) -> bool {
    dominators.dominates(graph.block_of(first), graph.block_of(second))
}

/// How many checks of the same object the guard would answer, and `check` itself does not.
fn later_checks(graph: &Graph, dominators: &Dominators, uses: &Uses, check: Inst, usual: ClassId) -> usize {
    let declared = &graph.declarations;
    let own = type_checked_by(graph, check).expect("it is a check");
    let users = uses.of(graph.args(check)[0]).iter().take(MOST_USES).filter_map(|user| user.inst());
    let is_answered = |&later: &Inst| {
        let is_news = |ty: RefType| declared.is_subtype(RefType::Class(usual), ty) && !declared.is_subtype(own, ty);
        type_checked_by(graph, later).is_some_and(is_news) && comes_after(graph, dominators, check, later)
    };
    users.skip_while(|&user| user != check).skip(1).filter(is_answered).count()
}
