//! Freezes the VM's moving state into a request.

use super::Engine;
use super::queue::Job;
use crate::config::{Occasion, Phase};
use reprise_abi::{Level, ProfileLayout};
use reprise_bytecode::MethodId;
use reprise_jit::fault::Place;
use reprise_jit::tuning::Options;
use reprise_jit::{Marks, Request, Snapshot, Unit};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

impl Engine {
    /// The request for the compilation with this number, without the faults that are due in the compiler.
    pub(super) fn request(&self, job @ Job { method, osr }: &Job, level: Level, number: u32) -> Request {
        let declarations = self.program.declarations();
        let mut options = self.options(method.id, level, number);
        options.passes.speculate &= self.may_speculate(job);
        let mut request = Request {
            declarations: declarations.clone(),
            numbering: None,
            units: self.unit(method.id, level).into_iter().collect(),
            oversized: Vec::new(),
            level,
            osr: *osr,
            hooks: self.config.hooks.is_some(),
            options: Snapshot::of(&options),
            target: self.target().clone(),
        };
        reprise_jit::gather(&mut request, &self.program, 0, &|callee| self.unit(callee, level).expect("it has code"));
        request
    }

    /// What the rules give the compilation with this number.
    pub(super) fn options(&self, method: MethodId, level: Level, number: u32) -> Options {
        let phase = if number <= self.config.tuning.startup_compilations { Phase::Startup } else { Phase::Steady };
        self.config.options_for(&Occasion { declarations: self.program.declarations(), method, level, phase, number })
    }

    /// The same compilation as it would be asked for now.
    pub(super) fn refresh(&self, old: &Request) -> Option<Request> {
        let job = Job { method: self.method(old.root().method)?.clone(), osr: old.osr };
        Some(self.request(&job, old.level, self.compilations.load(Relaxed) + 1))
    }

    fn unit(&self, method: MethodId, level: Level) -> Option<Unit> {
        Some(Unit {
            method,
            code: self.program.code(method)?.clone(),
            profile: if level == Level::Hot { self.profile(method) } else { Arc::default() },
            marks: self.marks(method),
        })
    }

    /// What this run has seen of the method, and the runs before it that left code in the AOT cache.
    pub(super) fn profile(&self, method: MethodId) -> Arc<[u32]> {
        if let Some(stated) = self.program.code(method).and_then(|code| ProfileLayout::stated(code)) {
            return stated.into();
        }
        let live = self.methods[method.index()].get().map(|state| state.frozen_profile()).unwrap_or_default();
        self.stored.iter().fold(live, |live, stored| stored.inherit(&self.program, method, live))
    }

    pub fn is_traced(&self, method: MethodId) -> bool {
        self.config.trace_methods.as_ref().is_some_and(|pattern| pattern.matches(self.program.declarations(), method))
    }

    pub(super) fn marks(&self, method: MethodId) -> Marks {
        let declarations = self.program.declarations();
        let faults =
            self.config.faults.iter().filter(|injection| {
                injection.fault.place.is_in_code() && injection.methods.matches(declarations, method)
            });
        let miscompile = self.config.miscompiles.iter().find(|(_, pattern)| pattern.matches(declarations, method));
        Marks {
            traced: self.is_traced(method),
            faults: faults.map(|injection| injection.fault.clone()).collect(),
            miscompile: miscompile.map(|&(how, _)| how),
        }
    }

    /// Adds the faults that are due in this compilation. They are part of the request, so a replay meets them too.
    pub(super) fn inject_faults(&self, request: &mut Request) {
        for injection in self.config.faults.iter().filter(|injection| injection.fault.place.is_in_compiler()) {
            let (fault, place) = (&injection.fault, injection.fault.place);
            let holds = |unit: &Unit| {
                fault.instruction.as_deref().is_none_or(|on| unit.code.insts.iter().any(|inst| inst.mnemonic() == on))
            };
            let aimed_at = |unit: &Unit| injection.is_at(place, &request.declarations, unit.method);
            let reached = aimed_at(request.root())
                && match place {
                    Place::Inline => request.level == Level::Hot && holds(request.root()),
                    _ => fault.instruction.as_deref().is_none_or(|on| reprise_jit::translates(request, on)),
                };
            let mut due: Vec<usize> = (reached && injection.reach()).then_some(0).into_iter().collect();
            if place == Place::Inline && !reached {
                let inlines = |unit: &Unit| {
                    reprise_jit::decisions(request).iter().any(|decision| decision.inlined() == Some(unit.method))
                };
                due.extend(
                    request
                        .units
                        .iter()
                        .position(|unit| aimed_at(unit) && holds(unit) && inlines(unit) && injection.reach()),
                );
            }
            due.into_iter().for_each(|unit| request.units[unit].marks.faults.push(fault.clone()));
        }
    }
}
