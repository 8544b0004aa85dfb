//! Names the guilty step of the compiler, for a reduced test.

use super::run_test::run_test;
use super::stages::{Stage, Stages};
use crate::bisect::{self, Trials};
use crate::reduce::draft::{Draft, OnlyBody, text_of};
use crate::reduce::wrong::{Misdeed, WrongCode};
use anyhow::Result;
use reprise_bytecode::Program;
use reprise_dump::{attempt, on_diagnostic_thread};
use reprise_harness::child::{Runner, Setting, Symptom};
use reprise_jit::tuning::Allocator;
use reprise_jit::{NoTrace, Phase};
use std::time::Duration;

/// Cranelift's instruction selection, or its encoding.
const BACK_END: &str = "back-end";
/// What a body calls or is entered by: the deoptimiser, OSR, the unwinder, and the tables that they go by.
const RUNTIME: &str = "runtime";
const EGRAPH: &str = "egraph";

const COMPILE_TIME: Duration = Duration::from_secs(20);

pub struct Blame {
    pub step: String,
    pub evidence: Vec<String>,
    pub clif: Option<String>,
}

pub struct Inquiry<'a, 'j> {
    pub draft: &'a Draft,
    pub program: &'a Program,
    pub misdeed: &'a Misdeed,
    pub judge: &'a mut WrongCode<'j>,
}

impl Blame {
    fn new(step: &str, evidence: impl Into<String>) -> Blame {
        Blame { step: step.into(), evidence: vec![evidence.into()], clif: None }
    }
}

impl Inquiry<'_, '_> {
    pub fn blame(&mut self) -> Result<Blame> {
        let Some(body) = self.draft.setup.body else { return self.by_bisection() };
        // The evaluator knows no places.
        if matches!(self.misdeed.symptom, Symptom::TrapPlace(_)) {
            return self.by_bisection();
        }
        let stages = self.stages(self.draft, body);
        if stages.request(body.method).is_baseline() {
            return Ok(Blame::new(Phase::Baseline.name(), "the body is from the baseline compiler, which has no IR"));
        }
        let (stage, crash, allocator) = on_diagnostic_thread(|| {
            let request = stages.request(body.method);
            let crash = attempt(COMPILE_TIME, || reprise_jit::compile(&request, &mut NoTrace)).err();
            (stages.first_wrong(), crash, request.options.backend.regalloc)
        })?;
        let mut blame = match (stage, crash) {
            (Stage::Ours(step, evidence), _) => return Ok(Blame::new(step, evidence)),
            (_, Some(crash)) => {
                let step = crash.phase.unwrap_or(Phase::Ilgen).name();
                return Ok(Blame::new(step, format!("the IR is right, and the compiler crashes: {crash}")));
            }
            (Stage::Lowering, None) => {
                return Ok(Blame::new(
                    Phase::Ilgen.name(),
                    "the IR is right, and the CLIF that we lower it to is wrong",
                ));
            }
            (Stage::Optimiser, None) => {
                Blame::new(EGRAPH, "our CLIF is right, and is wrong after Cranelift's optimiser")
            }
            (Stage::Later { is_self_contained }, None) => {
                self.after_the_optimiser(allocator, is_self_contained && !body.by_osr)?
            }
            (Stage::BelowTheIr, None) => self.without_an_interpreter(allocator)?,
        };
        if [EGRAPH, BACK_END, Phase::Regalloc.name()].contains(&&*blame.step) {
            self.write_for_cranelift(&mut blame, body)?;
        }
        Ok(blame)
    }

    fn stages<'s>(&'s self, draft: &'s Draft, body: OnlyBody) -> Stages<'s> {
        Stages { draft, program: self.program, body, truth: &self.misdeed.truth, fuel: self.misdeed.fuel + 1 }
    }

    fn with_option(&self, option: &str) -> Draft {
        let mut draft = self.draft.clone();
        draft.setup.options.push(option.into());
        draft
    }

    fn is_cured_by(&mut self, option: &str) -> Result<bool> {
        Ok(!self.judge.goes_wrong(&self.with_option(option), self.misdeed.fuel)?)
    }

    fn other_allocator_cures(&mut self, allocator: Allocator) -> Result<Option<Blame>> {
        let other = match allocator {
            Allocator::Backtracking => Allocator::SinglePass,
            Allocator::SinglePass => Allocator::Backtracking,
        };
        let blame = Blame::new(Phase::Regalloc.name(), format!("the test passes with regalloc={other}"));
        Ok(self.is_cured_by(&format!("regalloc={other}"))?.then_some(blame))
    }

    fn after_the_optimiser(&mut self, allocator: Allocator, is_self_contained: bool) -> Result<Blame> {
        let mut blame = match self.other_allocator_cures(allocator)? {
            Some(blame) => blame,
            None if is_self_contained => Blame::new(BACK_END, "the body needs nothing of the runtime"),
            None => Blame::new(RUNTIME, "the body needs the runtime, so either that or Cranelift's back end is wrong"),
        };
        blame
            .evidence
            .insert(0, "the CLIF is right after Cranelift's optimiser, and the machine code goes wrong".into());
        Ok(blame)
    }

    fn without_an_interpreter(&mut self, allocator: Allocator) -> Result<Blame> {
        let mut blame = if self.is_cured_by("opt-level=none")? {
            Blame::new(EGRAPH, "the test passes with opt-level=none")
        } else {
            let rest = Blame::new(Phase::Ilgen.name(), "that leaves our lowering and Cranelift's back end");
            self.other_allocator_cures(allocator)?.unwrap_or(rest)
        };
        blame.evidence.insert(0, "the IR is right, and Cranelift's interpreter cannot run the CLIF".into());
        Ok(blame)
    }

    /// A `run` test can give the body memory only if that takes the context as an argument.
    fn write_for_cranelift(&mut self, blame: &mut Blame, body: OnlyBody) -> Result<()> {
        const MOVABLE: &str = "fixed-context=false";
        let can_move = !self.is_cured_by(MOVABLE)?;
        let draft = if can_move { self.with_option(MOVABLE) } else { self.draft.clone() };
        let stages = self.stages(&draft, body);
        let (runnable, plain) = on_diagnostic_thread(|| {
            let request = stages.request(body.method);
            let runnable = attempt(COMPILE_TIME, || {
                let clif = reprise_jit::preview_clif(&request).ok()?;
                let (_, mut activations) = stages.evaluate_clif(&request, &clif, &clif.lowered).ok()?;
                activations.retain(|activation| can_move || activation.read.len() + activation.written.len() == 0);
                run_test(&reprise_jit::clif_settings(&request), &clif.lowered, &activations).filter(|_| !body.by_osr)
            });
            let plain = attempt(COMPILE_TIME, || reprise_jit::export_clif(&request).ok());
            (runnable.ok().flatten(), plain.ok().flatten())
        })?;
        if runnable.is_none() {
            blame
                .evidence
                .push("the CLIF is no `run` test, since the body does not return by itself from little memory".into());
        }
        blame.clif = runnable.or(plain);
        Ok(())
    }

    /// A test that needs several bodies, or a real warm-up, is judged by runs alone.
    fn by_bisection(&mut self) -> Result<Blame> {
        let file = self.judge.file_of(&text_of(self.program))?;
        let launcher = self.judge.launcher;
        let subject = launcher.program(&file, &self.draft.flags(launcher), &[])?;
        let mut runner = Runner::new(&*subject)?;
        runner.reads_our_input = false;
        let mut trials = Trials::begin(&mut runner, true, None)?;
        trials.is_quiet = true;
        trials.added.push(Setting::Tier(self.draft.setup.tier()));
        Ok(match bisect::search(&mut trials)? {
            bisect::Finding::Culprit(culprit) => {
                Blame { step: culprit.step.into(), evidence: culprit.evidence, clif: None }
            }
            bisect::Finding::Nothing { .. } => anyhow::bail!("the reduced test goes wrong only now and then"),
        })
    }
}
