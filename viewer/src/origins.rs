//! The source lines that a body's sites come from.
//!
//! A site has a chain of *places*, innermost first: its own line, and then each call that it was inlined at, whether
//! by the source's compiler or by ours.

use crate::line::Line;
use crate::names::short;
use crate::source_check::{Instruction, instruction_text, is_program_text};
use crate::source_files::SourceFiles;
use reprise_abi::Site;
use reprise_bytecode::text::CodePrinter;
use reprise_bytecode::{Bci, MethodId};
use reprise_dump::format::SourceTable;
use reprise_jit::Request;
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

#[derive(Default, Serialize)]
pub struct Origins {
    places: Vec<Place>,
    /// The innermost place of each site that has one.
    sites: BTreeMap<Site, usize>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Place {
    /// Its number among the page's files.
    file: usize,
    line: u32,
    function: String,
    caller: Option<usize>,
}

impl Origins {
    /// `bytecode` is the listing of the method and of its inlined copies.
    pub fn new(bytecode: &[Line], request: &Request, table: &SourceTable, files: &mut SourceFiles) -> Origins {
        let mut origins = Origins::default();
        if table.is_empty() {
            return origins;
        }
        let methods = methods_by_heading(request);
        let mut numbers = HashMap::new();
        let mut method = None;
        let mut call = None;
        for line in bytecode {
            if let Some(digits) = line.text.strip_prefix("; inlined at @") {
                call = u32::from_str_radix(digits, 16).ok().and_then(|site| origins.sites.get(&Site(site)).copied());
            } else if line.text.starts_with("method ") {
                method = methods.get(&line.text).copied();
            } else if let (Some(method), Some(site), Some(bci)) = (method, line.site, line.number) {
                let mut innermost = call;
                for source in table.at(method, Bci(bci)).into_iter().rev().filter(|source| source.line > 0) {
                    let file = files.add(source);
                    if is_program_text(Path::new(&source.file))
                        && let Some(unit) = request.unit(method)
                        && let Some(text) = instruction_text(&request.declarations, method, &unit.code, Bci(bci))
                    {
                        let place_in_program = (request.method_number(method), Bci(bci));
                        let instruction = Instruction { line: source.line, text };
                        files.evidence(file).instructions.insert(place_in_program, instruction);
                    }
                    let place = Place { file, line: source.line, function: short(&source.function), caller: innermost };
                    innermost = Some(origins.number(place, &mut numbers));
                }
                if innermost != call {
                    origins.sites.extend(innermost.map(|place| (site, place)));
                }
            }
        }
        origins
    }

    fn number(&mut self, place: Place, numbers: &mut HashMap<Place, usize>) -> usize {
        *numbers.entry(place).or_insert_with_key(|place| {
            self.places.push(place.clone());
            self.places.len() - 1
        })
    }
}

/// A dump says which method a copy is of only in its listing, by the line that the copy begins with.
fn methods_by_heading(request: &Request) -> HashMap<String, MethodId> {
    let mut methods = HashMap::new();
    for unit in &request.units {
        let printed = CodePrinter::new(&request.declarations, unit.method, &unit.code).to_string();
        methods.extend(printed.lines().next().map(|heading| (heading.to_owned(), unit.method)));
    }
    methods
}
