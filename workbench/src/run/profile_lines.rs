//! The table of the source lines in which compiled code has spent the most time.

use reprise_bytecode::{Bci, MethodId, Sources, printable};
use reprise_harness::terminal::BOLD;
use reprise_jit::AsmLine;
use reprise_stack::sampler::Tree;
use reprise_stack::signal::live_memory;
use reprise_stack::walk::Memory;
use reprise_stack::{Catalog, Installed};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::io::{Result, Write};

const LINES_SHOWN: usize = 10;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    place: String,
    function: String,
}

/// The samples in compiled code, by the bytecode instruction that it comes from.
pub type SampledInstructions = HashMap<(MethodId, Bci), u64>;

/// Code that comes from no one instruction, such as a prologue, is left out.
pub fn sampled_instructions(tree: &Tree, catalog: &Catalog) -> SampledInstructions {
    let mut listings = HashMap::new();
    let mut sampled = SampledInstructions::new();
    for (instruction, samples) in tree.instructions() {
        let Some(installed) = catalog.body(instruction.body as usize) else { continue };
        let listing = listings.entry(instruction.body).or_insert_with(|| listing_of(installed));
        let index = listing.partition_point(|line| line.offset + line.len <= instruction.offset);
        if listing.get(index).is_some_and(|line| line.site.is_some()) {
            let innermost = installed.body.methods_at(instruction.offset)[0];
            *sampled.entry(innermost).or_default() += samples;
        }
    }
    sampled
}

fn listing_of(installed: &Installed) -> Vec<AsmLine> {
    let code = live_memory().bytes(installed.code).unwrap_or_default();
    installed.body.listing(&code, &installed.request)
}

/// Writes nothing if no sample has a line. `samples` is the number in the whole profile.
pub fn summarise(sampled: &SampledInstructions, sources: &Sources, samples: u64, out: &mut impl Write) -> Result<()> {
    let mut counts: BTreeMap<Row, u64> = BTreeMap::new();
    for (&(method, bci), count) in sampled {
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
