//! Names registers after the locals in the name section.

use crate::Inst;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::OnceLock;
use wasmparser::{BinaryReader, Name, NameSectionReader};

/// Any longer name is left out, since listings repeat it at each use.
const LONGEST: usize = 200;

/// The names of one function's locals, each with its index.
type Named = Vec<(u32, String)>;

#[derive(Default)]
pub(super) struct LocalNames {
    /// The contents of the name section.
    section: Range<usize>,
    by_function: OnceLock<HashMap<u32, Named>>,
}

impl LocalNames {
    pub fn in_section(section: Range<usize>) -> LocalNames {
        LocalNames { section, by_function: OnceLock::new() }
    }

    /// A name of its own for each register, or none if the function names no local. The first `locals` of the
    /// `registers` are the function's locals, and the others hold its operand stack.
    pub fn of(&self, module: &[u8], function: u32, locals: usize, registers: usize) -> Vec<String> {
        let by_function = self.by_function.get_or_init(|| read(&module[self.section.clone()]));
        let Some(named) = by_function.get(&function) else { return Vec::new() };
        let mut names = vec![String::new(); registers];
        for (index, name) in named {
            if (*index as usize) < locals {
                names[*index as usize].clone_from(name);
            }
        }
        let mut taken: HashSet<String> = Inst::mnemonics_without_operands().iter().map(|&name| name.into()).collect();
        for (index, name) in names.iter_mut().enumerate() {
            if name.is_empty() {
                *name = format!("r{index}");
            }
            while !taken.insert(name.clone()) {
                *name = format!("{name}_{index}");
            }
        }
        names
    }
}

/// As far as the section can be read.
fn read(section: &[u8]) -> HashMap<u32, Named> {
    let mut by_function = HashMap::new();
    for subsection in NameSectionReader::new(BinaryReader::new(section, 0)).map_while(Result::ok) {
        let Name::Local(functions) = subsection else { continue };
        for function in functions.into_iter().map_while(Result::ok) {
            let namings = function.names.map_while(Result::ok);
            let short = namings.filter(|naming| naming.name.len() <= LONGEST);
            by_function.insert(function.index, short.map(|naming| (naming.index, naming.name.into())).collect());
        }
    }
    by_function
}
