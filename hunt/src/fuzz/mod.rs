//! Draws random programs, and looks for one that does something else when it is compiled, or when collections come.
//!
//! ```text
//!   generator --+              +--> interpreter ------+
//!               +--> specimen -+                      +--> trial --> findings --> a reduced test
//!   smith ------+              +--> each `variation` -+
//! ```
//!
//! Every core tries programs, but their outcomes are taken in order. So a seed gives the same findings on any machine.

mod collector;
mod findings;
mod generator;
mod progress;
mod smith;
pub mod specimen;
mod tally;
mod trial;
mod variation;

pub use trial::FuzzTarget;

use findings::{Findings, Kept};
use progress::Progress;
use reprise_bytecode::printable;
use reprise_dump::say;
use reprise_harness::child;
use reprise_harness::error::{Exit, status, usage};
use reprise_harness::output;
use reprise_harness::parallel::Threads;
use reprise_harness::terminal::{BOLD, BOLD_RED, counted};
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use tally::{Count, Tally};
use trial::Outcome;

/// If the VM refuses the user's flags for so many programs and takes them for none, they are a mistake.
const MOST_REFUSALS: u64 = 20;

pub struct Fuzz<'a> {
    pub target: FuzzTarget<'a>,
    /// Without one, it is drawn.
    pub seed: Option<u64>,
    /// It ends at the first of these limits.
    pub time: Option<Duration>,
    pub programs: Option<u64>,
    pub until_first_finding: bool,
    pub folder: PathBuf,
    pub threads: Threads,
}

/// What has come of the programs so far.
struct Campaign<'a> {
    seed: u64,
    tally: Tally,
    findings: Findings<'a>,
    /// Why the VM last refused the user's flags.
    refusal: Option<String>,
    progress: Progress,
}

impl Fuzz<'_> {
    pub fn execute(&self) -> Exit {
        output::make_folder(&self.folder)?;
        child::catch_interrupts()?;
        let seed = self.seed.unwrap_or_else(|| fastrand::u32(..).into());
        say(format_args!("fuzzing with seed {seed}; Ctrl-C stops"));

        let started = Instant::now();
        let mut campaign = Campaign {
            seed,
            tally: Tally::default(),
            findings: Findings::new(&self.target, &self.folder),
            refusal: None,
            progress: Progress::start(),
        };
        self.search(&mut campaign, started)?;
        campaign.check_flags()?;
        let Campaign { tally, findings, progress, .. } = campaign;
        drop(progress);
        report(seed, started.elapsed(), &tally, &findings.kept)
    }

    fn search(&self, campaign: &mut Campaign, started: Instant) -> anyhow::Result<()> {
        let has_enough = AtomicBool::new(false);
        let is_late = || self.time.is_some_and(|time| started.elapsed() >= time);
        let goes_on = |_: &u64| !has_enough.load(Relaxed) && !is_late() && !child::is_interrupted();
        let seed = campaign.seed;
        let try_program = |&number: &u64| {
            let mut tally = Tally::default();
            let outcome = self.target.try_program(seed, number, &mut tally);
            (outcome, tally)
        };
        let numbers = (1..=self.programs.unwrap_or(u64::MAX)).take_while(goes_on);
        self.threads.stream(numbers, try_program, |number, (outcome, tally)| {
            // Ctrl-C has reached the runs too, so their ends mean nothing.
            if has_enough.load(Relaxed) || child::is_interrupted() {
                return Ok(());
            }
            campaign.tally.merge(tally);
            campaign.take(number, outcome?)?;
            let has_findings = !campaign.findings.kept.is_empty();
            has_enough.store(has_findings && (self.until_first_finding || is_late()), Relaxed);
            Ok(())
        })
    }
}

impl Campaign<'_> {
    fn take(&mut self, number: u64, outcome: Outcome) -> anyhow::Result<()> {
        let found = counted(self.findings.kept.len(), "finding", "findings");
        let state = format!("{number} programs, {} bodies, {found}", self.tally.get(Count::Bodies));
        let new = match outcome {
            Outcome::Agreed => None,
            Outcome::Refused(message) => {
                self.refusal = Some(message);
                if number >= MOST_REFUSALS {
                    self.check_flags()?;
                }
                None
            }
            Outcome::Unloadable(unloadable) => self.findings.add_unloadable(unloadable)?,
            Outcome::Failed(failure) => {
                self.progress.show(format!("{state}; reducing program {number}"));
                self.findings.add(&failure, &format!("`vm fuzz --seed {}`, in program {number}", self.seed))?
            }
        };
        if let Some(Kept { file, verdict, .. }) = new {
            let mut text = format!("{BOLD_RED}found{BOLD_RED:#} in program {number}: {}\n", file.display());
            for line in verdict.lines() {
                text += &format!("    {}\n", printable(line));
            }
            self.progress.print(&text)?;
        }
        self.progress.show(state);
        Ok(())
    }

    fn check_flags(&self) -> anyhow::Result<()> {
        match &self.refusal {
            Some(message) if self.tally.get(Count::Programs) == 0 => {
                Err(usage(format!("{message}\nThe fuzzer's programs have the methods main, m0, m1 and so on.")))
            }
            _ => Ok(()),
        }
    }
}

fn report(seed: u64, took: Duration, tally: &Tally, findings: &[Kept]) -> Exit {
    let mut out = anstream::stdout().lock();
    let how = if child::is_interrupted() { "interrupted after" } else { "for" };
    writeln!(out, "seed:        {seed}, {how} {} s\n{tally}", took.as_secs())?;
    for Kept { step, file, programs, .. } in findings {
        writeln!(out, "{}: in step {step}, met by {}", file.display(), counted(*programs, "program", "programs"))?;
    }
    if findings.is_empty() {
        writeln!(out, "{BOLD}nothing found{BOLD:#}")?;
        return Ok(0);
    }
    writeln!(out, "{BOLD}{}{BOLD:#}", counted(findings.len(), "finding", "findings"))?;
    Ok(status::FAILED)
}
