//! The results of the tests, for the terminal.

use super::verdict::{Tally, Transfers};
use reprise_bytecode::printable;
use reprise_harness::terminal::{BOLD_RED, diff_line};
use reprise_vm::Tier;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

/// Of one case's failures, the terminal shows only this many lines.
const LINES_SHOWN: usize = 60;

#[derive(Default)]
pub struct Report {
    passed: usize,
    failed: usize,
    /// By reason.
    skipped: BTreeMap<String, usize>,
    transfers: Transfers,
}

impl Report {
    /// Counts a case, and shows it if it failed.
    pub fn add(&mut self, path: &Path, tier: Tier, tally: &Tally) -> io::Result<()> {
        self.passed += tally.passed;
        self.failed += tally.failures.len();
        self.transfers.add(tally.transfers);
        for why in &tally.skips {
            *self.skipped.entry(why.clone()).or_default() += 1;
        }
        if tally.failures.is_empty() {
            return Ok(());
        }

        let mut out = anstream::stdout().lock();
        writeln!(out, "{BOLD_RED}FAIL{BOLD_RED:#} {} [{tier}]", printable(&path.to_string_lossy()))?;
        let mut lines = tally.failures.iter().flat_map(|failure| failure.lines());
        for line in lines.by_ref().take(LINES_SHOWN) {
            writeln!(out, "    {}", diff_line(line))?;
        }
        let more = lines.count();
        if more > 0 {
            writeln!(out, "    ... and {more} more lines")?;
        }
        Ok(())
    }

    pub fn has_failures(&self) -> bool {
        self.failed > 0
    }

    pub fn print_totals(&self, with_transfers: bool) -> io::Result<()> {
        let mut out = io::stdout().lock();
        for (why, count) in &self.skipped {
            writeln!(out, "skipped {count}: {}", printable(why))?;
        }
        if with_transfers {
            let Transfers { osr_entries, deoptimisations } = self.transfers;
            writeln!(out, "under stress: {osr_entries} OSR entries, {deoptimisations} deoptimisations")?;
        }
        let skipped: usize = self.skipped.values().sum();
        writeln!(out, "{} passed, {} failed, {skipped} skipped", self.passed, self.failed)
    }
}
