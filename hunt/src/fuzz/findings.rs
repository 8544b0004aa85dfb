//! Turns failures into tests, and keeps one for each guilty step.
//!
//! One bug fails in many programs, and looks a little different in each. What stays the same is the step of the
//! compiler that it is in. So a second bug in that step shows only when the first is mended.

use super::collector::{self, Culprit, WrongCollection};
use super::real_runs::{Failure, Fault, PATIENCE, Program, last_words};
use super::specimen::Unloadable;
use super::tally::Tally;
use super::target::FuzzTarget;
use super::variation::Variation;
use super::whole_program;
use crate::blame::{self, Search};
use crate::edit::test_comments;
use crate::reduce::{Reduction, WrongRun, reduce};
use crate::trials::{Progress, Trials};
use anyhow::{bail, ensure};
use reprise_harness::child::{self, Conclusion, Observation, Runner, Setting};
use reprise_harness::output::{self, Privacy};
use reprise_harness::terminal::counted;
use reprise_jit::PASSES;
use reprise_vm::Tier;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// After this the reducer stops with what it has.
const REDUCING_TIME: Duration = Duration::from_secs(120);

/// Stands for the step, if that is not known.
const UNKNOWN: &str = "unreduced";

pub struct Findings<'a> {
    target: &'a FuzzTarget<'a>,
    folder: &'a Path,
    pub kept: Vec<Kept>,
    /// The first failure that only a worker has seen.
    unconfirmed: Option<Case>,
}

pub struct Kept {
    pub step: String,
    pub file: PathBuf,
    /// Lines for people.
    pub verdict: String,
    /// How many programs have met it.
    pub programs: usize,
}

/// What is to be kept of a failure.
struct Case {
    step: String,
    verdict: String,
    extension: String,
    contents: Vec<u8>,
    clif: Option<String>,
}

impl Case {
    fn test(step: &str, verdict: String, contents: Vec<u8>) -> Case {
        Case { step: step.into(), verdict, extension: "bc".into(), contents, clif: None }
    }
}

impl<'a> Findings<'a> {
    pub fn new(target: &'a FuzzTarget, folder: &'a Path) -> Findings<'a> {
        Findings { target, folder, kept: Vec::new(), unconfirmed: None }
    }

    /// Returns the finding if it is a new one. `origin` says how to draw the program again.
    pub fn add(&mut self, failure: &Failure, origin: &str) -> anyhow::Result<Option<&Kept>> {
        let case = match &failure.fault {
            Fault::Behaviour { symptom, said } => match self.investigate(failure, said) {
                Ok(Some(case)) => case,
                Ok(None) => return Ok(None),
                // What has been seen is not lost to Ctrl-C, or to a reducer that gives up.
                Err(_) if child::is_interrupted() && !self.kept.is_empty() => return Ok(None),
                Err(error) => {
                    let verdict = format!("{symptom}\n{said}it is not reduced: {error:#}");
                    match self.bisect(failure) {
                        Ok((method, step)) => self.as_it_is(failure, &step, format!("{verdict}\nguilty: {method}"))?,
                        Err(_) => self.as_it_is(failure, UNKNOWN, verdict)?,
                    }
                }
            },
            Fault::Guard { step } => self.wrong_guard(failure, step)?,
            Fault::Nondeterministic { step } => {
                let verdict = format!("{step} is not deterministic: it makes other IR of the same request each time");
                self.as_it_is(failure, step, verdict)?
            }
            Fault::Unconfirmed(complaint) => self.as_it_is(
                failure,
                UNKNOWN,
                format!("{complaint}\nit is not reduced: `vm run` does not repeat that"),
            )?,
            Fault::Replay(problem) => self.as_it_is(failure, "replay", problem.clone())?,
            Fault::Interpreter { fate, baseline_too: false } => {
                self.as_it_is(failure, "interpreter", format!("the interpreter {fate}"))?
            }
            Fault::Interpreter { fate, baseline_too: true } => {
                let verdict =
                    format!("the interpreter {fate}; so does baseline code, so it is in the collector or the runtime");
                self.as_it_is(failure, "collector", verdict)?
            }
        };
        let mut contents = format!("; Found by {origin}.\n").into_bytes();
        contents.extend(case.contents);
        let case = Case { contents, ..case };
        if let Fault::Unconfirmed(_) = failure.fault {
            self.unconfirmed.get_or_insert(case);
            return Ok(None);
        }
        self.keep(case)
    }

    /// The search is over. What no real run has shown is a finding only if there is no better.
    pub fn finish(&mut self) -> anyhow::Result<Option<&Kept>> {
        match self.unconfirmed.take() {
            Some(case) if self.kept.is_empty() => self.keep(case),
            Some(_) | None => Ok(None),
        }
    }

    pub fn has_seen_anything(&self) -> bool {
        !self.kept.is_empty() || self.unconfirmed.is_some()
    }

    pub fn add_unloadable(&mut self, unloadable: Unloadable) -> anyhow::Result<Option<&Kept>> {
        let Unloadable { problem, extension, bytes } = unloadable;
        self.keep(Case { step: "load".into(), verdict: problem, extension, contents: bytes, clif: None })
    }

    /// Gives nothing for a known bug.
    fn investigate(&mut self, failure: &Failure, said: &str) -> anyhow::Result<Option<Case>> {
        if let Some(known) = self.known_pass(failure)? {
            self.kept[known].programs += 1;
            return Ok(None);
        }
        if let Some(wrong) = collector::in_interpreter(self.target, failure)? {
            return self.without_a_compiler(&failure.program, &wrong).map(Some);
        }
        ensure!(failure.variation.tier != Tier::Interp, "it does not go wrong every time");
        let file = &failure.program.file;
        let subject = self.target.subject(file, &failure.variation)?;
        let run = WrongRun { launcher: self.target.launcher, subject: &*subject, file };
        let finding = match reduce(run, failure.variation.tier, Progress::new(REDUCING_TIME, true))? {
            Reduction::Found(finding) => finding,
            Reduction::NothingDiffers => bail!("it does not go wrong every time"),
            Reduction::NotPinnedDown { .. } => bail!("no part of it goes wrong by itself"),
        };
        // What is said of the program that was drawn is of no use, since only the test is kept.
        let scratch_file = file.to_string_lossy();
        let mut verdict: Vec<&str> = finding.verdict.lines().collect();
        verdict.retain(|line| !line.starts_with("symptom:") && !line.contains(&*scratch_file));
        let size = format!("the test has {}", counted(finding.instructions, "instruction", "instructions"));
        verdict.extend(said.lines());
        verdict.push(&size);
        Ok(Some(Case {
            step: finding.step.to_string(),
            verdict: verdict.join("\n"),
            extension: "bc".into(),
            contents: finding.test.into(),
            clif: finding.clif,
        }))
    }

    fn without_a_compiler(&self, program: &Program, wrong: &WrongCollection) -> anyhow::Result<Case> {
        let (step, evidence) = match wrong.culprit(self.target, program)? {
            Culprit::Interpreter => {
                ("interpreter", "baseline code is right, so it is in the interpreter's roots or barrier")
            }
            Culprit::Collector => ("collector", "so does baseline code, so it is in the collector or the runtime"),
        };
        let smaller = if self.is_known(step) { None } else { wrong.shrink(self.target, program)? };
        let program = smaller.as_ref().unwrap_or(program);

        let seen = self.target.run(program, &wrong.variation, PATIENCE)?;
        let options = wrong.variation.collector.join(",");
        let mut verdict = format!("symptom:    {}\n", wrong.symptom);
        verdict += &format!("evidence:   the interpreter goes wrong with `-O {options}`; {evidence}\n");
        verdict += &last_words(&seen, &program.file);
        let contents = self.test_of(program, &wrong.variation, "")?;
        Ok(Case::test(step, verdict, contents))
    }

    /// Whether one of them names its step.
    pub fn has_a_culprit(&self) -> bool {
        self.kept.iter().any(|kept| kept.step != UNKNOWN)
    }

    fn is_known(&self, step: &str) -> bool {
        self.kept.iter().any(|kept| kept.step == step)
    }

    /// Its test has the flag `--check-guards`, since the guard may not fail in it.
    fn wrong_guard(&self, Failure { program, variation, .. }: &Failure, step: &str) -> anyhow::Result<Case> {
        let complaint = |seen: &Observation| match &seen.report.as_ref()?.conclusion {
            Conclusion::Refused { message, .. } if message.ends_with(step) => Some(message.clone()),
            Conclusion::Refused { .. } | Conclusion::Ended | Conclusion::Trapped { .. } => None,
        };
        let mut smaller = None;
        if !self.is_known(step) {
            let times = self.target.run(program, variation, PATIENCE)?.times;
            smaller = whole_program::shrink(self.target, program, variation, times, &|seen| complaint(seen).is_some())?;
        }
        let program = smaller.as_ref().unwrap_or(program);
        let verdict = complaint(&self.target.run(program, variation, PATIENCE)?).unwrap_or_default();
        let contents = self.test_of(program, variation, "")?;
        Ok(Case::test(step, verdict, contents))
    }

    /// A bug that depends on where objects lie may go with any edit. The whole run can still name its method and step.
    fn bisect(&self, failure: &Failure) -> anyhow::Result<(String, String)> {
        let file = &failure.program.file;
        let subject = self.target.subject(file, &failure.variation)?;
        let mut runner = Runner::new(&*subject)?;
        runner.reads_our_input = false;
        let mut trials = Trials::begin(&mut runner, subject.is_stressed(), None)?;
        trials.is_quiet = true;
        trials.added.push(Setting::Tier(failure.variation.tier));
        let Search::Found(suspect) = blame::search(&mut trials)? else { bail!("it does not go wrong every time") };
        let run = WrongRun { launcher: self.target.launcher, subject: &*subject, file };
        let step = blame::of_run(run, &mut trials, &suspect)?.step;
        Ok((suspect.method_name(), step.to_string()))
    }

    /// The finding in a pass without which this run is right. That costs one run, where reducing costs hundreds.
    fn known_pass(&self, failure: &Failure) -> anyhow::Result<Option<usize>> {
        for (index, Kept { step, .. }) in self.kept.iter().enumerate() {
            if PASSES.iter().all(|pass| pass.name != step) {
                continue;
            }
            let tally = &mut Tally::default();
            let without = [Setting::Options(format!("{step}=false"))];
            if self.target.judge(&failure.program, &failure.variation, &without, PATIENCE, tally)?.is_none() {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// The whole program.
    fn as_it_is(&self, failure: &Failure, step: &str, verdict: String) -> anyhow::Result<Case> {
        let Failure { program, variation, fault } = failure;
        let more = if matches!(fault, Fault::Replay(_) | Fault::Nondeterministic { .. }) {
            "; replay: identical\n"
        } else {
            ""
        };
        let contents = self.test_of(program, variation, more)?;
        Ok(Case::test(step, verdict, contents))
    }

    /// It expects what the reference run does, and has `more` comments.
    fn test_of(&self, program: &Program, variation: &Variation, more: &str) -> anyhow::Result<Vec<u8>> {
        let flags = self.target.flags_for(variation);
        let comments = test_comments(&[variation.tier], &flags, Some(&program.truth.behaviour))?;
        Ok(format!("{comments}{more}\n{}", program.text).into())
    }

    fn keep(&mut self, case: Case) -> anyhow::Result<Option<&Kept>> {
        if let Some(known) = self.kept.iter_mut().find(|kept| kept.step == case.step) {
            known.programs += 1;
            return Ok(None);
        }
        let mut files = vec![(&*case.extension, &case.contents[..])];
        if let Some(clif) = &case.clif {
            files.push(("clif", clif.as_bytes()));
        }
        let file = output::add(&self.folder.join(&case.step), &files, Privacy::Usual)?;
        self.kept.push(Kept { step: case.step, file, verdict: case.verdict, programs: 1 });
        Ok(self.kept.last())
    }
}
