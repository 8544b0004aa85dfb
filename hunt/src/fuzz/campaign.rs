//! Takes what has come of each program, in order: it counts it, keeps it in the corpus, or makes a finding of it.

use super::batch::Tried;
use super::corpus::Corpus;
use super::findings::{Findings, Kept};
use super::progress::Progress;
use super::protocol::Outcome;
use super::tally::{Count, Tally};
use reprise_bytecode::printable;
use reprise_harness::error::usage;
use reprise_harness::terminal::{BOLD_RED, counted};

/// If the VM refuses the user's flags for so many programs and takes them for none, they are a mistake.
const MOST_REFUSALS: u64 = 500;

/// After a finding that names no step, `--first` tries so many more programs for one that does.
const PROGRAMS_FOR_A_CULPRIT: u64 = 2_000;

pub struct Campaign<'a> {
    seed: u64,
    pub tally: Tally,
    pub corpus: Corpus,
    pub findings: Findings<'a>,
    tried_since_finding: u64,
    /// Why the VM last refused the user's flags.
    refusal: Option<String>,
    progress: Progress,
}

impl<'a> Campaign<'a> {
    pub fn new(seed: u64, corpus: Corpus, findings: Findings<'a>) -> Campaign<'a> {
        let progress = Progress::start();
        Campaign { seed, tally: Tally::default(), corpus, findings, tried_since_finding: 0, refusal: None, progress }
    }

    pub fn finish(&mut self) -> anyhow::Result<()> {
        self.check_flags()?;
        if let Some(kept) = self.findings.finish()? {
            self.progress.print(&describe(kept, "found"))?;
        }
        self.progress.clear();
        Ok(())
    }

    pub fn take(&mut self, Tried { number, trial, failure }: Tried) -> anyhow::Result<()> {
        self.tally.merge(trial.tally);
        self.tried_since_finding += u64::from(self.findings.has_seen_anything());
        if let Some((mutant, features)) = trial.novelty {
            self.corpus.offer(mutant, features);
        }
        let found = counted(self.findings.kept.len(), "finding", "findings");
        let state = format!("{number} programs, {} bodies, {found}", self.tally.get(Count::Bodies));
        let new = match (trial.outcome, failure) {
            (_, Some(failure)) => {
                self.progress.show(format!("{state}; reducing program {number}"));
                self.findings.add(&failure, &format!("`vm fuzz --seed {}`, in program {number}", self.seed))?
            }
            (Outcome::Refused(message), None) => {
                self.refusal = Some(message);
                if number >= MOST_REFUSALS {
                    self.check_flags()?;
                }
                None
            }
            (Outcome::Unloadable(unloadable), None) => self.findings.add_unloadable(unloadable)?,
            (Outcome::Agreed | Outcome::ToReplay(_) | Outcome::Suspected(..), None) => None,
        };
        if let Some(kept) = new {
            self.progress.print(&describe(kept, &format!("found in program {number}")))?;
        }
        self.progress.show(state);
        Ok(())
    }

    pub fn has_its_first(&self) -> bool {
        self.findings.has_a_culprit() || self.tried_since_finding > PROGRAMS_FOR_A_CULPRIT
    }

    fn check_flags(&self) -> anyhow::Result<()> {
        match &self.refusal {
            Some(message) if self.tally.get(Count::Programs) == 0 => Err(usage(format!(
                "{message}\nThe fuzzer's programs have the methods m0, m1 and so on, and the large ones also main."
            ))),
            _ => Ok(()),
        }
    }
}

fn describe(Kept { file, verdict, .. }: &Kept, heading: &str) -> String {
    let mut text = format!("{BOLD_RED}{heading}{BOLD_RED:#}: {}\n", file.display());
    for line in verdict.lines() {
        text += &format!("    {}\n", printable(line));
    }
    text
}
