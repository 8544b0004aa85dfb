//! The compilations of a dump: their requests, what is left of one that crashed, and their re-runs.

use super::examined::Examined;
use super::parked::ParkedThread;
use super::steps::{Writer, inject_fault};
use super::trace::{FileTrace, clipped};
use crate::crash::attempt::attempt;
use crate::format::{Compilation, Node, Original, SourceTable, options_node};
use crate::rerun::{Outcome, Verdict, rerun};
use crate::settings::DumpStep;
use reprise_abi::offset;
use reprise_bytecode::text::CodePrinter;
use reprise_bytecode::{Bci, MethodId};
use reprise_jit::tuning::Options;
use reprise_jit::{NoTrace, Request, StoppedCompilation, Trace};
use reprise_stack::archive::Damage;
use reprise_stack::walk::Memory;
use std::fmt::Display;

/// Re-runs beyond this many are only counted on standard error.
pub const RERUNS_ANNOUNCED: usize = 20;

/// Something of a thread's to re-run.
#[derive(Clone, Copy)]
pub enum Subject {
    /// The body with this number in its VM.
    Body(u32),
    /// The compilation that the thread was in.
    Stopped,
}

impl Subject {
    fn compilation(self, examined: &Examined<impl Memory>, id: usize) -> Result<Compilation, Damage> {
        match self {
            Subject::Stopped => {
                let compiling = examined.thread.compiling.ok_or("the thread was not compiling")?;
                let original = match &examined.thread.failure {
                    Some(failure) => Original::Crash(failure.clone()),
                    None => Original::Unfinished(compiling.phase),
                };
                Ok(Compilation::recorded(id, examined.request(compiling.request)?, original))
            }
            Subject::Body(number) => {
                let request = examined.request_of_body(number)?;
                let original = installed(examined, number, &request).ok_or("the body's code is not in the memory")?;
                Ok(Compilation { id, request, original })
            }
        }
    }
}

fn installed(examined: &Examined<impl Memory>, number: u32, request: &Request) -> Option<Original> {
    let symbols = examined.symbols.as_ref()?;
    let body = symbols.body(number)?;
    let origin = symbols.origin(number)?;
    Some(Original::Body {
        number: number as usize,
        code: examined.memory.bytes(body.code)?,
        hash: u128::from_le_bytes(origin.hash),
        maps_hash: origin.maps_hash,
        aot: body.is_aot != 0,
        remote: origin.is_remote != 0,
        replaced: (origin.replaced as usize).checked_sub(1),
        operations: operations_counted(examined, request),
    })
}

fn operations_counted(examined: &Examined<impl Memory>, request: &Request) -> Option<u64> {
    let counter = request.options.backend.body_counter.0?;
    let context = examined.symbols.as_ref()?.image.memory.start;
    examined.memory.read(context.checked_add_signed(offset::body_counter(counter).into())?)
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

    pub fn has_lost_some(&self) -> bool {
        self.outcomes.len() < self.last_id
    }

    /// Writes the subjects' requests, what is left of the thread's own compilation, their lines, and the re-runs.
    pub fn write(&mut self, writer: &mut Writer, examined: &Examined<impl Memory>, subjects: &[Subject]) {
        let mut compilations = Vec::new();
        for &subject in subjects {
            compilations.extend(self.write_request(writer, examined, subject));
        }
        if let Some(stopped) = examined.parked.and_then(ParkedThread::stopped_compilation) {
            write_stopped(writer, &stopped);
        }
        self.write_sources(writer, examined, &compilations);
        for (index, compilation) in compilations.iter().enumerate() {
            let verdict = self.write_rerun(writer, examined.parked, compilation);
            if index < RERUNS_ANNOUNCED {
                writer.console.say(format_args!("recompiled {compilation}: {verdict}"));
            }
            if verdict.outcome == Outcome::Timeout && !compilation.has_hung() {
                writer.losses.push("re-run".into());
            }
            self.outcomes.push(verdict.outcome);
        }
    }

    fn write_request(
        &mut self,
        writer: &mut Writer,
        examined: &Examined<impl Memory>,
        subject: Subject,
    ) -> Option<Compilation> {
        self.last_id += 1;
        let made = writer.step(DumpStep::Request, None, || -> Result<(Node, Compilation), Damage> {
            let compilation = subject.compilation(examined, self.last_id)?;
            Ok((compilation.to_node(&self.defaults), compilation))
        });
        let reason = match made {
            Ok(Ok((node, compilation))) => {
                writer.file.write(&node);
                return Some(compilation);
            }
            Ok(Err(damage)) => damage,
            Err(failure) => failure.to_string(),
        };
        writer.lose("request", &reason);
        if self.last_id <= RERUNS_ANNOUNCED {
            writer.console.say(format_args!("request {} is lost: {reason}", self.last_id));
        }
        None
    }

    /// Lines count against the room for traces. After one failure the others are not tried.
    fn write_sources(&mut self, writer: &mut Writer, examined: &Examined<impl Memory>, compilations: &[Compilation]) {
        for compilation in compilations {
            let Some(left) = writer.time_left() else { return writer.lose("sources", &"the dump ran out of time") };
            match attempt(left.min(writer.agent.step_time), || sources_node(examined, compilation)) {
                Ok(None) => {}
                Ok(Some(node)) => {
                    let size = node.to_string().len();
                    if size > self.trace_room / 2 {
                        return writer.lose("sources", &"the dump has no room for more");
                    }
                    self.trace_room -= size;
                    writer.file.write(&node);
                }
                Err(failure) => return writer.lose("sources", &failure),
            }
        }
    }

    fn write_rerun(
        &mut self,
        writer: &mut Writer,
        parked: Option<&ParkedThread>,
        compilation: &Compilation,
    ) -> Verdict {
        let live = if writer.agent.live { live_request(writer, parked, compilation) } else { None };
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
                let mut to_file = FileTrace {
                    file: &mut writer.file,
                    detail: writer.agent.trace,
                    room: &mut self.trace_room,
                    id: compilation.id,
                };
                let trace: &mut dyn Trace = if is_open { &mut to_file } else { &mut NoTrace };
                let first = || inject_fault(parked, DumpStep::Rerun, method_in_program(request));
                rerun(request, &compilation.original, trace, limit, first)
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
fn sources_node(examined: &Examined<impl Memory>, compilation: &Compilation) -> Option<Node> {
    let symbols = examined.symbols.as_ref()?;
    let request = &compilation.request;
    let methods = match compilation.original {
        Original::Body { number, .. } => examined.methods_of_body(number as u32)?,
        Original::Crash(_) | Original::Unfinished(_) => request.units.iter().map(|unit| unit.method).collect(),
    };
    let lines_at = |method: MethodId, bci: Bci, name: &str| {
        symbols.lines(method, bci, name, &examined.debug_info).unwrap_or_default()
    };
    let table = SourceTable::of(request, &methods, lines_at);
    if table.is_empty() { None } else { Some(table.to_node(compilation.id)) }
}

/// The request as the VM would make it now. If that cannot be had, both the dump and the user are told.
fn live_request(writer: &mut Writer, parked: Option<&ParkedThread>, compilation: &Compilation) -> Option<Request> {
    let refreshed = writer.step(DumpStep::Request, None, || parked?.refresh(&compilation.request));
    let reason = match refreshed {
        Ok(Some(request)) => return Some(request),
        Ok(None) => "no running VM knows the method".into(),
        Err(failure) => failure.to_string(),
    };
    writer.lose("live request", &reason);
    writer.console.say(format_args!("cannot replay {compilation} live ({reason}); using its frozen request"));
    None
}

/// `None` for a request that a JIT server has read, whose numbers are not those of any program here.
fn method_in_program(request: &Request) -> Option<MethodId> {
    if request.numbering.is_none() { Some(request.root().method) } else { None }
}

/// Writes what a stopped compilation had made.
fn write_stopped(writer: &mut Writer, stopped: &StoppedCompilation) {
    if !writer.file.open(&Node::new("ilOfCrashedThread").with("phase", stopped.phase)) {
        return;
    }
    let request = stopped.request;
    let root = request.root();
    let method = method_in_program(request);
    // Each of the five may have a fifth.
    let room = writer.agent.size / 5;
    let section = |name: &str, text: &dyn Display| Some(clipped(Node::new(name), text, room));
    writer.item(DumpStep::Request, method, "bytecode", || {
        section("bytecode", &CodePrinter::new(&request.declarations, root.method, &root.code).numbered(0))
    });
    writer.item(DumpStep::Il, method, "ir", || section("ir", &stopped.ir()?));
    writer.item(DumpStep::Il, method, "clif", || section("clif", &stopped.clif()?));
    writer.item(DumpStep::Il, method, "verifier", || section("verifier", &stopped.findings()?));
    writer.item(DumpStep::Il, method, "machine", || section("machine", &stopped.machine_form()?));
    writer.file.close();
}
