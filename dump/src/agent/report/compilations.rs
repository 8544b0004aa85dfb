//! The compilations of a dump: their requests, what is left of one that crashed, and their re-runs.

use super::trace::{FileTrace, clipped};
use super::writer::{Writer, lost, sabotage};
use crate::agent::sections::Parked;
use crate::crash::attempt::attempt;
use crate::format::{Compilation, Node, Original, SourceTable, options_node};
use crate::rerun::{Outcome, Verdict, rerun};
use crate::settings::DumpStep;
use reprise_bytecode::text::CodePrinter;
use reprise_bytecode::{MethodId, Sources};
use reprise_jit::tuning::Options;
use reprise_jit::{Detail, Remains, Request};
use reprise_stack::signal::live_memory;
use reprise_stack::walk::Memory;
use reprise_stack::{Catalog, Provenance};
use std::fmt::Display;

/// Re-runs beyond this many are only counted on standard error.
pub const RERUNS_ANNOUNCED: usize = 20;

/// Something of a thread's to re-run.
#[derive(Clone, Copy)]
pub enum Subject {
    /// The body with this number in its VM.
    Body(usize),
    /// The compilation that the thread was in.
    Stopped,
}

impl Subject {
    fn compilation(self, thread: Parked, id: usize) -> Option<Compilation> {
        match self {
            Subject::Stopped => {
                let request = thread.compilation()?.request.clone();
                Some(Compilation { id, request, original: Original::Crash(thread.incident.failure()) })
            }
            Subject::Body(number) => {
                let installed = thread.catalog()?.body(number)?;
                let original = Original::Body {
                    number,
                    code: live_memory().bytes(installed.code)?,
                    hash: installed.hash,
                    aot: installed.provenance == Provenance::Aot,
                    remote: installed.provenance == Provenance::Server,
                    replaced: installed.replaced,
                };
                Some(Compilation { id, request: installed.request.clone(), original })
            }
        }
    }
}

/// What the compilations of all the threads in one dump share.
pub struct Compilations {
    /// The dump's `<defaults>`.
    defaults: Options,
    /// How many more bytes of traces may be written.
    trace_room: usize,
    last_id: usize,
    pub outcomes: Vec<Outcome>,
}

impl Compilations {
    pub fn new(defaults: Options, trace_room: usize) -> Compilations {
        Compilations { defaults, trace_room, last_id: 0, outcomes: Vec::new() }
    }

    /// Writes the subjects' requests, what is left of the thread's own compilation, their lines, and the re-runs.
    pub fn write(&mut self, writer: &mut Writer, thread: Parked, subjects: &[Subject]) {
        let mut compilations = Vec::new();
        for &subject in subjects {
            compilations.extend(self.write_request(writer, thread, subject));
        }
        if let Some(remains) = thread.compilation() {
            write_remains(writer, &remains);
        }
        if let Some(catalog) = thread.catalog() {
            self.write_sources(writer, catalog, &compilations);
        }
        for (index, compilation) in compilations.iter().enumerate() {
            let verdict = self.write_rerun(writer, thread.catalog(), compilation);
            if index < RERUNS_ANNOUNCED {
                writer.voice.say(format_args!("recompiled {compilation}: {verdict}"));
            }
            self.outcomes.push(verdict.outcome);
        }
    }

    fn write_request(&mut self, writer: &mut Writer, thread: Parked, subject: Subject) -> Option<Compilation> {
        self.last_id += 1;
        let made = writer.step(DumpStep::Request, None, || {
            let compilation = subject.compilation(thread, self.last_id)?;
            Some((compilation.to_node(&self.defaults), compilation))
        });
        match made {
            Ok(made) => {
                let (node, compilation) = made?;
                writer.file.write(&node);
                Some(compilation)
            }
            Err(failure) => {
                writer.file.write(&lost("request", &failure));
                None
            }
        }
    }

    /// Lines count against the room for traces. After one failure the others are not tried.
    fn write_sources(&mut self, writer: &mut Writer, catalog: &Catalog, compilations: &[Compilation]) {
        let Ok(sources) = attempt(writer.agent.step_time, || catalog.sources()) else { return };
        for compilation in compilations {
            let Some(left) = writer.time_left() else { return };
            match attempt(left.min(writer.agent.step_time), || sources_node(catalog, &sources, compilation)) {
                Ok(None) => {}
                Ok(Some(node)) => {
                    let size = node.to_string().len();
                    if size > self.trace_room / 2 {
                        return writer.file.write(&lost("sources", &"the dump has no room for more"));
                    }
                    self.trace_room -= size;
                    writer.file.write(&node);
                }
                Err(failure) => return writer.file.write(&lost("sources", &failure)),
            }
        }
    }

    fn write_rerun(&mut self, writer: &mut Writer, catalog: Option<&Catalog>, compilation: &Compilation) -> Verdict {
        let live = if writer.agent.live { live_request(writer, catalog, compilation) } else { None };
        let mut node = compilation.recompilation_node();
        if live.is_some() {
            node = node.with("replay", "live");
        }
        let request = live.as_ref().unwrap_or(&compilation.request);
        let is_open = writer.file.open(&node);
        if is_open && live.is_some() {
            writer.file.write(&options_node("options", &request.options, Some(&self.defaults)));
        }
        let verdict = match writer.time_left() {
            Some(left) => {
                let limit = left.min(writer.agent.step_time);
                let mut trace = FileTrace {
                    file: &mut writer.file,
                    detail: if is_open { writer.agent.trace } else { Detail::None },
                    room: &mut self.trace_room,
                    id: compilation.id,
                };
                let first = || sabotage(DumpStep::Rerun, catalog, method_in_program(request));
                rerun(request, &compilation.original, &mut trace, limit, first)
            }
            None if writer.gives_way() => Outcome::Timeout.because("a crash came before this re-run"),
            None => Outcome::Timeout.because("the dump ran out of time before this re-run"),
        };
        if verdict.failure.is_some() {
            writer.file.mend();
        }
        if is_open {
            writer.file.write(&verdict.to_node());
            writer.file.close();
        }
        verdict
    }
}

/// The lines of the methods that are in the body or, if there is no body, that might have been.
fn sources_node(catalog: &Catalog, sources: &Sources, compilation: &Compilation) -> Option<Node> {
    method_in_program(&compilation.request)?;
    let table = match compilation.original {
        Original::Body { number, .. } => {
            let scopes = &catalog.body(number)?.body.scopes;
            SourceTable::of_some(&compilation.request, sources, |method| {
                scopes.iter().any(|scope| scope.method == method)
            })
        }
        Original::Crash(_) => SourceTable::of(&compilation.request, sources),
    };
    if table.is_empty() { None } else { Some(table.to_node(compilation.id)) }
}

/// The request as the VM would make it now. If that cannot be had, both the dump and the user are told.
fn live_request(writer: &mut Writer, catalog: Option<&Catalog>, compilation: &Compilation) -> Option<Request> {
    let refreshed = writer.step(DumpStep::Request, None, || {
        let refresh = catalog?.refresh.get()?;
        refresh(&compilation.request)
    });
    let reason = match refreshed {
        Ok(Some(request)) => return Some(request),
        Ok(None) => "no running VM knows the method".into(),
        Err(failure) => failure.to_string(),
    };
    writer.file.write(&lost("live request", &reason));
    writer.voice.say(format_args!("cannot replay {compilation} live ({reason}); using its frozen request"));
    None
}

/// `None` for a request that a JIT server has read, whose numbers are not those of any program here.
fn method_in_program(request: &Request) -> Option<MethodId> {
    if request.numbering.is_none() { Some(request.root().method) } else { None }
}

/// Writes what a stopped compilation had made.
fn write_remains(writer: &mut Writer, remains: &Remains) {
    if !writer.file.open(&Node::new("ilOfCrashedThread").with("phase", remains.phase)) {
        return;
    }
    let request = remains.request;
    let root = request.root();
    let method = method_in_program(request);
    // Each of the four may have a quarter.
    let room = writer.agent.size / 4;
    let section = |name: &str, text: &dyn Display| Some(clipped(Node::new(name), text, room));
    writer.item(DumpStep::Request, method, "bytecode", || {
        section("bytecode", &CodePrinter::new(&request.declarations, root.method, &root.code).numbered(0))
    });
    writer.item(DumpStep::Il, method, "clif", || section("clif", &remains.il()?));
    writer.item(DumpStep::Il, method, "verifier", || section("verifier", &remains.findings()?));
    writer.item(DumpStep::Il, method, "machine", || section("machine", &remains.machine_form()?));
    writer.file.close();
}
