//! Runs one program in the interpreter and in its variations, and judges what they do.

use super::specimen::{self, Source, Unloadable};
use super::tally::{Count, Tally};
use super::variation::Variation;
use crate::trials::{INTERPRETER, RARE_COLLECTIONS, no_dumps};
use reprise_harness::child::{
    Conclusion, Ending, Launcher, Observation, Runner, Scratch, Setting, Subject, Symptom, Times,
};
use reprise_harness::error::status;
use reprise_vm::Tier;
use reprise_workbench::bodies;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A run hangs if it takes longer than this. Most take milliseconds, but one with thousands of verified collections
/// takes seconds. The limit is far from both, so that what a seed tries does not depend on the machine or its load.
pub const PATIENCE: Times = Times { wall: Duration::from_secs(150), computing: Duration::from_secs(20) };

/// What the user asked of every run. It has the last word over a variation.
pub struct FuzzTarget<'a> {
    pub launcher: &'a dyn Launcher,
    pub tier: Option<Tier>,
    /// Flags of `vm run`, without the tier.
    pub flags: Vec<String>,
}

pub enum Outcome {
    Agreed,
    /// The user's flags do not go with this program, as when a pattern matches none of its methods.
    Refused(String),
    Unloadable(Unloadable),
    Failed(Box<Failure>),
}

pub struct Failure {
    pub program: Program,
    pub variation: Variation,
    pub fault: Fault,
}

pub enum Fault {
    /// The run does not do what the interpreter does. The VM may have said why, as it does of a bad reference.
    Behaviour { symptom: Symptom, said: String },
    /// A body does not compile to the same bytes again.
    Replay(String),
    /// The interpreter itself crashes or hangs.
    Interpreter(String),
}

/// A program in a scratch folder, with what it does in the interpreter.
pub struct Program {
    pub text: String,
    pub file: PathBuf,
    pub truth: Observation,
    _folder: Scratch,
}

impl FuzzTarget<'_> {
    /// It stops at the first variation that fails.
    pub fn try_program(&self, seed: u64, number: u64, tally: &mut Tally) -> anyhow::Result<Outcome> {
        let mut rng = specimen::rng(seed, number);
        let source = Source::of(number);
        let text = match specimen::draw(source, &mut rng) {
            Ok(text) => text,
            Err(unloadable) => return Ok(Outcome::Unloadable(unloadable)),
        };
        let program = self.interpret(text, PATIENCE)?;
        let truth = &program.truth;
        match truth.report.as_ref().map(|report| &report.conclusion) {
            Some(Conclusion::Refused { message, status: status::USAGE }) => {
                return Ok(Outcome::Refused(message.clone()));
            }
            Some(_) => truth.check_accepted()?,
            None => {
                let fault = Fault::Interpreter(truth.behaviour.fate());
                return Ok(Outcome::Failed(Box::new(Failure { program, variation: Variation::reference(), fault })));
            }
        }
        tally.add_program(source, truth);

        for mut variation in Variation::draw_all(truth.count("allocated_bytes"), &mut rng) {
            if variation.tier != Tier::Interp {
                variation.tier = self.tier.unwrap_or(variation.tier);
            }
            if let Some(fault) = self.judge(&program, &variation, &[], tally)? {
                return Ok(Outcome::Failed(Box::new(self.sharpen(Failure { program, variation, fault })?)));
            }
        }
        Ok(Outcome::Agreed)
    }

    /// The heap's verifier meets a bad reference sooner than the program does, and says more of it.
    fn sharpen(&self, failure: Failure) -> anyhow::Result<Failure> {
        let Some(variation) = failure.variation.verified() else { return Ok(failure) };
        Ok(match self.judge(&failure.program, &variation, &[], &mut Tally::default())? {
            Some(fault @ Fault::Behaviour { symptom: Symptom::Other(_), .. }) => {
                Failure { variation, fault, ..failure }
            }
            _ => failure,
        })
    }

    /// The flags that a test must state to be run in this way.
    pub fn flags_for(&self, variation: &Variation) -> Vec<String> {
        [self.launcher.spell(&variation.settings()), self.flags.clone()].concat()
    }

    /// The runs must add the tier.
    pub fn subject(&self, file: &Path, variation: &Variation) -> anyhow::Result<Box<dyn Subject>> {
        self.launcher.program(file, &self.flags_for(variation), &[])
    }

    /// The run needs neither a compiler nor the collector, since no program fills its nursery.
    pub fn interpret(&self, text: String, limit: Times) -> anyhow::Result<Program> {
        let folder = Scratch::new()?;
        let file = folder.write("fuzz.bc", &text)?;
        let subject = self.subject(&file, &Variation::reference())?;
        let settings = [INTERPRETER, Setting::Options(RARE_COLLECTIONS.into()), no_dumps()];
        let truth = Runner::new(&*subject)?.run(&settings, limit)?;
        Ok(Program { text, file, truth, _folder: folder })
    }

    pub fn run(&self, program: &Program, variation: &Variation, limit: Times) -> anyhow::Result<Observation> {
        let subject = self.subject(&program.file, variation)?;
        Runner::new(&*subject)?.run(&[Setting::Tier(variation.tier), Setting::Sync, no_dumps()], limit)
    }

    /// What is wrong with a run, if anything is. `more` comes after the user's flags.
    pub fn judge(
        &self,
        program: &Program,
        variation: &Variation,
        more: &[Setting],
        tally: &mut Tally,
    ) -> anyhow::Result<Option<Fault>> {
        let subject = self.subject(&program.file, variation)?;
        let runner = Runner::new(&*subject)?;
        let mut settings = vec![Setting::Tier(variation.tier), Setting::Sync, Setting::CountRewrites, no_dumps()];
        if variation.replays {
            settings.extend(bodies::dumping(&runner));
        }
        settings.extend_from_slice(more);
        let seen = runner.run(&settings, PATIENCE)?;
        tally.add_run(&seen);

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
