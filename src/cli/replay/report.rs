//! What `vm replay` prints: text as the results come, or one JSON document at the end.

use crate::cli::diff_line;
use anstyle::{AnsiColor, Style};
use reprise_bytecode::{Bci, printable};
use reprise_dump::format::{Compilation, Dump, Node, Original, ReadError};
use reprise_dump::rerun::{Outcome, Replayed};
use reprise_dump::say;
use reprise_jit::Target;
use reprise_workbench::view::code_diff;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, Write};
use std::path::Path;

const JSON_VERSION: u32 = 1;

/// The result for a request that cannot be read.
const DAMAGED: &str = "damaged";

/// What came of one request.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rerun {
    request: Option<usize>,
    method: Option<String>,
    level: Option<String>,
    osr: Option<Bci>,
    result: String,
    detail: Option<String>,
    old_size: Option<usize>,
    new_size: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    diff: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    passes: Vec<Shown>,
    #[serde(skip)]
    title: String,
    #[serde(skip)]
    outcome: Option<Outcome>,
}

#[derive(Serialize)]
struct Shown {
    name: &'static str,
    text: String,
}

impl Rerun {
    pub fn new(compilation: &Compilation, Replayed { verdict, passes, .. }: Replayed, with_diff: bool) -> Rerun {
        let request = &compilation.request;
        let old = match &compilation.original {
            Original::Body { code, .. } => Some(code),
            Original::Crash(_) => None,
        };
        let changed = old.zip(verdict.body.as_ref()).filter(|(old, new)| with_diff && **old != new.code);
        Rerun {
            request: Some(compilation.id),
            method: Some(request.name().into()),
            level: Some(request.level.to_string()),
            osr: request.osr,
            result: verdict.outcome.to_string(),
            old_size: old.map(Vec::len),
            new_size: verdict.body.as_ref().map(|body| body.code.len()),
            diff: changed.map(|(old, new)| code_diff(old, new, request)).unwrap_or_default(),
            passes: passes.into_iter().map(|(pass, text)| Shown { name: pass.name(), text }).collect(),
            detail: verdict.detail,
            title: compilation.to_string(),
            outcome: Some(verdict.outcome),
        }
    }

    pub fn damaged(node: &Node, error: &ReadError) -> Rerun {
        Rerun {
            request: node.required("id").ok(),
            method: node.method(),
            result: DAMAGED.into(),
            detail: Some(if let ReadError::Damaged(problem) = error { problem.clone() } else { error.to_string() }),
            title: printable(&node.method().unwrap_or("?".into())),
            ..Rerun::default()
        }
    }

    fn is_faithful(&self) -> bool {
        self.outcome.is_some_and(Outcome::is_faithful)
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        for Shown { name, text } in &self.passes {
            writeln!(out, "=== {}: {name} ===", self.title)?;
            text.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))?;
            writeln!(out)?;
        }
        let colour = if self.is_faithful() { AnsiColor::Green } else { AnsiColor::Red }.on_default();
        let id = self.request.map_or("?".into(), |id| id.to_string());
        write!(out, "request {id}: {}: {colour}{}{colour:#}", self.title, self.result)?;
        match (self.old_size.zip(self.new_size).filter(|_| !self.diff.is_empty()), &self.detail) {
            (Some((old, new)), _) => writeln!(out, ", {}", growth(old, new))?,
            (None, Some(detail)) => writeln!(out, " ({})", printable(detail))?,
            (None, None) => writeln!(out)?,
        }
        self.diff.iter().try_for_each(|line| writeln!(out, "{}", diff_line(line)))
    }
}

/// `200 -> 150 bytes (-25.0%)`
fn growth(old: usize, new: usize) -> String {
    format!("{old} -> {new} bytes ({:+.1}%)", (new as f64 - old as f64) * 100.0 / old.max(1) as f64)
}

#[derive(Serialize)]
struct Entry {
    path: String,
    build: Option<String>,
    cpu: Option<String>,
    torn: Option<String>,
    error: Option<String>,
    requests: Vec<Rerun>,
}

pub struct Report {
    json: bool,
    only_changes: bool,
    /// Whether some dump is torn before its first request.
    lost_all: bool,
    /// Whether each dump's results stand under its path.
    headed: bool,
    /// The path that is still to be printed, if anything comes to stand under it.
    heading: Option<String>,
    /// The other builds and CPUs that dumps were from. Each is named once.
    origins_named: BTreeSet<String>,
    dumps: Vec<Entry>,
    outcomes: Vec<Outcome>,
    damaged: usize,
    /// Of the requests that compiled both times.
    old_size: usize,
    new_size: usize,
}

impl Report {
    pub fn new(json: bool, only_changes: bool, headed: bool) -> Report {
        let (heading, origins_named, dumps, outcomes) = Default::default();
        Report {
            json,
            only_changes,
            headed,
            heading,
            origins_named,
            dumps,
            outcomes,
            lost_all: false,
            damaged: 0,
            old_size: 0,
            new_size: 0,
        }
    }

    /// Whether there was nothing to replay, and no error explains why.
    pub fn is_empty(&self) -> bool {
        self.outcomes.len() + self.damaged + self.unreadable() == 0
    }

    fn unreadable(&self) -> usize {
        self.dumps.iter().filter(|entry| entry.error.is_some()).count()
    }

    pub fn begin(&mut self, path: &Path, dump: &Result<Dump, ReadError>) -> anyhow::Result<()> {
        let (path, error) = (path.display().to_string(), dump.as_ref().err().map(ReadError::to_string));
        let dump = dump.as_ref().ok();
        let torn = dump.and_then(|dump| dump.torn.clone());
        if let Some(error) = &error {
            crate::cli::report(&anyhow::anyhow!(printable(&format!("{path}: {error}"))));
        }
        if let Some(problem) = &torn {
            self.lost_all |= dump.is_some_and(|dump| dump.requests().next().is_none());
            say(format_args!("{path} is torn ({problem}); replaying what is there"));
        }
        let [build, cpu] = ["build", "cpu"].map(|what| dump.and_then(|dump| dump.vm(what)).map(String::from));
        let origins = [("build", &build, reprise_jit::build()), ("CPU", &cpu, Target::host().features().into())];
        for (what, theirs, ours) in origins {
            if let Some(theirs) = theirs.as_ref().filter(|&theirs| *theirs != ours && !self.json)
                && self.origins_named.insert(theirs.clone())
            {
                let line = format!("{path} is from another {what}: {theirs} (here: {ours})");
                writeln!(io::stdout(), "{}", printable(&line))?;
            }
        }
        self.heading = self.headed.then(|| printable(&path));
        self.dumps.push(Entry { path, build, cpu, torn, error, requests: Vec::new() });
        Ok(())
    }

    pub fn add(&mut self, rerun: Rerun) -> anyhow::Result<()> {
        self.outcomes.extend(rerun.outcome);
        self.damaged += usize::from(rerun.outcome.is_none());
        let (old, new) = rerun.old_size.zip(rerun.new_size).unwrap_or_default();
        (self.old_size, self.new_size) = (self.old_size + old, self.new_size + new);
        if self.json {
            self.dumps.last_mut().expect("`begin` came first").requests.push(rerun);
        } else if !(self.only_changes && rerun.is_faithful()) {
            let (mut out, bold) = (BufWriter::new(anstream::stdout().lock()), Style::new().bold());
            self.heading.take().iter().try_for_each(|path| writeln!(out, "{bold}{path}{bold:#}"))?;
            rerun.write(&mut out)?;
            out.flush()?;
        }
        Ok(())
    }

    /// Returns whether every compilation did what it did before.
    pub fn finish(self) -> anyhow::Result<bool> {
        anyhow::ensure!(!self.dumps.is_empty(), "none of the files is a jitdump");
        let passed = self.damaged + self.unreadable() == 0
            && !self.lost_all
            && self.outcomes.iter().all(|outcome| outcome.is_faithful());
        let mut out = BufWriter::new(io::stdout().lock());
        if self.json {
            self.write_json(&mut out, passed)?;
        } else if self.unreadable() < self.dumps.len() {
            self.write_totals(&mut out)?;
        }
        out.flush()?;
        Ok(passed)
    }

    fn write_totals(&self, out: &mut impl Write) -> io::Result<()> {
        if self.only_changes && self.outcomes.contains(&Outcome::Diverged) {
            writeln!(out, "all code: {}", growth(self.old_size, self.new_size))?;
        }
        let mut counts = vec![Outcome::tally(&self.outcomes)];
        counts.extend((self.damaged > 0).then(|| format!("{} {DAMAGED}", self.damaged)));
        counts.retain(|count| !count.is_empty());
        let counts = if counts.is_empty() { "no compilation is recorded".into() } else { counts.join(", ") };
        write!(out, "replayed {}: {counts}", self.outcomes.len() + self.damaged)?;
        match self.unreadable() {
            0 => writeln!(out),
            files => writeln!(out, "; {files} of {} files could not be read", self.dumps.len()),
        }
    }

    fn write_json(&self, out: &mut impl Write, passed: bool) -> io::Result<()> {
        let mut results = BTreeMap::<&str, usize>::new();
        for rerun in self.dumps.iter().flat_map(|entry| &entry.requests) {
            *results.entry(&rerun.result).or_default() += 1;
        }
        let document = serde_json::json!({
            "version": JSON_VERSION,
            "build": reprise_jit::build(),
            "cpu": Target::host().features(),
            "passed": passed,
            "results": results,
            "oldSize": self.old_size,
            "newSize": self.new_size,
            "dumps": self.dumps,
        });
        writeln!(out, "{document:#}")
    }
}
