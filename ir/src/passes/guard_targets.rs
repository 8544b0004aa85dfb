//! Tests an indirect call for the targets that it usually has, and calls those directly, so that they can be inlined.
//!
//! ```text
//!     f = table.entry t, i              f = table.entry t, i
//!     r = call_ref f, x         =>      if f == ref A:  r = call A(x)
//!                                       else:           r = call_ref f, x     or, if it never went elsewhere, deopt
//! ```

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::entities::{Block, Inst, State, Value};
use crate::graph::{Edge, Graph};
use crate::guard::{end_with_deopt, guard_size, state_to_leave_by};
use crate::op::{ExitReason, Op};
use reprise_bytecode::profile::SeenValues;
use reprise_bytecode::{BinaryOp, MethodId, ProfileKind};

pub const PASS: Pass = Pass {
    name: "guard-targets",
    summary: "Turns an indirect call into direct calls of its usual targets, each behind a test.",
    runs: Runs::InHotBodies,
    run,
};

/// What a test and its call count as, beside the arguments. Their three new blocks cost Cranelift the most.
const GUESS_SIZE: usize = 25;

/// A target to test for, and its part of the calls, from 0 to 1.
struct Guess {
    method: MethodId,
    share: f64,
}

fn run(graph: &mut Graph, cx: &mut Context) {
    guard_all(graph, cx, &graph.insts());
}

/// Guards the indirect calls among `insts`, and returns the direct calls that this makes.
pub(super) fn guard_all(graph: &mut Graph, cx: &mut Context, insts: &[Inst]) -> Vec<Inst> {
    let mut direct_calls = Vec::new();
    // Splitting a block moves what comes after the call. From the end backwards, nothing is moved twice.
    for &call in insts.iter().rev() {
        let Op::CallRef(_) = graph[call].op else { continue };
        let Some(frequency) = graph[graph.block_of(call)].frequency else { continue };
        if frequency == 0.0 {
            continue;
        }
        let (scope, bci) = graph.locate(graph.lookup_site(call));
        let targets = scope.method.values(bci, ProfileKind::Target);
        let guesses = choose_guesses(graph, cx, call, &targets);
        if !guesses.is_empty() {
            let exit = choose_exit(graph, cx, call, &targets, guesses.len());
            direct_calls.extend(rewrite(graph, call, frequency, &guesses, exit));
        }
    }
    direct_calls
}

fn choose_guesses(graph: &Graph, cx: &mut Context, call: Inst, targets: &SeenValues) -> Vec<Guess> {
    let Op::CallRef(expected) = graph[call].op else { return Vec::new() };
    let total: u64 = targets.seen.iter().map(|target| u64::from(target.times)).sum();
    let mut guesses = Vec::new();
    for target in &targets.seen {
        let method = MethodId(target.key as u32);
        // A direct call would not trap on a wrong signature.
        let signature = graph.declarations.method(method).signature;
        if !graph.declarations.signature_tree.subtypes(expected.0).contains(&signature.0) {
            continue;
        }
        let is_common = 100 * u64::from(target.times) >= u64::from(cx.options.guard_share) * total;
        let verdict = if is_common { Verdict::yes("common-target") } else { Verdict::no("rare-target") };
        let verdict = verdict.callee(method).option("guard-share").fact("calls", target.times).fact("all-calls", total);
        if cx.decide_to_add(GUESS_SIZE + graph.args(call).len(), "guard", graph[call].site, verdict) {
            guesses.push(Guess { method, share: f64::from(target.times) / total as f64 });
        }
    }
    guesses
}

/// The state to deoptimise to when no guess is right, if the indirect call is to go altogether.
fn choose_exit(graph: &Graph, cx: &mut Context, call: Inst, targets: &SeenValues, guessed: usize) -> Option<State> {
    let table_entry = graph.producer(graph.args(call)[0])?;
    let state = state_to_leave_by(graph, graph[table_entry].state, cx.options);
    let verdict = if targets.missed > 0 {
        Verdict::no("targets-missed").fact("missed", targets.missed)
    } else if guessed < targets.seen.len() {
        Verdict::no("other-targets-seen").option("guard-share").fact("targets", targets.seen.len())
    } else if let Err(objection) = &state {
        objection.clone()
    } else {
        Verdict::yes("no-other-target").option("speculate").fact("targets", guessed)
    };
    let size = guard_size(graph, graph[table_entry].state);
    if cx.decide_to_add(size, "prune-targets", graph[call].site, verdict) { state.ok() } else { None }
}

fn rewrite(graph: &mut Graph, call: Inst, frequency: f64, guesses: &[Guess], exit: Option<State>) -> Vec<Inst> {
    let site = graph[call].site;
    let args = graph.args(call);
    let (reference, arguments) = (args[0], &args[1..]);
    let handler = graph.handler(call).cloned();
    let done = graph.split_after_call(call);

    let mut direct_calls = Vec::new();
    let mut block = graph.block_of(call);
    let mut share_left = 1.0;
    for guess in guesses {
        share_left = f64::max(share_left - guess.share, 0.0);
        let hit = graph.add_block(Some(frequency * guess.share));
        let miss = graph.add_block(Some(frequency * share_left));
        let expected = graph.append(block, Op::Ref(guess.method), &[], site);
        let same = graph.append(block, Op::Binary(BinaryOp::I32Eq), &[reference, graph.result(expected)], site);
        let edges = vec![Edge::new(miss, &[], graph[miss].frequency), Edge::new(hit, &[], graph[hit].frequency)];
        graph.end(block, Op::Branch { when: false }, &[graph.result(same)], site, edges);
        direct_calls.push(call_and_go_on(graph, hit, Op::Call(guess.method), arguments, call, done));
        block = miss;
    }
    let mut calls = direct_calls.clone();
    match exit {
        Some(state) => {
            graph[block].frequency = Some(0.0);
            end_with_deopt(graph, block, ExitReason::UnseenTarget, None, state, site);
        }
        None => {
            // The shares of a profile that has missed targets add up to all, though other calls were made.
            if share_left == 0.0 {
                graph[block].frequency = None;
            }
            calls.push(call_and_go_on(graph, block, graph[call].op, &args, call, done));
        }
    }
    if let Some(handler) = handler {
        for call in calls {
            graph.add_handler(call, handler.clone());
        }
    }
    direct_calls
}

/// Fills `block` with a call that takes the place of `original`, and a jump to `done` with its results.
fn call_and_go_on(graph: &mut Graph, block: Block, op: Op, args: &[Value], original: Inst, done: Block) -> Inst {
    let site = graph[original].site;
    let call = graph.append(block, op, args, site);
    graph[call].state = graph[original].state;
    let results: Vec<Value> = graph.results(call).collect();
    graph.end_with_jump(block, done, &results, site);
    call
}
