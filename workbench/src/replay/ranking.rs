//! What changed in a replay, on one screen: what went wrong, the decisions that changed, and then the bodies. Those that
//! ran most come first, and those of the baseline compiler have a table of their own.

use super::decisions::{self, ChangedDecision};
use super::json::DumpEntry;
use super::result::{Change, OldAndNew, Ran, Rerun};
use reprise_bytecode::printable;
use reprise_dump::rerun::Outcome;
use reprise_harness::terminal::{BOLD, DIM, counted, percent_change};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

struct ChangedBody<'a> {
    path: &'a str,
    request: usize,
    rerun: &'a Rerun,
    change: Change,
}

/// It lists at most `top` of each kind. `options` are the words that changed the compiler's options.
pub fn write(out: &mut impl Write, dumps: &[DumpEntry], top: usize, options: &[String]) -> io::Result<()> {
    write_troubles(out, dumps, top)?;

    let mut bodies = changed_bodies(dumps);
    bodies.sort_by_key(|ChangedBody { change, .. }| Reverse((change.ran, change.bytes.difference().abs())));
    let (baseline, optimised): (Vec<_>, Vec<_>) = bodies.iter().partition(|body| body.change.ran.is_none());
    if !optimised.is_empty() {
        write_decisions(out, &optimised, top)?;
        write_optimised(out, &optimised, top)?;
    }
    if !baseline.is_empty() {
        write_baseline(out, &baseline, top)?;
    }

    // An accepted file has no change left to show.
    if let Some(first) = bodies.first()
        && dumps.iter().all(|dump| !dump.accepted)
    {
        let mut command = format!("vm replay {} --diff --request {}", quoted(first.path), first.request);
        for spec in options {
            command += &format!(" -O {}", quoted(spec));
        }
        writeln!(out, "the first in full: {}", printable(&command))?;
    }
    write_totals(out, &optimised, ["body", "bodies"])?;
    write_totals(out, &baseline, ["baseline body", "baseline bodies"])
}

/// A line for each result that is more than other code.
fn write_troubles(out: &mut impl Write, dumps: &[DumpEntry], top: usize) -> io::Result<()> {
    let mut troubles = Vec::new();
    for DumpEntry { path, requests, .. } in dumps {
        for rerun in requests {
            let is_only_other_code = rerun.outcome == Some(Outcome::Diverged) && rerun.change.is_some();
            if !rerun.is_faithful() && !is_only_other_code {
                troubles.push(format!("{}: {}", printable(path), rerun.line()));
            }
        }
    }
    for line in troubles.iter().take(top) {
        writeln!(out, "{line}")?;
    }
    write_rest(out, troubles.len(), top)
}

fn changed_bodies(dumps: &[DumpEntry]) -> Vec<ChangedBody<'_>> {
    let mut bodies = Vec::new();
    for DumpEntry { path, requests, .. } in dumps {
        for rerun in requests {
            if let Some(change) = rerun.change
                && let Some(request) = rerun.request
            {
                bodies.push(ChangedBody { path, request, rerun, change });
            }
        }
    }
    bodies
}

/// A row for each kind of change, with how often it came.
fn write_decisions(out: &mut impl Write, bodies: &[&ChangedBody], top: usize) -> io::Result<()> {
    let mut counts = BTreeMap::new();
    let mut lacking = Vec::new();
    for body in bodies {
        let Some(changes) = &body.rerun.decisions else {
            lacking.push(body.path);
            continue;
        };
        for change in changes {
            *counts.entry((change.rank(), cells(change))).or_insert(0) += 1;
        }
    }
    let mut kinds: Vec<_> = counts.into_iter().collect();
    kinds.sort_by_key(|&((rank, _), count)| (rank, Reverse(count)));

    if !kinds.is_empty() {
        writeln!(out, "decisions that changed, in the order of the passes:")?;
        let rows: Vec<_> = kinds.iter().take(top).map(|((_, cells), count)| (*count, cells)).collect();
        write_kinds(out, &rows)?;
        write_rest(out, kinds.len(), top)?;
    } else if lacking.len() < bodies.len() {
        writeln!(out, "no decision changed, so the difference is in how rewrites are made, or comes after the passes")?;
    }
    if let Some(first) = lacking.first() {
        let others = lacking.iter().collect::<BTreeSet<_>>().len() - 1;
        let mut files = printable(first);
        if others > 0 {
            files += &format!(" and {}", counted(others, "more file", "more files"));
        }
        let bodies = counted(lacking.len(), "body", "bodies");
        writeln!(out, "the old decisions of {bodies} are missing from {files}; `vm record` keeps them")?;
    }
    writeln!(out)
}

fn cells(ChangedDecision { subject, old, new }: &ChangedDecision) -> [String; 4] {
    let old = decisions::brief(old.as_ref());
    let new = decisions::brief(new.as_ref());
    [&subject.pass, &subject.action, &old, &new].map(|cell| printable(cell))
}

fn write_kinds(out: &mut impl Write, rows: &[(usize, &[String; 4])]) -> io::Result<()> {
    let heading = ["pass", "rewrite", "before", "now"].map(String::from);
    let mut widths = heading.each_ref().map(String::len);
    for (_, cells) in rows {
        for (width, cell) in widths.iter_mut().zip(*cells) {
            *width = cell.len().max(*width);
        }
    }
    let line = |count: &str, [pass, action, old, new]: &[String; 4]| {
        let [for_pass, for_action, for_old, _] = widths;
        format!("{count:>8}  {pass:for_pass$}  {action:for_action$}  {old:for_old$}  {new}")
    };
    writeln!(out, "{BOLD}{}{BOLD:#}", line("count", &heading))?;
    for (count, cells) in rows {
        writeln!(out, "{}", line(&count.to_string(), cells))?;
    }
    Ok(())
}

fn write_optimised(out: &mut impl Write, bodies: &[&ChangedBody], top: usize) -> io::Result<()> {
    writeln!(out, "{BOLD}{:>13} {:>8} {:>8} {:>17}  body{BOLD:#}", "ran", "change", "", "bytes")?;
    let mut has_counts = false;
    let mut has_estimates = false;
    for body in bodies.iter().take(top) {
        let ran = match body.change.ran {
            Some(Ran::Counted(operations)) => {
                has_counts = true;
                operations.to_string()
            }
            Some(Ran::BeforeCompilation(instructions)) => {
                has_estimates = true;
                format!("({instructions})")
            }
            None => String::new(),
        };
        writeln!(out, "{ran:>13} {}", row(body))?;
        if let Some(why) = first_change(body.rerun) {
            writeln!(out, "{:15}{DIM}{}{DIM:#}", "", printable(&why))?;
        }
    }
    write_rest(out, bodies.len(), top)?;
    if has_counts {
        writeln!(out, "ran: the IR operations that the body ran when it was recorded")?;
    }
    if has_estimates {
        let estimate = "only the instructions that the method had run when it was compiled";
        writeln!(out, "ran, in brackets: {estimate}; `vm record` counts the whole run")?;
    }
    writeln!(out)
}

/// The likeliest cause of a body's change.
fn first_change(rerun: &Rerun) -> Option<String> {
    let (first, others) = rerun.decisions.as_ref()?.split_first()?;
    let mut line = format!("{}: now {}", first.subject, decisions::full(first.new.as_ref()));
    if !others.is_empty() {
        line += &format!(", and {} more", others.len());
    }
    Some(line)
}

/// They decide nothing, and are meant to run only for a moment. So they go by size.
fn write_baseline(out: &mut impl Write, bodies: &[&ChangedBody], top: usize) -> io::Result<()> {
    writeln!(out, "{BOLD}{:13} {:>8} {:>8} {:>17}  baseline body{BOLD:#}", "", "change", "", "bytes")?;
    for body in bodies.iter().take(top) {
        writeln!(out, "{:13} {}", "", row(body))?;
    }
    write_rest(out, bodies.len(), top)?;
    writeln!(out)
}

fn row(ChangedBody { path, request, rerun, change: Change { bytes, .. } }: &ChangedBody) -> String {
    let difference = bytes.difference();
    let percent = percent_change(bytes.old, bytes.new);
    let bytes = format!("{} -> {}", bytes.old, bytes.new);
    format!("{difference:>+8} {percent:>8} {bytes:>17}  {}, request {request} of {}", rerun.title, printable(path))
}

fn write_totals(out: &mut impl Write, bodies: &[&ChangedBody], [one, many]: [&str; 2]) -> io::Result<()> {
    if bodies.is_empty() {
        return Ok(());
    }
    let mut bytes = OldAndNew::default();
    let mut smaller = 0;
    let mut larger = 0;
    for ChangedBody { change, .. } in bodies {
        bytes.add(change.bytes);
        smaller += usize::from(change.bytes.new < change.bytes.old);
        larger += usize::from(change.bytes.new > change.bytes.old);
    }
    let bodies = counted(bodies.len(), one, many);
    writeln!(out, "{bodies} changed: {smaller} smaller, {larger} larger; {}", bytes.in_bytes())
}

fn write_rest(out: &mut impl Write, all: usize, shown: usize) -> io::Result<()> {
    if all > shown {
        writeln!(out, "... and {} more; see --top", all - shown)?;
    }
    Ok(())
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into()
}
