//! A dump on one screen.

use crate::log::{Collection, Entry, milliseconds};
use crate::summary::{CompilationSummary, DumpedFrame, Stop, Summary};
use reprise_bytecode::printable;
use reprise_harness::terminal::{BOLD, BOLD_RED, DIM, GREEN, PLAIN, YELLOW};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

/// What fits on one screen.
const FRAMES_SHOWN: usize = 8;
const COMPILATIONS_SHOWN: usize = 6;
const WARNINGS_SHOWN: usize = 3;
const EVENTS_SHOWN: usize = 4;
const CODE_AROUND_PC: usize = 3;
const EXPLANATION_SHOWN: usize = 3;
const LONGEST_TEXT: usize = 160;
const LONGEST_EXPLANATION: usize = 3 * LONGEST_TEXT;

/// Text from the dump, made safe and short enough for a terminal.
fn shown(text: &str) -> String {
    clipped(text, LONGEST_TEXT)
}

fn clipped(text: &str, longest: usize) -> String {
    let kept = text.floor_char_boundary(longest);
    printable(&text[..kept]) + if kept < text.len() { "…" } else { "" }
}

pub fn write_summary(
    out: &mut impl Write,
    summary: &Summary,
    events: &[Entry],
    collections: &[Collection],
    path: &Path,
) -> io::Result<()> {
    let first = summary.stops.first();
    let style = if first.is_some_and(|stop| stop.faulted) { BOLD_RED } else { BOLD };
    writeln!(out, "{style}{}{style:#}", first.map_or("No event is recorded".into(), |stop| shown(&stop.headline)))?;
    let about = [&summary.program, &summary.time, &summary.build].into_iter().flatten().map(|text| shown(text));
    writeln!(out, "{DIM}{}{DIM:#}", about.collect::<Vec<String>>().join(", "))?;
    if let Some(stop) = first.filter(|stop| stop.faulted) {
        let facts: Vec<String> = stop.facts.iter().map(|(name, value)| shown(&format!("{name} {value}"))).collect();
        writeln!(out, "{DIM}{}{DIM:#}", facts.join(", "))?;
    }
    let others = summary.stops.iter().skip(1).map(|stop| format!("also {}", stop.headline));
    let warnings: Vec<String> = summary.warnings.iter().cloned().chain(others).collect();
    for warning in warnings.iter().take(WARNINGS_SHOWN) {
        writeln!(out, "{YELLOW}{}{YELLOW:#}", shown(warning))?;
    }
    write_rest(out, warnings.len().saturating_sub(WARNINGS_SHOWN))?;
    if let Some(stop) = first {
        write_bad_reference(out, stop)?;
        write_stack(out, stop)?;
        write_code(out, stop)?;
    }
    write_events(out, events)?;
    write_last_collection(out, collections)?;
    write_compilations(out, &summary.compilations)?;

    let path = path.to_string_lossy();
    let path = printable(&shlex::try_quote(&path).unwrap_or_default());
    writeln!(out, "\n{BOLD}Next{BOLD:#}\n  vm view {path} -o dump.html")?;
    if !summary.compilations.is_empty() {
        writeln!(out, "  vm replay {path}")?;
    }
    if summary.compilations.iter().any(|brief| brief.crashed.is_some()) {
        writeln!(out, "  vm reduce {path} -o reduced.bc")?;
    }
    Ok(())
}

fn write_rest(out: &mut impl Write, left_out: usize) -> io::Result<()> {
    if left_out == 0 { Ok(()) } else { writeln!(out, "  {DIM}and {left_out} more{DIM:#}") }
}

fn write_bad_reference(out: &mut impl Write, stop: &Stop) -> io::Result<()> {
    let Some(bad) = &stop.bad_reference else { return Ok(()) };
    writeln!(out, "\n{BOLD}Bad reference{BOLD:#}")?;
    for line in bad.lines.iter().take(EXPLANATION_SHOWN) {
        writeln!(out, "  {}", clipped(line, LONGEST_EXPLANATION))?;
    }
    for line in &bad.map_lines {
        writeln!(out, "    {BOLD_RED}{}{BOLD_RED:#}", shown(line))?;
    }
    Ok(())
}

fn write_stack(out: &mut impl Write, stop: &Stop) -> io::Result<()> {
    if stop.frames.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n{BOLD}Stack{BOLD:#}")?;
    let mut listed = 0;
    for run in stop.frames.chunk_by(DumpedFrame::eq).take(FRAMES_SHOWN) {
        let DumpedFrame { kind, method, tier, bci, source, .. } = &run[0];
        let how = shown(&if kind.starts_with(tier) { kind.clone() } else { format!("{tier} {kind}") });
        let bci = bci.map(|bci| format!(" at {bci}")).unwrap_or_default();
        let times = if run.len() > 1 { format!(", {} times", run.len()) } else { String::new() };
        let source = source.as_deref().map(|source| format!("  {DIM}{}{DIM:#}", shown(source))).unwrap_or_default();
        writeln!(out, "  {how:18} {}{bci}{times}{source}", shown(method))?;
        listed += run.len();
    }
    write_rest(out, stop.depth - listed)
}

fn write_code(out: &mut impl Write, stop: &Stop) -> io::Result<()> {
    let Some(marked) = stop.code.iter().position(|line| line.starts_with("=>")) else { return Ok(()) };
    let at_top = stop.frames.first().is_some_and(|frame| frame.body.is_some());
    let place = if at_top { "Code at the PC" } else { "Code of the innermost compiled frame" };
    writeln!(out, "\n{BOLD}{place}{BOLD:#}, from `{}`", shown(stop.bytecode.as_deref().unwrap_or("?")))?;
    for (index, line) in stop.code.iter().enumerate().filter(|(index, _)| index.abs_diff(marked) <= CODE_AROUND_PC) {
        let style = if index == marked { BOLD_RED } else { PLAIN };
        writeln!(out, "  {style}{}{style:#}", shown(line))?;
    }
    Ok(())
}

fn write_events(out: &mut impl Write, events: &[Entry]) -> io::Result<()> {
    if events.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n{BOLD}Latest events{BOLD:#}")?;
    for event in &events[events.len().saturating_sub(EVENTS_SHOWN)..] {
        writeln!(out, "  {DIM}{:9.3} ms{DIM:#}  {}", milliseconds(event.time), shown(&event.words()))?;
    }
    Ok(())
}

fn write_last_collection(out: &mut impl Write, collections: &[Collection]) -> io::Result<()> {
    let Some(Collection { number, kind, time, pause, before, after }) = collections.last() else { return Ok(()) };
    let what = format!("{}, {before} bytes to {after}, in {pause:.3} ms", shown(kind));
    writeln!(out, "\n{BOLD}Collections{BOLD:#}: {number}, the last at {time:.3} ms: {what}")
}

fn write_compilations(out: &mut impl Write, all: &[CompilationSummary]) -> io::Result<()> {
    const NO_RESULT: &str = "not re-run";
    let mut counts = BTreeMap::<&str, usize>::new();
    for brief in all {
        *counts.entry(brief.result.as_deref().unwrap_or(NO_RESULT)).or_default() += 1;
    }
    let counts: Vec<String> = counts.iter().map(|(result, count)| format!("{count} {}", shown(result))).collect();
    writeln!(out, "\n{BOLD}Compilations{BOLD:#}: {}", if all.is_empty() { "none".into() } else { counts.join(", ") })?;

    let mut notable: Vec<&CompilationSummary> = all.iter().collect();
    notable.sort_by_key(|brief| (brief.crashed.is_none(), brief.faithful));
    for brief in notable.iter().take(COMPILATIONS_SHOWN) {
        let size = brief.size.map(|size| format!("{size} bytes"));
        let fate = brief.crashed.as_ref().map(|phase| format!("crashed in {phase}")).or(size).unwrap_or_default();
        let what = shown(&format!("{}: {} ({}), {fate}", brief.id, brief.method, brief.kind));
        let style = if brief.faithful || brief.hung_again { GREEN } else { BOLD_RED };
        let result = brief.result.as_deref().unwrap_or(NO_RESULT);
        write!(out, "  {what}: {style}{}{style:#}", shown(result))?;
        if let Some(detail) = &brief.detail {
            write!(out, " ({})", shown(detail))?;
        }
        writeln!(out, "{}", if brief.live { ", with live options and profiles" } else { "" })?;
    }
    write_rest(out, all.len().saturating_sub(COMPILATIONS_SHOWN))?;
    match notable.iter().find(|brief| !brief.injected.is_empty()) {
        Some(brief) => writeln!(out, "  {YELLOW}injected: {}{YELLOW:#}", shown(&brief.injected.join(", "))),
        None => Ok(()),
    }
}
