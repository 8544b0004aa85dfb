//! What a core shows. These types are the JSON of `vm core`, so a field is only ever added.

use reprise_bytecode::{Bci, SourceLine};
use reprise_stack::bad_reference::Explanation;
use serde::Serialize;

pub const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Report {
    pub version: u32,
    pub pid: Option<u32>,
    /// The kernel keeps the first 80 bytes. It ends before any value of `--env`.
    pub command: Option<String>,
    /// What is missing from the core.
    pub warnings: Vec<String>,
    /// Missing in a core of a running process.
    pub fault: Option<Fault>,
    /// The one that crashed comes first.
    pub threads: Vec<Thread>,
    pub bodies: Vec<Body>,
}

#[derive(Serialize)]
pub struct Fault {
    pub signal: String,
    pub thread: u32,
    pub pc: Option<String>,
    pub address: Option<String>,
    pub cause: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Thread {
    pub id: u32,
    /// `application`, `compile`, `diagnostic`, or `other` for one that is not a VM's.
    pub kind: String,
    pub crashed: bool,
    /// The index of the VM that it works for. A process that embeds Reprise may have several.
    pub vm: Option<usize>,
    pub compiling: Option<Compilation>,
    #[serde(rename = "badReference", skip_serializing_if = "Option::is_none")]
    pub bad_reference: Option<Explanation>,
    /// The innermost frames, innermost first.
    pub frames: Vec<FrameReport>,
    /// How many frames there are.
    pub depth: usize,
    /// Why this is not all that there was to see.
    pub problem: Option<String>,
}

#[derive(Serialize)]
pub struct Compilation {
    pub method: String,
    pub level: String,
    pub phase: String,
}

/// The fields are as in a dump's `<frame>`.
#[derive(Serialize)]
pub struct FrameReport {
    pub kind: String,
    pub method: String,
    pub bci: Option<Bci>,
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<SourceLine>,
    pub tier: String,
    pub body: Option<u32>,
    pub offset: Option<String>,
}

#[derive(Serialize)]
pub struct Body {
    pub vm: usize,
    pub number: u32,
    pub method: String,
    pub level: String,
    pub osr: bool,
    pub aot: bool,
    /// How many calls are inlined in it.
    pub inlined: u64,
    /// Those that differ from the defaults.
    pub options: String,
    pub address: String,
    pub bytes: u64,
}
