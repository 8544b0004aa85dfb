//! What comes of a case.

use serde::{Deserialize, Serialize};
use std::time::Duration;

/// What came of a program's case, or of one assertion in a script.
#[derive(Serialize, Deserialize)]
pub enum Verdict {
    Passed,
    Failed(String),
    Skipped(String),
    /// No judgement, but what shows that stress had an effect.
    Saw(Transfers),
}

/// How often control went from one tier to another in the middle of a method.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Transfers {
    pub osr_entries: u64,
    pub deoptimisations: u64,
}

impl Transfers {
    pub fn add(&mut self, more: Transfers) {
        self.osr_entries += more.osr_entries;
        self.deoptimisations += more.deoptimisations;
    }
}

/// The verdicts of one case.
#[derive(Default)]
pub struct Tally {
    pub passed: usize,
    pub failures: Vec<String>,
    pub skips: Vec<String>,
    pub transfers: Transfers,
    pub time: Duration,
}

impl Tally {
    pub fn of(verdicts: Vec<Verdict>, time: Duration) -> Tally {
        let mut tally = Tally { time, ..Tally::default() };
        for verdict in verdicts {
            match verdict {
                Verdict::Passed => tally.passed += 1,
                Verdict::Failed(why) => tally.failures.push(why),
                Verdict::Skipped(why) => tally.skips.push(why),
                Verdict::Saw(transfers) => tally.transfers.add(transfers),
            }
        }
        tally
    }

    pub fn count(&self) -> usize {
        self.passed + self.failures.len() + self.skips.len()
    }
}
