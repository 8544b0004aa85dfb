//! Names the method and the step that are to blame, given the limits at which a run goes wrong.
//!
//! A transformation may be wrong itself, or only let something else show: inlining brings a method's wrong code into
//! the body, and a guard its callers' wrong frames. A few more runs tell those apart.

use super::limits::Limits;
use super::trials::{Dumped, Trial, Trials};
use crate::child::{Setting, Symptom, pattern_for};
use reprise_bytecode::MethodId;
use reprise_dump::format::{Compilation, Original};
use reprise_dump::{Failure, say};
use reprise_jit::tuning::Allocator;
use reprise_jit::{Decision, Phase, Request};

/// What is left when every optional step is off.
const ILGEN: &str = "ilgen";

pub struct Culprit {
    pub symptom: String,
    pub limits: Limits,
    pub body: String,
    pub evidence: Vec<String>,
    pub method: String,
    pub step: String,
    /// The flags with which the run goes wrong, though it would not with one transformation or compilation less.
    pub settings: Vec<Setting>,
    pub dump: Dumped,
}

struct Inquiry<'a> {
    trials: &'a Trials<'a>,
    limits: Limits,
    request: &'a Request,
    evidence: Vec<String>,
}

type Guilty = (MethodId, &'static str);

pub fn blame(trials: &Trials, limits: Limits, suspect: &Compilation, symptom: &Symptom) -> anyhow::Result<Culprit> {
    let (request, declared) = (&suspect.request, &*suspect.request.declarations);
    let decisions = reprise_jit::decisions(request);
    let last = decisions.iter().find(|decision| decision.number.is_some() && decision.number == limits.rewrites);
    let first_evidence = match last {
        Some(decision) => format!("it goes wrong with transformation {}", decision),
        None => "it goes wrong with no optional transformation at all".into(),
    };
    say(format_args!("looking for the method and the step"));
    let mut inquiry = Inquiry { trials, limits, request, evidence: vec![first_evidence] };
    let dump = trials.dump(&limits.settings(), &format!("methods={}", pattern_for(&request.name())))?;
    let (method, step) = match &dump.compilation.original {
        Original::Crash(failure) => inquiry.crash(failure, last),
        Original::Body { .. } => inquiry.wrong_code(&decisions, last)?,
    };
    Ok(Culprit {
        symptom: symptom.to_string(),
        limits,
        body: suspect.to_string(),
        evidence: inquiry.evidence,
        method: declared.display_name(method).into(),
        step: step.into(),
        settings: [trials.added.clone(), limits.settings()].concat(),
        dump,
    })
}

impl Inquiry<'_> {
    fn crash(&mut self, failure: &Failure, last: Option<&Decision>) -> Guilty {
        self.evidence.push(format!("the compiler crashes ({failure}); `vm reduce` shrinks the dump to a test"));
        let inlinee = last.and_then(Decision::inlined).filter(|_| failure.phase == Some(Phase::of_pass("inline")));
        (inlinee.unwrap_or(self.request.root().method), failure.phase.map_or(ILGEN, Phase::name))
    }

    fn wrong_code(&mut self, decisions: &[Decision], last: Option<&Decision>) -> anyhow::Result<Guilty> {
        let (root, step) = (self.request.root().method, last.map_or(ILGEN, |decision| decision.action));
        if let Some(part) = self.part_of(step)? {
            return Ok((root, part));
        }
        let Some(last) = last else { return Ok(self.in_ilgen(root)) };
        match last.inlined() {
            Some(inlinee) => self.inlinee(inlinee),
            None if step.starts_with("prune") => {
                Ok((self.frame(&inlining_chain(self.request, decisions, last))?, step))
            }
            None => Ok((last.method, step)),
        }
    }

    fn in_ilgen(&mut self, method: MethodId) -> Guilty {
        self.evidence.push("that leaves ilgen, or else Cranelift's lower and emit, which no run can do without".into());
        (method, ILGEN)
    }

    /// Some parts of the compiler are not transformations, but have an option that does without them.
    fn part_of(&mut self, step: &str) -> anyhow::Result<Option<&'static str>> {
        let options = &*self.request.options;
        let other_allocator = if options.backend.regalloc == Allocator::SinglePass {
            "regalloc=backtracking"
        } else {
            "regalloc=single-pass"
        };
        let parts = [
            (step == "egraph" && options.backend.licm, "licm=false", "licm"),
            (step == ILGEN && options.passes.stress > 0, "stress=0", "deopt"),
            (true, other_allocator, "regalloc"),
        ];
        for (_, setting, part) in parts.into_iter().filter(|&(applies, ..)| applies) {
            let flags = self.limits.settings_with(setting);
            if self.trials.announced(setting, &flags)?.symptom.is_none() {
                self.evidence.push(format!("it is right again with {setting}"));
                return Ok(Some(part));
            }
        }
        Ok(None)
    }

    /// A run in which no other method is compiled.
    fn alone(&self, method: MethodId, flags: &[Setting]) -> anyhow::Result<Trial> {
        let name = self.request.declarations.display_name(method);
        let only = [Setting::Sync, Setting::CompileOnly(pattern_for(&name))];
        self.trials.announced(&format!("{name} alone"), &[&only, flags].concat())
    }

    fn inlinee(&mut self, method: MethodId) -> anyhow::Result<Guilty> {
        let name = self.request.declarations.display_name(method);
        let plainly = [Setting::Tier(reprise_vm::Tier::Warm), Setting::Options("transform-limit=0".into())];
        if self.alone(method, &plainly)?.symptom.is_none() {
            self.evidence.push(format!("{name} is right in a body of its own"));
            return Ok((method, "inline"));
        }
        self.evidence.push(format!("{name} is wrong in a body of its own too, with no optional transformation"));
        Ok(self.in_ilgen(method))
    }

    /// A guard rebuilds a frame for each method of `chain`. One is cleared if it deoptimises without harm when it
    /// alone is compiled.
    fn frame(&mut self, chain: &[MethodId]) -> anyhow::Result<MethodId> {
        let root = self.request.root().method;
        for &method in chain.iter().filter(|&&method| method != root) {
            let trial = self.alone(method, &[])?;
            if trial.symptom.is_some() || trial.report.is_none_or(|report| report.count("deoptimisations") == 0) {
                return Ok(method);
            }
            let name = self.request.declarations.display_name(method);
            self.evidence
                .push(format!("{name} deoptimises rightly in a body of its own, so a caller's frame is wrong"));
        }
        Ok(root)
    }
}

/// The method that `decision` is in, then those that it is inlined into.
fn inlining_chain(request: &Request, decisions: &[Decision], decision: &Decision) -> Vec<MethodId> {
    let size = |method| request.units.iter().find(|unit| unit.method == method).map_or(0, |unit| unit.code.insts.len());
    // Each inlined copy takes the next free sites.
    let mut next_site = size(request.root().method);
    let copies: Vec<(usize, &Decision)> = decisions
        .iter()
        .filter_map(|call| {
            let first_site = next_site;
            next_site += size(call.inlined()?);
            Some((first_site, call))
        })
        .collect();
    let caller = |inner: &&Decision| {
        copies.iter().find(|(first_site, _)| *first_site == (inner.site - inner.bci) as usize).map(|&(_, call)| call)
    };
    std::iter::successors(Some(decision), caller).map(|decision| decision.method).collect()
}
