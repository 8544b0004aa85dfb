//! What a comparison has found, for the table and for JSON.

use super::programs::Program;
use super::ratio::Ratio;
use super::sides::Sides;
use super::verdict;
use statrs::statistics::{Data, Median};
use std::time::Duration;

pub struct Results {
    pub names: Sides<String>,
    pub rows: Vec<Row>,
    pub was_interrupted: bool,
}

pub struct Row {
    pub program: Program,
    pub outcome: Outcome,
}

pub enum Outcome {
    Same(Measurements),
    Differs(String),
    Failed(anyhow::Error),
    Skipped(String),
}

pub struct Measurements {
    pub counts: Sides<Counts>,
    /// Runs of its own decide this, so that the timed ones are not chosen by their times.
    pub is_too_short: bool,
    /// What the user should know about these runs.
    pub notes: Vec<String>,
    pub pairs: Vec<Sides<RunTimes>>,
}

/// These are the same in every run of a side.
pub struct Counts {
    /// The IR operations that compiled code executed.
    pub operations: u64,
    pub code_bytes: u64,
    pub bodies: u64,
    pub deoptimisations: u64,
}

pub struct RunTimes {
    pub run: Duration,
    pub compile: Duration,
    pub total: Duration,
}

#[derive(Clone, Copy)]
pub enum Time {
    /// Processor time of the program's own thread. It is what a user waits for if compiling is free, on a spare core.
    Run,
    Compile,
    /// Processor time of the whole process. It is what a user waits for on one core.
    Total,
}

impl Measurements {
    fn milliseconds(&self, time: Time) -> Vec<Sides<f64>> {
        let of_run = |times: &RunTimes| match time {
            Time::Run => times.run,
            Time::Compile => times.compile,
            Time::Total => times.total,
        };
        self.pairs.iter().map(|pair| pair.map(|times| 1000.0 * of_run(times).as_secs_f64())).collect()
    }

    pub fn median_milliseconds(&self, time: Time) -> Sides<f64> {
        let pairs = self.milliseconds(time);
        let median = |side: fn(&Sides<f64>) -> f64| Data::new(pairs.iter().map(side).collect::<Vec<f64>>()).median();
        Sides { without: median(|pair| pair.without), with: median(|pair| pair.with) }
    }

    pub fn ratio(&self, time: Time) -> Option<Ratio> {
        Ratio::of(&self.milliseconds(time))
    }
}

impl Results {
    pub fn measured(&self) -> impl Iterator<Item = &Measurements> {
        self.rows.iter().filter_map(|row| match &row.outcome {
            Outcome::Same(measurements) => Some(measurements),
            Outcome::Differs(_) | Outcome::Failed(_) | Outcome::Skipped(_) => None,
        })
    }

    /// Programs that are too short would only add noise. They count if there are no others.
    pub fn is_in_mean(&self, measurements: &Measurements) -> bool {
        !measurements.is_too_short || self.measured().all(|other| other.is_too_short)
    }

    pub fn in_mean(&self) -> impl Iterator<Item = &Measurements> {
        self.measured().filter(|measurements| self.is_in_mean(measurements))
    }

    pub fn geometric_mean(&self, time: Time) -> Option<Ratio> {
        let ratios: Vec<Ratio> = self.in_mean().filter_map(|measurements| measurements.ratio(time)).collect();
        Ratio::geometric_mean(&ratios)
    }

    /// How many pairs every program has had.
    pub fn pairs(&self) -> usize {
        self.measured().map(|measurements| measurements.pairs.len()).min().unwrap_or(0)
    }

    pub fn speed(&self) -> Option<String> {
        Some(verdict::on_speed(self.geometric_mean(Time::Run)?, self.geometric_mean(Time::Total), &self.names))
    }

    pub fn has_passed(&self) -> bool {
        let is_bad = |row: &Row| matches!(row.outcome, Outcome::Differs(_) | Outcome::Failed(_));
        self.measured().next().is_some() && !self.rows.iter().any(is_bad)
    }
}
