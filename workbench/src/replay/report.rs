//! What a replay prints: text as the results come, or a ranking or one JSON document at the end. A JUnit
//! report goes with any of them.

use super::json::{self, Document, DumpEntry};
use super::result::{DAMAGED, OldAndNew, Rerun};
use super::{junit, ranking};
use anyhow::{anyhow, ensure};
use reprise_bytecode::printable;
use reprise_dump::format::{Dump, ReadError};
use reprise_dump::rerun::Outcome;
use reprise_dump::say;
use reprise_harness::output::Output;
use reprise_harness::terminal::{BOLD, counted};
use reprise_jit::{Architecture, Target};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, Write};
use std::path::Path;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Style {
    /// A line for each request.
    #[default]
    List,
    /// The `top` changes of each kind.
    Ranking {
        top: usize,
    },
    /// Each request that changed, with a diff of its decisions and its assembly.
    Diffs,
    Json {
        with_diffs: bool,
    },
}

impl Style {
    pub(super) fn has_diffs(self) -> bool {
        match self {
            Style::List | Style::Ranking { .. } => false,
            Style::Diffs => true,
            Style::Json { with_diffs } => with_diffs,
        }
    }
}

#[derive(Default)]
pub struct Report {
    style: Style,
    /// Whether each dump's results stand under its path.
    headed: bool,
    /// The path that is still to be printed, if anything comes to stand under it.
    heading: Option<String>,
    /// The other builds and CPUs that dumps were from. Each is named once.
    origins_named: BTreeSet<String>,
    junit: Option<Output>,
    dumps: Vec<DumpEntry>,
    totals: Totals,
}

#[derive(Default)]
struct Totals {
    outcomes: Vec<Outcome>,
    damaged_requests: usize,
    unreadable_files: usize,
    /// Of the requests that compiled both times.
    bytes: OldAndNew,
    changed_bodies: usize,
}

impl Report {
    pub fn new(style: Style, headed: bool, junit: Option<Output>) -> Report {
        Report { style, headed, junit, ..Report::default() }
    }

    fn passed(&self) -> bool {
        self.dumps.iter().all(DumpEntry::passed)
    }

    /// Whether there was nothing to replay, and no error explains why.
    pub fn is_empty(&self) -> bool {
        self.totals.outcomes.len() + self.totals.damaged_requests + self.totals.unreadable_files == 0
    }

    /// The results that follow are of this dump.
    pub fn begin(&mut self, path: &Path, dump: &Result<Dump, ReadError>) -> anyhow::Result<()> {
        let path = path.display().to_string();
        if self.headed {
            self.heading = Some(printable(&path));
        }
        let dump = match dump {
            Ok(dump) => dump,
            Err(error) => {
                reprise_harness::error::print(&anyhow!(printable(&format!("{path}: {error}"))));
                self.totals.unreadable_files += 1;
                self.dumps.push(DumpEntry { path, error: Some(error.to_string()), ..DumpEntry::default() });
                return Ok(());
            }
        };
        if let Some(problem) = &dump.torn {
            say(format_args!("{path} is torn ({problem}); replaying what is there"));
        }
        let build = dump.vm("build").map(String::from);
        let cpu = dump.vm("cpu").map(String::from);
        self.name_origin(&path, "build", dump.vm("acceptedBuild").or(dump.vm("build")), &reprise_jit::build())?;
        let host = Target::host();
        let architecture = dump.vm("target").map_or(Architecture::UNNAMED.to_string(), String::from);
        if architecture == host.architecture.to_string() {
            self.name_origin(&path, "CPU", cpu.as_deref(), &host.features)?;
        } else {
            self.name_origin(&path, "CPU", Some(&architecture), &host.architecture.to_string())?;
        }
        let is_lost = dump.torn.is_some() && dump.requests().next().is_none();
        self.dumps.push(DumpEntry { path, build, cpu, torn: dump.torn.clone(), is_lost, ..DumpEntry::default() });
        Ok(())
    }

    fn name_origin(&mut self, path: &str, what: &str, theirs: Option<&str>, ours: &str) -> io::Result<()> {
        let Some(theirs) = theirs else { return Ok(()) };
        let is_text = !matches!(self.style, Style::Json { .. });
        if is_text && theirs != ours && self.origins_named.insert(theirs.into()) {
            let line = format!("{path} is from another {what}: {theirs} (here: {ours})");
            writeln!(io::stdout(), "{}", printable(&line))?;
        }
        Ok(())
    }

    pub fn add(&mut self, mut rerun: Rerun) -> anyhow::Result<()> {
        match rerun.outcome {
            Some(outcome) => self.totals.outcomes.push(outcome),
            None => self.totals.damaged_requests += 1,
        }
        self.totals.bytes.add(rerun.bytes().unwrap_or_default());
        self.totals.changed_bodies += usize::from(rerun.change.is_some());

        if self.junit.is_some() && !rerun.is_faithful() {
            rerun.make_excerpt();
        }
        if !self.style.has_diffs() {
            rerun.drop_diff();
        }
        if self.style == Style::List || (self.style == Style::Diffs && !rerun.is_faithful()) {
            let mut out = BufWriter::new(anstream::stdout().lock());
            if let Some(path) = self.heading.take() {
                writeln!(out, "{BOLD}{path}{BOLD:#}")?;
            }
            rerun.write(&mut out)?;
            out.flush()?;
        }
        // Only JSON needs these long texts at the end.
        if !matches!(self.style, Style::Json { .. }) {
            rerun.drop_diff();
            rerun.drop_passes();
        }
        self.latest().requests.push(rerun);
        Ok(())
    }

    fn latest(&mut self) -> &mut DumpEntry {
        self.dumps.last_mut().expect("`begin` came first")
    }

    pub fn latest_is_faithful(&self) -> bool {
        self.dumps.last().is_some_and(DumpEntry::is_faithful)
    }

    /// `rewritten` says whether the latest dump was changed, or why it could not be.
    pub fn note_acceptance(&mut self, rewritten: anyhow::Result<bool>) {
        let dump = self.latest();
        match rewritten {
            Ok(rewritten) => dump.accepted = rewritten,
            Err(refusal) => {
                let message = format!("{} is not accepted, and stays as it is: {refusal:#}", dump.path);
                reprise_harness::error::print(&anyhow!(printable(&message)));
                dump.refusal = Some(format!("{refusal:#}"));
            }
        }
    }

    /// Returns whether every compilation did what it did before, or was accepted. `options` are those that the user changed.
    pub fn finish(self, options: &[String]) -> anyhow::Result<bool> {
        ensure!(!self.dumps.is_empty(), "none of the files is a jitdump");
        if let Some(output) = &self.junit {
            output.write(junit::report(&self.dumps))?;
        }
        if let Style::Json { .. } = self.style {
            self.write_json()?;
        } else if self.totals.unreadable_files < self.dumps.len() {
            let mut out = BufWriter::new(anstream::stdout().lock());
            if let Style::Ranking { top } = self.style {
                ranking::write(&mut out, &self.dumps, top, options)?;
            }
            self.write_totals(&mut out)?;
            self.write_accepted(&mut out)?;
            out.flush()?;
        }
        Ok(self.passed())
    }

    fn write_totals(&self, out: &mut impl Write) -> io::Result<()> {
        let Totals { outcomes, damaged_requests, unreadable_files, bytes, changed_bodies, .. } = &self.totals;
        if self.style != Style::List && *changed_bodies > 0 {
            writeln!(out, "all code: {}", bytes.in_bytes())?;
        }
        let mut counts = Vec::new();
        if !outcomes.is_empty() {
            counts.push(Outcome::tally(outcomes));
        }
        if *damaged_requests > 0 {
            counts.push(format!("{damaged_requests} {DAMAGED}"));
        }
        if counts.is_empty() {
            counts.push("no compilation is recorded".into());
        }
        write!(out, "replayed {}: {}", outcomes.len() + damaged_requests, counts.join(", "))?;
        if *unreadable_files > 0 {
            write!(out, "; {unreadable_files} of {} files could not be read", self.dumps.len())?;
        }
        writeln!(out)
    }

    fn write_accepted(&self, out: &mut impl Write) -> io::Result<()> {
        for dump in self.dumps.iter().filter(|dump| dump.accepted) {
            let changed = dump.requests.iter().filter(|rerun| !rerun.is_faithful()).count();
            let what = match changed {
                0 => "the same code, with new options or decisions".into(),
                _ => format!("new code for {}", counted(changed, "body", "bodies")),
            };
            writeln!(out, "accepted {}: {what}", printable(&dump.path))?;
        }
        Ok(())
    }

    fn write_json(&self) -> io::Result<()> {
        let mut results = BTreeMap::new();
        for rerun in self.dumps.iter().flat_map(|dump| &dump.requests) {
            *results.entry(rerun.result.as_str()).or_default() += 1;
        }
        let host = Target::host();
        let document = Document {
            version: json::VERSION,
            build: reprise_jit::build(),
            cpu: &host.features,
            passed: self.passed(),
            results,
            old_size: self.totals.bytes.old,
            new_size: self.totals.bytes.new,
            dumps: &self.dumps,
        };
        writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&document)?)
    }
}
