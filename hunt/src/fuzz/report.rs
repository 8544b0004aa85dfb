//! Says what the runs have reached, and what they have not.

use super::decisions::Reached;
use super::tally::{Count, Tally};
use reprise_harness::terminal::{BOLD, YELLOW, counted};
use reprise_ir::{BUILD, PASSES};
use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

/// Each is a file of the IR's source, and a decision or a reason that it names.
const WORDS: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/words.rs"));

/// Stands for the pass, if a reason is in code that passes share.
const ANY_PASS: &str = "any pass";

pub struct Report<'a> {
    pub tally: &'a Tally,
    /// Those that were aimed at.
    pub passes: &'a [&'static str],
    /// Of the instruction tables.
    pub rows: usize,
    /// How many mutants the corpus has kept.
    pub kept: usize,
    /// Lines on the file tests that are missing, or of no use here.
    pub unused_tests: &'a [String],
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.counts(f)?;
        self.decisions(f)?;
        self.gaps(f)
    }
}

impl Report<'_> {
    fn counts(&self, f: &mut Formatter) -> fmt::Result {
        let number = |count: Count| self.tally.get(count);
        let count = |count: Count, one: &str, many: &str| counted(number(count) as usize, one, many);
        let programs = count(Count::Programs, "program", "programs");
        let calls = count(Count::Calls, "call", "calls");
        writeln!(f, "tried:       {programs} in {calls}; {} calls ended in a trap of a VM", number(Count::Traps))?;
        let refused = number(Count::Refused);
        writeln!(
            f,
            "left out:    {} whose calls do not end, and {refused} that the flags do not fit",
            number(Count::Endless)
        )?;
        let mutants = number(Count::Mutants);
        let screened = number(Count::Screened);
        writeln!(
            f,
            "mutants:     {mutants} of file tests; {} reached something new, {screened} ran only as IR",
            self.kept
        )?;
        writeln!(f, "sweeps:      {} over the {} rows of the instruction tables", number(Count::Sweeps), self.rows)?;
        let generated = number(Count::Generated);
        writeln!(
            f,
            "large:       {generated} from our generator, and {} from wasm-smith",
            number(Count::FromWasmSmith)
        )?;
        let bodies = count(Count::Bodies, "body", "bodies");
        let runs = count(Count::Runs, "run", "runs");
        writeln!(f, "compiled:    {bodies} in {runs}; {} replayed identical from dumps", number(Count::Replays))?;
        let entries = count(Count::OsrEntries, "OSR entry", "OSR entries");
        let deoptimisations = count(Count::Deoptimisations, "deoptimisation", "deoptimisations");
        let states = count(Count::FrameStates, "frame state", "frame states");
        writeln!(f, "transfers:   {entries}, {deoptimisations}; {states} compared")?;
        let allocating = number(Count::Allocating);
        let kib = number(Count::AllocatedBytes) >> 10;
        let collections = count(Count::Collections, "collection", "collections");
        let full = number(Count::FullCollections);
        writeln!(f, "objects:     {allocating} made some, {kib} KiB in all runs; {collections}, and {full} were full")
    }

    /// The builder decides nothing.
    fn deciders(&self) -> impl Iterator<Item = &'static str> {
        self.passes.iter().copied().filter(|&pass| pass != BUILD)
    }

    fn reached_by(&self, pass: &str) -> impl Iterator<Item = (&Reached, u64)> {
        let all = self.tally.decisions.iter().map(|(reached, &times)| (reached, times));
        all.filter(move |(reached, _)| reached.pass == pass || pass == ANY_PASS)
    }

    fn rewrites(&self, pass: &str) -> u64 {
        self.reached_by(pass).filter(|(reached, _)| !reached.is_declined).map(|(_, times)| times).sum()
    }

    fn decisions(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "\n{BOLD}{:44} {:>10} {:>10}{BOLD:#}", "pass", "rewrites", "declined")?;
        for pass in self.deciders() {
            writeln!(f, "{pass:44} {:10}", self.rewrites(pass))?;
            for (reached, times) in self.reached_by(pass) {
                let width = if reached.is_declined { 21 } else { 10 };
                writeln!(f, "    {:40} {times:width$}", format!("{}: {}", reached.action, reached.reason))?;
            }
        }
        Ok(())
    }

    fn gaps(&self, f: &mut Formatter) -> fmt::Result {
        let mut gaps = Vec::new();
        let idle: Vec<&str> = self.deciders().filter(|pass| self.rewrites(pass) == 0).collect();
        if !idle.is_empty() {
            gaps.push(format!("never fired: {}", idle.join(", ")));
        }
        gaps.extend(self.unused_tests.iter().cloned());
        for pass in self.deciders().chain((self.passes.len() > 1).then_some(ANY_PASS)) {
            let unreached = Vec::from_iter(self.unreached(pass));
            if !unreached.is_empty() {
                gaps.push(format!("not reached in {pass}: {}", unreached.join(", ")));
            }
        }
        let unswept = self.rows.saturating_sub(self.tally.get(Count::Sweeps) as usize);
        if unswept > 0 {
            gaps.push(format!("not swept: {} of the instruction tables", counted(unswept, "row", "rows")));
        }
        writeln!(f)?;
        if idle.is_empty() {
            writeln!(f, "every pass fired")?;
        }
        gaps.iter().try_for_each(|gap| writeln!(f, "{YELLOW}{gap}{YELLOW:#}"))
    }

    /// The decisions and reasons that the pass's source names, and that no run has come to.
    fn unreached(&self, pass: &str) -> BTreeSet<&'static str> {
        let owner = |file: &'static str| if PASSES.iter().any(|pass| pass.name == file) { file } else { ANY_PASS };
        let is_reached = |word: &str| self.reached_by(pass).any(|(seen, _)| seen.action == word || seen.reason == word);
        WORDS.iter().filter(|&&(file, word)| owner(file) == pass && !is_reached(word)).map(|&(_, word)| word).collect()
    }
}
