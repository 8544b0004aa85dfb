//! The table of the source lines in which compiled code has spent the most time.

use reprise_bytecode::{Sources, printable};
use reprise_harness::terminal::BOLD;
use reprise_stack::sampler::Tree;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{Result, Write};

const LINES_SHOWN: usize = 10;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    place: String,
    function: String,
}

/// Writes nothing if no sample has a line. `samples` is the number in the whole profile.
pub fn summarise(tree: &Tree, sources: &Sources, samples: u64, out: &mut impl Write) -> Result<()> {
    let mut counts: BTreeMap<Row, u64> = BTreeMap::new();
    for (method, bci, count) in tree.instructions() {
        let lines = sources.at(method, bci);
        let function = match &lines[..] {
            [] => continue,
            [only] => only.function.clone(),
            [innermost, .., own] => format!("{}, part of {}", innermost.function, own.function),
        };
        let row = Row { place: printable(&lines[0].place()), function: printable(&function) };
        *counts.entry(row).or_default() += count;
    }
    let mut rows = Vec::from_iter(counts);
    rows.sort_by_key(|&(_, count)| Reverse(count));
    rows.truncate(LINES_SHOWN);

    let Some(longest) = rows.iter().map(|(row, _)| row.place.chars().count()).max() else { return Ok(()) };
    let width = longest.clamp("line".len(), 60);
    writeln!(out, "\n{BOLD}   self  {:width$}  function{BOLD:#}", "line")?;
    for (Row { place, function }, count) in rows {
        writeln!(out, "{:6.1}%  {place:width$}  {function}", 100.0 * count as f64 / samples as f64)?;
    }
    Ok(())
}
