//! What the passes that speculate have in common.

use crate::cursor::Cursor;
use crate::decision::Verdict;
use crate::entities::{Block, Inst, State, Value};
use crate::graph::{Edge, Graph};
use crate::op::{ExitReason, Op};
use crate::options::Options;
use reprise_abi::{Site, TRANSFER_SLOTS};

/// The frame state that a guard may leave by, or else why there can be no guard.
pub fn state_to_leave_by(graph: &Graph, state: Option<State>, options: &Options) -> Result<State, Verdict> {
    let (Some(state), true) = (state, options.speculate) else {
        return Err(Verdict::no("no-speculation").option("speculate"));
    };
    let words = graph.state_words(state);
    if words > TRANSFER_SLOTS {
        return Err(Verdict::no("state-too-large").fact("state", words));
    }
    Ok(state)
}

/// About how many instructions a guard adds: one to store each word of its state.
pub fn guard_size(graph: &Graph, state: Option<State>) -> usize {
    state.map_or(0, |state| graph.state_words(state))
}

/// Makes an empty block the place where a failed guard goes.
pub fn end_with_deopt(
    graph: &mut Graph,
    block: Block,
    reason: ExitReason,
    counter: Option<u32>,
    state: State,
    site: Site,
) {
    let deopt = graph.end(block, Op::Deopt { reason, counter }, &[], site, Vec::new());
    graph[deopt].state = Some(state);
    graph[block].cold = true;
}

/// Puts a guard between `test` and the instruction after it, which fails unless the result of `test` is zero.
pub fn leave_if(graph: &mut Graph, test: Inst, reason: ExitReason, state: State) {
    leave_before(graph, graph.next(test), graph.result(test), true, reason, state);
}

/// Puts a guard before `next`, which fails if `(condition != 0) == when`. Its site is that of the state's instruction.
pub fn leave_before(graph: &mut Graph, next: Inst, condition: Value, when: bool, reason: ExitReason, state: State) {
    let site = graph.locate(graph[next].site).0.first_site.plus(graph[state].bci);
    let exit = graph.add_block(Some(0.0));
    end_with_deopt(graph, exit, reason, None, state, site);
    let branch = Cursor { graph, next }.branch(condition, when, Edge::new(exit, &[], Some(0.0)));
    graph[branch].site = site;
}
