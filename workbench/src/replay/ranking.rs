//! What changed in a replay, on one screen: first what went wrong, then the bodies whose size changed most.

use super::json::DumpEntry;
use super::result::{Change, OldAndNew};
use reprise_bytecode::printable;
use reprise_dump::rerun::Outcome;
use reprise_harness::terminal::{BOLD, counted, percent_change};
use std::cmp::Reverse;
use std::io::{self, Write};

struct ChangedBody<'a> {
    path: &'a str,
    request: usize,
    title: &'a str,
    change: Change,
}

/// `dumps` hold the results that are not faithful. It lists at most `top` of each kind. `options` are the words that
/// changed the compiler's options.
pub fn write(out: &mut impl Write, dumps: &[DumpEntry], top: usize, options: &[String]) -> io::Result<()> {
    // A line for each result that is more than other code.
    let mut troubles = Vec::new();
    let mut changes = Vec::new();
    for DumpEntry { path, requests, .. } in dumps {
        for rerun in requests {
            if rerun.outcome != Some(Outcome::Diverged) || rerun.change.is_none() {
                troubles.push(format!("{}: {}", printable(path), rerun.line()));
            }
            if let Some(change) = rerun.change
                && let Some(request) = rerun.request
            {
                changes.push(ChangedBody { path, request, title: &rerun.title, change });
            }
        }
    }

    for line in troubles.iter().take(top) {
        writeln!(out, "{line}")?;
    }
    write_rest(out, troubles.len().saturating_sub(top))?;
    if changes.is_empty() {
        return Ok(());
    }

    changes.sort_by_key(|ChangedBody { change, .. }| {
        Reverse((change.bytes.difference().abs(), change.calls.difference().abs()))
    });
    write_table(out, &changes, top)?;
    write_rest(out, changes.len().saturating_sub(top))?;
    let first = &changes[0];
    let mut command = format!("vm replay {} --diff --request {}", quoted(first.path), first.request);
    for spec in options {
        command += &format!(" -O {}", quoted(spec));
    }
    writeln!(out, "the first in full: {}", printable(&command))?;
    write_totals(out, &changes)
}

fn write_table(out: &mut impl Write, changes: &[ChangedBody], top: usize) -> io::Result<()> {
    writeln!(out, "{BOLD}{:>8} {:>8} {:>17} {:>13}  body{BOLD:#}", "change", "", "bytes", "calls")?;
    for ChangedBody { path, request, title, change: Change { bytes, calls } } in changes.iter().take(top) {
        let difference = bytes.difference();
        let percent = percent_change(bytes.old, bytes.new);
        let bytes = format!("{} -> {}", bytes.old, bytes.new);
        let calls = format!("{} -> {}", calls.old, calls.new);
        let path = printable(path);
        writeln!(out, "{difference:>+8} {percent:>8} {bytes:>17} {calls:>13}  {title}, request {request} of {path}")?;
    }
    Ok(())
}

fn write_totals(out: &mut impl Write, changes: &[ChangedBody]) -> io::Result<()> {
    let mut calls = OldAndNew::default();
    let mut smaller = 0;
    let mut larger = 0;
    for ChangedBody { change, .. } in changes {
        calls.add(change.calls);
        smaller += usize::from(change.bytes.new < change.bytes.old);
        larger += usize::from(change.bytes.new > change.bytes.old);
    }
    let bodies = counted(changes.len(), "body", "bodies");
    writeln!(out, "{bodies} changed: {smaller} smaller, {larger} larger; {}", calls.in_units("calls"))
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
