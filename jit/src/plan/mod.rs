//! Decides the shape of a body from the frozen profile: which blocks it has, and which calls it inlines.
//! Only `hot` bodies have a choice.

mod analysis;
mod blocks;
mod calls;
mod decision;

pub(crate) use analysis::Analysis;
pub use decision::Decision;

use crate::fault::Place;
use crate::tuning::{OptLevel, Options};
use crate::{Request, Unit};
use decision::{Action, Reason};
use reprise_abi::{Level, Site};
use reprise_bytecode::text::CodePrinter;
use reprise_bytecode::{Bci, MethodId};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{Display, from_fn};
use std::rc::Rc;

pub(crate) type ScopeId = usize;

pub(crate) struct Plan {
    /// The method itself, then each inlined copy.
    pub scopes: Vec<Scope>,
    pub decisions: Vec<Decision>,
    /// Whether Cranelift's optimiser runs.
    pub optimise: bool,
}

pub(crate) struct Scope {
    pub analysis: Rc<Analysis>,
    pub first_site: Site,
    pub caller: Option<(ScopeId, Bci)>,
    /// By block.
    pub fates: Vec<Fate>,
    /// The `br_table`s whose cases that never ran share one guard.
    pub pruned_cases: BTreeSet<Bci>,
    pub calls: BTreeMap<Bci, CallPlan>,
    /// Whether a guard in this scope, or in one that it inlines, needs its callers' frames.
    pub has_guards: bool,
    /// How many registers the callers' frames add to a frame state.
    outer_state: usize,
    /// What turns the method's counts into counts of this copy.
    scale: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fate {
    Unreached,
    /// Replaced by a deoptimisation, which adds to this counter.
    Pruned(u32),
    Cold,
    Kept,
}

/// How a call is made, if not in the plain way.
#[derive(Default)]
pub(crate) struct CallPlan {
    /// A direct call's callee, or an indirect call's guarded targets. Each is inlined as a scope, or else called.
    pub targets: Vec<(MethodId, Option<ScopeId>)>,
    /// Whether any other target of an indirect call deoptimises.
    pub closed: bool,
}

/// The decisions that a compilation of `request` makes.
pub fn decisions(request: &Request) -> Vec<Decision> {
    Planner::run(request, &|method| unit_of(request, method), false).plan.decisions
}

/// Whether a compilation of `request` translates such an instruction, which it does not in code that it leaves out.
pub fn translates(request: &Request, mnemonic: &str) -> bool {
    Planner::run(request, &|method| unit_of(request, method), false).plan.translates(mnemonic)
}

/// Plans against `source`, and returns the units that the planner looked at.
pub(crate) fn units_consulted(request: &Request, source: &dyn Fn(MethodId) -> Option<Unit>) -> Vec<Unit> {
    Planner::run(request, source, false).consulted.iter().map(|analysis| analysis.unit.clone()).collect()
}

fn unit_of(request: &Request, method: MethodId) -> Option<Unit> {
    request.units.iter().find(|unit| unit.method == method).cloned()
}

struct Planner<'a> {
    request: &'a Request,
    options: &'a Options,
    source: &'a dyn Fn(MethodId) -> Option<Unit>,
    /// Injected faults belong to the compilation, not to a look ahead at it.
    compiling: bool,
    consulted: Vec<Rc<Analysis>>,
    plan: Plan,
    transformations: u32,
}

impl<'a> Planner<'a> {
    fn run(request: &'a Request, source: &'a dyn Fn(MethodId) -> Option<Unit>, compiling: bool) -> Planner<'a> {
        let root = Rc::new(Analysis::new(request.root().clone()));
        let plan = Plan { scopes: Vec::new(), decisions: Vec::new(), optimise: false };
        let (options, consulted) = (&*request.options, vec![Rc::clone(&root)]);
        let mut planner = Planner { request, options, source, compiling, consulted, plan, transformations: 0 };
        planner.add_scope(root, None, 1.0);
        planner.plan.optimise =
            options.opt_level != OptLevel::None && planner.decide(0, 0, Action::Egraph, Ok(Reason::OptLevel));
        planner.shape(0, request.osr.unwrap_or(0));
        if request.level == Level::Hot {
            planner.plan_calls();
            planner.inject_fault(request.root());
        }
        planner
    }

    fn add_scope(&mut self, analysis: Rc<Analysis>, caller: Option<(ScopeId, Bci)>, scale: f64) -> ScopeId {
        let scopes = &mut self.plan.scopes;
        let first_site = scopes.last().map_or(0, |last| last.first_site + last.analysis.unit.code.insts.len() as Site);
        let outer_state =
            caller.map_or(0, |(outer, bci)| scopes[outer].outer_state + scopes[outer].analysis.live_across(bci).len());
        let fates = vec![Fate::Unreached; analysis.flow.blocks().len()];
        let (pruned_cases, calls) = Default::default();
        scopes.push(Scope {
            analysis,
            first_site,
            caller,
            fates,
            pruned_cases,
            calls,
            has_guards: false,
            outer_state,
            scale,
        });
        scopes.len() - 1
    }

    /// Records a verdict, and returns whether the transformation is to be made.
    fn decide(&mut self, scope: ScopeId, bci: Bci, action: Action, verdict: Result<Reason, Reason>) -> bool {
        let verdict = verdict.and_then(|reason| {
            if self.transformations < self.options.transform_limit { Ok(reason) } else { Err(Reason::OverLimit) }
        });
        self.transformations += u32::from(verdict.is_ok());
        let (Ok(reason) | Err(reason), scope) = (verdict, &self.plan.scopes[scope]);
        let (method, site) = (scope.analysis.unit.method, scope.first_site + bci);
        self.plan.decisions.push(Decision {
            number: verdict.ok().map(|_| self.transformations),
            action,
            reason,
            method,
            bci,
            site,
        });
        verdict.is_ok()
    }

    /// Whether a guard with so many live registers of its own can be placed in this scope.
    fn may_guard(&self, scope: ScopeId, live: usize) -> Result<(), Reason> {
        if !self.options.speculate {
            Err(Reason::NoSpeculation)
        } else if !self.plan.scopes[scope].has_room_for(live) {
            Err(Reason::StateTooLarge)
        } else {
            Ok(())
        }
    }

    fn note_guard(&mut self, scope: ScopeId) {
        for outer in self.plan.chain(scope).collect::<Vec<ScopeId>>() {
            self.plan.scopes[outer].has_guards = true;
        }
    }

    fn inject_fault(&self, unit: &Unit) {
        let holds = |mnemonic: &str| unit.code.insts.iter().any(|inst| inst.mnemonic() == mnemonic);
        let mut faults = unit.marks.faults.iter().filter(|fault| fault.place == Place::Inline && self.compiling);
        if let Some(fault) = faults.find(|fault| fault.instruction.as_deref().is_none_or(holds)) {
            fault.kind.strike();
        }
    }
}

impl Scope {
    pub fn has_room_for(&self, live: usize) -> bool {
        self.outer_state + live <= reprise_abi::TRANSFER_SLOTS
    }
}

impl Plan {
    pub fn new(request: &Request) -> Plan {
        Planner::run(request, &|method| unit_of(request, method), true).plan
    }

    pub fn translates(&self, mnemonic: &str) -> bool {
        self.scopes.iter().any(|scope| {
            let Analysis { flow, unit, .. } = &*scope.analysis;
            let blocks = flow.blocks().filter(|&block| matches!(scope.fates[block], Fate::Kept | Fate::Cold));
            blocks.flat_map(|block| flow.insts(&unit.code, block)).any(|inst| inst.mnemonic() == mnemonic)
        })
    }

    /// A scope, then those that it is inlined into.
    fn chain(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&inner| self.scopes[inner].caller.map(|(outer, _)| outer))
    }

    fn call_site(&self, scope: &Scope) -> Site {
        scope.caller.map_or(0, |(outer, bci)| self.scopes[outer].first_site + bci)
    }

    pub fn published_scopes(&self, request: &Request) -> Vec<reprise_abi::Scope> {
        let publish = |scope: &Scope| reprise_abi::Scope {
            first_site: scope.first_site,
            method: request.method_number(scope.analysis.unit.method),
            caller: self.call_site(scope),
        };
        self.scopes.iter().map(publish).collect()
    }

    pub fn inlined_listing(&self, request: &Request) -> impl Display {
        from_fn(move |f| {
            self.scopes[1..].iter().try_for_each(|scope| {
                let unit = &scope.analysis.unit;
                writeln!(f, "; inlined at @{:04x}", self.call_site(scope))?;
                CodePrinter::new(&request.declarations, unit.method, &unit.code).numbered(scope.first_site).fmt(f)
            })
        })
    }

    /// The counters of each instruction that has some and ran.
    pub fn profile_listing(&self, request: &Request) -> impl Display {
        from_fn(move |f| {
            for Scope { analysis, first_site, .. } in &self.scopes {
                let Unit { method, code, profile, .. } = &analysis.unit;
                writeln!(f, "{}: {} calls", request.declarations.display_name(*method), analysis.calls())?;
                for (bci, inst) in (0..).zip(&code.insts) {
                    let counters = profile.get(analysis.layout.range(bci)).unwrap_or_default();
                    if counters.iter().any(|&count| count > 0) {
                        writeln!(f, "@{:04x} {bci:4}    {} {counters:?}", first_site + bci, inst.mnemonic())?;
                    }
                }
            }
            Ok(())
        })
    }
}
