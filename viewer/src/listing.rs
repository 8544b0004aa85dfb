//! The text of a pass as lines that know their site, and what the pass changed.

use crate::graph::{self, Block};
use crate::line::{Language, Line};
use reprise_jit::Architecture;
use serde::Serialize;
use similar::{Algorithm, DiffOp, capture_diff_slices};

#[derive(Serialize)]
pub struct Listing {
    pub name: String,
    /// What the pass does, if it is one of ours.
    pub meaning: Option<&'static str>,
    pub language: Language,
    /// If so, the page takes the lines and blocks from the listing before.
    pub unchanged: bool,
    pub lines: Vec<Line>,
    pub blocks: Vec<Block>,
    /// How to get here from the listing before, if that is in the same language: runs of lines that are kept, then
    /// removed, then added.
    edits: Option<Vec<[usize; 3]>>,
}

impl Listing {
    pub fn new(name: &str, language: Language, text: &str) -> Listing {
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        let lines: Vec<Line> = lines.map(|line| Line::parse(line, language)).collect();
        let blocks = match language {
            Language::Ir => graph::of_ir(&lines),
            Language::Clif => graph::of_clif(&lines),
            Language::Bytecode | Language::Vcode | Language::Assembly | Language::Text => Vec::new(),
        };
        Listing { name: name.into(), meaning: None, language, unchanged: false, lines, blocks, edits: None }
    }

    /// For one of our passes that left the IR as it was.
    pub fn unchanged(name: &str) -> Listing {
        Listing { unchanged: true, ..Listing::new(name, Language::Ir, "") }
    }

    pub fn compare_with(&mut self, before: &Listing, architecture: Architecture) {
        if before.language != self.language || self.language == Language::Text {
            return;
        }
        let mut edits = Vec::new();
        for op in capture_diff_slices(Algorithm::Myers, &before.essences(architecture), &self.essences(architecture)) {
            edits.push(match op {
                DiffOp::Equal { len, .. } => [len, 0, 0],
                _ => [0, op.old_range().len(), op.new_range().len()],
            });
        }
        self.edits = Some(edits);
    }

    fn essences(&self, architecture: Architecture) -> Vec<String> {
        self.lines.iter().map(|line| line.essence(self.language, architecture)).collect()
    }
}
