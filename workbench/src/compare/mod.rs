//! Runs programs with and without a change, which is some options or this build, and answers two questions: do they
//! behave the same, and which side is faster?
//!
//! First each program is checked and counted. Then come rounds, in which each has one pair of timed runs. So every
//! program meets the machine in all its moods, and Ctrl-C leaves as much of one as of another.

mod comparison;
mod json;
mod programs;
mod progress;
pub mod ratio;
mod results;
pub mod sides;
mod table;
pub mod verdict;

pub use comparison::Change;
pub use programs::Program;

use anyhow::anyhow;
use comparison::Comparison;
use programs::Plan;
use reprise_harness::child::{self, Launcher, Runner, Subject};
use reprise_harness::error::{Exit, status};
use results::{Outcome, Results, Row};
use sides::Sides;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Unless the user says how many, there are this many rounds, and more until they have taken this long.
const FEWEST_ROUNDS: usize = 10;
const SHORTEST_TIMING: Duration = Duration::from_secs(3);

/// One program that never ends must not hold up a whole folder.
const FIRST_LIMIT_IN_A_FOLDER: Duration = Duration::from_secs(120);

pub struct Compare {
    pub change: Change,
    pub names: Sides<String>,
    /// How many times each side is timed.
    pub pairs: Option<usize>,
    /// After this a run counts as a hang.
    pub timeout: Option<Duration>,
    pub json: bool,
}

impl Compare {
    /// `subject` runs the `program`, with the options that both sides share. It reads our input.
    pub fn one_program(&self, program: Program, subject: &dyn Subject) -> Exit {
        let mut entry =
            Entry::check(program, Comparison::begin(&self.change, Runner::new(subject)?, self.timeout, None));
        self.time(std::slice::from_mut(&mut entry))?;
        if let Outcome::Failed(error) = entry.row.outcome {
            return Err(error);
        }
        self.report(vec![entry], table::write_program)
    }

    /// `default_args` are for the programs that have none of their own.
    pub fn folders(&self, folders: &[PathBuf], launcher: &dyn Launcher, default_args: &[String]) -> Exit {
        let mut programs = Vec::new();
        for folder in folders {
            programs.extend(programs::find(folder)?);
        }
        let plans: Vec<anyhow::Result<Plan>> =
            programs.iter_mut().map(|program| program.plan(launcher, default_args)).collect();

        let mut entries = Vec::new();
        for (program, plan) in programs.into_iter().zip(&plans) {
            let _progress = progress::show(&format!("checking {}", program.path.display()));
            entries.push(match plan {
                Ok(Plan::Run { subject, input }) => Entry::check(program, self.begin_in_folder(&**subject, input)),
                Ok(Plan::Skip(why)) => Entry::unmeasured(program, Outcome::Skipped(why.clone())),
                Err(error) => Entry::unmeasured(program, Outcome::Failed(anyhow!("{error:#}"))),
            });
        }
        self.time(&mut entries)?;
        self.report(entries, table::write_folder)
    }

    fn begin_in_folder<'a>(&'a self, subject: &'a dyn Subject, input: &str) -> anyhow::Result<Comparison<'a>> {
        let mut runner = Runner::isolated(subject, input)?;
        runner.reads_our_input = false;
        Comparison::begin(&self.change, runner, self.timeout, Some(FIRST_LIMIT_IN_A_FOLDER))
    }

    fn time(&self, entries: &mut [Entry]) -> io::Result<()> {
        // Until now there was nothing to report.
        child::catch_interrupts()?;
        let started = Instant::now();
        let mut rounds = 0;
        while entries.iter().any(Entry::is_timed) && !self.has_enough(rounds, started) {
            rounds += 1;
            let _progress = progress::show(&format!("timing, round {rounds}; Ctrl-C ends with a report"));
            for entry in entries.iter_mut() {
                entry.time_a_pair();
                if child::is_interrupted() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// This never looks at the ratios. To stop as soon as they show a difference would find one in any noise.
    fn has_enough(&self, rounds: usize, started: Instant) -> bool {
        match self.pairs {
            Some(pairs) => rounds >= pairs,
            None => rounds >= FEWEST_ROUNDS && started.elapsed() >= SHORTEST_TIMING,
        }
    }

    fn report(&self, entries: Vec<Entry>, write_table: fn(&mut dyn Write, &Results) -> io::Result<()>) -> Exit {
        let rows = entries.into_iter().map(|entry| entry.row).collect();
        let results = Results { names: self.names.clone(), rows, was_interrupted: child::is_interrupted() };
        let write = if self.json { json::write } else { write_table };
        write(&mut anstream::stdout().lock(), &results)?;
        if !results.has_passed() {
            Ok(status::FAILED)
        } else if results.was_interrupted {
            Ok(status::INTERRUPTED)
        } else {
            Ok(0)
        }
    }
}

/// A program on its way through the rounds.
struct Entry<'a> {
    row: Row,
    /// Missing if it could not begin.
    comparison: Option<Comparison<'a>>,
}

impl<'a> Entry<'a> {
    fn unmeasured(program: Program, outcome: Outcome) -> Entry<'a> {
        Entry { row: Row { program, outcome }, comparison: None }
    }

    fn check(program: Program, begun: anyhow::Result<Comparison<'a>>) -> Entry<'a> {
        let mut comparison = match begun {
            Ok(comparison) => comparison,
            Err(error) => return Entry::unmeasured(program, Outcome::Failed(error)),
        };
        let outcome = match comparison.count() {
            Ok(measured) => Outcome::Same(measured),
            Err(stop) => comparison.outcome_of(stop),
        };
        Entry { row: Row { program, outcome }, comparison: Some(comparison) }
    }

    fn is_timed(&self) -> bool {
        matches!(self.row.outcome, Outcome::Same(_))
    }

    fn time_a_pair(&mut self) {
        let Outcome::Same(measured) = &mut self.row.outcome else { return };
        let Some(comparison) = &mut self.comparison else { return };
        match comparison.time_a_pair() {
            Ok(pair) => measured.pairs.push(pair),
            // Ctrl-C has reached the run too, so its end means nothing.
            Err(_) if child::is_interrupted() => {}
            Err(stop) => self.row.outcome = comparison.outcome_of(stop),
        }
    }
}
