//! What a pass is, and what it is given beside the graph.

use crate::build::MethodCopy;
use crate::decision::{Decision, Verdict};
use crate::graph::Graph;
use crate::input::Input;
use crate::options::Options;
use crate::tidy::tidy;
use reprise_abi::{Level, Site};
use reprise_bytecode::MethodId;
use std::collections::BTreeSet;

pub struct Pass {
    /// As in `-O NAME=false`, in the trace, and in a verdict of `vm bisect`.
    pub name: &'static str,
    /// One sentence, for `vm passes`.
    pub summary: &'static str,
    pub runs: Runs,
    pub run: fn(&mut Graph, &mut Context),
}

/// The bodies that a pass is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runs {
    /// In every body that has an IR, which a baseline body has not.
    Always,
    /// Unless they are compiled frugally.
    InHotBodies,
}

impl Runs {
    pub fn at(self, level: Level) -> bool {
        match self {
            Runs::Always => level != Level::Profiling,
            Runs::InHotBodies => level == Level::Hot,
        }
    }
}

/// Watches a compilation from outside, at the boundaries of its passes. Tracing and fault injection attach here.
pub trait Observer {
    /// A pass is about to run. The builder counts as the first.
    fn before(&mut self, _pass: &'static str) {}

    /// The builder has made a copy of a method, for the body itself or to be inlined.
    fn built(&mut self, _graph: &mut Graph, _copy: &MethodCopy) {}

    /// The graph is tidy again after a pass, or the pass was not for this body.
    fn after(&mut self, _pass: &'static str, _graph: &mut Graph) {}
}

pub struct Context<'a> {
    pub input: &'a Input<'a>,
    pub options: &'a Options,
    /// The names of the passes that do not run.
    pub left_out: &'a BTreeSet<&'static str>,
    pub observer: &'a mut dyn Observer,
    /// The pass that decisions are put down to.
    pub pass: &'static str,
    pub decisions: Vec<Decision>,
    /// The callees that a pass asked for, and that the input knows nothing of.
    pub unrecorded: BTreeSet<MethodId>,
    rewrites: u32,
    growth: usize,
}

impl<'a> Context<'a> {
    pub fn new(
        input: &'a Input<'a>,
        left_out: &'a BTreeSet<&'static str>,
        observer: &'a mut dyn Observer,
    ) -> Context<'a> {
        Context {
            input,
            options: input.options,
            left_out,
            observer,
            pass: "",
            decisions: Vec::new(),
            unrecorded: BTreeSet::new(),
            rewrites: 0,
            growth: 0,
        }
    }

    /// A pass asks this before each rewrite, and makes the rewrite only if the answer is true.
    ///
    /// Asking records the verdict, numbers the rewrite and obeys `transform-limit`. That is all it takes for the
    /// rewrite to appear in traces and dumps, and for `vm bisect` to find it.
    #[must_use]
    pub fn decide(&mut self, action: &'static str, site: Site, mut verdict: Verdict) -> bool {
        if verdict.in_favour && self.rewrites >= self.options.transform_limit {
            verdict = Verdict { callee: verdict.callee, ..Verdict::no("over-limit").option("transform-limit") };
        }
        let mut number = None;
        if verdict.in_favour {
            self.rewrites += 1;
            number = Some(self.rewrites);
        }
        self.decisions.push(Decision { number, pass: self.pass, action, site, verdict });
        number.is_some()
    }

    /// As [`Context::decide`], for a rewrite that adds about so many instructions. All such rewrites share one budget,
    /// so that no program can make a body that is far larger than its bytecode.
    #[must_use]
    pub fn decide_to_add(&mut self, added: usize, action: &'static str, site: Site, mut verdict: Verdict) -> bool {
        if verdict.in_favour && self.growth + added > self.options.growth_limit as usize {
            verdict = Verdict { callee: verdict.callee, ..Verdict::no("too-much-growth").option("growth-limit") };
        }
        let allowed = self.decide(action, site, verdict);
        if allowed {
            self.growth += added;
        }
        allowed
    }

    /// Lets one pass use a part of another, under the other's name. Nothing happens if that pass is left out.
    pub fn on_behalf_of<T>(&mut self, pass: &Pass, work: impl FnOnce(&mut Context) -> T) -> Option<T> {
        if self.left_out.contains(pass.name) {
            return None;
        }
        let asker = std::mem::replace(&mut self.pass, pass.name);
        self.observer.before(pass.name);
        let result = work(self);
        self.observer.before(asker);
        self.pass = asker;
        Some(result)
    }

    /// For a pass that has made new work for earlier ones.
    pub fn run_again(&mut self, graph: &mut Graph, passes: &[&Pass]) {
        for pass in passes {
            tidy(graph);
            self.on_behalf_of(pass, |cx| (pass.run)(graph, cx));
        }
        tidy(graph);
    }
}
