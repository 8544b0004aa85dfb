//! Runs a program with and without some options, and answers two questions: does it behave the same, and is it faster?
//!
//! Every run waits for the compiler, so each side has the same bodies every time. Operations are counted in runs of
//! their own, since counting makes the code larger and slower.

pub mod ratio;
mod table;

use anyhow::{Context, bail};
use reprise_bytecode::printable;
use reprise_dump::say;
use reprise_harness::child::{
    Behaviour, EXACT_NANS, Ending, Follower, Report, Runner, Setting, Subject, Symptom, Times,
};
use reprise_harness::error::{Exit, status};
use reprise_harness::terminal::{BOLD_RED, GREEN};
use reprise_vm::Tier;
use std::io::Write;
use std::time::Duration;
use table::Measurements;

/// An option may turn the compiler off, so a run hangs only when it is this many times slower than the first.
const SLOWDOWN: u32 = 200;

pub struct Compare<'a> {
    /// It has the options that both sides share.
    pub subject: &'a dyn Subject,
    /// The options of one side alone, each as `NAME=VALUE,...`.
    pub options: Vec<String>,
    /// How many times each side is timed.
    pub pairs: usize,
    /// After this a run counts as a hang.
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Without,
    With,
}

/// Why there are no measurements.
enum Stop {
    Differs(Symptom),
    Error(anyhow::Error),
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Stop {
        Stop::Error(error)
    }
}

struct Comparison<'a> {
    options: &'a [String],
    runner: Runner<'a>,
    /// What the program does without the options.
    baseline: Behaviour,
    patience: Times,
}

impl Compare<'_> {
    pub fn execute(&self) -> Exit {
        let mut comparison = self.begin()?;
        let mut measured = comparison.measure(self.pairs);
        // Exact NaNs would change the times, so they are tried only when they may be needed.
        if matches!(measured, Err(Stop::Differs(_))) && comparison.make_nans_exact()? {
            measured = comparison.measure(self.pairs);
            if measured.is_ok() {
                say(format_args!("the program shows the bits of a NaN, so both sides have `{EXACT_NANS}`"));
            }
        }
        let mut out = anstream::stdout().lock();
        match measured {
            Ok([without, with]) => {
                writeln!(out, "{GREEN}behaviour: the same{GREEN:#}\n")?;
                table::write(&mut out, &without, &with)?;
                Ok(0)
            }
            Err(Stop::Differs(symptom)) => {
                let symptom = printable(&symptom.to_string());
                writeln!(out, "{BOLD_RED}behaviour: differs{BOLD_RED:#}\nwith the options, {symptom}")?;
                out.flush()?;
                writeln!(out, "{}", comparison.ask_the_interpreter()?)?;
                Ok(status::FAILED)
            }
            Err(Stop::Error(error)) => Err(error),
        }
    }

    /// Learns what the program does without the options, and checks that it always does.
    fn begin(&self) -> anyhow::Result<Comparison<'_>> {
        let mut runner = Runner::new(self.subject)?;
        runner.compares_tiers = false;
        let first = runner.first_run(&common_settings(), self.timeout)?;
        let patience = match self.timeout {
            Some(limit) => Times::wall(limit),
            None => first.times.patience(SLOWDOWN),
        };
        let mut baseline = first.behaviour;
        runner.repeat(&mut baseline, &common_settings(), patience)?;
        if baseline.stderr_varies {
            say(format_args!("the program's standard error varies from run to run, and is not compared"));
        }
        Ok(Comparison { options: &self.options, runner, baseline, patience })
    }
}

fn common_settings() -> Vec<Setting> {
    vec![Setting::DumpAgent("none".into()), Setting::Sync]
}

impl Comparison<'_> {
    /// Gives the side without the options first.
    fn measure(&self, pairs: usize) -> Result<[Measurements; 2], Stop> {
        let mut without = Vec::new();
        let mut with = Vec::new();
        // The sides take turns to go first, so that neither gains by a machine that is warming up or slowing down.
        for pair in 0..pairs {
            if pair % 2 == 0 {
                with.push(self.run(Side::With, &[])?);
                without.push(self.run(Side::Without, &[])?);
            } else {
                without.push(self.run(Side::Without, &[])?);
                with.push(self.run(Side::With, &[])?);
            }
        }
        Ok([
            Measurements { operations: self.count_operations(Side::Without)?, timed: without },
            Measurements { operations: self.count_operations(Side::With)?, timed: with },
        ])
    }

    /// Takes a new baseline. Returns false if that ends otherwise than the old one, as when it strays from the tape.
    fn make_nans_exact(&mut self) -> anyhow::Result<bool> {
        self.runner.compares_tiers = true;
        let exact = self.runner.run(&common_settings(), self.patience)?.behaviour;
        if exact.trap != self.baseline.trap || exact.ending == Ending::Stopped {
            self.runner.compares_tiers = false;
            return Ok(false);
        }
        self.baseline = Behaviour { stderr_varies: self.baseline.stderr_varies, ..exact };
        Ok(true)
    }

    fn count_operations(&self, side: Side) -> Result<u64, Stop> {
        let report = self.run(side, &[Setting::Options("count-operations=true".into())])?;
        Ok(report.count("executed_operations"))
    }

    /// Every run is checked against the baseline.
    fn run(&self, side: Side, more: &[Setting]) -> Result<Report, Stop> {
        let mut follower = Follower::new(&self.baseline);
        let running = self.runner.start(&[&self.settings(side), more].concat())?;
        let seen = running.finish(|run| follower.has_strayed(&run.stdout.bytes) || run.exceeds(self.patience))?;
        seen.check_accepted()?;
        match seen.behaviour.departure_from(&self.baseline, "the baseline's") {
            Some(symptom) if side == Side::With => Err(Stop::Differs(symptom)),
            Some(symptom) => {
                Err(anyhow::anyhow!("the program is not deterministic: in another run without the options, {symptom}")
                    .into())
            }
            None => {
                let ending = seen.behaviour.ending;
                Ok(seen.report.with_context(|| format!("the program {ending} with and without the options"))?)
            }
        }
    }

    fn settings(&self, side: Side) -> Vec<Setting> {
        let mut settings = common_settings();
        if side == Side::With {
            settings.extend(self.options.iter().cloned().map(Setting::Options));
        }
        settings
    }

    /// Says which side is wrong. Leaving a faulty pass out changes the behaviour too, and for the better.
    fn ask_the_interpreter(&self) -> anyhow::Result<&'static str> {
        let mut settings = common_settings();
        settings.push(Setting::Tier(Tier::Interp));
        let seen = self.runner.run(&settings, self.patience)?;
        if seen.behaviour.ending == Ending::Stopped {
            bail!("the interpreter, which would tell the right side from the wrong one, ran out of time");
        }
        Ok(match seen.behaviour.departure_from(&self.baseline, "the baseline's") {
            None => "The interpreter agrees with the baseline. To find the fault, give `vm bisect` the same options.",
            Some(_) => {
                "The baseline differs from the interpreter. To find its fault, run `vm bisect` without the options."
            }
        })
    }
}
