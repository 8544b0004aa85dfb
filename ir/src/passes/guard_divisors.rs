//! Bets that a divisor which has never changed will stay as it is.
//!
//! ```text
//!     q = div a, b        =>        if b != 10:  deopt
//!                                   q = div a, 10
//! ```
//!
//! Division is the slowest arithmetic that a CPU has, and Cranelift turns one by a constant into a multiplication.
//! If the bet is lost, the interpreter runs the division and counts the new divisor. So the next body does not bet.

use crate::Constant;
use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::entities::{Inst, State, Value};
use crate::graph::Graph;
use crate::guard::{guard_size, leave_if, state_to_leave_by};
use crate::op::{ExitReason, Op};
use reprise_bytecode::{BinaryOp, ProfileKind, Type};

pub const PASS: Pass = Pass {
    name: "guard-divisors",
    summary: "Makes a divisor that has never changed a constant, behind a guard.",
    runs: Runs::InHotBodies,
    run,
};

fn run(graph: &mut Graph, cx: &mut Context) {
    let work = graph.root().work();
    // Splitting a block moves what comes after the division. From the end backwards, nothing is moved twice.
    for inst in graph.insts().into_iter().rev() {
        let Op::Binary(op) = graph[inst].op else { continue };
        if !op.is_integer_division() || graph.as_constant(graph.args(inst)[1]).is_some() {
            continue;
        }
        let site = graph[inst].site;
        let (scope, bci) = graph.locate(site);
        let divisors = scope.method.values(bci, ProfileKind::Divisor);
        let Some(usual) = divisors.seen.first() else { continue };

        let runs = graph[graph.block_of(inst)].frequency.unwrap_or(0.0);
        let state = state_to_leave_by(graph, graph[inst].state, cx.options);
        let verdict = if divisors.missed > 0 || divisors.seen.len() > 1 {
            Verdict::no("divisor-changes").fact("changes", divisors.missed as usize + divisors.seen.len() - 1)
        } else if is_chosen(graph, graph.args(inst)[1]) {
            Verdict::no("divisor-is-chosen")
        } else if 1000.0 * runs < f64::from(cx.options.divisor_share) * work {
            // A lost bet costs a compilation, so a small gain is not worth one.
            Verdict::no("too-rare").option("divisor-share").runs("runs", runs)
        } else if let Err(objection) = &state {
            objection.clone()
        } else {
            Verdict::yes("only-divisor").option("divisor-share").fact("divisor", usual.key).runs("runs", runs)
        };
        if cx.decide_to_add(guard_size(graph, graph[inst].state), "guard-divisor", site, verdict)
            && let Ok(state) = state
        {
            rewrite(graph, inst, Constant::from_bits(op.operand(), usual.key), state);
        }
    }
}

/// A program that picks its divisor with a `select` means to use another one some day.
fn is_chosen(graph: &Graph, divisor: Value) -> bool {
    graph.producer(divisor).is_some_and(|inst| matches!(graph[inst].op, Op::Select(_)))
}

fn rewrite(graph: &mut Graph, division: Inst, usual: Constant, state: State) {
    let args = graph.args(division);
    let not_equal = if usual.ty() == Type::I32 { BinaryOp::I32Ne } else { BinaryOp::I64Ne };
    let usual = graph.constant(usual);
    let differs = graph.insert_before(division, Op::Binary(not_equal), &[args[1], usual]);
    leave_if(graph, differs, ExitReason::UnseenValue, state);
    graph.set_args(division, &[args[0], usual]);
}
