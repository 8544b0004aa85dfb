//! Judges a program by real runs of `vm run`. A finding must fail as a test does, and not only within a worker.

use super::in_process::FILE_NAME;
use super::suspect::{Complaint, Suspect};
use super::tally::{Count, Tally};
use super::target::FuzzTarget;
use super::variation::Variation;
use crate::trials::{INTERPRETER, RARE_COLLECTIONS, no_dumps};
use anyhow::Result;
use reprise_harness::child::{Ending, Observation, Runner, Scratch, Setting, Subject, Symptom, Times};
use reprise_vm::Tier;
use reprise_workbench::bodies;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A run hangs if it takes longer than this. Most take milliseconds, but one with thousands of verified collections
/// takes seconds. The limit is far from both, so that what a seed tries does not depend on the machine or its load.
pub const PATIENCE: Times = Times { wall: Duration::from_secs(150), computing: Duration::from_secs(20) };

/// For a run that a worker has already waited for.
const SECOND_LOOK: Times = Times { computing: Duration::from_secs(1), ..PATIENCE };

pub struct Failure {
    pub program: Program,
    pub variation: Variation,
    pub fault: Fault,
}

pub enum Fault {
    /// The run does not do what the interpreter does. The VM may have said why, as it does of a bad reference.
    Behaviour { symptom: Symptom, said: String },
    /// A frame state is wrong after this step, though its guard may never fail.
    Guard { step: String },
    /// This step is not deterministic.
    Nondeterministic { step: String },
    /// A body does not compile to the same bytes again.
    Replay(String),
    /// The interpreter itself crashes or hangs.
    Interpreter { fate: String, baseline_too: bool },
    /// A worker has seen this, and no real run does.
    Unconfirmed(String),
}

/// A program in a scratch folder, with what it does in the interpreter.
pub struct Program {
    pub text: String,
    pub file: PathBuf,
    pub truth: Observation,
    _folder: Scratch,
}

impl FuzzTarget<'_> {
    /// Looks for a real run that shows what a worker has seen.
    pub fn confirm(&self, suspect: &Suspect, complaint: &Complaint) -> Result<Failure> {
        let checks_guards = matches!(complaint, Complaint::Guard(_));
        let asked = Variation { checks_guards, replays: false, ..suspect.variation.clone() };
        let limit = if let Complaint::Hangs = complaint { SECOND_LOOK } else { PATIENCE };
        let witnesses = suspect.witnesses()?;
        // A witness leaves some calls out, so its collections come at other moments.
        for variation in asked.at_every_moment() {
            for text in &witnesses {
                let program = self.interpret(text.clone(), &variation, PATIENCE)?;
                if let Some(fault) = self.fault_in(&program, &variation, complaint, limit)? {
                    return self.sharpen(Failure { program, variation, fault }, limit);
                }
            }
        }
        let program = self.interpret(witnesses[witnesses.len() - 1].clone(), &asked, PATIENCE)?;
        Ok(Failure { program, variation: asked, fault: Fault::Unconfirmed(complaint.to_string()) })
    }

    /// Makes a run that a worker has found right, and replays its bodies from a dump.
    pub fn replay(&self, run: &Suspect, tally: &mut Tally) -> Result<Option<Failure>> {
        let variation = run.variation.clone();
        let program = self.interpret(run.witnesses()?.swap_remove(0), &variation, PATIENCE)?;
        let fault = self.judge(&program, &variation, &[], PATIENCE, tally)?;
        Ok(fault.map(|fault| Failure { program, variation, fault }))
    }

    fn fault_in(
        &self,
        program: &Program,
        variation: &Variation,
        complaint: &Complaint,
        limit: Times,
    ) -> Result<Option<Fault>> {
        if program.truth.report.is_none() {
            let in_baseline = self.run(program, &variation.reference().in_tier(Tier::Profiling), limit)?;
            let fate = program.truth.behaviour.fate();
            return Ok(Some(Fault::Interpreter { fate, baseline_too: in_baseline.report.is_none() }));
        }
        let seen = self.judge(program, variation, &[], limit, &mut Tally::default())?;
        Ok(match complaint {
            Complaint::Differs(_) | Complaint::Hangs => seen,
            Complaint::Guard(wrong) => seen.and(Some(Fault::Guard { step: wrong.step.clone() })),
            Complaint::Nondeterministic(step) => Some(Fault::Nondeterministic { step: step.clone() }),
        })
    }

    /// The heap's verifier meets a bad reference sooner than the program does, and says more of it.
    fn sharpen(&self, failure: Failure, limit: Times) -> Result<Failure> {
        let (Fault::Behaviour { .. }, Some(variation)) = (&failure.fault, failure.variation.verified()) else {
            return Ok(failure);
        };
        Ok(match self.judge(&failure.program, &variation, &[], limit, &mut Tally::default())? {
            Some(fault @ Fault::Behaviour { symptom: Symptom::Other(_), .. }) => {
                Failure { variation, fault, ..failure }
            }
            _ => failure,
        })
    }

    /// The runs must add the tier.
    pub fn subject(&self, file: &Path, variation: &Variation) -> Result<Box<dyn Subject>> {
        self.launcher.program(file, &self.flags_for(variation), &[])
    }

    /// Makes the run that this variation is judged by.
    pub fn interpret(&self, text: String, variation: &Variation, limit: Times) -> Result<Program> {
        let folder = Scratch::new()?;
        let file = folder.write(FILE_NAME, &text)?;
        let subject = self.subject(&file, &variation.reference())?;
        let settings = [INTERPRETER, Setting::Options(RARE_COLLECTIONS.into()), no_dumps()];
        let truth = Runner::new(&*subject)?.run(&settings, limit)?;
        Ok(Program { text, file, truth, _folder: folder })
    }

    pub fn run(&self, program: &Program, variation: &Variation, limit: Times) -> Result<Observation> {
        let subject = self.subject(&program.file, variation)?;
        Runner::new(&*subject)?.run(&[Setting::Tier(variation.tier), Setting::Sync, no_dumps()], limit)
    }

    /// What is wrong with a run, if anything is. `more` comes after the user's flags.
    pub fn judge(
        &self,
        program: &Program,
        variation: &Variation,
        more: &[Setting],
        limit: Times,
        tally: &mut Tally,
    ) -> Result<Option<Fault>> {
        let subject = self.subject(&program.file, variation)?;
        let runner = Runner::new(&*subject)?;
        let mut settings = vec![Setting::Tier(variation.tier), Setting::Sync, no_dumps()];
        if variation.replays {
            settings.extend(bodies::dumping(&runner));
        }
        settings.extend_from_slice(more);
        let seen = runner.run(&settings, limit)?;

        if let Some(symptom) = seen.behaviour.departure(&program.truth.behaviour) {
            return Ok(Some(Fault::Behaviour { symptom, said: last_words(&seen, &program.file) }));
        }
        if variation.replays {
            match bodies::replay(&runner) {
                Ok(bodies) => tally.add(Count::Replays, bodies),
                Err(problem) => return Ok(Some(Fault::Replay(format!("{problem:#}")))),
            }
        }
        Ok(None)
    }
}

/// What the VM said as it crashed, as lines of a verdict.
pub fn last_words(run: &Observation, file: &Path) -> String {
    let mut text = String::new();
    if let Ending::Signal(_) = run.behaviour.ending {
        for line in run.channel.messages().lines() {
            text += &format!("{:12}{}\n", "said:", without_places(line.trim_start_matches("vm: "), file));
        }
    }
    text
}

/// Leaves out each ` (FILE:LINE)`, since the file is not kept.
fn without_places(line: &str, file: &Path) -> String {
    let start = format!(" ({}:", file.display());
    let mut parts = line.split(&start);
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        text += part.split_once(')').map_or(part, |(_, rest)| rest);
    }
    text
}
