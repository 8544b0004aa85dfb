//! A compilation in a dump: its request, and what came of it the first time.

use super::node::Node;
use super::request::{read_request, request_node};
use crate::failure::{Failure, FailureCause};
use reprise_abi::Level;
use reprise_jit::tuning::Options;
use reprise_jit::{Phase, Request};
use std::fmt::{self, Display};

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
        /// As [`reprise_jit::StackMaps::hash`].
        maps_hash: u64,
        aot: bool,
        remote: bool,
        replaced: Option<usize>,
        /// The IR operations that it has run, if it counted them.
        operations: Option<u64>,
    },
    Crash(Failure),
    /// It was in this phase when the process was looked at from outside.
    Unfinished(Phase),
}

impl Original {
    pub(crate) fn to_node(&self) -> Node {
        match self {
            Original::Body { number, code, hash, maps_hash, aot, remote, replaced, operations } => Node::new("body")
                .with("number", number)
                .with("size", code.len())
                .with("hash", format_args!("{hash:032x}"))
                .with_some("mapsHash", (*maps_hash != 0).then(|| format!("{maps_hash:016x}")))
                .with("aot", aot)
                .with("remote", remote)
                .with_some("replaced", *replaced)
                .with_some("operations", *operations)
                .text(hex::encode(code)),
            Original::Crash(failure) => Node::new("crash")
                .with_some("phase", failure.phase)
                .with("signal", failure.signal)
                .with("cause", &failure.cause),
            Original::Unfinished(phase) => Node::new("unfinished").with("phase", phase),
        }
    }

    fn read_body(node: &Node) -> Result<Original, String> {
        let digits: String = node.text.split_whitespace().collect();
        let hash = node.get("hash").unwrap_or_default();
        let maps_hash = node.get("mapsHash").unwrap_or("0");
        Ok(Original::Body {
            number: node.required("number")?,
            code: hex::decode(digits).map_err(|error| format!("<body>: {error}"))?,
            hash: u128::from_str_radix(hash, 16).map_err(|_| "<body> has a bad `hash`")?,
            maps_hash: u64::from_str_radix(maps_hash, 16).map_err(|_| "<body> has a bad `mapsHash`")?,
            aot: node.required("aot")?,
            remote: node.required("remote")?,
            replaced: node.optional("replaced")?,
            operations: node.optional("operations")?,
        })
    }

    fn read_crash(node: &Node) -> Result<Original, String> {
        Ok(Original::Crash(Failure {
            phase: node.optional("phase")?,
            signal: node.required("signal")?,
            cause: FailureCause::from_text(&node.required::<String>("cause")?),
            pc: None,
        }))
    }
}

impl Compilation {
    /// Up to dump version 2 and core layout 3, Cranelift made some profiling bodies. If it crashed on one, the nearest
    /// compilation now is a warm one. The baseline compiler would never come to that place.
    pub(crate) fn recorded(id: usize, mut request: Request, original: Original) -> Compilation {
        if let Original::Crash(Failure { phase: Some(phase), .. }) = original
            && phase != Phase::Baseline
            && request.is_baseline()
        {
            request.level = Level::Warm;
        }
        Compilation { id, request, original }
    }

    pub fn is_aot(&self) -> bool {
        matches!(self.original, Original::Body { aot: true, .. })
    }

    pub fn has_hung(&self) -> bool {
        matches!(&self.original, Original::Crash(failure) if failure.is_hang())
    }

    pub fn to_node(&self, defaults: &Options) -> Node {
        request_node(&self.request, defaults).with("id", self.id).children([self.original.to_node()])
    }

    pub(crate) fn from_node(node: &Node, defaults: &Options) -> Result<Compilation, String> {
        let original = if let Some(body) = node.child("body") {
            Original::read_body(body)?
        } else if let Some(crash) = node.child("crash") {
            Original::read_crash(crash)?
        } else if let Some(unfinished) = node.child("unfinished") {
            Original::Unfinished(unfinished.required("phase")?)
        } else {
            return Err("it has neither <body> nor <crash>".into());
        };
        let id = node.required("id")?;
        let (request, _slice) = read_request(node, defaults)?;
        Ok(Compilation::recorded(id, request, original))
    }

    /// The start of the `<recompilation>` that re-runs this.
    pub(crate) fn recompilation_node(&self) -> Node {
        let request = &self.request;
        Node::new("recompilation")
            .with("request", self.id)
            .with_method(Some(&request.name()))
            .with("level", request.level)
            .with("profiling", request.level == Level::Profiling)
            .with("aot", self.is_aot())
            .with_some("osr", request.osr)
    }
}

/// Prints `Fib.fib (hot, OSR at 3)`.
impl Display for Compilation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}", reprise_bytecode::printable(&self.request.name()), self.request.level)?;
        if let Some(bci) = self.request.osr {
            write!(f, ", OSR at {bci}")?;
        }
        if self.is_aot() {
            f.write_str(", AOT")?;
        }
        f.write_str(")")
    }
}
