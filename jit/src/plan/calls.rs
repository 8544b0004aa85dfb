//! Decides which calls are guarded and which are inlined, the most frequent first.

use super::analysis::Analysis;
use super::decision::{Action, Reason};
use super::{Fate, Planner, ScopeId};
use reprise_bytecode::{Bci, Callee, Inst, MethodId, SignatureId};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

/// `ilgen` recurses once for each level.
const DEEPEST: u32 = 32;

/// A call that might be inlined. The greatest is the most frequent, and among equals the earliest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    count: u64,
    place: Reverse<(ScopeId, Bci)>,
    callee: MethodId,
}

impl Planner<'_> {
    pub(super) fn plan_calls(&mut self) {
        let work = self.plan.scopes[0].analysis.work();
        let mut budget = self.options.inline_budget;
        let mut candidates: BinaryHeap<Candidate> = self.candidates(0).into();
        while let Some(Candidate { count, place: Reverse((scope, bci)), callee }) = candidates.pop() {
            // Without a profile, every call is taken to be mildly hot.
            let calls_per_thousand = if work == 0 { 1.0 } else { 1000.0 * count as f64 / work as f64 };
            let verdict = self.judge(scope, callee, calls_per_thousand, budget);
            let reason = verdict.as_ref().map(|&(_, reason)| reason).map_err(|&reason| reason);
            let (true, Ok((analysis, _))) = (self.decide(scope, bci, Action::Inline(callee), reason), verdict) else {
                continue;
            };
            self.inject_fault(&analysis.unit);
            budget = budget.saturating_sub(analysis.size());
            let scale = count as f64 / analysis.calls().max(1) as f64;
            let inlined = self.add_scope(analysis, Some((scope, bci)), scale);
            let targets = &mut self.plan.scopes[scope].calls.entry(bci).or_default().targets;
            match targets.iter_mut().find(|(target, _)| *target == callee) {
                Some((_, scope)) => *scope = Some(inlined),
                None => targets.push((callee, Some(inlined))),
            }
            self.shape(inlined, 0);
            candidates.extend(self.candidates(inlined));
        }
    }

    fn candidates(&mut self, scope: ScopeId) -> Vec<Candidate> {
        let (analysis, scale) = (Rc::clone(&self.plan.scopes[scope].analysis), self.plan.scopes[scope].scale);
        let mut found = Vec::new();
        for block in analysis.flow.blocks() {
            let fate = self.plan.scopes[scope].fates[block];
            for (bci, inst) in analysis.flow.range(block).zip(analysis.flow.insts(&analysis.unit.code, block)) {
                let Inst::Call(call) = inst else { continue };
                let targets = match (fate, call.callee) {
                    (Fate::Unreached | Fate::Pruned(_), _) | (Fate::Cold, Callee::Indirect { .. }) => continue,
                    (Fate::Cold, Callee::Direct(callee)) => {
                        self.decide(scope, bci, Action::Inline(callee), Err(Reason::TooRare));
                        continue;
                    }
                    (Fate::Kept, Callee::Direct(callee)) => vec![(callee, analysis.counts[block])],
                    (Fate::Kept, Callee::Indirect { signature, .. }) => {
                        self.guard_targets(scope, &analysis, bci, signature)
                    }
                };
                let place = Reverse((scope, bci));
                found.extend(targets.into_iter().map(|(callee, count)| Candidate {
                    count: (count as f64 * scale) as u64,
                    place,
                    callee,
                }));
            }
        }
        found
    }

    /// Plans the guards of an indirect call, and returns the guarded targets with their counts.
    fn guard_targets(
        &mut self,
        scope: ScopeId,
        analysis: &Analysis,
        bci: Bci,
        signature: SignatureId,
    ) -> Vec<(MethodId, u64)> {
        let ways = analysis.unit.profile.get(analysis.layout.range(bci)).unwrap_or_default().chunks(2);
        let mut seen: Vec<(u32, u64)> =
            ways.map(|way| (way[0], way[1].into())).filter(|&(_, count)| count > 0).collect();
        seen.sort_by_key(|&(_, count)| Reverse(count));
        let total: u64 = seen.iter().map(|&(_, count)| count).sum();
        let mut guarded = Vec::new();
        for &(reference, count) in &seen {
            let fits = |&target: &MethodId| self.request.declarations.method(target).signature == signature;
            let Some(target) = self.request.referenced_method(reference).filter(fits) else { continue };
            let common = 100 * count >= u64::from(self.options.guard_share) * total;
            if self.decide(
                scope,
                bci,
                Action::Guard(target),
                if common { Ok(Reason::CommonTarget) } else { Err(Reason::RareTarget) },
            ) {
                guarded.push((target, count));
            }
        }
        if !guarded.is_empty() {
            let verdict = match guarded.len() == seen.len() {
                true => self.may_guard(scope, analysis.live_before(bci).len()).map(|()| Reason::NoOtherTarget),
                false => Err(Reason::OtherTargetsSeen),
            };
            let closed = self.decide_guard(scope, bci, Action::PruneTargets, verdict);
            let targets = guarded.iter().map(|&(target, _)| (target, None)).collect();
            self.plan.scopes[scope].calls.insert(bci, super::CallPlan { targets, closed });
        }
        guarded
    }

    fn judge(
        &mut self,
        scope: ScopeId,
        callee: MethodId,
        calls_per_thousand: f64,
        budget: u32,
    ) -> Result<(Rc<Analysis>, Reason), Reason> {
        let options = self.options;
        let chain = || self.plan.chain(scope).map(|outer| self.plan.scopes[outer].analysis.unit.method);
        if self.request.declarations.method(callee).import.is_some() {
            return Err(Reason::HostFunction);
        } else if chain().count() as u32 > options.inline_depth.min(DEEPEST) {
            return Err(Reason::TooDeep);
        } else if chain().filter(|&outer| outer == callee).count() as u32 > options.inline_recursion {
            return Err(Reason::TooRecursive);
        } else if budget == 0 {
            return Err(Reason::OverBudget);
        }
        let analysis = self.consult(callee).ok_or(Reason::TooLarge)?;
        let allowed = f64::from(options.inline_tiny) + f64::from(options.inline_gain) * calls_per_thousand;
        match analysis.size() {
            size if size > options.inline_size => Err(Reason::TooLarge),
            size if size > budget => Err(Reason::OverBudget),
            size if size <= options.inline_tiny => Ok((analysis, Reason::Tiny)),
            size if f64::from(size) <= allowed => Ok((analysis, Reason::HotSite)),
            _ => Err(Reason::TooRare),
        }
    }

    /// A method that no profile could make small enough is kept out of the request.
    fn consult(&mut self, method: MethodId) -> Option<Rc<Analysis>> {
        if let Some(known) = self.consulted.iter().find(|analysis| analysis.unit.method == method) {
            return Some(Rc::clone(known));
        }
        let unit = (self.source)(method).filter(|unit| self.options.might_inline(&unit.code))?;
        self.consulted.push(Rc::new(Analysis::new(unit)));
        self.consulted.last().cloned()
    }
}
