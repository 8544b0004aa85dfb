//! The one table of blame. The first row that holds names the step.
//!
//! | Step | Is guilty if |
//! | --- | --- |
//! | One that fails | The compiler crashes there, or the verifier finds that it broke the IR. |
//! | `barrier` | The run is right if the collector does not rely on the barrier. |
//! | `build`, a pass, or `ilgen` | What it has made of a test is the first stage to go wrong in an evaluator. |
//! | `ilgen` | Cranelift's optimiser is right unless it believes the flags of our loads and stores. |
//! | `stack-map` | The test, or else the run, goes wrong by its collections. |
//! | `baseline` | The body is from the baseline compiler. |
//! | `egraph`, `licm`, `regalloc` | The same IR gives right code without that part of Cranelift, or with another. |
//! | `egraph`, `back-end`, `runtime` | The stages before it are right in an evaluator. |
//!
//! If there is no test to evaluate, runs alone go on. The last rewrite may only let something else show, so its pass
//! comes last.
//!
//! | Step | Is guilty if |
//! | --- | --- |
//! | A pass that rewrites without asking | The run is right without that pass, although it made no numbered rewrite. |
//! | `baseline` | An OSR body is wrong with no rewrite at all, but only if a baseline body has run before it. |
//! | `build` or `ilgen` | The method is wrong with no rewrite at all. |
//! | `inline` | Any guard goes wrong in inlined code, and none does elsewhere. |
//! | The pass of the last rewrite | |

use super::search::{Suspect, adds_a_way_out};
use super::stages::{Stage, baseline};
use super::step::{Blame, Step};
use super::{collections, rewrites};
use crate::trials::{Trial, Trials};
use anyhow::Result;
use reprise_dump::Failure;
use reprise_harness::child::Setting;
use reprise_ir::passes::inline;
use reprise_ir::{BUILD, PASSES};
use reprise_jit::tuning::Allocator;
use reprise_jit::{Decision, Phase, Request};
use reprise_vm::Tier;

/// Adds guards that fail without need, wherever one can stand.
const STRESS: &str = "stress=3,transform-limit=4294967295";

struct Investigation<'a> {
    trials: &'a Trials<'a>,
    suspect: &'a Suspect,
    evidence: Vec<String>,
}

/// `evaluate` takes time, so it is called only if its answer is needed.
pub fn blame(trials: &mut Trials, suspect: &Suspect, evaluate: impl FnOnce(&mut Trials) -> Stage) -> Result<Blame> {
    let request = suspect.request();
    let stage = match of_failure(request, suspect.crash())? {
        Some(blame) => Stage::Ours(blame),
        None if collections::has_references(request) => with_references(trials, suspect, evaluate)?,
        None => baseline(request).map_or_else(|| evaluate(trials), Stage::Ours),
    };
    trials.say(format_args!("looking for the step"));
    let mut investigation = Investigation { trials, suspect, evidence: suspect.evidence.clone() };
    let step = investigation.step(stage)?;
    investigation.try_leaving_out(step)?;
    Ok(Blame { step, evidence: investigation.evidence })
}

/// Wrong code may make a bad reference too, so the evaluators are asked before the maps are blamed.
fn with_references(
    trials: &mut Trials,
    suspect: &Suspect,
    evaluate: impl FnOnce(&mut Trials) -> Stage,
) -> Result<Stage> {
    let by_runs = match collections::examine(trials, suspect)? {
        Some(blame) if blame.step == Step::Barrier => return Ok(Stage::Ours(blame)),
        other => other,
    };
    Ok(match evaluate(trials) {
        Stage::Unknown => by_runs.or_else(|| baseline(suspect.request())).map_or(Stage::Unknown, Stage::Ours),
        stage => stage,
    })
}

/// The step that crashes or breaks the IR, if one does. Broken IR may crash only a later step, so that comes first.
pub fn of_failure(request: &Request, crash: Option<&Failure>) -> Result<Option<Blame>> {
    let invalid = if crash.is_some_and(Failure::is_hang) { None } else { rewrites::verify(request)? };
    let Some(failure) = invalid.as_ref().or(crash) else { return Ok(None) };
    let mut blame = Blame { step: Step::of_failure(failure), evidence: Vec::new() };
    if let Some(crash) = crash {
        blame.evidence.push(format!("the compiler crashes ({crash}); `vm reduce` shrinks the dump to a test"));
    }
    if crash.is_none_or(|crash| !crash.is_like(failure)) {
        blame.evidence.push(format!("with verify=true the compiler fails: {failure}"));
    }
    // The inliner lets other passes work on each copy, and the IR is verified only when all of that is done.
    if invalid.is_some()
        && blame.step == Step::pass(inline::PASS.name)
        && let Some(rewrite) = rewrites::first_invalid(request)?
    {
        blame.step = Step::pass(rewrite.pass);
    }
    Ok(Some(blame))
}

impl Investigation<'_> {
    fn step(&mut self, stage: Stage) -> Result<Step> {
        match stage {
            Stage::Ours(blame) => {
                self.evidence.extend(blame.evidence);
                if self.suspect.crash().is_none() {
                    self.pass_that_does_not_ask(|pass| pass == blame.step)?;
                }
                Ok(blame.step)
            }
            Stage::Later { evidence, otherwise } => {
                self.evidence.push(evidence.into());
                if let Some(step) = self.part_of_cranelift()? {
                    return Ok(step);
                }
                self.evidence.extend(otherwise.evidence);
                Ok(otherwise.step)
            }
            Stage::Collections => {
                let blame = collections::stack_map("a test of the body goes wrong only with collections");
                self.step(Stage::Ours(blame))
            }
            Stage::Unknown => self.by_runs_alone(),
        }
    }

    fn by_runs_alone(&mut self) -> Result<Step> {
        self.evidence.push("no part of the run could be evaluated, so only runs tell the step".into());
        if let Some(step) = self.pass_that_does_not_ask(|_| true)? {
            return Ok(step);
        }
        if let Some(step) = self.part_of_cranelift()? {
            return Ok(step);
        }
        if self.suspect.request().osr.is_some()
            && self.suspect.rewrites.is_empty()
            && self.is_right_without_baseline()?
        {
            return Ok(Step::Phase(Phase::Baseline));
        }
        match self.suspect.rewrites.last() {
            None if self.is_cured_by("frugal-live=0")? => Ok(Step::pass(BUILD)),
            None => Ok(self.lowering()),
            Some(last) if last.inlined().is_some() => self.inlinee(),
            Some(last) if adds_a_way_out(last) => self.guard(last),
            Some(last) => Ok(Step::pass(last.pass)),
        }
    }

    /// A loop's hot body may only be what makes a baseline body hand over its frame.
    fn is_right_without_baseline(&mut self) -> Result<bool> {
        let settings = [Setting::Sync, Setting::Options("baseline=false".into())];
        let is_right = !self.trials.announced("the whole run with baseline=false", &settings)?.is_wrong();
        if is_right {
            self.evidence.push(
                "the whole run is right with baseline=false, so a baseline body leaves wrongly for this one".into(),
            );
        }
        Ok(is_right)
    }

    /// The run at the limits, with these options for the suspect body.
    fn with_options(&self, options: &str) -> Result<Trial> {
        self.trials.announced(options, &self.suspect.limits.settings_with(options))
    }

    /// Notes it as evidence if the options make the run right.
    fn is_cured_by(&mut self, options: &str) -> Result<bool> {
        let cured = !self.with_options(options)?.is_wrong();
        if cured {
            self.evidence.push(format!("it is right again with {options}"));
        }
        Ok(cured)
    }

    /// Leaving out a pass that made no numbered rewrite keeps the numbers, and should keep the code too.
    fn pass_that_does_not_ask(&mut self, is_suspected: impl Fn(Step) -> bool) -> Result<Option<Step>> {
        let mut idle: Vec<&str> = PASSES.iter().map(|pass| pass.name).collect();
        idle.retain(|&name| is_suspected(Step::pass(name)));
        idle.retain(|&name| self.suspect.rewrites.iter().all(|rewrite| rewrite.pass != name));
        let without_each: Vec<String> = idle.iter().map(|name| format!("{name}=false")).collect();
        let without_all = self.suspect.limits.settings_with(&without_each.join(","));
        if idle.is_empty() || self.trials.announced("without the idle passes", &without_all)?.is_wrong() {
            return Ok(None);
        }
        for (name, without) in idle.into_iter().zip(without_each) {
            if self.is_cured_by(&without)? {
                self.evidence.push(format!("so {name} changes the IR without asking `decide`"));
                return Ok(Some(Step::pass(name)));
            }
        }
        Ok(None)
    }

    fn part_of_cranelift(&mut self) -> Result<Option<Step>> {
        let options = &self.suspect.request().options.backend;
        if let [first, ours @ ..] = &self.suspect.rewrites[..]
            && first.pass == reprise_jit::Stage::Egraph.name()
        {
            // The optimiser counts as the first rewrite, so without it the others keep their place under a lower limit.
            if self.is_cured_by(&format!("opt-level=none,transform-limit={}", ours.len()))? {
                let only_hoisting = options.licm && self.is_cured_by("licm=false")?;
                return Ok(Some(if only_hoisting { Step::Licm } else { Step::Egraph }));
            }
        }
        let other_allocator = match options.regalloc {
            Allocator::Backtracking => Allocator::SinglePass,
            Allocator::SinglePass => Allocator::Backtracking,
        };
        Ok(self.is_cured_by(&format!("regalloc={other_allocator}"))?.then_some(Step::REGALLOC))
    }

    fn lowering(&mut self) -> Step {
        let suspects = "the builder, the lowering to CLIF, and Cranelift's lower and emit";
        self.evidence.push(format!("no pass is to blame; that leaves what no body can do without: {suspects}"));
        Step::LOWERING
    }

    /// Inlining may only have brought a method's wrong code into the body.
    fn inlinee(&mut self) -> Result<Step> {
        let name = self.suspect.method_name();
        let plainly = [Setting::Tier(Tier::Warm), Setting::Options("transform-limit=0".into())];
        if self.trials.alone(&name, &plainly)?.is_wrong() {
            self.evidence.push(format!("{name} is wrong in a body of its own too, with no optional rewrite"));
            return Ok(self.lowering());
        }
        self.evidence.push(format!("{name} is right in a body of its own"));
        Ok(Step::pass(inline::PASS.name))
    }

    fn guard(&mut self, guard: &Decision) -> Result<Step> {
        let is_inlined = !guard.callers.is_empty();
        let without_inlining = Setting::Options(format!("{STRESS},inline=false"));
        if is_inlined
            && self.with_options(&format!("{STRESS},prune=false"))?.is_wrong()
            && self.trials.alone(&self.suspect.method_name(), &[without_inlining])?.deoptimises_rightly()
        {
            self.evidence.push("other guards go wrong too, but only in inlined code".into());
            return Ok(Step::pass(inline::PASS.name));
        }
        Ok(Step::pass(guard.pass))
    }

    /// If the guilty step is one of our passes, checks the verdict on the user's own run, with no limits.
    fn try_leaving_out(&mut self, step: Step) -> Result<()> {
        if !step.is_a_pass() {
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
