//! What the runs have exercised. A fuzzer that finds nothing has shown only as much as this says.

use super::decisions::Reached;
use super::plan::Source;
use reprise_jit::Decision;
use reprise_vm::engine::Stats;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    counts: BTreeMap<Count, u64>,
    pub decisions: BTreeMap<Reached, u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Count {
    Programs,
    /// These two were not run.
    Refused,
    Endless,
    Mutants,
    Screened,
    Sweeps,
    Generated,
    FromWasmSmith,
    Calls,
    Traps,
    Runs,
    Bodies,
    Replays,
    OsrEntries,
    Deoptimisations,
    FrameStates,
    Allocating,
    AllocatedBytes,
    Collections,
    FullCollections,
}

impl Tally {
    pub fn get(&self, count: Count) -> u64 {
        self.counts.get(&count).copied().unwrap_or(0)
    }

    pub fn add(&mut self, count: Count, more: u64) {
        *self.counts.entry(count).or_default() += more;
    }

    pub fn add_decisions(&mut self, decisions: &[Decision]) {
        for decision in decisions {
            *self.decisions.entry(Reached::by(decision)).or_default() += 1;
        }
    }

    pub fn add_program(&mut self, source: &Source, calls: usize) {
        let kind = match source {
            Source::Generator { .. } => Count::Generated,
            Source::WasmSmith { .. } => Count::FromWasmSmith,
            Source::Sweep(_) => Count::Sweeps,
            Source::Mutant { .. } => Count::Mutants,
        };
        self.add(kind, 1);
        self.add(Count::Programs, 1);
        self.add(Count::Calls, calls as u64);
    }

    pub fn add_run(&mut self, stats: &Stats) {
        self.add(Count::Runs, 1);
        self.add(Count::Bodies, stats.warm_bodies.get() + stats.profiling_bodies.get() + stats.hot_bodies.get());
        self.add(Count::OsrEntries, stats.osr_entries.get());
        self.add(Count::Deoptimisations, stats.deoptimisations.get());
        self.add(Count::AllocatedBytes, stats.allocated_bytes.get());
        self.add(Count::Collections, stats.collections.get());
        self.add(Count::FullCollections, stats.full_collections.get());
    }

    pub fn merge(&mut self, other: Tally) {
        for (count, more) in other.counts {
            self.add(count, more);
        }
        for (reached, more) in other.decisions {
            *self.decisions.entry(reached).or_default() += more;
        }
    }
}
