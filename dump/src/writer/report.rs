//! Writes one dump. What needs no compiler comes first, so that `vm replay` can finish a dump that was cut short.

use super::choice::{self, Choice};
use super::compilations::{Compilations, RERUNS_ANNOUNCED, Subject};
use super::console::Console;
use super::examined::Examined;
use super::file::DumpFile;
use super::sections;
use super::steps::Writer;
use crate::crash::attempt::attempt;
use crate::format::{Node, options_node};
use crate::rerun::Outcome;
use crate::settings::{Agent, DumpStep};
use reprise_stack::bad_reference::Explanation;
use reprise_stack::walk::{Memory, Problem};
use reprise_stack::watchdog::running_time;

pub struct Report<'a> {
    writer: Writer<'a>,
    compilations: Compilations,
}

impl<'a> Report<'a> {
    /// Writes all about the thread whose event this is.
    pub fn begin(agent: &'a Agent, file: DumpFile, console: Console, lead: &Examined<'a, impl Memory>) -> Report<'a> {
        let deadline = running_time() + agent.time;
        let mut writer = Writer { agent, parked: lead.parked, file, console, deadline, losses: Vec::new() };
        write_head(&mut writer, lead);
        write_thread_state(&mut writer, lead);
        let defaults = attempt(agent.step_time, || lead.defaults()).unwrap_or_default().unwrap_or_default();
        writer.file.write(&options_node("defaults", &defaults, None));
        if lead.symbols.is_some() {
            writer.item(DumpStep::Log, None, "log", || {
                sections::log_node(lead, lead.parked.and_then(|parked| parked.time_in_log()))
            });
        }

        let mut compilations = Compilations::new(defaults, agent.size);
        let subjects = subjects(&mut writer, lead);
        compilations.write(&mut writer, lead, &subjects);
        Report { writer, compilations }
    }

    /// Adds a thread that has crashed too, or that was at work when the process was looked at.
    pub fn add_thread(&mut self, other: &Examined<impl Memory>) {
        let writer = &mut self.writer;
        writer.console.say(format_args!("also {}", other.headline));
        let element = if other.thread.failure.is_some() { "otherCrash" } else { "otherThread" };
        if writer.file.open(&Node::new(element)) {
            writer.item(DumpStep::Event, None, "event", || Some(sections::event_node(other)));
            write_thread_state(writer, other);
            writer.file.close();
        }
        if other.thread.compiling.is_some() {
            self.compilations.write(writer, other, &[Subject::Stopped]);
        } else if let Some(&innermost) = other.stack.bodies.first() {
            self.compilations.write(writer, other, &[Subject::Body(innermost)]);
        }
    }

    /// Returns whether all of the dump has reached the file.
    pub fn finish(&mut self) -> bool {
        let writer = &mut self.writer;
        let outcomes = &self.compilations.outcomes;
        if outcomes.len() > RERUNS_ANNOUNCED {
            writer.console.say(format_args!("recompiled {} in all: {}", outcomes.len(), Outcome::tally(outcomes)));
        }
        writer.say_losses();
        let is_whole = writer.file.finish(&mut writer.console);
        let path = writer.file.path.to_string_lossy();
        let quoted = shlex::try_quote(&path).unwrap_or_default();
        let replay = if !outcomes.is_empty() {
            format!(", and `vm replay {quoted}` runs it again")
        } else if writer.agent.methods.is_none() && !self.compilations.has_lost_some() {
            let flag = if writer.parked.is_some() { "--dump methods=PATTERN" } else { "vm dump --methods PATTERN" };
            format!("; it holds no compilation, and `{flag}` adds some")
        } else {
            "; it holds no compilation".into()
        };
        writer.console.say(format_args!("next: `vm view {quoted}` sums it up{replay}"));
        is_whole
    }

    pub fn say(&mut self, message: std::fmt::Arguments) {
        self.writer.console.say(message);
    }
}

/// The event, and the process that it happened in.
fn write_head(writer: &mut Writer, lead: &Examined<impl Memory>) {
    match writer.step(DumpStep::Event, None, || sections::event_node(lead)) {
        Ok(event) => writer.file.write(&event),
        Err(failure) => {
            writer.file.write(&lead.thread.bare_event());
            writer.lose("event", &failure);
        }
    }
    writer.item(DumpStep::Event, None, "vm", || {
        let age = lead.parked.and_then(|parked| parked.time_in_log());
        Some(sections::vm_node(lead.process, lead.program().as_deref(), age))
    });
    writer.item(DumpStep::Event, None, "statistics", || sections::statistics_node(lead.process));
}

/// The registers, the stack and the code at the PC.
fn write_thread_state(writer: &mut Writer, examined: &Examined<impl Memory>) {
    for (item, failure) in &examined.failures {
        writer.lose(item, failure);
    }
    if let Some(values) = examined.thread.registers {
        let mut registers = Node::new("registers");
        for (name, value) in values.named() {
            let make = || Some(Node::new("register").with("name", name).with("value", format_args!("{value:#018x}")));
            registers.children.extend(writer.node(DumpStep::Register, None, name, make));
        }
        writer.file.write(&registers);
    }

    let stack = &examined.stack;
    let mut frames = Node::new("stack").with("depth", stack.depth).with_some("problem", stack.problem);
    for &frame in &stack.frames {
        let make = || sections::frame_node(examined, frame);
        frames.children.extend(writer.node(DumpStep::Frame, frame.callee.method(), "frame", make));
    }
    writer.file.write(&frames);
    match stack.problem {
        Some(Problem::TooDeep) => {
            writer.console.say(format_args!("the dump has only the innermost of over {} frames", stack.depth));
        }
        Some(problem) => writer.console.say(format_args!("the dump may lack frames: the walk met `{problem}`")),
        None => {}
    }

    writer.item(DumpStep::Code, None, "codeAtPc", || sections::code_at_pc(examined));
    writer.item(DumpStep::Code, None, "nativeCodeAtPc", || sections::native_code_at_pc(examined));
}

/// The bodies that a bad reference leads to, those that `methods=` asks for, the thread's own compilation, and then the
/// other bodies on its stack.
fn subjects(writer: &mut Writer, lead: &Examined<impl Memory>) -> Vec<Subject> {
    let mut chosen = Choice::default();
    if let Some(symbols) = &lead.symbols
        && let Some(pattern) = &writer.agent.methods
    {
        match attempt(writer.agent.step_time, || choice::choose(lead, symbols, pattern)) {
            Ok(Ok(choice)) => chosen = choice,
            Ok(Err(damage)) => writer.lose("methods", &damage),
            Err(failure) => writer.lose("methods", &failure),
        }
    }
    if let Some(remark) = &chosen.remark {
        writer.console.say(format_args!("{remark}"));
    }
    let mut first = lead.bad_reference.as_ref().map(Explanation::bodies).unwrap_or_default();
    chosen.bodies.retain(|body| !first.contains(body));
    first.extend(chosen.bodies);
    let mut subjects: Vec<Subject> = first.iter().copied().map(Subject::Body).collect();
    if lead.thread.compiling.is_some() {
        subjects.push(Subject::Stopped);
    }
    for &body in lead.stack.bodies.iter().take(writer.agent.frames + 1) {
        if !first.contains(&body) {
            subjects.push(Subject::Body(body));
        }
    }
    subjects
}
