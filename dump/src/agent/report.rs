//! Writes one dump. What needs no compiler comes first, so that `vm replay` can finish a dump that was cut short.

use super::file::{DumpFile, format_time};
use super::sections::{Stack, Stopped};
use super::{Agent, DUMPS, DumpStep, Settings};
use crate::crash::attempt::attempt;
use crate::crash::incident::{self, Pending};
use crate::crash::x86_64::REGISTER_NAMES;
use crate::format::{Compilation, Node, Original, options_node};
use crate::rerun::{Outcome, rerun};
use crate::walk::{Live, Memory};
use crate::{Catalog, Failure, Provenance, say};
use reprise_bytecode::MethodId;
use reprise_bytecode::text::CodePrinter;
use reprise_jit::tuning::Options;
use reprise_jit::{Detail, Pass, Remains, Request, Target, Trace};
use std::fmt::{self, Display, Write};
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// Standard error may be a pipe that nobody reads.
const SAY_TIME: Duration = Duration::from_millis(500);
/// Re-runs beyond this many are only counted on standard error.
const RERUNS_ANNOUNCED: usize = 20;

pub fn write(settings: &Settings, agent: Option<&Agent>, pending: &Pending) {
    let mut voice = Voice { blocked: false };
    let thread = Stopped { incident: &pending.incident };
    let step_time = agent.map_or(SAY_TIME, |agent| agent.step_time);
    let stack = attempt(step_time, || thread.stack(agent.map_or(0, |agent| agent.frames + 1)));
    if pending.fatal || agent.is_some() {
        let unknown = Stack::default();
        let what = attempt(step_time, || headline(thread, stack.as_ref().unwrap_or(&unknown)));
        voice.say(format_args!("{}", what.unwrap_or_else(|_| Failure::of(thread.incident).to_string())));
    }
    let Some(agent) = agent else { return };
    let Some(file) = create(settings, agent, &mut voice) else { return };
    let deadline = Instant::now() + agent.time;
    let mut report =
        Report { agent, file, voice, deadline, trace_room: agent.size, fatal: pending.fatal, requests: 0, thread };
    let stack = stack.unwrap_or_else(|failure| {
        report.file.write(&lost("stack", &failure));
        Stack::default()
    });
    report.dump(&stack, pending);
}

fn headline(thread: Stopped, stack: &Stack) -> String {
    let (incident, failure) = (thread.incident, Failure::of(thread.incident));
    let mut line = match (failure.signal.as_str(), failure.cause.as_str()) {
        ("", "") => format!("{} event", incident.event),
        ("", cause) => format!("{} event ({cause})", incident.event),
        (signal, "") => signal.into(),
        (signal, cause) => format!("{signal} ({cause})"),
    };
    let _ = write!(line, " on the {} thread", thread.thread_kind());
    let _ = match (thread.method(stack), incident.phase, stack.frames.iter().find(|frame| frame.bci.is_some())) {
        (Some(method), Some(phase), _) => write!(line, ", in {phase} while compiling {method}"),
        (Some(_), None, Some(&frame)) => thread
            .catalog()
            .map_or(Ok(()), |catalog| write!(line, ", in {} [{}]", catalog.symbols().describe(frame), frame.tier())),
        _ => Ok(()),
    };
    line
}

pub(super) fn create(settings: &Settings, agent: &Agent, voice: &mut Voice) -> Option<DumpFile> {
    let sequence = format!("{:04}", DUMPS.fetch_add(1, SeqCst) + 1);
    let name = format_time(&agent.file.replace("%pid", &std::process::id().to_string()).replace("%seq", &sequence));
    let base_name = name.rsplit('/').next().unwrap_or(&name);
    for (folder, name) in [(&settings.folder, &*name), (&settings.fallback_folder, base_name)] {
        let created = attempt(agent.step_time, || DumpFile::create(folder, name).map_err(|error| error.to_string()));
        match created.unwrap_or_else(|failure| Err(failure.to_string())) {
            Ok(file) => return Some(file),
            Err(error) if std::ptr::eq(folder, &settings.folder) => voice.say(format_args!(
                "cannot write {} ({error}); using the temporary folder {}",
                folder.join(name).display(),
                settings.fallback_folder.display()
            )),
            Err(error) => voice.say(format_args!("cannot write there either ({error}); no dump")),
        }
    }
    None
}

pub(super) struct Voice {
    pub blocked: bool,
}

impl Voice {
    fn say(&mut self, message: fmt::Arguments) {
        self.blocked = self.blocked || attempt(SAY_TIME, || say(message)).is_err();
    }
}

fn lost(item: &str, failure: &Failure) -> Node {
    Node::new("lost").with("item", item).with("reason", failure)
}

/// Something to re-run.
#[derive(Clone, Copy)]
enum Subject<'a> {
    Body(&'a Catalog, usize),
    Crashed(Stopped<'a>),
}

struct Report<'a> {
    agent: &'a Agent,
    thread: Stopped<'a>,
    fatal: bool,
    file: DumpFile,
    voice: Voice,
    deadline: Instant,
    /// How many more bytes of traces may be written.
    trace_room: usize,
    requests: usize,
}

impl<'a> Report<'a> {
    fn dump(&mut self, stack: &Stack, pending: &Pending) {
        let thread = self.thread;
        let event = self.step(DumpStep::Event, None, || thread.event(stack));
        self.file.write(event.as_ref().unwrap_or(&thread.bare_event()));
        event.err().into_iter().for_each(|failure| self.file.write(&lost("event", &failure)));
        self.item(DumpStep::Event, None, "vm", || Some(vm_node(thread.catalog())));
        self.item(DumpStep::Event, None, "statistics", super::remote::statistics);
        self.thread_state(thread, stack);
        self.file.write(&options_node("defaults", &self.defaults(), None));

        let mut subjects = self.chosen_bodies();
        let chosen = subjects.len();
        let on_stack = thread
            .catalog()
            .into_iter()
            .flat_map(|catalog| stack.bodies.iter().map(move |&body| Subject::Body(catalog, body)));
        for subject in thread.incident.phase.map(|_| Subject::Crashed(thread)).into_iter().chain(on_stack) {
            let known =
                |other: &Subject| matches!((other, subject), (Subject::Body(_, a), Subject::Body(_, b)) if *a == b);
            if !subjects[..chosen].iter().any(known) {
                subjects.push(subject);
            }
        }
        let mut outcomes = self.compilations(thread, &subjects);
        if self.fatal {
            pending.release();
            while let Some(other) = incident::pending().find(|other| other.fatal) {
                outcomes.extend(self.other_crash(Stopped { incident: &other.incident }));
                other.release();
            }
        }
        self.finish(&outcomes);
    }

    fn defaults(&self) -> Options {
        self.thread.catalog().map(|catalog| catalog.defaults.clone()).unwrap_or_default()
    }

    /// A dump that is no crash's gives way to one that is.
    fn time_left(&self) -> Option<Duration> {
        self.deadline.checked_duration_since(Instant::now()).filter(|_| self.fatal || !incident::is_crashing())
    }

    fn step<T>(&self, step: DumpStep, method: Option<MethodId>, work: impl FnOnce() -> T) -> Result<T, Failure> {
        const LEAST: Duration = Duration::from_millis(100);
        attempt(self.time_left().unwrap_or_default().max(LEAST).min(self.agent.step_time), || {
            sabotage(step, self.thread.catalog().zip(method));
            work()
        })
    }

    /// The node that `make` gives, if any, or else a note that it was lost.
    fn node(
        &self,
        step: DumpStep,
        method: Option<MethodId>,
        name: &str,
        make: impl FnOnce() -> Option<Node>,
    ) -> Option<Node> {
        self.step(step, method, make).unwrap_or_else(|failure| Some(lost(name, &failure)))
    }

    fn item(&mut self, step: DumpStep, method: Option<MethodId>, name: &str, make: impl FnOnce() -> Option<Node>) {
        if let Some(node) = self.node(step, method, name, make) {
            self.file.write(&node);
        }
    }

    fn thread_state(&mut self, thread: Stopped, stack: &Stack) {
        if let Some(values) = thread.incident.registers {
            let register = |(name, value): (&str, u64)| {
                let node =
                    || Some(Node::new("register").with("name", name).with("value", format_args!("{value:#018x}")));
                self.node(DumpStep::Register, None, name, node)
            };
            let registers =
                Node::new("registers").children(REGISTER_NAMES.into_iter().zip(values).filter_map(register));
            self.file.write(&registers);
        }
        let frames = stack
            .frames
            .iter()
            .filter_map(|&frame| self.node(DumpStep::Frame, frame.callee.method(), "frame", || thread.frame(frame)));
        let node = Node::new("stack").with("depth", stack.depth).with_some("problem", stack.problem).children(frames);
        self.file.write(&node);
        self.item(DumpStep::Code, None, "codeAtPc", || thread.code_at_pc(stack));
        if stack.frames.first().is_none_or(|frame| frame.code.is_none()) {
            self.item(DumpStep::Code, None, "nativeCodeAtPc", || thread.native_code_at_pc());
        }
    }

    /// The bodies that `methods=` asks for.
    fn chosen_bodies(&self) -> Vec<Subject<'a>> {
        let Some((catalog, pattern)) = self.thread.catalog().zip(self.agent.methods.as_ref()) else {
            return Vec::new();
        };
        let chosen = catalog
            .bodies()
            .filter(|(_, body)| pattern.matches(&body.request.declarations, body.request.root().method));
        attempt(self.agent.step_time, || chosen.map(|(number, _)| Subject::Body(catalog, number)).collect())
            .unwrap_or_default()
    }

    /// Writes the subjects' requests, then what is left of the thread's own compilation, then the re-runs.
    fn compilations(&mut self, thread: Stopped, subjects: &[Subject]) -> Vec<Outcome> {
        let (mut compilations, defaults) = (Vec::new(), self.defaults());
        for &subject in subjects {
            self.requests += 1;
            let id = self.requests;
            let made = self
                .step(DumpStep::Request, None, || subject.compilation(id).map(|made| (made.to_node(&defaults), made)));
            match made {
                Ok(Some((node, compilation))) => {
                    self.file.write(&node);
                    compilations.push(compilation);
                }
                Ok(None) => {}
                Err(failure) => self.file.write(&lost("request", &failure)),
            }
        }
        if let Some(remains) = thread.compilation() {
            self.crashed_il(&remains);
        }
        compilations
            .iter()
            .enumerate()
            .map(|(index, compilation)| self.recompile(compilation, index < RERUNS_ANNOUNCED))
            .collect()
    }

    fn crashed_il(&mut self, remains: &Remains) {
        if !self.file.open(&Node::new("ilOfCrashedThread").with("phase", remains.phase)) {
            return;
        }
        let (request, room) = (remains.request, self.agent.size / 4);
        let section = |name: &str, text: &dyn Display| clipped(Node::new(name), text, room);
        let (declared, root) = (&request.declarations, request.root());
        let method = request.numbering.is_none().then_some(root.method);
        self.item(DumpStep::Request, method, "bytecode", || {
            Some(section("bytecode", &CodePrinter::new(declared, root.method, &root.code).numbered(0)))
        });
        self.item(DumpStep::Il, method, "clif", || Some(section("clif", &remains.il()?)));
        self.item(DumpStep::Il, method, "verifier", || Some(section("verifier", &remains.findings()?)));
        self.item(DumpStep::Il, method, "machine", || Some(section("machine", &remains.machine_form()?)));
        self.file.close();
    }

    fn recompile(&mut self, compilation: &Compilation, announce: bool) -> Outcome {
        let catalog = self.thread.catalog();
        let refresh = catalog.and_then(|catalog| catalog.refresh.get()).filter(|_| self.agent.live);
        let live: Option<Request> =
            refresh.and_then(|refresh| attempt(self.agent.step_time, || refresh(&compilation.request)).ok()?);
        let request = live.as_ref().unwrap_or(&compilation.request);
        let opened =
            self.file.open(&compilation.recompilation_node().with_some("replay", live.as_ref().map(|_| "live")));
        let verdict = match self.time_left() {
            Some(left) => {
                let detail = if opened { self.agent.trace } else { Detail::None };
                let mut trace =
                    FileTrace { file: &mut self.file, detail, room: &mut self.trace_room, id: compilation.id };
                let first = || {
                    sabotage(DumpStep::Rerun, catalog.zip(request.numbering.is_none().then_some(request.root().method)))
                };
                rerun(request, &compilation.original, &mut trace, left.min(self.agent.step_time), first)
            }
            None => Outcome::Timeout.because("the dump ran out of time before this re-run"),
        };
        if opened {
            self.file.write(&verdict.to_node());
            self.file.close();
        }
        if announce {
            self.voice.say(format_args!("recompiled {compilation}: {verdict}"));
        }
        verdict.outcome
    }

    /// A crash that came while this dump was being written.
    fn other_crash(&mut self, thread: Stopped) -> Vec<Outcome> {
        let stack = attempt(self.agent.step_time, || thread.stack(1)).unwrap_or_default();
        if let Ok(line) = attempt(self.agent.step_time, || headline(thread, &stack)) {
            self.voice.say(format_args!("also {line}"));
        }
        if self.file.open(&Node::new("otherCrash")) {
            self.item(DumpStep::Event, None, "event", || Some(thread.event(&stack)));
            self.thread_state(thread, &stack);
            self.file.close();
        }
        let body = thread.catalog().zip(stack.bodies.first()).map(|(catalog, &body)| Subject::Body(catalog, body));
        self.compilations(thread, thread.incident.phase.map(|_| Subject::Crashed(thread)).or(body).as_slice())
    }

    fn finish(&mut self, outcomes: &[Outcome]) {
        if outcomes.len() > RERUNS_ANNOUNCED {
            self.voice.say(format_args!("recompiled {} in all: {}", outcomes.len(), Outcome::tally(outcomes)));
        }
        if self.file.error.is_none() {
            self.file.write(&Node::new("end"));
        }
        let path = self.file.path.to_string_lossy();
        match &self.file.error {
            None => self.voice.say(format_args!("dump written to {path}")),
            Some(error) => self.voice.say(format_args!("the dump {path} is incomplete: {error}")),
        }
        let quoted = shlex::try_quote(&path).unwrap_or_default();
        self.voice.say(format_args!("next: `vm view {quoted}` sums it up, and `vm replay {quoted}` runs it again"));
    }
}

impl Subject<'_> {
    fn compilation(self, id: usize) -> Option<Compilation> {
        let (request, original) = match self {
            Subject::Crashed(thread) => (thread.compilation()?.request, Original::Crash(Failure::of(thread.incident))),
            Subject::Body(catalog, number) => {
                let body = catalog.body(number)?;
                let (code, aot, remote) =
                    (Live.bytes(body.code)?, body.provenance == Provenance::Aot, body.provenance == Provenance::Server);
                (&body.request, Original::Body { number, code, hash: body.hash, aot, remote, replaced: body.replaced })
            }
        };
        Some(Compilation { id, request: request.clone(), original })
    }
}

pub(super) fn vm_node(catalog: Option<&Catalog>) -> Node {
    Node::new("vm")
        .with("build", reprise_jit::build())
        .with("cpu", Target::host().features())
        .with("pid", std::process::id())
        .with("time", format_time("%Y-%m-%dT%H:%M:%S%z"))
        .with_some("program", catalog.map(|catalog| &catalog.source))
}

/// Carries out a fault that was injected into this step. A step that is about no method matches any pattern.
fn sabotage(step: DumpStep, method: Option<(&Catalog, MethodId)>) {
    for (sabotage, reached) in
        super::configuration().iter().flat_map(|(settings, reached)| settings.sabotage.iter().zip(reached))
    {
        let matches =
            method.is_none_or(|(catalog, method)| sabotage.methods.matches(catalog.program.declarations(), method));
        if sabotage.step == step && matches && reached.fetch_add(1, SeqCst) + 1 == sabotage.after {
            sabotage.kind.strike();
        }
    }
}

/// `node` with at most `room` bytes of `text`, and `cut="true"` if there was more.
fn clipped(node: Node, text: &dyn Display, room: usize) -> Node {
    struct Clip(String, usize);

    impl Write for Clip {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let fits = text.floor_char_boundary(self.1 - self.0.len());
            self.0.push_str(&text[..fits]);
            if fits == text.len() { Ok(()) } else { Err(fmt::Error) }
        }
    }

    let mut clip = Clip(String::new(), room);
    let cut = write!(clip, "{text}").is_err();
    node.with_some("cut", cut.then_some(true)).text(clip.0)
}

/// Writes each pass to the file as it comes.
struct FileTrace<'a> {
    file: &'a mut DumpFile,
    detail: Detail,
    room: &'a mut usize,
    id: usize,
}

impl Trace for FileTrace<'_> {
    fn wants(&self, pass: Pass) -> bool {
        self.detail.shows(pass)
    }

    fn record(&mut self, pass: Pass, text: &dyn Display) {
        // No pass takes more than a share of what is left, so that the last ones, with the machine code, appear too.
        let mut node = clipped(Node::new("pass").with("name", pass), text, *self.room / 3);
        *self.room -= node.text.len();
        if node.get("cut").is_some() {
            let _ =
                writeln!(node.text, "\n[cut for size: `vm replay DUMP --request {} --trace` shows all of it]", self.id);
            if *self.room < 1024 {
                self.detail = Detail::None;
            }
        }
        self.file.write(&node);
    }
}
