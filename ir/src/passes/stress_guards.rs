//! For `--stress`: deoptimises now and then though nothing is wrong, at the head of each loop and of each inlined
//! method. A frame state with a wrong value then shows at once, and not only when a real guard fails.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::graph::Graph;
use crate::guard::leave_if;
use crate::op::{ExitReason, Op, Probe};
use reprise_abi::TRANSFER_SLOTS;
use reprise_bytecode::Bci;

pub const PASS: Pass = Pass {
    name: "stress-guards",
    summary: "Under `--stress`, adds guards that fail without need, to test the frame states.",
    runs: Runs::InHotBodies,
    run,
};

fn run(graph: &mut Graph, cx: &mut Context) {
    let period = cx.options.stress;
    if period == 0 {
        return;
    }
    let predecessors = graph.predecessors();
    let mut passed = graph.by_block(false);
    for block in graph.blocks() {
        let is_loop_header = predecessors[block].iter().any(|&(from, _)| !passed[from]);
        passed[block] = true;
        let Some(state) = graph[block].state else { continue };
        let is_inlined_entry = graph[state].bci == Bci::ENTRY && graph[state].outer.is_some();
        if !is_loop_header && !is_inlined_entry {
            continue;
        }
        let words = graph.state_words(state);
        let verdict = if words > TRANSFER_SLOTS {
            Verdict::no("state-too-large")
        } else if is_loop_header {
            Verdict::yes("loop-header")
        } else {
            Verdict::yes("inlined-entry")
        };
        let site = graph.locate(graph[graph.first(block)].site).0.first_site.plus(graph[state].bci);
        if cx.decide_to_add(words, "stress", site, verdict.option("stress").fact("state", words)) {
            let is_due = graph.insert_before(graph.first(block), Op::Probe(Probe::StressDue { period }), &[]);
            graph[is_due].site = site;
            leave_if(graph, is_due, ExitReason::Stress, state);
        }
    }
}
