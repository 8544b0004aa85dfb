//! Says where each program comes from. That depends on the seed, on its number and on the rounds before its own, and
//! never on how many cores there are.
//!
//! ```text
//!     a round      batch | batch | batch | ...      they run side by side, and see the same corpus
//!     a batch      generated, wasm-smith, sweeps and mutants, in one process
//! ```

use super::corpus::Corpus;
use super::small::file_tests::Parent;
use super::small::rows::Row;
use super::small::sweep;
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A large program takes as long as some dozens of small ones, so the three kinds get about the same time.
const LARGE_IN_A_BATCH: u64 = 4;
const BATCH: u64 = 192;
/// One small program in this many is a sweep. Once every row has had its turn, they matter less.
const SWEEP_PERIOD: u64 = 13;
const LATER_SWEEP_PERIOD: u64 = 29;
/// One mutant in this many goes straight to the VMs.
const UNSCREENED_PERIOD: usize = 8;
/// The screen has no collector.
const UNSCREENED_PERIOD_WITH_OBJECTS: usize = 3;

/// Short rounds let the corpus grow soon, and long ones keep many cores busy.
const FEWEST_BATCHES: u64 = 4;
const MOST_BATCHES: u64 = 256;

#[derive(Clone, Serialize, Deserialize)]
pub enum Source {
    Generator {
        with_objects: bool,
    },
    WasmSmith {
        with_objects: bool,
    },
    Sweep(Row),
    /// One that `is_screened` gets to a VM only if the `screen` finds it wrong.
    Mutant {
        parent: Parent,
        edits: u32,
        is_screened: bool,
    },
}

/// One program to try.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub number: u64,
    /// Decides the program, and all the ways in which it is run.
    pub seed: u64,
    pub source: Source,
}

pub struct Plan {
    seed: u64,
    rng: Rng,
    only_mutants: bool,
    /// In the order of their turns.
    pub rows: Vec<Row>,
    /// How many of each have been planned.
    programs: u64,
    large: u64,
    sweeps: usize,
    mutants: usize,
}

impl Source {
    /// Of the large program with this number.
    pub fn large(number: u64) -> Source {
        match number % 8 {
            0 => Source::WasmSmith { with_objects: true },
            4 => Source::WasmSmith { with_objects: false },
            2 | 5 | 7 => Source::Generator { with_objects: true },
            _ => Source::Generator { with_objects: false },
        }
    }

    pub fn is_small(&self) -> bool {
        matches!(self, Source::Sweep(_) | Source::Mutant { .. })
    }
}

impl Plan {
    pub fn new(seed: u64, only_mutants: bool) -> Plan {
        let mut rng = Rng::with_seed(xxh3_64_with_seed(b"plan", seed));
        let mut rows = if only_mutants { Vec::new() } else { sweep::rows() };
        rng.shuffle(&mut rows);
        Plan { seed, rng, only_mutants, rows, programs: 0, large: 0, sweeps: 0, mutants: 0 }
    }

    /// Its batches. There are none once the `last` program has been planned.
    pub fn next_round(&mut self, corpus: &Corpus, last: u64) -> Vec<Vec<Job>> {
        let batches = (self.programs / BATCH / 4).clamp(FEWEST_BATCHES, MOST_BATCHES);
        let end = u64::min(self.programs + batches * BATCH, last);
        let jobs: Vec<Job> = (self.programs..end).map(|_| self.next_job(corpus)).collect();
        jobs.chunks(BATCH as usize).map(<[Job]>::to_vec).collect()
    }

    fn next_job(&mut self, corpus: &Corpus) -> Job {
        self.programs += 1;
        let number = self.programs;
        let sweep_period = if self.sweeps < self.rows.len() { SWEEP_PERIOD } else { LATER_SWEEP_PERIOD };
        let source = if self.only_mutants {
            self.mutant(corpus)
        } else if number.is_multiple_of(BATCH / LARGE_IN_A_BATCH) {
            self.large += 1;
            Source::large(self.large)
        } else if number.is_multiple_of(sweep_period) {
            self.sweeps += 1;
            Source::Sweep(self.rows[(self.sweeps - 1) % self.rows.len()].clone())
        } else {
            self.mutant(corpus)
        };
        Job { number, seed: xxh3_64_with_seed(&number.to_le_bytes(), self.seed), source }
    }

    /// The file tests come first, as they are.
    fn mutant(&mut self, corpus: &Corpus) -> Source {
        self.mutants += 1;
        match corpus.file_test(self.mutants - 1) {
            Some(test) => Source::Mutant { parent: test.clone(), edits: 0, is_screened: false },
            None => {
                let edits = [1, 1, 2, 2, 3, 4, 6][self.rng.usize(..7)];
                let parent = corpus.draw(&mut self.rng).clone();
                let period = if parent.has_objects { UNSCREENED_PERIOD_WITH_OBJECTS } else { UNSCREENED_PERIOD };
                Source::Mutant { parent, edits, is_screened: !self.mutants.is_multiple_of(period) }
            }
        }
    }
}
