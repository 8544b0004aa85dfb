//! Keeps a loop's counter in one register, by hiding from Cranelift how its next value comes about.
//!
//! Cranelift turns the test `i + 1 != 100` into `i != 99`. At the end of a loop that is a loss, since the old value
//! and the new are then both live at the branch:
//!
//! ```text
//!     next = i + 1
//!     compare i, 99                       i += 1
//!     branch if equal, done     =>        compare i, 100
//!     i = next                            branch if not equal, again
//!     jump again
//! ```

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::entities::{Block, Inst};
use crate::graph::{Graph, Origin};
use crate::op::Op;
use reprise_bytecode::BinaryOp::{I32Add, I32Eq, I32Ne, I64Add, I64Eq, I64Ne};

pub const PASS: Pass = Pass {
    name: "pin-steps",
    summary: "Makes a loop test its counter after the step, so that the counter needs only one register.",
    runs: Runs::InHotBodies,
    run,
};

fn run(graph: &mut Graph, cx: &mut Context) {
    for block in graph.blocks() {
        let Some(step) = tested_step(graph, block) else { continue };
        if cx.decide("pin", graph[step].site, Verdict::yes("tested-after-step")) {
            let sum = graph.insert_before(step, graph[step].op, &graph.args(step));
            let sum = graph.result(sum);
            graph[step].op = Op::Opaque(graph.type_of(sum));
            graph.set_args(step, &[sum]);
        }
    }
}

/// The `add` of a block parameter and a constant, if the block's branch tests the sum for being a certain number.
fn tested_step(graph: &Graph, block: Block) -> Option<Inst> {
    let branch = graph.last(block);
    let Op::Branch { .. } = graph[branch].op else { return None };
    let mut step = graph.producer(graph.args(branch)[0])?;
    if let Op::Binary(I32Eq | I32Ne | I64Eq | I64Ne) = graph[step].op {
        let compared = graph.args(step);
        graph.as_constant(compared[1])?;
        step = graph.producer(compared[0])?;
    }
    let Op::Binary(I32Add | I64Add) = graph[step].op else { return None };
    let added = graph.args(step);
    graph.as_constant(added[1])?;
    let Origin::Param(_) = graph.origin(added[0]) else { return None };
    Some(step)
}
