//! `<sources>`: the source lines of a request's instructions. It holds names and numbers, and no source text.
//!
//! Files and places are numbered from 0 in the order that they stand. Here the third instruction is from `share`,
//! which the C compiler has inlined in `party`, and the fourth has no line:
//!
//! ```text
//!   <file name="divides.c" folder="/src"/>
//!   <place function="party" file="0" line="10" column="14"/>
//!   <place function="share" file="0" line="4" column="20" caller="0"/>
//!   <lines unit="0">0 0 1 -</lines>
//! ```

use super::node::Node;
use hex::FromHex;
use reprise_bytecode::{Bci, Md5, MethodId, SourceLine};
use reprise_jit::Request;
use std::collections::HashMap;

const NO_PLACE: &str = "-";

/// A line, in one inlined copy of its function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Place {
    line: SourceLine,
    /// The earlier place at which the source's compiler inlined the function.
    caller: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
struct UnitLines {
    /// Its position among the request's units.
    unit: usize,
    method: MethodId,
    /// The innermost place of each instruction.
    places: Vec<Option<usize>>,
}

/// The source lines of one request.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SourceTable {
    places: Vec<Place>,
    units: Vec<UnitLines>,
}

impl SourceTable {
    /// For those of the request's units that are among `methods`. `lines_at` is also given the method's name.
    pub fn of(
        request: &Request,
        methods: &[MethodId],
        lines_at: impl Fn(MethodId, Bci, &str) -> Vec<SourceLine>,
    ) -> SourceTable {
        let mut table = SourceTable::default();
        let mut numbers = HashMap::new();
        for (position, unit) in request.units.iter().enumerate() {
            if !methods.contains(&unit.method) {
                continue;
            }
            let name = request.declarations.display_name(unit.method);
            let mut places = Vec::new();
            for (bci, _) in unit.code.numbered() {
                places.push(table.add(lines_at(unit.method, bci, &name), &mut numbers));
            }
            if places.iter().any(Option::is_some) {
                table.units.push(UnitLines { unit: position, method: unit.method, places });
            }
        }
        table
    }

    /// Returns the number of the innermost place.
    fn add(&mut self, innermost_first: Vec<SourceLine>, numbers: &mut HashMap<Place, usize>) -> Option<usize> {
        let mut caller = None;
        for line in innermost_first.into_iter().rev() {
            let number = numbers.entry(Place { line, caller }).or_insert_with_key(|place| {
                self.places.push(place.clone());
                self.places.len() - 1
            });
            caller = Some(*number);
        }
        caller
    }

    pub fn is_empty(&self) -> bool {
        self.units.is_empty()
    }

    /// As [`reprise_bytecode::Sources::at`], for a method of the request.
    pub fn at(&self, method: MethodId, bci: Bci) -> Vec<&SourceLine> {
        let Some(unit) = self.units.iter().find(|unit| unit.method == method) else { return Vec::new() };
        let mut lines = Vec::new();
        let mut next = unit.places.get(bci.index()).copied().flatten();
        while let Some(number) = next {
            lines.push(&self.places[number].line);
            next = self.places[number].caller;
        }
        lines
    }

    /// `id` is the request's.
    pub fn to_node(&self, id: usize) -> Node {
        let mut files = Vec::new();
        let mut file_numbers = HashMap::new();
        let mut places = Vec::new();
        for Place { line, caller } in &self.places {
            let file = *file_numbers.entry((&line.file, &line.folder)).or_insert_with(|| {
                let file = Node::new("file").with("name", &line.file).with_some("folder", line.folder.as_ref());
                files.push(file.with_some("md5", line.md5.map(hex::encode)));
                files.len() - 1
            });
            let place = Node::new("place").with("function", &line.function).with("file", file);
            places.push(with_numbers(place, line).with_some("caller", *caller));
        }
        let mut node = Node::new("sources").with("request", id).children(files).children(places);
        for UnitLines { unit, places, .. } in &self.units {
            let word = |place: &Option<usize>| place.map_or(NO_PLACE.into(), |number| number.to_string());
            let words: Vec<String> = places.iter().map(word).collect();
            node.children.push(Node::new("lines").with("unit", unit).text(words.join(" ")));
        }
        node
    }

    /// The reverse of [`SourceTable::to_node`], with the ids that the methods have in the `<request>`.
    pub(super) fn read(node: &Node, request: &Node) -> Option<SourceTable> {
        let files: Vec<&Node> = node.all("file").collect();
        let mut table = SourceTable::default();
        for place in node.all("place") {
            let file = files.get(place.required::<usize>("file").ok()?)?;
            let line = read_line(place, file)?;
            let caller = place.optional::<usize>("caller").ok()?;
            if caller.is_some_and(|caller| caller >= table.places.len()) {
                return None;
            }
            table.places.push(Place { line, caller });
        }
        let units: Vec<&Node> = request.all("unit").collect();
        for lines in node.all("lines") {
            let unit: usize = lines.required("unit").ok()?;
            let method = MethodId(units.get(unit)?.required("index").ok()?);
            let place = |word: &str| word.parse().ok().filter(|&number| number < table.places.len());
            let places = lines.text.split_whitespace().map(place).collect();
            table.units.push(UnitLines { unit, method, places });
        }
        Some(table)
    }
}

/// A `<line>` of a `<frame>`.
pub fn source_line_node(line: &SourceLine) -> Node {
    let node = Node::new("line").with("function", &line.function).with("file", &line.file);
    with_numbers(node.with_some("folder", line.folder.as_ref()), line)
}

fn with_numbers(node: Node, line: &SourceLine) -> Node {
    let known = |number: u32| if number == 0 { None } else { Some(number) };
    node.with_some("line", known(line.line)).with_some("column", known(line.column))
}

fn read_line(place: &Node, file: &Node) -> Option<SourceLine> {
    Some(SourceLine {
        function: place.get("function")?.into(),
        file: file.get("name")?.into(),
        folder: file.get("folder").map(String::from),
        md5: file.get("md5").and_then(|digits| Md5::from_hex(digits).ok()),
        line: place.optional("line").ok()?.unwrap_or(0),
        column: place.optional("column").ok()?.unwrap_or(0),
    })
}
