//! What changed in a replay, on one screen: first what went wrong, then the bodies whose size changed most.

use super::result::{Change, OldAndNew, Rerun};
use reprise_bytecode::printable;
use reprise_dump::rerun::Outcome;
use reprise_harness::terminal::{BOLD, counted, percent_change};
use std::cmp::Reverse;
use std::io::{self, Write};

#[derive(Default)]
pub struct Ranking {
    /// A line for each result that is more than other code.
    troubles: Vec<String>,
    changes: Vec<ChangedBody>,
}

struct ChangedBody {
    path: String,
    request: usize,
    title: String,
    change: Change,
}

impl Ranking {
    /// `rerun` is of the dump at `path`.
    pub fn add(&mut self, path: &str, rerun: &Rerun) {
        if rerun.is_faithful() {
            return;
        }
        if rerun.outcome != Some(Outcome::Diverged) || rerun.change.is_none() {
            self.troubles.push(format!("{}: {}", printable(path), rerun.line()));
        }
        if let Some(change) = rerun.change
            && let Some(request) = rerun.request
        {
            self.changes.push(ChangedBody { path: path.into(), request, title: rerun.title.clone(), change });
        }
    }

    /// Lists at most `top` of each kind. `options` are the words that changed the compiler's options.
    pub fn write(mut self, out: &mut impl Write, top: usize, options: &[String]) -> io::Result<()> {
        for line in self.troubles.iter().take(top) {
            writeln!(out, "{line}")?;
        }
        write_rest(out, self.troubles.len().saturating_sub(top))?;
        if self.changes.is_empty() {
            return Ok(());
        }

        self.changes.sort_by_key(|ChangedBody { change, .. }| {
            Reverse((change.bytes.difference().abs(), change.calls.difference().abs()))
        });
        self.write_table(out, top)?;
        write_rest(out, self.changes.len().saturating_sub(top))?;
        let first = &self.changes[0];
        let mut command = format!("vm replay {} --diff --request {}", quoted(&first.path), first.request);
        for spec in options {
            command += &format!(" -O {}", quoted(spec));
        }
        writeln!(out, "the first in full: {}", printable(&command))?;
        self.write_totals(out)
    }

    fn write_table(&self, out: &mut impl Write, top: usize) -> io::Result<()> {
        writeln!(out, "{BOLD}{:>8} {:>8} {:>17} {:>13}  body{BOLD:#}", "change", "", "bytes", "calls")?;
        for ChangedBody { path, request, title, change: Change { bytes, calls } } in self.changes.iter().take(top) {
            let difference = bytes.difference();
            let percent = percent_change(bytes.old, bytes.new);
            let bytes = format!("{} -> {}", bytes.old, bytes.new);
            let calls = format!("{} -> {}", calls.old, calls.new);
            let path = printable(path);
            writeln!(
                out,
                "{difference:>+8} {percent:>8} {bytes:>17} {calls:>13}  {title}, request {request} of {path}"
            )?;
        }
        Ok(())
    }

    fn write_totals(&self, out: &mut impl Write) -> io::Result<()> {
        let mut calls = OldAndNew::default();
        let mut smaller = 0;
        let mut larger = 0;
        for ChangedBody { change, .. } in &self.changes {
            calls.add(change.calls);
            smaller += usize::from(change.bytes.new < change.bytes.old);
            larger += usize::from(change.bytes.new > change.bytes.old);
        }
        let bodies = counted(self.changes.len(), "body", "bodies");
        writeln!(out, "{bodies} changed: {smaller} smaller, {larger} larger; {}", calls.in_units("calls"))
    }
}

fn write_rest(out: &mut impl Write, left_out: usize) -> io::Result<()> {
    if left_out > 0 {
        writeln!(out, "... and {left_out} more; see --top")?;
    }
    Ok(())
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into()
}
