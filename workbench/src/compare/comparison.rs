//! The runs of one program, on both sides. Each is checked against what the program first did on the baseline's side.
//!
//! Every run waits for the compiler, so each side has the same bodies every time. Operations are counted in runs of
//! their own, since counting makes the code larger and slower.

use super::results::{Counts, Measurements, Outcome, RunTimes};
use super::sides::{Side, Sides};
use anyhow::{Context, anyhow};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use reprise_harness::child::{Behaviour, EXACT_NANS, Ending, Follower, Report, Runner, Setting, Symptom, Times};
use reprise_vm::Tier;
use std::path::PathBuf;
use std::time::Duration;

/// An option may turn the compiler off, so a run hangs only when it is this many times slower than the first.
const SLOWDOWN: u32 = 200;

/// The time of a run that is shorter than this on both sides is mostly that of its first page faults.
pub const SHORTEST_RUN: Duration = Duration::from_micros(250);

/// What sets the sides apart.
pub struct Change {
    /// Those of the side `with` alone, each as `NAME=VALUE,...`.
    pub options: Vec<String>,
    /// The absolute path of the `vm` that runs the side `without`.
    pub other_build: Option<PathBuf>,
}

/// Why a program cannot be measured.
pub enum Stop {
    Differs(Symptom),
    Error(anyhow::Error),
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Stop {
        Stop::Error(error)
    }
}

pub struct Comparison<'a> {
    change: &'a Change,
    runner: Runner<'a>,
    /// What the program does on the side `without`.
    baseline: Behaviour,
    patience: Times,
}

fn common_settings() -> Vec<Setting> {
    vec![Setting::DumpAgent("none".into()), Setting::Sync]
}

impl<'a> Comparison<'a> {
    /// Learns what the program does on the baseline's side, and checks that it always does. After `timeout` any run
    /// counts as a hang. Without one, the first run has `first_limit`.
    pub fn begin(
        change: &'a Change,
        mut runner: Runner<'a>,
        timeout: Option<Duration>,
        first_limit: Option<Duration>,
    ) -> anyhow::Result<Comparison<'a>> {
        runner.compares_tiers = false;
        runner.other_build = change.other_build.clone();
        let first = runner.first_run(&common_settings(), timeout.or(first_limit))?;
        let patience = match timeout {
            Some(limit) => Times::wall(limit),
            None => first.times.patience(SLOWDOWN),
        };
        let mut baseline = first.behaviour;
        runner.repeat(&mut baseline, &common_settings(), patience)?;
        Ok(Comparison { change, runner, baseline, patience })
    }

    /// Checks that the sides agree, and takes all the measurements that are not times.
    pub fn count(&mut self) -> Result<Measurements, Stop> {
        let mut counted = self.try_to_count();
        // One build need not be able to play another's tape.
        if counted.is_err() && self.change.other_build.is_some() && self.runner.plays_back {
            self.make_host_calls_real()?;
            counted = self.try_to_count();
        }
        // Exact NaNs would change the times, so they are tried only when they may be needed.
        if matches!(counted, Err(Stop::Differs(_))) && self.make_nans_exact()? {
            counted = self.try_to_count();
        }
        counted
    }

    fn try_to_count(&mut self) -> Result<Measurements, Stop> {
        let with = self.run(Side::With, &[])?;
        let without = self.run(Side::Without, &[])?;
        Ok(Measurements {
            counts: Sides { without: self.counts(Side::Without, &without)?, with: self.counts(Side::With, &with)? },
            is_too_short: without.computing.max(with.computing) < SHORTEST_RUN,
            notes: self.notes(),
            pairs: Vec::new(),
        })
    }

    fn counts(&mut self, side: Side, plain: &Report) -> Result<Counts, Stop> {
        let counting = self.run(side, &[Setting::Options("count-operations=true".into())])?;
        Ok(Counts {
            operations: counting.count("executed_operations"),
            code_bytes: plain.count("code_bytes"),
            bodies: plain.bodies(),
            deoptimisations: plain.count("deoptimisations"),
        })
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.baseline.ending != Ending::Status(0) {
            notes.push(format!("on both sides the program {}", self.baseline.fate()));
        }
        if self.baseline.stderr_varies {
            notes.push("the program's standard error varies from run to run, and is not compared".into());
        }
        if self.runner.compares_tiers {
            notes.push(format!("the program shows the bits of a NaN, so both sides have `{EXACT_NANS}`"));
        }
        notes
    }

    /// Takes a new baseline.
    fn make_host_calls_real(&mut self) -> anyhow::Result<()> {
        self.runner.plays_back = false;
        self.turn_to(Side::Without);
        self.baseline = self.runner.run(&common_settings(), self.patience)?.behaviour;
        self.baseline.confirm(&self.runner.run(&common_settings(), self.patience)?.behaviour)
    }

    /// Takes a new baseline. Returns false if that ends otherwise than the old one, as when it strays from the tape.
    fn make_nans_exact(&mut self) -> anyhow::Result<bool> {
        self.runner.compares_tiers = true;
        self.turn_to(Side::Without);
        let exact = self.runner.run(&common_settings(), self.patience)?;
        if exact.behaviour.trap != self.baseline.trap || exact.check_whole().is_err() {
            self.runner.compares_tiers = false;
            return Ok(false);
        }
        self.baseline = Behaviour { stderr_varies: self.baseline.stderr_varies, ..exact.behaviour };
        Ok(true)
    }

    pub fn time_a_pair(&mut self) -> Result<Sides<RunTimes>, Stop> {
        let first = Side::at_random(&mut fastrand::Rng::new());
        Sides::in_order(first, |side| self.time(side))
    }

    fn time(&mut self, side: Side) -> Result<RunTimes, Stop> {
        let before = time_of_children()?;
        let report = self.run(side, &[])?;
        Ok(RunTimes {
            run: report.computing,
            compile: Duration::from_micros(report.count("compile_microseconds")),
            total: time_of_children()? - before,
        })
    }

    fn run(&mut self, side: Side, more: &[Setting]) -> Result<Report, Stop> {
        self.turn_to(side);
        let mut follower = Follower::new(&self.baseline);
        let running = self.runner.start(&[&self.settings(side), more].concat())?;
        let seen = running.finish(|run| follower.has_strayed(&run.stdout.bytes) || run.exceeds(self.patience))?;
        seen.check_accepted()?;
        match seen.behaviour.departure_from(&self.baseline, "the baseline's") {
            Some(symptom) if side == Side::With => Err(Stop::Differs(symptom)),
            Some(symptom) => {
                Err(anyhow!("the program is not deterministic: in another run of the baseline, {symptom}").into())
            }
            None => {
                let ending = seen.behaviour.ending;
                Ok(seen.report.with_context(|| format!("the program {ending} with and without the change"))?)
            }
        }
    }

    fn turn_to(&mut self, side: Side) {
        self.runner.other_build = match side {
            Side::Without => self.change.other_build.clone(),
            Side::With => None,
        };
    }

    fn settings(&self, side: Side) -> Vec<Setting> {
        let mut settings = common_settings();
        if side == Side::With {
            settings.extend(self.change.options.iter().cloned().map(Setting::Options));
        }
        settings
    }

    pub fn outcome_of(&mut self, stop: Stop) -> Outcome {
        match stop {
            Stop::Differs(symptom) => self.explain(&symptom).map_or_else(Outcome::Failed, Outcome::Differs),
            Stop::Error(error) => Outcome::Failed(error),
        }
    }

    /// Says which side is wrong. Leaving a faulty pass out changes the behaviour too, and for the better.
    fn explain(&mut self, symptom: &Symptom) -> anyhow::Result<String> {
        self.turn_to(Side::With);
        let mut settings = common_settings();
        settings.push(Setting::Tier(Tier::Interp));
        let interpreted = self.runner.run(&settings, self.patience)?.behaviour;
        let baseline_is_right = interpreted.departure(&self.baseline).is_none();
        let has_two_builds = self.change.other_build.is_some();
        let advice = if interpreted.ending == Ending::Stopped {
            "The interpreter, which would tell the right side from the wrong one, ran out of time."
        } else if has_two_builds && baseline_is_right {
            "The interpreter agrees with the other build. To find the fault, run `vm bisect` in this one."
        } else if has_two_builds {
            "The other build differs from this one's interpreter too."
        } else if baseline_is_right {
            "The interpreter agrees with the baseline. To find the fault, give `vm bisect` the same options."
        } else {
            "The baseline differs from the interpreter. To find its fault, run `vm bisect` without the options."
        };
        let side = if has_two_builds { "in this build" } else { "with the options" };
        Ok(format!("{side}, {symptom}\n{advice}"))
    }
}

/// The processor time of all threads of the children that have ended. Only one runs at a time.
fn time_of_children() -> anyhow::Result<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let microseconds = (usage.user_time() + usage.system_time()).num_microseconds();
    Ok(Duration::from_micros(microseconds.try_into()?))
}
