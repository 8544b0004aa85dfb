//! Rewrites a file's expectations to what its program does. A bound with `<=` or `>=` is a demand, and stays.

use super::expectations::{Key, Line};
use super::program::ProgramTest;
use anyhow::{Context, ensure};
use reprise_harness::child::Launcher;
use reprise_harness::files::has_extension;
use reprise_harness::output::{Kind, Output};
use reprise_vm::Tier;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

struct Changes {
    /// What takes the place of all expected results, if any is wrong.
    results: Option<Vec<Line>>,
    /// Each old line, and its new one.
    bounds: Vec<(Line, Line)>,
    /// What comes before each new result.
    prefix: &'static str,
}

/// It believes the interpreter, unless `tier` or the file's own tiers rule that out.
pub fn refresh(
    path: &Path,
    launcher: &dyn Launcher,
    tier: Option<Tier>,
    is_stressed: bool,
    timeout: Duration,
) -> anyhow::Result<()> {
    let is_module = has_extension(path, "wat");
    if !is_module && !has_extension(path, "bc") {
        return Ok(());
    }
    let refresh = || {
        let test = ProgramTest::read(path, launcher, &[], timeout)?;
        let mut changes = Changes { results: None, bounds: Vec::new(), prefix: if is_module { ";" } else { "" } };
        // A module without expectations is judged by the interpreter, and needs none.
        if !is_module || test.expectations.has_results() {
            changes.results = new_results(&test, tier)?;
        }
        if !is_stressed {
            changes.bounds = test.counting.corrections(&|tier, settings| test.run_with(tier, settings))?;
        }
        if changes.results.is_none() && changes.bounds.is_empty() {
            return Ok(());
        }
        rewrite(path, &changes)
    };
    refresh().with_context(|| format!("cannot refresh {}", path.display()))
}

/// There are none if the file's expectations hold.
fn new_results(test: &ProgramTest, tier: Option<Tier>) -> anyhow::Result<Option<Vec<Line>>> {
    let tier = match tier {
        Some(tier) if test.tiers.contains(&tier) => tier,
        _ => test.tiers[0],
    };
    let mut results = test.results(tier)?;
    if test.expectations.has_results() && test.expectations.compare(&results).is_none() {
        return Ok(None);
    }
    if let Some(error) = results.iter().find(|line| line.key == Key::Error) {
        let is_wanted = test.expectations.has(Key::Error);
        ensure!(is_wanted, "it does not run: {} (to expect that, add a line `; error:`)", error.value);
    }
    if results.is_empty() {
        results.push(Line::new(Key::Status, "0"));
    }
    Ok(Some(results))
}

/// The file is replaced atomically, so that an error loses nothing.
fn rewrite(path: &Path, changes: &Changes) -> anyhow::Result<()> {
    // Strictly, since any other decoding would not write the same bytes back.
    let whole = String::from_utf8(reprise_vm::program::read(path)?).context("save it as UTF-8 first")?;
    let text = whole.trim_start_matches('\u{feff}');
    let byte_order_mark = &whole[..whole.len() - text.len()];
    let mut text = with_bounds(text, &changes.bounds);
    if let Some(results) = &changes.results {
        let results: Vec<String> = results.iter().map(|line| format!("{}{line}", changes.prefix)).collect();
        text = with_results(&text, &results);
    }

    let output = Output::check(path, Kind::Edited, &[])?;
    output.write(format!("{byte_order_mark}{text}"))?;
    Ok(writeln!(std::io::stdout(), "refreshed {}", path.display())?)
}

/// Only the values change, so each line keeps its place and its spelling.
fn with_bounds(text: &str, bounds: &[(Line, Line)]) -> String {
    let mut changed = String::new();
    for line in text.split_inclusive(['\n', '\r']) {
        let parsed = Line::parse(line);
        match bounds.iter().find(|(old, _)| parsed.as_ref() == Some(old)) {
            Some((old, new)) => changed += &line.replacen(&old.value, &new.value, 1),
            None => changed += line,
        }
    }
    changed
}

/// `text` with `results` where its first expected result was, or else after its opening comment.
fn with_results(text: &str, results: &[String]) -> String {
    let ending = ["\r\n", "\n", "\r"].into_iter().find(|&ending| text.contains(ending)).unwrap_or("\n");
    let separator = if ending == "\r" { '\r' } else { '\n' };
    let is_result = |line: &str| Line::parse(line).is_some_and(|line| line.is_result());

    let mut lines: Vec<String> = text.split_inclusive(separator).map(String::from).collect();
    let opening_comment = lines.iter().take_while(|line| line.starts_with(';') && line.ends_with(ending)).count();
    let place = lines.iter().position(|line| is_result(line)).unwrap_or(opening_comment);
    lines.retain(|line| !is_result(line));
    lines.splice(place..place, results.iter().map(|line| format!("{line}{ending}")));
    lines.concat()
}
