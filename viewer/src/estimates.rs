//! Tells the frequencies that were counted from those that the compiler has worked out.
//!
//! The IR is built with the method's own counts. Any other frequency is an estimate: an inlined copy gets a share of
//! what the callee counted for all its callers, and a pass that splits or copies a block shares that block's out.

use crate::line::{Language, Line};
use crate::listing::Listing;
use crate::reasons::{Decision, Profile};
use crate::trace::PassTrace;
use reprise_ir::BUILD;
use std::collections::{HashMap, HashSet};

const RUNS: &str = "; runs ";

/// The facts of decisions that are frequencies.
const FREQUENCIES: [&str; 5] = ["calls", "runs", "branch-runs", "taken", "not-taken"];
/// A quotient of two frequencies, which no counter has.
const TRIPS: &str = "trips";

/// A block's name, and how often it runs.
fn frequency(line: &Line) -> Option<(&str, u64)> {
    let (label, remarks) = line.text.split_once(RUNS)?;
    let block = label.split(['(', ':']).next()?;
    let times = if remarks.starts_with("once") { 1 } else { remarks.split(' ').next()?.parse().ok()? };
    Some((block, times))
}

/// `own_instructions` is the length of the compiled method, whose sites come before those of the inlined copies.
pub fn mark(listings: &mut [Listing], trace: &mut PassTrace, own_instructions: usize) {
    let built = listings.iter().filter(|listing| listing.name == BUILD).flat_map(|listing| &listing.lines);
    let blocks: HashMap<String, u64> =
        built.filter_map(frequency).map(|(block, times)| (block.into(), times)).collect();
    for listing in listings.iter_mut().filter(|listing| listing.language == Language::Ir) {
        mark_blocks(listing, &blocks);
    }
    let mut counted = trace.profiles.first().map(Profile::counts).unwrap_or_default();
    counted.extend(blocks.values());
    mark_facts(&mut trace.decisions, &counted, own_instructions);
}

/// Turns `runs 1920 times` into `runs about 1920 times`, unless the block was built with that count.
fn mark_blocks(listing: &mut Listing, built: &HashMap<String, u64>) {
    for line in &mut listing.lines {
        if let Some((block, times)) = frequency(line)
            && built.get(block) != Some(&times)
        {
            line.text = line.text.replacen(RUNS, "; runs about ", 1);
        }
    }
}

fn mark_facts(decisions: &mut [Decision], counted: &HashSet<u64>, own_instructions: usize) {
    for decision in decisions {
        // It goes by the counters themselves.
        if decision.pass == reprise_ir::passes::guard_targets::PASS.name {
            continue;
        }
        let is_inlined = decision.site.0 as usize >= own_instructions;
        for fact in &mut decision.facts {
            let is_counted = fact.value == 0 || (!is_inlined && counted.contains(&fact.value));
            fact.estimated = fact.name == TRIPS || (FREQUENCIES.contains(&fact.name.as_str()) && !is_counted);
        }
    }
}
