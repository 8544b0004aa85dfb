//! Writes one dump. What needs no compiler comes first, so that `vm replay` can finish a dump that was cut short.

mod compilations;
mod steps;
mod trace;

pub(super) use super::voice::Voice;

use super::file::{DumpFile, format_time};
use super::sections::{Stack, Stopped};
use super::voice::{SAY_TIME, headline};
use super::{Agent, DUMPS, DumpStep, Settings};
use crate::crash::attempt::attempt;
use crate::crash::incident::{self, Pending};
use crate::crash::x86_64::REGISTER_NAMES;
use crate::format::{Node, options_node};
use crate::rerun::Outcome;
use crate::{Catalog, Failure};
use compilations::{RERUNS_ANNOUNCED, Subject};
use reprise_jit::Target;
use reprise_jit::tuning::Options;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;
use steps::lost;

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
    report.dump(stack, pending);
    if !pending.fatal && thread.incident.phase.is_some() {
        report.voice.say(format_args!("that method is not compiled again, and the program runs on"));
    }
}

pub(super) fn create(settings: &Settings, agent: &Agent, voice: &mut Voice) -> Option<DumpFile> {
    let sequence = format!("{:04}", DUMPS.fetch_add(1, SeqCst) + 1);
    let name = agent.file.replace("%pid", &std::process::id().to_string()).replace("%seq", &sequence);
    // The C library has a lock around the time zone.
    let name = attempt(agent.step_time, || format_time(&name)).unwrap_or_else(|_| name.replace('%', ""));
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
    fn dump(&mut self, walked: Result<Stack, Failure>, pending: &Pending) {
        let (thread, unknown) = (self.thread, Stack::default());
        let stack = walked.as_ref().unwrap_or(&unknown);
        let event = self.step(DumpStep::Event, None, || thread.event(stack));
        self.file.write(event.as_ref().unwrap_or(&thread.bare_event()));
        event.err().into_iter().for_each(|failure| self.file.write(&lost("event", &failure)));
        self.item(DumpStep::Event, None, "vm", || Some(vm_node(thread.catalog())));
        self.item(DumpStep::Event, None, "statistics", super::remote::statistics);
        walked.as_ref().err().into_iter().for_each(|failure| self.file.write(&lost("stack", failure)));
        self.thread_state(thread, stack);
        self.file.write(&options_node("defaults", &self.defaults(), None));

        let mut outcomes = self.compilations(thread, &self.subjects(stack));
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
        if thread.catalog().is_none_or(|catalog| catalog.body_at(thread.incident.at.pc).is_none()) {
            self.item(DumpStep::Code, None, "nativeCodeAtPc", || thread.native_code_at_pc());
        }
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
        let replay = match outcomes {
            [] => "; it holds no compilation, and `--dump methods=PATTERN` adds some".into(),
            _ => format!(", and `vm replay {quoted}` runs it again"),
        };
        self.voice.say(format_args!("next: `vm view {quoted}` sums it up{replay}"));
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
