//! Does now what needs nothing from the run: arithmetic on constants, and branches on them.
//!
//! A C compiler has done this already within each method. Inlining makes new chances, since arguments are often
//! constants. A branch that is folded takes its other side with it, and any guards there.

use crate::Constant;
use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::entities::Inst;
use crate::graph::Graph;
use crate::op::Op;
use crate::tidy::tidy;
use reprise_bytecode::ObjectOp;

pub const PASS: Pass = Pass {
    name: "fold",
    summary: "Computes operations on constants, and turns branches on constants into jumps.",
    runs: Runs::InHotBodies,
    run,
};

/// A folded branch may leave a block's parameter with only one argument, which may be a constant to fold in turn.
/// Each round takes time in proportion to the body, so there are only so many.
const MOST_ROUNDS: usize = 4;

fn run(graph: &mut Graph, cx: &mut Context) {
    for _ in 0..MOST_ROUNDS {
        let mut folded_a_branch = false;
        for inst in graph.insts() {
            let Some(first) = graph.args(inst).first().and_then(|&arg| graph.as_constant(arg)) else { continue };
            if graph[inst].op.ends_block() {
                folded_a_branch |= fold_branch(graph, cx, inst, first);
            } else {
                fold_operation(graph, cx, inst, first);
            }
        }
        if !folded_a_branch {
            break;
        }
        tidy(graph);
    }
}

/// `first` is the instruction's first argument.
fn fold_operation(graph: &mut Graph, cx: &mut Context, inst: Inst, first: Constant) {
    let site = graph[inst].site;
    let args = graph.args(inst);
    let outcome = match graph[inst].op {
        Op::Unary(op) => op.evaluate(first),
        Op::Binary(op) => match graph.as_constant(args[1]) {
            Some(second) => op.evaluate(first, second),
            None => return,
        },
        // The only reference that is a constant is null.
        Op::Object(ObjectOp::Test { or_null, .. }) if first.bits() == 0 => Ok(i32::from(or_null).into()),
        Op::Select(_) => {
            let chosen = if first.bits() != 0 { args[1] } else { args[2] };
            if cx.decide("fold", site, Verdict::yes("constant-condition")) {
                graph.replace_inst(inst, chosen);
            }
            return;
        }
        _ => return,
    };
    let verdict = match outcome {
        // A trap must happen when the program gets here, and not before.
        Err(_) => Verdict::no("would-trap"),
        // Its bits are for the CPU to choose, or for `exact-nans`.
        Ok(result) if result.is_nan() => Verdict::no("gives-a-nan"),
        Ok(_) => Verdict::yes("constant-operands"),
    };
    if let (true, Ok(result)) = (cx.decide("fold", site, verdict), outcome) {
        let result = graph.constant(result);
        graph.replace_inst(inst, result);
    }
}

/// Returns whether it folded.
fn fold_branch(graph: &mut Graph, cx: &mut Context, end: Inst, condition: Constant) -> bool {
    let block = graph.block_of(end);
    let Some(edge) = graph.edge_taken(block, condition) else { return false };
    let folds = cx.decide("fold-branch", graph[end].site, Verdict::yes("constant-condition").fact("edge", edge));
    if folds {
        graph.keep_only_edge(block, edge);
    }
    folds
}
