//! Puts a copy of a callee in the place of its call, the most frequent call first, until the budget is spent.
//!
//! ```text
//!     b1:  r = call f(x)                b1:  br f's entry(x)
//!          ...                  =>           ... f's blocks, each `ret y` now `br b2(y)` ...
//!                                       b2(r):  ...
//! ```
//!
//! The frame states in the copy have the call's state as their outer frame. So a guard that fails there rebuilds the
//! caller's frame too. If the call had a handler, all in the copy that can throw and has none of its own gets it.

use super::{guard_targets, prune};
use crate::build::{self, Caller, Registers};
use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::entities::Inst;
use crate::graph::Graph;
use crate::input::least_size;
use crate::method::Method;
use crate::op::Op;
use crate::options::Options;
use reprise_abi::Site;
use reprise_bytecode::MethodId;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

pub const PASS: Pass = Pass {
    name: "inline",
    summary: "Puts a copy of a small or often called method in the place of its call.",
    runs: Runs::InHotBodies,
    run,
};

/// The heuristic: whether a callee of this size is worth inlining at a call that is made so often, for each 1,000
/// instructions that the compiled method runs.
fn is_worth_it(size: u32, calls_per_thousand: f64, options: &Options) -> Verdict {
    let allowed = f64::from(options.inline_tiny) + f64::from(options.inline_gain) * calls_per_thousand;
    if size <= options.inline_tiny {
        Verdict::yes("tiny").option("inline-tiny")
    } else if f64::from(size) <= allowed {
        Verdict::yes("hot-site").option("inline-gain").fact("allowed", allowed as u64)
    } else {
        Verdict::no("too-rare").option("inline-gain").fact("allowed", allowed as u64)
    }
}

/// The greatest is the most frequent, and among equals the earliest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    calls: u64,
    site: Reverse<Site>,
    call: Inst,
    callee: MethodId,
    /// The compiled method and those that were inlined on the way here, also those that a tail call has ended.
    callers: Vec<MethodId>,
}

struct Inliner {
    candidates: BinaryHeap<Candidate>,
    /// How many instructions the compiled method ran. Zero without a profile.
    work: f64,
    /// The sizes of all the copies so far.
    spent: u32,
    methods: FxHashMap<MethodId, Rc<Method>>,
}

fn run(graph: &mut Graph, cx: &mut Context) {
    let mut inliner =
        Inliner { candidates: BinaryHeap::new(), work: graph.root().work(), spent: 0, methods: FxHashMap::default() };
    inliner.consider(graph, &graph.insts(), &[graph.root().id()]);
    while let Some(candidate) = inliner.candidates.pop() {
        let verdict = inliner.judge(graph, cx, &candidate).callee(candidate.callee);
        if cx.decide("inline", graph[candidate.call].site, verdict) {
            inliner.inline(graph, cx, &candidate);
        }
    }
}

impl Inliner {
    /// A call that never ran is no candidate.
    fn consider(&mut self, graph: &Graph, insts: &[Inst], callers: &[MethodId]) {
        for &call in insts {
            let Op::Call(callee) = graph[call].op else { continue };
            let frequency = graph[graph.block_of(call)].frequency;
            if frequency != Some(0.0) {
                let calls = frequency.unwrap_or(0.0) as u64;
                let site = Reverse(graph[call].site);
                self.candidates.push(Candidate { calls, site, call, callee, callers: callers.to_vec() });
            }
        }
    }

    fn judge(&mut self, graph: &Graph, cx: &mut Context, candidate: &Candidate) -> Verdict {
        let options = cx.options;
        let callers = &candidate.callers;
        let copies = callers.iter().filter(|&&caller| caller == candidate.callee).count();
        if graph.declarations.method(candidate.callee).import.is_some() {
            return Verdict::no("host-function");
        } else if callers.len() > options.inline_depth.0 as usize {
            return Verdict::no("too-deep").option("inline-depth").fact("depth", callers.len());
        } else if copies > options.inline_recursion as usize {
            return Verdict::no("too-recursive").option("inline-recursion").fact("copies", copies);
        }
        let size = match self.method(cx, candidate.callee) {
            Ok(method) => method.size(),
            Err(objection) => return objection,
        };
        // Without a profile, every call is taken to be mildly hot.
        let calls_per_thousand = if self.work == 0.0 { 1.0 } else { 1000.0 * candidate.calls as f64 / self.work };
        // A tiny callee is hardly larger than its call, and that call would let its arguments escape.
        let budget = options.inline_budget.saturating_mul(if size <= options.inline_tiny { 2 } else { 1 });
        let verdict = if size > options.inline_size {
            Verdict::no("too-large").option("inline-size")
        } else if self.spent + size > budget {
            Verdict::no("over-budget").option("inline-budget").fact("budget-left", budget.saturating_sub(self.spent))
        } else {
            is_worth_it(size, calls_per_thousand, options)
        };
        verdict.fact("size", size).fact("calls", candidate.calls)
    }

    /// The callee as the input has it, or else why it is of no use.
    fn method(&mut self, cx: &mut Context, callee: MethodId) -> Result<&Method, Verdict> {
        let vacancy = match self.methods.entry(callee) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(vacancy) => vacancy,
        };
        let unit = cx.input.units.iter().find(|unit| unit.method == callee);
        let oversized = cx.input.oversized.iter().find(|oversized| oversized.method == callee);
        let least = unit.map(|unit| least_size(&unit.code)).or(oversized.map(|oversized| oversized.least_size));
        if let Some(least) = least
            && least > cx.options.inline_size
        {
            return Err(Verdict::no("too-large").option("inline-size").fact("least-size", least));
        }
        let Some(unit) = unit else {
            cx.unrecorded.insert(callee);
            return Err(Verdict::no("not-recorded"));
        };
        Ok(vacancy.insert(Rc::new(Method::new(unit.clone()))))
    }

    fn inline(&mut self, graph: &mut Graph, cx: &mut Context, candidate: &Candidate) {
        let Candidate { call, callee, .. } = *candidate;
        let method = self.methods[&callee].clone();
        self.spent += method.size();
        let block = graph.block_of(call);
        let site = graph[call].site;
        let caller = Caller { site, frequency: graph[block].frequency, state: graph[call].state };
        let registers = Registers::in_values(&method);
        let copy = build::callee(graph, cx.input, method, &registers, caller);
        cx.observer.built(graph, &copy);

        let handler = graph.handler(call).cloned();
        let after = graph.split_after_call(call);
        graph.end_with_jump(block, copy.entry, &graph.args(call), site);
        for &inner in &copy.blocks {
            let end = graph.last(inner);
            if graph[end].op == Op::Return {
                graph.end_with_jump(inner, after, &graph.args(end), graph[end].site);
            }
        }

        // The copy has missed the passes that come before this one.
        cx.on_behalf_of(&prune::PASS, |cx| prune::prune_all(graph, cx, &copy.blocks));
        let insts: Vec<Inst> = copy.blocks.iter().flat_map(|&inner| graph.insts_in(inner)).collect();
        if let Some(handler) = handler {
            // Splitting a block moves what comes after. From the end backwards, nothing is moved twice.
            for &inst in insts.iter().rev() {
                if graph[inst].op.effects().may_throw && graph.handler(inst).is_none() {
                    graph.add_handler(inst, handler.clone());
                }
            }
        }

        // The copy's own calls are candidates too, and so are the usual targets of its indirect calls.
        let callers = [&candidate.callers[..], &[callee]].concat();
        let guarded = cx.on_behalf_of(&guard_targets::PASS, |cx| guard_targets::guard_all(graph, cx, &insts));
        self.consider(graph, &insts, &callers);
        self.consider(graph, &guarded.unwrap_or_default(), &callers);
    }
}
