//! Names the method and the step that are to blame, given the limits at which a run goes wrong.
//!
//! The last rewrite may be wrong itself, or only let something else show. So its pass is blamed last, when these have
//! been cleared:
//!
//! | Suspect | Is guilty if |
//! | --- | --- |
//! | A step of the compiler that crashes | Its phase is in the dump, or the verifier finds that it broke the IR. |
//! | A pass that rewrites without asking | The run is right without that pass, although it made no numbered rewrite. |
//! | Cranelift's optimiser or allocator | The same IR gives right code without the one, or with another. |
//! | The builder, or the lowering | The method is wrong with no rewrite at all. |
//! | The inliner's frame states | Any guard goes wrong in inlined code, and none does elsewhere. |

use super::limits::Limits;
use super::rewrites;
use super::source::line_to_blame;
use super::trials::{Dumped, Trial, Trials};
use reprise_bytecode::MethodId;
use reprise_dump::Failure;
use reprise_dump::format::{Compilation, Original};
use reprise_harness::child::{Setting, Symptom, pattern_for};
use reprise_ir::passes::{guard_divisors, guard_targets, inline, prune, stress_guards};
use reprise_ir::{BUILD, PASSES};
use reprise_jit::tuning::Allocator;
use reprise_jit::{Decision, Phase, Request, Stage};
use reprise_vm::Tier;

/// Adds guards that fail without need, wherever one can stand.
const STRESS: &str = "stress=3,transform-limit=4294967295";

pub struct Culprit {
    pub symptom: String,
    pub limits: Limits,
    pub body: String,
    pub evidence: Vec<String>,
    pub method: String,
    pub step: &'static str,
    /// Missing if the program has no lines.
    pub source: Option<String>,
    /// With these the run goes wrong, though it would not with one rewrite or compilation less.
    pub settings: Vec<Setting>,
    pub dump: Dumped,
}

struct Guilty {
    method: MethodId,
    step: &'static str,
}

struct Inquiry<'a> {
    trials: &'a Trials<'a>,
    limits: Limits,
    request: &'a Request,
    /// The rewrites within the limits. The run is right without the last.
    rewrites: Vec<Decision>,
    evidence: Vec<String>,
}

pub fn blame(trials: &Trials, limits: Limits, suspect: &Compilation, symptom: &Symptom) -> anyhow::Result<Culprit> {
    trials.say(format_args!("looking for the method and the step"));
    let dump = trials.dump(&limits.settings(), &format!("methods={}", pattern_for(&suspect.request.name())))?;
    let Compilation { request, original, .. } = &dump.compilation;
    let mut inquiry = Inquiry { trials, limits, request, rewrites: rewrites::made(request)?, evidence: Vec::new() };
    inquiry.evidence.push(match inquiry.rewrites.last() {
        Some(last) if last.option == "transform-limit" => {
            let Decision { site, action, method_name, bci, .. } = last;
            let number = inquiry.rewrites.len();
            format!("it goes wrong with rewrite @{site:04x} #{number} {action} in {method_name} at {bci}")
        }
        Some(last) => format!("it goes wrong with rewrite {last}"),
        None => "it goes wrong with no optional rewrite at all".into(),
    });
    let Guilty { method, step } = match inquiry.failing_step(original)? {
        Some(guilty) => guilty,
        None => inquiry.wrong_code()?,
    };
    inquiry.try_leaving_out(step)?;
    Ok(Culprit {
        symptom: symptom.to_string(),
        limits,
        body: suspect.to_string(),
        method: inquiry.name(method),
        source: line_to_blame(&dump.sources, request, inquiry.rewrites.last(), method, step),
        evidence: inquiry.evidence,
        step,
        settings: [trials.added.clone(), limits.settings()].concat(),
        dump,
    })
}

impl Inquiry<'_> {
    fn name(&self, method: MethodId) -> String {
        self.request.declarations.display_name(method).into()
    }

    fn root(&self) -> MethodId {
        self.request.root().method
    }

    /// The method that the last rewrite worked on.
    fn last_method(&self) -> MethodId {
        match self.rewrites.last() {
            Some(last) => last.inlined().unwrap_or(last.method),
            None => self.root(),
        }
    }

    /// The run at the limits, with these options for the suspect body.
    fn with_options(&self, options: &str) -> anyhow::Result<Trial> {
        self.trials.announced(options, &self.limits.settings_with(options))
    }

    /// Notes it as evidence if the options make the run right.
    fn is_cured_by(&mut self, options: &str) -> anyhow::Result<bool> {
        let cured = !self.with_options(options)?.is_wrong();
        if cured {
            self.evidence.push(format!("it is right again with {options}"));
        }
        Ok(cured)
    }

    /// A run in which no other method is compiled.
    fn alone(&self, method: MethodId, more: &[Setting]) -> anyhow::Result<Trial> {
        let name = self.name(method);
        let only = [Setting::Sync, Setting::CompileOnly(pattern_for(&name))];
        self.trials.announced(&format!("{name} alone"), &[&only, more].concat())
    }

    /// The step that crashes or breaks the IR, if one does. Broken IR may crash only a later step, so that comes first.
    fn failing_step(&mut self, original: &Original) -> anyhow::Result<Option<Guilty>> {
        let crash = match original {
            Original::Crash(failure) => Some(failure.clone()),
            Original::Body { .. } | Original::Unfinished(_) => None,
        };
        let hangs = crash.as_ref().is_some_and(Failure::is_hang);
        let when_verified = if hangs { None } else { rewrites::verify(self.request)? };
        if let Some(crash) = &crash {
            self.evidence.push(format!("the compiler crashes ({crash}); `vm reduce` shrinks the dump to a test"));
        }
        if let Some(failure) = &when_verified
            && crash.as_ref().is_none_or(|crash| !crash.is_like(failure))
        {
            self.evidence.push(format!("with verify=true the compiler fails: {failure}"));
        }
        // The inliner lets other passes work on each copy, and the IR is verified only when all of that is done.
        if let Some(failure) = &when_verified
            && failure.phase == Some(Phase::of_pass(inline::PASS.name))
            && let Some(last) = self.rewrites.last()
            && rewrites::is_valid_before_last(self.request)?
        {
            return Ok(Some(Guilty { method: self.last_method(), step: last.pass }));
        }
        let Some(failure) = when_verified.or(crash) else { return Ok(None) };
        let step = failure.phase.unwrap_or(Phase::Ilgen).name();
        let made_last_rewrite = self.rewrites.last().is_some_and(|last| last.pass == step);
        let method = if made_last_rewrite { self.last_method() } else { self.root() };
        Ok(Some(Guilty { method, step }))
    }

    fn wrong_code(&mut self) -> anyhow::Result<Guilty> {
        if self.request.is_baseline() {
            self.evidence.push("the body is from the baseline compiler, which has no passes".into());
            return Ok(Guilty { method: self.root(), step: Phase::Baseline.name() });
        }
        if let Some(step) = self.pass_that_does_not_ask()? {
            return Ok(Guilty { method: self.last_method(), step });
        }
        if let Some(step) = self.part_of_cranelift()? {
            return Ok(Guilty { method: self.root(), step });
        }
        let Some(last) = self.rewrites.last().cloned() else {
            let step = if self.is_cured_by("frugal-live=0")? { BUILD } else { self.lowering() };
            return Ok(Guilty { method: self.root(), step });
        };
        if let Some(inlinee) = last.inlined() {
            return self.inlinee(inlinee);
        }
        if adds_a_way_out(&last) {
            return self.guard(&last);
        }
        Ok(Guilty { method: last.method, step: last.pass })
    }

    /// Leaving out a pass that made no numbered rewrite keeps the numbers, and should keep the code too.
    fn pass_that_does_not_ask(&mut self) -> anyhow::Result<Option<&'static str>> {
        let mut idle: Vec<&str> = PASSES.iter().map(|pass| pass.name).collect();
        idle.retain(|&name| self.rewrites.iter().all(|rewrite| rewrite.pass != name));
        let without_each: Vec<String> = idle.iter().map(|name| format!("{name}=false")).collect();
        let without_all = self.limits.settings_with(&without_each.join(","));
        if idle.is_empty() || self.trials.announced("without the idle passes", &without_all)?.is_wrong() {
            return Ok(None);
        }
        for (name, without) in idle.into_iter().zip(without_each) {
            if self.is_cured_by(&without)? {
                self.evidence.push(format!("so {name} changes the IR without asking `decide`"));
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    fn part_of_cranelift(&mut self) -> anyhow::Result<Option<&'static str>> {
        let options = self.request.options.backend.clone();
        let egraph = Stage::Egraph.name();
        if self.rewrites.first().is_some_and(|first| first.pass == egraph) {
            // The optimiser counts as the first rewrite, so without it the others keep their place under a lower limit.
            let ours = self.rewrites.len() - 1;
            if self.is_cured_by(&format!("opt-level=none,transform-limit={ours}"))? {
                let only_hoisting = options.licm && self.is_cured_by("licm=false")?;
                return Ok(Some(if only_hoisting { "licm" } else { egraph }));
            }
        }
        let other_allocator = match options.regalloc {
            Allocator::Backtracking => Allocator::SinglePass,
            Allocator::SinglePass => Allocator::Backtracking,
        };
        if self.is_cured_by(&format!("regalloc={other_allocator}"))? {
            return Ok(Some(Phase::Regalloc.name()));
        }
        Ok(None)
    }

    fn lowering(&mut self) -> &'static str {
        let suspects = "the builder, the lowering to CLIF, and Cranelift's lower and emit";
        self.evidence.push(format!("no pass is to blame; that leaves what no body can do without: {suspects}"));
        Phase::Ilgen.name()
    }

    /// Inlining may only have brought a method's wrong code into the body.
    fn inlinee(&mut self, method: MethodId) -> anyhow::Result<Guilty> {
        let name = self.name(method);
        let plainly = [Setting::Tier(Tier::Warm), Setting::Options("transform-limit=0".into())];
        if self.alone(method, &plainly)?.is_wrong() {
            self.evidence.push(format!("{name} is wrong in a body of its own too, with no optional rewrite"));
            return Ok(Guilty { method, step: self.lowering() });
        }
        self.evidence.push(format!("{name} is right in a body of its own"));
        Ok(Guilty { method, step: inline::PASS.name })
    }

    /// A guard rebuilds a frame for its own method, and one for each method that this is inlined into.
    fn guard(&mut self, guard: &Decision) -> anyhow::Result<Guilty> {
        let method = self.wrong_frame(guard)?;
        let is_inlined = !guard.callers.is_empty();
        let without_inlining = Setting::Options(format!("{STRESS},inline=false"));
        if is_inlined
            && self.with_options(&format!("{STRESS},prune=false"))?.is_wrong()
            && deoptimises_rightly(&self.alone(method, &[without_inlining])?)
        {
            self.evidence.push("other guards go wrong too, but only in inlined code".into());
            return Ok(Guilty { method, step: inline::PASS.name });
        }
        Ok(Guilty { method, step: guard.pass })
    }

    /// A method is cleared if it deoptimises without harm when it alone is compiled.
    fn wrong_frame(&mut self, guard: &Decision) -> anyhow::Result<MethodId> {
        let mut methods = vec![guard.method];
        methods.extend(&guard.callers);
        methods.retain(|&method| method != self.root());
        for method in methods {
            if !deoptimises_rightly(&self.alone(method, &[])?) {
                return Ok(method);
            }
            let name = self.name(method);
            self.evidence
                .push(format!("{name} deoptimises rightly in a body of its own, so a caller's frame is wrong"));
        }
        Ok(self.root())
    }

    /// If the guilty step is one of our passes, checks the verdict on the user's own run, with no limits.
    fn try_leaving_out(&mut self, step: &str) -> anyhow::Result<()> {
        if PASSES.iter().all(|pass| pass.name != step) {
            return Ok(());
        }
        let without = format!("{step}=false");
        let settings = [Setting::Sync, Setting::Options(without.clone())];
        if self.trials.announced(&format!("the whole run with {without}"), &settings)?.is_wrong() {
            self.evidence.push(format!("the whole run is still wrong with {without}, so the fault is not there alone"));
        } else {
            self.evidence.push(format!("the whole run is right with {without}"));
        }
        Ok(())
    }
}

/// Whether the rewrite adds a deoptimisation, whose frame states others have made.
fn adds_a_way_out(rewrite: &Decision) -> bool {
    let prunes_targets = rewrite.pass == guard_targets::PASS.name && rewrite.callee.is_none();
    prunes_targets || [prune::PASS.name, guard_divisors::PASS.name, stress_guards::PASS.name].contains(&rewrite.pass)
}

fn deoptimises_rightly(trial: &Trial) -> bool {
    !trial.is_wrong() && trial.report.as_ref().is_some_and(|report| report.count("deoptimisations") > 0)
}
