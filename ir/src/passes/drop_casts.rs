//! Removes the casts, tests and null checks whose answer is known.
//!
//! ```text
//!         is_ball = ref.test Ball, shape
//!         br_if is_ball, b1, b2
//!     b1: ref.cast Ball, shape                  goes, since the branch has found that out
//!         r = struct.get Ball.radius, ball
//!         ref.check ball                        goes, since the read would have trapped on null
//! ```
//!
//! A reference starts with the type that it was declared or made with. Each check that it passes may narrow that, for
//! all the blocks which the check dominates.

use super::fold;
use crate::condition::Condition;
use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::dominators::{Dominators, Facts};
use crate::entities::{Inst, Value};
use crate::graph::Graph;
use crate::op::Op;
use reprise_bytecode::{Declarations, ObjectOp, RefType, Type};

pub const PASS: Pass = Pass {
    name: "drop-casts",
    summary: "Removes a cast, a test of a type or a null check whose answer is known.",
    runs: Runs::InHotBodies,
    run,
};

/// What is known of a reference.
#[derive(Clone, Copy)]
struct Knowledge {
    /// Unless it is null.
    ty: RefType,
    /// Whether it cannot be of a subtype.
    is_exact: bool,
    may_be_null: bool,
}

impl Knowledge {
    /// What a test for this type would say.
    fn answer(self, ty: RefType, or_null: bool, declared: &Declarations) -> Option<bool> {
        let unless_null = if self.ty == RefType::None {
            or_null
        } else if declared.is_subtype(self.ty, ty) {
            true
        } else if self.is_exact || ty == RefType::None || !declared.is_subtype(ty, self.ty) {
            false
        } else {
            return None;
        };
        if self.may_be_null && unless_null != or_null { None } else { Some(unless_null) }
    }

    /// After such a test has said yes.
    fn passed(self, ty: RefType, or_null: bool, declared: &Declarations) -> Knowledge {
        let narrower = if declared.is_subtype(self.ty, ty) { self } else { Knowledge { ty, is_exact: false, ..self } };
        Knowledge { may_be_null: self.may_be_null && or_null, ..narrower }
    }
}

struct References<'a>(Facts<'a, Value, Knowledge>);

impl References<'_> {
    /// Nothing is kept of references to methods.
    fn of(&self, graph: &Graph, value: Value) -> Option<Knowledge> {
        if !graph.type_of(value).is_traced() {
            return None;
        }
        if let Some(learnt) = self.0.get(&value) {
            return Some(learnt);
        }
        if let Some((op, _)) = graph.definition(value)
            && op.allocates()
        {
            return Some(Knowledge { ty: RefType::Class(op.class()?), is_exact: true, may_be_null: false });
        }
        let Type::Ref(declared) = graph.declared_type(value) else { return None };
        let ty = if graph.as_constant(value).is_some() { RefType::None } else { declared };
        Some(Knowledge { ty, is_exact: false, may_be_null: true })
    }

    fn learn(&mut self, graph: &Graph, value: Value, ty: RefType, or_null: bool) {
        if let Some(before) = self.of(graph, value) {
            self.0.set(value, before.passed(ty, or_null, &graph.declarations));
        }
    }
}

fn run(graph: &mut Graph, cx: &mut Context) {
    if !graph.has_references() {
        return;
    }
    let predecessors = graph.predecessors();
    let dominators = Dominators::new(graph);
    let mut references = References(Facts::new(&dominators));
    let mut has_answered = false;
    for &block in dominators.preorder() {
        references.0.enter(block);
        if let [(from, edge)] = predecessors[block][..]
            && let Some((Condition::NotZero(condition), holds)) = graph.condition_on(from, edge)
            && let Some((Op::Object(ObjectOp::Test { ty, or_null }), args)) = graph.definition(condition)
        {
            if holds {
                references.learn(graph, args[0], ty, or_null);
            } else if or_null {
                references.learn(graph, args[0], RefType::Any, false);
            }
        }
        for inst in Vec::from_iter(graph.insts_in(block)) {
            has_answered |= visit(graph, cx, inst, &mut references);
        }
    }
    if has_answered {
        cx.run_again(graph, &[&fold::PASS]);
    }
}

/// Returns whether it has turned a test into a constant.
fn visit(graph: &mut Graph, cx: &mut Context, inst: Inst, references: &mut References) -> bool {
    let Op::Object(op) = graph[inst].op else { return false };
    let Some(&reference) = graph.args(inst).first() else { return false };
    let Some(known) = references.of(graph, reference) else { return false };
    let site = graph[inst].site;
    match op {
        ObjectOp::Test { ty, or_null } => {
            if let Some(answer) = known.answer(ty, or_null, &graph.declarations)
                && cx.decide("answer-test", site, Verdict::yes("type-known").fact("answer", answer))
            {
                let answer = graph.constant(i32::from(answer));
                graph.replace_inst(inst, answer);
                return true;
            }
        }
        ObjectOp::Cast { ty, or_null } => {
            if known.answer(ty, or_null, &graph.declarations) == Some(true) {
                if cx.decide("drop-cast", site, Verdict::yes("type-known")) {
                    graph.remove(inst);
                }
            } else if or_null && !known.may_be_null && cx.decide("drop-null-test", site, Verdict::yes("not-null")) {
                graph[inst].op = Op::Object(ObjectOp::Cast { ty, or_null: false });
            }
            references.learn(graph, reference, ty, or_null);
        }
        ObjectOp::CheckNotNull { .. } => {
            if !known.may_be_null && cx.decide("drop-null-check", site, Verdict::yes("not-null")) {
                graph.remove(inst);
            }
            references.learn(graph, reference, RefType::Any, false);
        }
        // All the others that can trap do so on null.
        _ if op.effects().may_trap && !graph[inst].op.allocates() => {
            references.learn(graph, reference, RefType::Any, false)
        }
        _ => {}
    }
    false
}
