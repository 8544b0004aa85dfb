//! A `<request>`: all that rebuilds a compilation in another process, and what came of it the first time.

use super::node::Node;
use super::version1;
use crate::failure::{Failure, FailureCause};
use reprise_abi::Level;
use reprise_bytecode::text::{self, Slice};
use reprise_bytecode::{MethodId, Program};
use reprise_jit::fault::Fault;
use reprise_jit::tuning::Options;
use reprise_jit::{Marks, Numbering, Oversized, Request, Snapshot, Target, Unit};
use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::Arc;

#[derive(Clone)]
pub struct Compilation {
    /// Unique in its dump.
    pub id: usize,
    pub request: Request,
    pub original: Original,
}

#[derive(Clone)]
pub enum Original {
    /// `code` is what was in the code cache at the time of the dump, and `hash` that of the code as it was compiled.
    Body {
        number: usize,
        code: Vec<u8>,
        hash: u128,
        aot: bool,
        remote: bool,
        replaced: Option<usize>,
    },
    Crash(Failure),
}

impl Compilation {
    pub fn is_aot(&self) -> bool {
        matches!(self.original, Original::Body { aot: true, .. })
    }

    pub(crate) fn to_node(&self, defaults: &Options) -> Node {
        let original = match &self.original {
            Original::Body { number, code, hash, aot, remote, replaced } => Node::new("body")
                .with("number", number)
                .with("size", code.len())
                .with("hash", format_args!("{hash:032x}"))
                .with("aot", aot)
                .with("remote", remote)
                .with_some("replaced", *replaced)
                .text(hex::encode(code)),
            Original::Crash(failure) => Node::new("crash")
                .with_some("phase", failure.phase)
                .with("signal", failure.signal)
                .with("cause", &failure.cause),
        };
        request_node(&self.request, defaults).with("id", self.id).children([original])
    }

    pub(crate) fn from_node(node: &Node, defaults: &Options) -> Result<Compilation, String> {
        let original = match (node.child("body"), node.child("crash")) {
            (Some(body), _) => Original::Body {
                number: body.required("number")?,
                code: hex::decode(body.text.split_whitespace().collect::<String>())
                    .map_err(|error| format!("<body>: {error}"))?,
                hash: u128::from_str_radix(body.get("hash").unwrap_or_default(), 16)
                    .map_err(|_| "<body> has a bad `hash`")?,
                aot: body.required("aot")?,
                remote: body.required("remote")?,
                replaced: body.optional("replaced")?,
            },
            (None, Some(crash)) => Original::Crash(Failure {
                phase: crash.optional("phase")?,
                signal: crash.required("signal")?,
                cause: FailureCause::from_text(&crash.required::<String>("cause")?),
                pc: None,
            }),
            (None, None) => return Err("it has neither <body> nor <crash>".into()),
        };
        Ok(Compilation { id: node.required("id")?, request: read_request(node, defaults)?.0, original })
    }

    /// The start of the `<recompilation>` that re-runs this.
    pub(crate) fn recompilation_node(&self) -> Node {
        let request = &self.request;
        let node = Node::new("recompilation")
            .with("request", self.id)
            .with_method(Some(&request.name()))
            .with("level", request.level);
        node.with("profiling", request.level == Level::Profiling)
            .with("aot", self.is_aot())
            .with_some("osr", request.osr)
    }
}

/// Prints `Fib.fib (hot, OSR at 3)`.
impl Display for Compilation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}", reprise_bytecode::printable(&self.request.name()), self.request.level)?;
        self.request.osr.iter().try_for_each(|bci| write!(f, ", OSR at {bci}"))?;
        write!(f, "{})", if self.is_aot() { ", AOT" } else { "" })
    }
}

/// Lists the options, or only those that differ from `base`.
pub fn options_node(name: &str, options: &Options, base: Option<&Options>) -> Node {
    let base = base.map(Options::settings);
    let listed = options
        .settings()
        .into_iter()
        .enumerate()
        .filter(|(index, ours)| base.as_ref().is_none_or(|base| base[*index].value != ours.value));
    Node::new(name).children(
        listed.map(|(_, setting)| Node::new("option").with("name", setting.name).with("value", setting.value)),
    )
}

/// An option that this build does not know is passed over. The replay then shows whether it mattered.
pub(super) fn read_options(node: Option<&Node>, base: &Options) -> Result<Options, String> {
    let mut options = base.clone();
    for option in node.iter().flat_map(|node| node.all("option")) {
        options.set(&option.required::<String>("name")?, &option.required::<String>("value")?)?;
    }
    Ok(options)
}

fn spaced<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<String>>().join(" ")
}

fn read_spaced<T: FromStr>(text: Option<&str>, what: &str) -> Result<Vec<T>, String> {
    text.unwrap_or_default()
        .split_whitespace()
        .map(|item| item.parse().map_err(|_| format!("`{item}` is no {what}")))
        .collect()
}

/// A request as an element that stands on its own, given `defaults`. Its bytecode is a slice of the program.
pub fn request_node(request: &Request, defaults: &Options) -> Node {
    let code = request.units.iter().map(|unit| (unit.method, &**unit.code)).collect();
    let slice = Slice::new(&request.declarations, code, &request.profiled_targets());
    let list = |indices: Vec<u32>, of: fn(&Numbering) -> &[u32]| {
        spaced(
            indices.into_iter().map(|index| request.numbering.as_deref().map_or(index, |all| of(all)[index as usize])),
        )
    };
    let numbering = Node::new("numbering")
        .with("methods", list(slice.methods.iter().map(|id| id.0).collect(), |all| &all.methods))
        .with("signatures", list(slice.signatures.iter().map(|id| id.0).collect(), |all| &all.signatures))
        .with("globals", list(slice.globals.iter().map(|id| id.0).collect(), |all| &all.globals))
        .with("tables", list(slice.tables.iter().map(|id| id.0).collect(), |all| &all.tables))
        .with("data", list(slice.data.iter().copied().collect(), |all| &all.data))
        .with("elements", list(slice.elements.iter().copied().collect(), |all| &all.elements));
    let unit = |Unit { method, profile, marks, .. }: &Unit| {
        Node::new("unit")
            .with("index", slice.methods.range(..method).count())
            .with_method(Some(&request.declarations.display_name(*method)))
            .with("traced", marks.traced)
            .with_some("faults", Some(spaced(&marks.faults)).filter(|faults| !faults.is_empty()))
            .with_some("miscompile", marks.miscompile)
            .text(spaced(profile.iter()))
    };
    let oversized = request.oversized.iter().filter(|callee| slice.methods.contains(&callee.method)).map(|callee| {
        Node::new("oversized")
            .with("index", slice.methods.range(..callee.method).count())
            .with_method(Some(&request.declarations.display_name(callee.method)))
            .with("leastSize", callee.least_size)
    });
    Node::new("request")
        .with_method(Some(&request.name()))
        .with("level", request.level)
        .with_some("osr", request.osr)
        .with("hooks", request.hooks)
        .with("target", request.target.features())
        .children([options_node("options", &request.options, Some(defaults)).with("snapshot", request.options.id())])
        .children(request.units.iter().map(unit))
        .children(oversized)
        .children([numbering, Node::new("bytecode").text(slice.to_string())])
}

/// The reverse of [`request_node`]. The program is the slice, which the request's ids refer to.
pub fn read_request(node: &Node, defaults: &Options) -> Result<(Request, Program), String> {
    let child = |name: &str| node.child(name).ok_or_else(|| format!("it has no <{name}>"));
    let program = text::parse(&child("bytecode")?.text).map_err(|error| format!("its bytecode is invalid: {error}"))?;
    let numbers = |name: &str| read_spaced(child("numbering")?.get(name), "index");
    let numbering = Numbering {
        methods: numbers("methods")?,
        signatures: numbers("signatures")?,
        globals: numbers("globals")?,
        tables: numbers("tables")?,
        data: numbers("data")?,
        elements: numbers("elements")?,
    };
    let unit = |node: &Node| {
        let method = Some(MethodId(node.required("index")?))
            .filter(|method| method.index() < program.declarations().methods.len());
        let (method, code) =
            method.and_then(|method| Some((method, program.code(method)?.clone()))).ok_or("a unit has no code")?;
        let faults: Vec<Fault> = read_spaced(node.get("faults"), "fault")?;
        let marks = Marks { traced: node.required("traced")?, faults, miscompile: node.optional("miscompile")? };
        Ok(Unit { method, code, profile: read_spaced(Some(&node.text), "count")?.into(), marks })
    };
    let oversized = |node: &Node| {
        Ok(Oversized { method: MethodId(node.required("index")?), least_size: node.required("leastSize")? })
    };
    let mut request = Request {
        declarations: program.declarations().clone(),
        numbering: Some(Arc::new(numbering)),
        units: node.all("unit").map(unit).collect::<Result<Vec<Unit>, String>>()?,
        oversized: node.all("oversized").map(oversized).collect::<Result<Vec<Oversized>, String>>()?,
        level: node.required("level")?,
        osr: node.optional("osr")?,
        hooks: node.required("hooks")?,
        options: Snapshot::of(&read_options(node.child("options"), defaults)?),
        target: Target::new(&node.required::<String>("target")?),
    };
    version1::complete(node, &mut request, &program)?;
    request.check()?;
    Ok((request, program))
}
