//! The text of a pass as lines that know their site, and what a pass changed.

use super::code_diff::without_address;
use super::graph::{self, Block};
use reprise_abi::Site;
use serde::Serialize;
use similar::{Algorithm, DiffOp, capture_diff_slices};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Bytecode,
    Clif,
    Vcode,
    Assembly,
    Text,
}

/// A site, a number for the margin (a bci or an offset), and the text. A tuple keeps the page small.
#[derive(Serialize)]
pub struct Line(pub Option<Site>, pub Option<u32>, pub String);

#[derive(Serialize)]
pub struct Listing {
    pub name: String,
    pub language: Language,
    pub lines: Vec<Line>,
    pub blocks: Vec<Block>,
    /// How to get here from the listing before, if that is in the same language: runs of lines that are kept, then
    /// removed, then added.
    pub edits: Option<Vec<[usize; 3]>>,
}

/// The bits of a Cranelift source location that are no part of a site. The first marks injected code. With the
/// second, the rest is an index into a table that only the compilation had.
const INJECTED: u32 = 1 << 31;
const INDIRECT: u32 = 1 << 30;

/// Takes `@001f` off the front of a line.
pub fn split_site(line: &str) -> (Option<Site>, &str) {
    let marked = line.strip_prefix('@').and_then(|line| line.split_once(' '));
    match marked.and_then(|(digits, rest)| Some((u32::from_str_radix(digits, 16).ok()?, rest))) {
        Some((location, rest)) => (Some(location & !INJECTED).filter(|site| site & INDIRECT == 0), rest),
        None => (None, line),
    }
}

fn split_number(text: &str, radix: u32) -> Option<(u32, &str)> {
    let (digits, rest) = text.trim_start().split_once(' ')?;
    Some((u32::from_str_radix(digits, radix).ok()?, rest.trim_start()))
}

impl Line {
    fn parse(line: &str, language: Language) -> Line {
        let (site, rest) = split_site(line);
        let numbered = match language {
            Language::Bytecode if site.is_some() => {
                split_number(rest, 10).map(|(bci, text)| (bci, format!("  {text}")))
            }
            Language::Assembly => split_number(rest, 16).map(|(offset, text)| (offset, text.into())),
            _ => None,
        };
        match numbered {
            Some((number, text)) => Line(site, Some(number), text),
            // Cranelift indents by a whole column of source locations.
            None if language == Language::Clif && rest.starts_with(' ') => {
                let text = rest.trim_start();
                Line(site, None, if text.starts_with("block") { text.into() } else { format!("  {text}") })
            }
            None => Line(site, None, rest.into()),
        }
    }

    /// What must differ for the line to count as changed.
    fn essence(&self, language: Language) -> String {
        let text = self.2.as_str();
        match language {
            Language::Clif => text.split("  ;").next().unwrap_or(text).into(),
            Language::Assembly => without_address(text).into(),
            Language::Vcode => without_registers(text),
            Language::Bytecode | Language::Text => text.into(),
        }
    }
}

/// Allocation renames every register. Without the names, what is left to see is the moves and spills that it adds.
fn without_registers(line: &str) -> String {
    if let Some(label) = line.strip_prefix("Block ").or(line.strip_prefix("block")) {
        return label.chars().take_while(char::is_ascii_digit).collect();
    }
    let line = line.trim_start();
    let inst = line.strip_prefix("Inst ").and_then(|rest| rest.split_once(": ")).map_or(line, |(_, inst)| inst);
    let mut parts = inst.split('%');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| text + "%" + part.trim_start_matches(|c: char| c.is_ascii_alphanumeric()))
}

impl Listing {
    pub fn new(name: &str, language: Language, text: &str) -> Listing {
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        let lines: Vec<Line> = lines.map(|line| Line::parse(line, language)).collect();
        let blocks = if language == Language::Clif { graph::of_clif(&lines) } else { Vec::new() };
        Listing { name: name.into(), language, lines, blocks, edits: None }
    }

    pub fn compare_with(&mut self, before: &Listing) {
        let language = self.language;
        if before.language != language || language == Language::Text {
            return;
        }
        let [old, new] = [&before.lines, &self.lines]
            .map(|lines| lines.iter().map(|line| line.essence(language)).collect::<Vec<String>>());
        let run = |op: &DiffOp| match op {
            DiffOp::Equal { len, .. } => [*len, 0, 0],
            _ => [0, op.old_range().len(), op.new_range().len()],
        };
        self.edits = Some(capture_diff_slices(Algorithm::Myers, &old, &new).iter().map(run).collect());
    }
}
