//! What the runs have exercised. A fuzzer that finds nothing has shown only as much as this says.

use super::specimen::Source;
use reprise_harness::child::Observation;
use reprise_harness::terminal::{BOLD, YELLOW, counted};
use reprise_jit::PASSES;
use std::collections::BTreeMap;
use std::fmt::{self, Display};

#[derive(Default)]
pub struct Tally {
    counts: BTreeMap<Count, u64>,
    /// By pass.
    rewrites: BTreeMap<String, u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Count {
    Programs,
    FromWasmSmith,
    Traps,
    Runs,
    Bodies,
    Replays,
    OsrEntries,
    Deoptimisations,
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

    fn add_rewrites(&mut self, rewrites: BTreeMap<String, u64>) {
        for (pass, more) in rewrites {
            *self.rewrites.entry(pass).or_default() += more;
        }
    }

    pub fn add_program(&mut self, source: Source, truth: &Observation) {
        self.add(Count::Programs, 1);
        self.add(Count::FromWasmSmith, matches!(source, Source::WasmSmith { .. }).into());
        self.add(Count::Traps, truth.behaviour.trap.is_some().into());
        self.add(Count::Allocating, (truth.count("allocated_bytes") > 0).into());
    }

    pub fn add_run(&mut self, run: &Observation) {
        self.add(Count::Runs, 1);
        self.add(Count::Bodies, run.report.as_ref().map_or(0, |report| report.bodies()));
        self.add(Count::OsrEntries, run.count("osr_entries"));
        self.add(Count::Deoptimisations, run.count("deoptimisations"));
        self.add(Count::AllocatedBytes, run.count("allocated_bytes"));
        self.add(Count::Collections, run.count("collections"));
        self.add(Count::FullCollections, run.count("full_collections"));
        self.add_rewrites(run.channel.rewrites());
    }

    pub fn merge(&mut self, other: Tally) {
        for (count, more) in other.counts {
            self.add(count, more);
        }
        self.add_rewrites(other.rewrites);
    }
}

impl Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let count = |count: Count, one: &str, many: &str| counted(self.get(count) as usize, one, many);
        let from_smith = self.get(Count::FromWasmSmith);
        let traps = self.get(Count::Traps);
        let programs = count(Count::Programs, "program", "programs");
        writeln!(f, "tried:       {programs}; {from_smith} came from wasm-smith, and {traps} ended in a trap")?;
        let bodies = count(Count::Bodies, "body", "bodies");
        let runs = count(Count::Runs, "run", "runs");
        writeln!(f, "compiled:    {bodies} in {runs}; {} replayed identical", self.get(Count::Replays))?;
        let entries = count(Count::OsrEntries, "OSR entry", "OSR entries");
        let deoptimisations = count(Count::Deoptimisations, "deoptimisation", "deoptimisations");
        writeln!(f, "transfers:   {entries}, {deoptimisations}")?;
        let allocating = self.get(Count::Allocating);
        let kib = self.get(Count::AllocatedBytes) >> 10;
        let collections = count(Count::Collections, "collection", "collections");
        let full = self.get(Count::FullCollections);
        writeln!(f, "objects:     {allocating} made some, {kib} KiB in all runs; {collections}, and {full} were full")?;

        writeln!(f, "\n{BOLD}{:20} {:>10}{BOLD:#}", "pass", "rewrites")?;
        let mut idle = Vec::new();
        for pass in PASSES {
            let rewrites = self.rewrites.get(pass.name).copied().unwrap_or(0);
            writeln!(f, "{:20} {rewrites:10}", pass.name)?;
            if rewrites == 0 {
                idle.push(pass.name);
            }
        }
        if idle.is_empty() {
            writeln!(f, "every pass fired")
        } else {
            writeln!(f, "{YELLOW}never fired: {}{YELLOW:#}", idle.join(", "))
        }
    }
}
