//! The control-flow graph of a listing. The page lays it out.

use crate::line::Line;
use reprise_bytecode::{Bci, Code, Verified};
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

/// The graph of the method that `lines` begin with. There is none if some of its lines are missing.
pub fn of_bytecode(code: &Verified, lines: &[Line]) -> Vec<Block> {
    let line_of: Vec<usize> = (0..lines.len()).filter(|&index| lines[index].site.is_some()).collect();
    if line_of.len() < code.insts.len() {
        return Vec::new();
    }
    let flow = code.flow();
    let mut blocks = Vec::new();
    for block in flow.blocks() {
        let first = flow.first(block);
        let last = flow.last(block);
        blocks.push(Block {
            name: label(code, first),
            lines: line_of[first.index()]..line_of[last.index()] + 1,
            cold: false,
            successors: flow.successors(code, block).collect(),
        });
    }
    blocks
}

fn label(code: &Code, bci: Bci) -> String {
    match code.labels.binary_search_by_key(&bci, |&(at, _)| at) {
        Ok(index) => code.labels[index].1.to_string(),
        Err(_) => format!("L{bci}"),
    }
}

pub fn of_ir(lines: &[Line]) -> Vec<Block> {
    of_labelled(lines, "b", " cold")
}

pub fn of_clif(lines: &[Line]) -> Vec<Block> {
    let ends_in_brace = lines.last().is_some_and(|line| line.text == "}");
    of_labelled(&lines[..lines.len() - usize::from(ends_in_brace)], "block", " cold:")
}

/// In both IRs a block begins with its name, which is `prefix` and a number. Its last line names its successors.
fn of_labelled(lines: &[Line], prefix: &str, cold_mark: &str) -> Vec<Block> {
    let starts: Vec<usize> = (0..lines.len()).filter(|&index| lines[index].text.starts_with(prefix)).collect();
    let names: Vec<&str> = starts.iter().map(|&start| words(&lines[start]).next().unwrap_or_default()).collect();
    let index_of: HashMap<&str, usize> = names.iter().copied().zip(0..).collect();
    let mut blocks = Vec::new();
    for (index, &start) in starts.iter().enumerate() {
        let end = starts.get(index + 1).copied().unwrap_or(lines.len());
        let mut successors = BTreeSet::new();
        if let Some(last) = lines[start + 1..end].last() {
            successors.extend(words(last).filter_map(|word| index_of.get(word)));
        }
        let cold = lines[start].text.ends_with(cold_mark);
        blocks.push(Block { name: names[index].into(), lines: start + 1..end, cold, successors });
    }
    blocks
}

fn words(line: &Line) -> impl Iterator<Item = &str> {
    line.text.split(|c: char| !c.is_alphanumeric() && !"._$".contains(c))
}
