//! A `<request>`: all that rebuilds a compilation in another process.
//!
//! Its bytecode is a slice of the program, in which the methods, globals and so on are numbered afresh. Compiled code
//! holds the numbers of the whole program, so `<numbering>` lists those.

use super::node::Node;
use super::options::{options_node, read_options};
use super::version1;
use reprise_bytecode::profile::{Count, Counted, FrozenProfile, Key};
use reprise_bytecode::text::{self, Slice};
use reprise_bytecode::{Bci, MethodId, Program, Space};
use reprise_jit::tuning::Options;
use reprise_jit::{Architecture, Marks, Numbering, Oversized, Request, Snapshot, Target, Unit};
use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

/// A request as an element that stands on its own, given `defaults`.
pub fn request_node(request: &Request, defaults: &Options) -> Node {
    let code = request.units.iter().map(|unit| (unit.method, &**unit.code)).collect();
    let slice = Slice::new(&request.declarations, code, &request.profiled_items());
    let mut node = Node::new("request")
        .with_method(Some(&request.name()))
        .with("level", request.level)
        .with_some("osr", request.osr)
        .with("hooks", request.hooks)
        .with("architecture", request.target.architecture)
        .with("target", &request.target.features);
    let options = options_node("options", &request.options, Some(defaults));
    node.children.push(options.with("snapshot", request.options.id()));
    for unit in &request.units {
        let mut child = method_node("unit", unit.method, request, &slice).with("traced", unit.marks.traced);
        if !unit.marks.faults.is_empty() {
            child = child.with("faults", spaced(&unit.marks.faults));
        }
        let counts = unit.profile.iter().map(|count| count_node(count, &slice));
        node.children.push(child.with_some("miscompile", unit.marks.miscompile).children(counts));
    }
    for callee in &request.oversized {
        if slice.numbers(Space::Method).contains(&callee.method.0) {
            let child = method_node("oversized", callee.method, request, &slice);
            node.children.push(child.with("leastSize", callee.least_size));
        }
    }
    node.children.push(numbering_node(&slice, request.numbering.as_deref()));
    node.children.push(Node::new("bytecode").text(slice.to_string()));
    node
}

/// An element that names one of the slice's methods.
fn method_node(name: &str, method: MethodId, request: &Request, slice: &Slice) -> Node {
    let index = slice.index_of(Space::Method, method.0);
    Node::new(name).with("index", index).with_method(Some(&request.declarations.display_name(method)))
}

/// A count of misses has no `key`. That of a method or a class is its place among those of the slice.
fn count_node(count: &Count, slice: &Slice) -> Node {
    let key = match (count.of.item(), count.of.key) {
        (Some((space, number)), _) => Some(slice.index_of(space, number) as u64),
        (None, Key::Seen(key)) => Some(key),
        (None, Key::Missed) => None,
    };
    Node::new("seen")
        .with("bci", count.bci)
        .with("kind", count.of.kind)
        .with_some("key", key)
        .with("times", count.times)
}

/// `outer` is the numbering of a request that was itself read from a slice.
fn numbering_node(slice: &Slice, outer: Option<&Numbering>) -> Node {
    let numbers = |space| {
        let indices = slice.numbers(space).into_iter();
        spaced(indices.map(|index| outer.map_or(index, |outer| outer.of(space)[index as usize])))
    };
    Node::new("numbering")
        .with("methods", numbers(Space::Method))
        .with("signatures", numbers(Space::Signature))
        .with("globals", numbers(Space::Global))
        .with("tables", numbers(Space::Table))
        .with("tags", numbers(Space::Tag))
        .with("data", numbers(Space::Data))
        .with("elements", numbers(Space::Element))
        .with("classes", numbers(Space::Class))
}

/// The reverse of [`request_node`]. The program is the slice, which the request's ids refer to.
pub fn read_request(node: &Node, defaults: &Options) -> Result<(Request, Program), String> {
    let bytecode = node.child("bytecode").ok_or("it has no <bytecode>")?;
    let program = text::parse(&bytecode.text).map_err(|error| format!("its bytecode is invalid: {error}"))?;
    let numbering = read_numbering(node.child("numbering").ok_or("it has no <numbering>")?)?;
    let mut units = Vec::new();
    for unit in node.all("unit") {
        units.push(read_unit(unit, &program)?);
    }
    let mut oversized = Vec::new();
    for callee in node.all("oversized") {
        let method = MethodId(callee.required("index")?);
        oversized.push(Oversized { method, least_size: callee.required("leastSize")? });
    }
    let mut request = Request {
        declarations: program.declarations().clone(),
        numbering: Some(Arc::new(numbering)),
        units,
        oversized,
        level: node.required("level")?,
        osr: node.optional("osr")?.map(Bci),
        hooks: node.required("hooks")?,
        options: Snapshot::of(&read_options(node.child("options"), defaults)?),
        target: read_target(node)?,
    };
    // Up to version 2, a unit's profile is its text.
    for (index, unit) in node.all("unit").enumerate().filter(|(_, unit)| unit.children.is_empty()) {
        request.read_positional_profile(
            index,
            &read_spaced(Some(&unit.text), "count")?,
            !version1::has_written(node),
        )?;
    }
    version1::complete(node, &mut request, &program);
    request.check()?;
    Ok((request, program))
}

fn read_target(node: &Node) -> Result<Target, String> {
    let architecture = node.get("architecture").map_or(Ok(Architecture::UNNAMED), str::parse)?;
    Ok(Target { architecture, features: node.required::<String>("target")?.into() })
}

fn read_numbering(node: &Node) -> Result<Numbering, String> {
    let list = |name: &str| read_spaced(node.get(name), "index");
    Ok(Numbering {
        methods: list("methods")?,
        signatures: list("signatures")?,
        globals: list("globals")?,
        tables: list("tables")?,
        tags: list("tags")?,
        data: list("data")?,
        elements: list("elements")?,
        classes: list("classes")?,
    })
}

fn read_unit(node: &Node, program: &Program) -> Result<Unit, String> {
    const NO_CODE: &str = "a unit has no code";
    let method = MethodId(node.required("index")?);
    if method.index() >= program.declarations().methods.len() {
        return Err(NO_CODE.into());
    }
    let code = program.code(method).ok_or(NO_CODE)?.clone();
    let marks = Marks {
        traced: node.required("traced")?,
        faults: read_spaced(node.get("faults"), "fault")?,
        miscompile: node.optional("miscompile")?,
    };
    Ok(Unit { method, code, profile: read_profile(node)?, marks })
}

/// A kind that this build does not know is passed over. The replay then shows whether it mattered.
fn read_profile(unit: &Node) -> Result<FrozenProfile, String> {
    let mut counts = Vec::new();
    for node in unit.all("seen") {
        let Ok(kind) = node.required::<String>("kind")?.parse() else { continue };
        let key = node.optional("key")?.map_or(Key::Missed, Key::Seen);
        counts.push(Count {
            bci: Bci(node.required("bci")?),
            of: Counted { kind, key },
            times: node.required("times")?,
        });
    }
    Ok(counts.into())
}

pub(super) fn spaced<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let words: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    words.join(" ")
}

/// `what` is what an error calls an item.
fn read_spaced<T: FromStr>(text: Option<&str>, what: &str) -> Result<Vec<T>, String> {
    let words = text.unwrap_or_default().split_whitespace();
    words.map(|word| word.parse().map_err(|_| format!("`{word}` is no {what}"))).collect()
}
