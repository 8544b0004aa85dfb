//! What a dump says happened. Every part may be missing, since a dump may end anywhere.

use crate::bad_reference::BadReference;
use crate::names::short;
use reprise_dump::FailureCause;
use reprise_dump::format::{Dump, Node};
use reprise_dump::rerun::Outcome;
use reprise_jit::fault::Fault;
use serde::Serialize;
use std::collections::HashMap;

#[derive(Serialize)]
pub struct Summary {
    pub program: Option<String>,
    pub time: Option<String>,
    pub build: Option<String>,
    /// The thread that caused the dump, then any that crashed while it was written, or was at work beside it.
    pub stops: Vec<Stop>,
    pub compilations: Vec<CompilationSummary>,
    /// What the dump lacks.
    pub warnings: Vec<String>,
}

/// A stopped thread.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stop {
    /// `SIGSEGV on the compile thread, in regalloc while compiling Fib.fib`
    pub headline: String,
    /// Whether the thread stopped by a fault or a trap, and not because a dump was asked for.
    pub faulted: bool,
    /// Whether that was the program's own error.
    pub trapped: bool,
    /// The event's other attributes, such as `pc`.
    pub facts: Vec<(String, String)>,
    pub registers: Vec<(String, String)>,
    /// Innermost first. The stack may have been deeper than these.
    pub frames: Vec<DumpedFrame>,
    pub depth: usize,
    /// The instructions around the innermost compiled frame's PC. That one begins with `=>`.
    pub code: Vec<String>,
    /// The bytecode instruction that it comes from.
    pub bytecode: Option<String>,
    /// The instructions at the PC, if that is in the VM itself.
    pub native_code: Vec<String>,
    pub bad_reference: Option<BadReference>,
}

#[derive(Serialize, PartialEq)]
pub struct DumpedFrame {
    pub kind: String,
    pub method: String,
    /// The method's name, if that is short, or else a short form.
    pub label: String,
    pub tier: String,
    pub bci: Option<u32>,
    pub source: Option<String>,
    /// For compiled code: the body, the offset in it, and the site of this frame's instruction.
    pub body: Option<usize>,
    pub offset: Option<u32>,
    pub site: Option<u32>,
}

/// A compilation in a line.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CompilationSummary {
    pub id: String,
    pub method: String,
    /// As in [`DumpedFrame`].
    pub label: String,
    /// `hot, OSR at 3`
    pub kind: String,
    pub level: String,
    /// The header of the loop that it is entered at.
    pub osr: Option<u32>,
    pub body: Option<usize>,
    pub size: Option<usize>,
    /// The phase that it crashed in, if it did.
    pub crashed: Option<String>,
    /// What `--crash-in` and `--miscompile-in` planted in it.
    pub injected: Vec<String>,
    /// The methods at whose entry a crash is planted in the code.
    pub rigged: Vec<String>,
    /// The profiler's, on the page of a whole run.
    pub samples: u64,
    /// How the re-run went, if the dump got that far.
    pub result: Option<String>,
    pub detail: Option<String>,
    pub faithful: bool,
    /// Whether the original hung, and the re-run did too. Its result is `timeout`, like that of one that had no time.
    pub hung_again: bool,
    /// Whether the re-run used the VM's options and profiles as they were at the time of the dump.
    pub live: bool,
}

/// The elements of a dump that are about one compilation.
pub(crate) struct Record<'a> {
    pub request: &'a Node,
    pub recompilation: Option<&'a Node>,
    /// What the compile thread had made when it crashed.
    pub stopped: Option<&'a Node>,
}

impl Record<'_> {
    /// Such a compiler had no IR of its own.
    pub fn is_version_1(&self) -> bool {
        self.request.get("version") == Some("1")
    }
}

pub(crate) fn records(dump: &Dump) -> Vec<Record<'_>> {
    let reruns: HashMap<_, _> = dump.root.all("recompilation").map(|node| (node.get("request"), node)).collect();
    let mut records: Vec<Record> = Vec::new();
    for node in &dump.root.children {
        if node.name == "request" {
            records.push(Record { request: node, recompilation: reruns.get(&node.get("id")).copied(), stopped: None });
        } else if node.name == "ilOfCrashedThread"
            && let Some(crashed) = records.iter_mut().rfind(|record| record.request.child("crash").is_some())
        {
            crashed.stopped = Some(node);
        }
    }
    records
}

fn text(node: Option<&Node>, attribute: &str) -> Option<String> {
    node?.get(attribute).map(String::from)
}

impl Summary {
    pub fn of(dump: &Dump) -> Summary {
        let root = &dump.root;
        let vm = root.child("vm");
        let mut warnings: Vec<String> =
            dump.torn.iter().map(|problem| format!("this dump is torn: {problem}")).collect();
        add_losses(root, &mut warnings);
        let others = root.all("otherCrash").chain(root.all("otherThread"));
        Summary {
            program: text(vm, "program"),
            time: text(vm, "time"),
            build: vm.and_then(builds),
            stops: [root].into_iter().chain(others).filter_map(Stop::of).collect(),
            compilations: records(dump).iter().map(CompilationSummary::of).collect(),
            warnings,
        }
    }
}

/// The VM's with its CPU, and that of the re-runs if it is another.
fn builds(vm: &Node) -> Option<String> {
    let build = vm.get("build")?;
    let on_cpu = vm.get("target").map(|cpu| format!(" on {cpu}")).unwrap_or_default();
    match vm.get("rerunBuild") {
        Some(other) if other != build => Some(format!("{build}{on_cpu}, re-run by {other}")),
        _ => Some(format!("{build}{on_cpu}")),
    }
}

fn add_losses(node: &Node, warnings: &mut Vec<String>) {
    match (node.name.as_str(), node.get("item").zip(node.get("reason")), node.get("problem")) {
        ("lost", Some((item, reason)), _) => warnings.push(format!("the dump lost its {item}: {reason}")),
        ("stack", _, Some(problem)) => warnings.push(format!("the stack walk stopped early: {problem}")),
        _ => {}
    }
    for child in &node.children {
        add_losses(child, warnings);
    }
}

impl Stop {
    fn of(parent: &Node) -> Option<Stop> {
        const IN_HEADLINE: [&str; 7] = ["kind", "signal", "cause", "threadKind", "phase", "method", "methodHex"];
        let event = parent.child("event")?;
        let stack = parent.child("stack");
        let frames: Vec<DumpedFrame> = stack.iter().flat_map(|stack| &stack.children).map(DumpedFrame::of).collect();
        let registers = parent.child("registers").into_iter().flat_map(|node| node.all("register"));
        let lines = |name| parent.all(name).flat_map(|node| node.text.lines().map(String::from)).collect();
        Some(Stop {
            headline: headline(event, parent.name == "otherThread"),
            faulted: !matches!(event.get("kind"), Some("user" | "vmstop")),
            trapped: event.get("kind") == Some("trap"),
            facts: event.attributes.iter().filter(|(name, _)| !IN_HEADLINE.contains(&name.as_str())).cloned().collect(),
            registers: registers.filter_map(|node| text(Some(node), "name").zip(text(Some(node), "value"))).collect(),
            depth: stack.and_then(|stack| stack.required("depth").ok()).unwrap_or(0).max(frames.len()),
            frames,
            code: lines("codeAtPc"),
            bytecode: text(parent.child("codeAtPc"), "bytecode"),
            native_code: lines("nativeCodeAtPc"),
            bad_reference: event.child("badReference").map(|node| BadReference::of(node, parent)),
        })
    }
}

fn headline(event: &Node, is_bystander: bool) -> String {
    let what = match (event.get("kind").unwrap_or("unknown"), event.get("signal")) {
        ("vmstop", _) => match event.get("cause") {
            Some(signal) => return format!("The program was stopped by {signal}"),
            None => return "The program ended".into(),
        },
        ("user", _) if is_bystander => "at work".into(),
        ("user", _) => "A dump was asked for".into(),
        ("trap", _) => "Trap".into(),
        (_, Some(signal)) => signal.into(),
        (kind, None) => format!("{kind} event"),
    };
    let cause = event.get("cause").map(|cause| format!(" ({cause})")).unwrap_or_default();
    let place = match (event.get("phase"), event.method().as_deref().map(short)) {
        (Some(phase), Some(method))
            if !["body", "interp", "host", "runtime", "deopt", "trampoline", "collector"].contains(&phase) =>
        {
            format!(", in {phase} while compiling {method}")
        }
        (Some("body"), Some(method)) => format!(", in the compiled code of {method}"),
        (Some("interp"), Some(method)) => format!(", while interpreting {method}"),
        (Some(phase), Some(method)) => format!(", in {phase} code under {method}"),
        _ => String::new(),
    };
    format!("{what}{cause} on the {} thread{place}", event.get("threadKind").unwrap_or("unknown"))
}

impl DumpedFrame {
    /// A `<lost>` frame keeps its place, or its caller would pass for the frame that faulted.
    fn of(node: &Node) -> DumpedFrame {
        let method = node.method().unwrap_or("?".into());
        DumpedFrame {
            kind: node.get("kind").unwrap_or(&node.name).into(),
            label: short(&method),
            method,
            tier: text(Some(node), "tier").unwrap_or_default(),
            bci: node.required("bci").ok(),
            source: text(Some(node), "source"),
            body: node.required("body").ok(),
            offset: node.hexadecimal("offset"),
            site: node.hexadecimal("site"),
        }
    }
}

impl CompilationSummary {
    pub(crate) fn of(&Record { request, recompilation, .. }: &Record) -> CompilationSummary {
        let body = request.child("body");
        let result = recompilation.and_then(|node| node.child("result"));
        let cause = request.child("crash").and_then(|crash| crash.get("cause")).map(FailureCause::from_text);
        let hang = FailureCause::Hang.to_string();
        let has_hung =
            result.is_some_and(|result| result.get("detail").is_some_and(|detail| detail.starts_with(&hang)));
        let method = request.method().unwrap_or_default();
        CompilationSummary {
            id: text(Some(request), "id").unwrap_or_default(),
            label: short(&method),
            method,
            kind: kind_of(request),
            level: text(Some(request), "level").unwrap_or_default(),
            osr: request.required("osr").ok(),
            body: body.and_then(|body| body.required("number").ok()),
            size: body.and_then(|body| body.required("size").ok()),
            crashed: request.child("crash").map(|crash| crash.get("phase").unwrap_or("the compiler").into()),
            injected: request.all("unit").flat_map(injected_into).collect(),
            rigged: request.all("unit").filter(|unit| is_rigged(unit)).filter_map(Node::method).collect(),
            samples: 0,
            hung_again: cause == Some(FailureCause::Hang) && has_hung,
            result: text(result, "is"),
            detail: text(result, "detail"),
            faithful: result.is_some_and(|result| result.required("is").is_ok_and(Outcome::is_faithful)),
            live: recompilation.is_some_and(|node| node.get("replay") == Some("live")),
        }
    }
}

/// `hot, OSR at 3, AOT`
fn kind_of(request: &Node) -> String {
    let mut kind = text(Some(request), "level").unwrap_or_default();
    if let Some(bci) = request.get("osr") {
        kind += &format!(", OSR at {bci}");
    }
    for (flag, words) in [("aot", ", AOT"), ("remote", ", from the JIT server")] {
        if request.child("body").is_some_and(|body| body.get(flag) == Some("true")) {
            kind += words;
        }
    }
    kind
}

fn is_rigged(unit: &Node) -> bool {
    let mut faults = unit.get("faults").unwrap_or_default().split_whitespace();
    faults.any(|fault| fault.parse::<Fault>().is_ok_and(|fault| fault.place.is_in_code()))
}

fn injected_into(unit: &Node) -> Vec<String> {
    let method = short(&unit.method().unwrap_or_default());
    let mut injected = Vec::new();
    if let Some(faults) = unit.get("faults") {
        injected.push(format!("crash {faults} in {method}"));
    }
    if let Some(how) = unit.get("miscompile") {
        injected.push(format!("miscompile {how} in {method}"));
    }
    injected
}
