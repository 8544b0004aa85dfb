//! What came of one request.

use crate::code_diff::code_diff;
use reprise_bytecode::{Bci, printable};
use reprise_dump::format::{Compilation, Original, ReadError};
use reprise_dump::rerun::{Outcome, Replayed};
use reprise_harness::terminal::{GREEN, RED, diff_line, percent_change};
use reprise_jit::Request;
use serde::Serialize;
use std::io::{self, Write};

/// The result for a request that cannot be read.
pub const DAMAGED: &str = "damaged";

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
    /// The call instructions in the code. Inlining trades these for bytes.
    pub calls: OldAndNew,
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
    pub fn in_units(self, units: &str) -> String {
        format!("{} -> {} {units} ({})", self.old, self.new, percent_change(self.old, self.new))
    }
}

fn calls_in(code: &[u8], request: &Request) -> u64 {
    request.target.architecture.disassemble(code, &[]).iter().filter(|line| line.is_call).count() as u64
}

impl Rerun {
    pub fn new(compilation: &Compilation, Replayed { verdict, passes, .. }: Replayed, with_diff: bool) -> Rerun {
        let request = &compilation.request;
        let old_code = match &compilation.original {
            Original::Body { code, .. } => Some(code),
            Original::Crash(_) | Original::Unfinished(_) => None,
        };
        let mut change = None;
        let mut diff = Vec::new();
        if let Some(old) = old_code
            && let Some(new) = &verdict.body
            && *old != new.code
        {
            change = Some(Change {
                bytes: OldAndNew { old: old.len() as u64, new: new.code.len() as u64 },
                calls: OldAndNew { old: calls_in(old, request), new: calls_in(&new.code, request) },
            });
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
            diff,
            passes: passes.into_iter().map(|(pass, text)| Shown { name: pass.name(), text }).collect(),
            title: compilation.to_string(),
            outcome: Some(verdict.outcome),
            change,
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

    /// `request 2: Fib.fib (hot): diverged (...)`
    pub fn line(&self) -> String {
        let id = self.request.map_or("?".into(), |id| id.to_string());
        let colour = if self.is_faithful() { GREEN } else { RED };
        let mut line = format!("request {id}: {}: {colour}{}{colour:#}", self.title, self.result);
        if let Some(change) = self.change
            && self.outcome == Some(Outcome::Diverged)
            && !self.diff.is_empty()
        {
            line += &format!(", {}", change.bytes.in_units("bytes"));
        } else if let Some(detail) = &self.detail {
            line += &format!(" ({})", printable(detail));
        }
        line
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
        for line in &self.diff {
            writeln!(out, "{}", diff_line(line))?;
        }
        Ok(())
    }
}
