//! The results of `vm test`, for the terminal and as JUnit XML.

use super::{Case, Transfers, Verdict};
use anstyle::AnsiColor;
use reprise_dump::format::Node;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

/// Of one case's failures, the terminal shows only this many lines.
const LINES_SHOWN: usize = 60;

/// The verdicts of one case.
#[derive(Default)]
pub struct Tally {
    passed: usize,
    failures: Vec<String>,
    skips: Vec<String>,
    transfers: Transfers,
    time: Duration,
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

    fn count(&self) -> usize {
        self.passed + self.failures.len() + self.skips.len()
    }
}

#[derive(Default)]
pub struct Report {
    passed: usize,
    failed: usize,
    /// By reason.
    skipped: BTreeMap<String, usize>,
    transfers: Transfers,
    cases: Vec<Node>,
}

impl Report {
    /// Counts a case, and shows it if it failed.
    pub fn add(&mut self, case: &Case, tally: Tally) -> io::Result<()> {
        self.passed += tally.passed;
        self.transfers.add(tally.transfers);
        self.failed += tally.failures.len();
        tally.skips.iter().for_each(|why| *self.skipped.entry(why.clone()).or_default() += 1);
        self.cases.extend((tally.count() > 0).then(|| junit_case(case, &tally)));
        if tally.failures.is_empty() {
            return Ok(());
        }
        let (mut out, red) = (anstream::stdout().lock(), AnsiColor::Red.on_default().bold());
        writeln!(out, "{red}FAIL{red:#} {} [{}]", case.path.display(), case.tier)?;
        let mut lines = tally.failures.iter().flat_map(|failure| failure.lines());
        for line in lines.by_ref().take(LINES_SHOWN) {
            writeln!(out, "    {}", crate::cli::diff_line(line))?;
        }
        match lines.count() {
            0 => Ok(()),
            more => writeln!(out, "    ... and {more} more lines"),
        }
    }

    pub fn junit(&self) -> String {
        let count = |kind: &str| self.cases.iter().filter(|case| case.child(kind).is_some()).count();
        let suite = Node::new("testsuite").with("name", "vm test").with("tests", self.cases.len());
        let suite = suite.with("failures", count("failure")).with("errors", 0).with("skipped", count("skipped"));
        let suites = Node::new("testsuites").children([suite.children(self.cases.iter().cloned())]);
        format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{suites}")
    }

    /// Prints the totals, and returns whether nothing failed.
    pub fn finish(self, stressed: bool) -> io::Result<bool> {
        let mut out = io::stdout().lock();
        self.skipped.iter().try_for_each(|(why, count)| writeln!(out, "skipped {count}: {why}"))?;
        if let (true, Transfers { osr_entries, deoptimisations }) = (stressed, self.transfers) {
            writeln!(out, "under stress: {osr_entries} OSR entries, {deoptimisations} deoptimisations")?;
        }
        let skipped: usize = self.skipped.values().sum();
        writeln!(out, "{} passed, {} failed, {skipped} skipped", self.passed, self.failed)?;
        Ok(self.failed == 0)
    }
}

fn junit_case(case: &Case, tally: &Tally) -> Node {
    let outcome = match (&tally.failures[..], tally.skips.first()) {
        ([], Some(why)) if tally.passed == 0 => Some(Node::new("skipped").with("message", why)),
        ([], _) => None,
        (failures, _) => {
            let message = format!("{} of {} failed", failures.len(), tally.count());
            Some(Node::new("failure").with("message", message).text(failures.join("\n")))
        }
    };
    let node = Node::new("testcase").with("classname", case.path.display()).with("name", case.tier);
    node.with("assertions", tally.count())
        .with("time", format_args!("{:.3}", tally.time.as_secs_f64()))
        .children(outcome)
}
