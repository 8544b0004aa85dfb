//! What came of one request.

use super::decisions::{self, BothOptions, ChangedDecision};
use super::plan::Recompiled;
use crate::code_diff::code_diff;
use reprise_bytecode::{Bci, printable};
use reprise_dump::format::{Compilation, Node, Original, ReadError};
use reprise_dump::rerun::{Outcome, Replayed};
use reprise_harness::terminal::{GREEN, RED, diff_line, percent_change};
use serde::Serialize;
use std::io::{self, Write};
use std::time::Duration;

/// The result for a request that cannot be read.
pub const DAMAGED: &str = "damaged";

/// How many lines of its diff a failure has in a JUnit report.
const EXCERPT_LINES: usize = 200;

/// This is part of the JSON of a replay, so a field is only ever added.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rerun {
    pub request: Option<usize>,
    method: Option<String>,
    level: Option<String>,
    osr: Option<Bci>,
    pub result: String,
    detail: Option<String>,
    old_size: Option<usize>,
    new_size: Option<usize>,
    /// The IR operations that the recorded body ran.
    operations: Option<u64>,
    /// Those that changed. Present if the code of an optimised body did, and the dump has the old ones.
    pub decisions: Option<Vec<ChangedDecision>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    diff: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    passes: Vec<Shown>,
    #[serde(skip)]
    pub title: String,
    /// Missing if the request is damaged.
    #[serde(skip)]
    pub outcome: Option<Outcome>,
    /// Present if there is code from both times, and it differs.
    #[serde(skip)]
    pub change: Option<Change>,
    /// The text of its failure in a JUnit report.
    #[serde(skip)]
    pub excerpt: String,
    #[serde(skip)]
    pub time: Duration,
}

#[derive(Serialize)]
struct Shown {
    name: &'static str,
    text: String,
}

/// A number as it was recorded, and as it came out this time.
#[derive(Clone, Copy, Default)]
pub struct OldAndNew {
    pub old: u64,
    pub new: u64,
}

#[derive(Clone, Copy)]
pub struct Change {
    pub bytes: OldAndNew,
    /// Missing for a baseline body.
    pub ran: Option<Ran>,
}

/// How much a body ran. The two kinds cannot be weighed against each other, so any count is above any estimate.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ran {
    /// The instructions that the method's frozen profile has seen. That is all that a dump without counts can tell.
    BeforeCompilation(u64),
    /// IR operations.
    Counted(u64),
}

impl Ran {
    fn of(compilation: &Compilation) -> Option<Ran> {
        if compilation.request.is_baseline() {
            return None;
        }
        Some(match operations(compilation) {
            Some(operations) => Ran::Counted(operations),
            None => Ran::BeforeCompilation(compilation.request.instructions_profiled()),
        })
    }
}

fn operations(compilation: &Compilation) -> Option<u64> {
    match compilation.original {
        Original::Body { operations, .. } => operations,
        Original::Crash(_) | Original::Unfinished(_) => None,
    }
}

impl OldAndNew {
    pub fn add(&mut self, more: OldAndNew) {
        self.old += more.old;
        self.new += more.new;
    }

    pub fn difference(self) -> i64 {
        self.new as i64 - self.old as i64
    }

    /// `200 -> 150 bytes (-25.0%)`
    pub fn in_bytes(self) -> String {
        format!("{} -> {} bytes ({})", self.old, self.new, percent_change(self.old, self.new))
    }
}

impl Rerun {
    /// `recompilation` is the dump's own re-run of the request.
    pub fn new(recompiled: Recompiled, recompilation: Option<&Node>, with_diff: bool) -> Rerun {
        let Recompiled { compilation, recorded_options, is_retargeted, replayed, time } = recompiled;
        let Replayed { verdict, passes, decisions: new_decisions, .. } = replayed;
        let request = &compilation.request;
        let old_code = match &compilation.original {
            Original::Body { code, .. } => Some(code),
            Original::Crash(_) | Original::Unfinished(_) => None,
        };
        let mut change = None;
        let mut decisions = None;
        let mut diff = Vec::new();
        if let Some(old) = old_code
            && let Some(new) = &verdict.body
            && *old != new.code
            && !is_retargeted
        {
            let bytes = OldAndNew { old: old.len() as u64, new: new.code.len() as u64 };
            change = Some(Change { bytes, ran: Ran::of(&compilation) });
            if let Some(recompilation) = recompilation
                && !request.is_baseline()
            {
                let options = BothOptions { old: &recorded_options, new: &request.options };
                decisions = decisions::changes(recompilation, &new_decisions, options);
            }
            if with_diff {
                diff = code_diff(old, new, request);
            }
        }
        Rerun {
            request: Some(compilation.id),
            method: Some(request.name().into()),
            level: Some(request.level.to_string()),
            osr: request.osr,
            result: verdict.outcome.to_string(),
            detail: verdict.detail,
            old_size: old_code.map(Vec::len),
            new_size: verdict.body.map(|body| body.code.len()),
            operations: operations(&compilation),
            decisions,
            diff,
            passes: passes.into_iter().map(|(pass, text)| Shown { name: pass.name(), text }).collect(),
            title: compilation.to_string(),
            outcome: Some(verdict.outcome),
            change,
            excerpt: String::new(),
            time,
        }
    }

    pub fn damaged(id: Option<usize>, method: Option<String>, error: &ReadError) -> Rerun {
        let detail = match error {
            ReadError::Damaged(problem) => problem.clone(),
            other => other.to_string(),
        };
        let title = printable(method.as_deref().unwrap_or("?"));
        Rerun { request: id, method, result: DAMAGED.into(), detail: Some(detail), title, ..Rerun::default() }
    }

    pub fn is_faithful(&self) -> bool {
        self.outcome.is_some_and(Outcome::is_faithful)
    }

    /// The size of the code, if it compiled both times.
    pub fn bytes(&self) -> Option<OldAndNew> {
        Some(OldAndNew { old: self.old_size? as u64, new: self.new_size? as u64 })
    }

    /// `request 2: Fib.fib (hot)`
    pub fn name(&self) -> String {
        let id = self.request.map_or("?".into(), |id| id.to_string());
        format!("request {id}: {}", self.title)
    }

    /// What follows the result on its line.
    fn particulars(&self) -> String {
        if let Some(change) = self.change
            && self.outcome == Some(Outcome::Diverged)
            && !self.diff.is_empty()
        {
            format!(", {}", change.bytes.in_bytes())
        } else if let Some(detail) = &self.detail {
            format!(" ({})", printable(detail))
        } else {
            String::new()
        }
    }

    /// `request 2: Fib.fib (hot): diverged (...)`
    pub fn line(&self) -> String {
        let colour = if self.is_faithful() { GREEN } else { RED };
        format!("{}: {colour}{}{colour:#}{}", self.name(), self.result, self.particulars())
    }

    /// The diff of its decisions, and then that of its code.
    fn whole_diff(&self) -> Vec<String> {
        if self.diff.is_empty() {
            return Vec::new();
        }
        let is_optimised = self.change.is_some_and(|change| change.ran.is_some());
        let mut lines = match &self.decisions {
            Some(changes) if changes.is_empty() => vec!["no decision changed".into()],
            Some(changes) => changes.iter().flat_map(ChangedDecision::lines).collect(),
            None if is_optimised => vec!["the old decisions are missing from the dump".into()],
            None => Vec::new(),
        };
        lines.extend_from_slice(&self.diff);
        lines
    }

    /// Fills in [`Rerun::excerpt`].
    pub fn make_excerpt(&mut self) {
        let mut lines = self.whole_diff();
        if lines.len() > EXCERPT_LINES {
            let left_out = lines.split_off(EXCERPT_LINES).len();
            lines.push(format!("... and {left_out} more lines; see --diff=full"));
        }
        lines.insert(0, format!("{}{}", self.result, self.particulars()));
        self.excerpt = lines.join("\n");
    }

    pub fn drop_diff(&mut self) {
        self.diff = Vec::new();
    }

    pub fn drop_passes(&mut self) {
        self.passes = Vec::new();
    }

    /// Its passes, its line and its diff.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        for Shown { name, text } in &self.passes {
            writeln!(out, "=== {}: {name} ===", self.title)?;
            for line in text.lines() {
                writeln!(out, "{}", printable(line))?;
            }
            writeln!(out)?;
        }
        writeln!(out, "{}", self.line())?;
        for line in self.whole_diff() {
            writeln!(out, "{}", diff_line(&line))?;
        }
        Ok(())
    }
}
