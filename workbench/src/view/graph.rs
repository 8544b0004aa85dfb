//! The control-flow graph of a listing. The page lays it out.

use super::listing::Line;
use reprise_bytecode::{Code, Flow, Verified};
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

#[derive(Serialize)]
pub struct Block {
    name: String,
    /// Its instructions, as lines of the listing.
    lines: Range<usize>,
    cold: bool,
    successors: BTreeSet<usize>,
}

/// The graph of the method that `lines` begin with.
pub fn of_bytecode(code: &Verified, lines: &[Line]) -> Vec<Block> {
    let flow = Flow::new(code);
    let line_of: Vec<usize> = (0..lines.len()).filter(|&index| lines[index].0.is_some()).collect();
    let block = |block| {
        let (first, last) = (flow.range(block).start, flow.last(block));
        Some(Block {
            name: label(code, first),
            lines: *line_of.get(first as usize)?..line_of.get(last as usize)? + 1,
            cold: false,
            successors: flow.successors(code, block).collect(),
        })
    };
    flow.blocks().map(block).collect::<Option<_>>().unwrap_or_default()
}

fn label(code: &Code, bci: u32) -> String {
    let found = code.labels.binary_search_by_key(&bci, |(at, _)| *at);
    found.map_or_else(|_| format!("L{bci}"), |index| code.labels[index].1.to_string())
}

/// In CLIF a block begins with its name, and only branches name other blocks.
pub fn of_clif(lines: &[Line]) -> Vec<Block> {
    let starts: Vec<usize> = (0..lines.len()).filter(|&index| lines[index].2.starts_with("block")).collect();
    let names = |line: usize| {
        lines[line].2.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| word.starts_with("block"))
    };
    let numbers: HashMap<&str, usize> = starts.iter().filter_map(|&start| names(start).next()).zip(0..).collect();
    let end = lines.len() - usize::from(lines.last().is_some_and(|line| line.2 == "}"));
    let block = |(index, &start): (usize, &usize)| {
        let body = start + 1..starts.get(index + 1).copied().unwrap_or(end);
        Block {
            name: names(start).next().unwrap_or_default().into(),
            cold: lines[start].2.ends_with(" cold:"),
            successors: body.clone().flat_map(names).filter_map(|name| numbers.get(name).copied()).collect(),
            lines: body,
        }
    };
    starts.iter().enumerate().map(block).collect()
}
