//! Writes one dump. What needs no compiler comes first, so that `vm replay` can finish a dump that was cut short.

mod choice;
mod compilations;
mod trace;
mod writer;

use super::sections::{self, Parked, WalkedStack};
use super::voice::{SAY_TIME, Voice};
use super::{naming, remote};
use crate::crash::attempt::attempt;
use crate::crash::mailbox::{self, Pending};
use crate::failure::Failure;
use crate::format::{Node, options_node};
use crate::rerun::Outcome;
use crate::settings::{Agent, DumpStep, Event, Settings};
use compilations::{Compilations, RERUNS_ANNOUNCED, Subject};
use reprise_stack::arch::REGISTER_NAMES;
use reprise_stack::signal::live_memory;
use reprise_stack::watchdog::running_time;
use std::time::{Duration, Instant};
use writer::{Writer, lost};

/// Without an agent there is no dump, but a crash still gets its line on standard error.
pub fn write(settings: &Settings, agent: Option<&Agent>, pending: &Pending) {
    if agent.is_none() && !pending.is_fatal {
        return;
    }
    let began = Instant::now();
    let thread = Parked { incident: &pending.incident };
    let step_time = agent.map_or(SAY_TIME, |agent| agent.step_time);
    let most_bodies = agent.map_or(0, |agent| agent.frames + 1);
    let (mut stack, walk_failure) = match attempt(step_time, || thread.walk(most_bodies)) {
        Ok(stack) => (stack, None),
        Err(failure) => (WalkedStack::default(), Some(failure)),
    };
    add_debug_info(thread, &mut stack, step_time);
    let mut voice = if agent.is_some_and(|agent| agent.quiet) { Voice::silent() } else { Voice::default() };
    match attempt(step_time, || thread.headline(&stack)) {
        Ok(headline) => voice.say(format_args!("{headline}")),
        Err(_) => voice.say(format_args!("{}", thread.incident.failure())),
    }

    let Some(agent) = agent else { return };
    let Some(file) = naming::create(settings, agent, &mut voice) else { return };
    let deadline = running_time() + agent.time;
    let mut writer = Writer { agent, catalog: thread.catalog(), file, voice, is_fatal: pending.is_fatal, deadline };
    write_head(&mut writer, thread, &stack, walk_failure);
    write_thread_state(&mut writer, thread, &stack);
    let defaults = thread.catalog().map(|catalog| catalog.defaults.clone()).unwrap_or_default();
    writer.file.write(&options_node("defaults", &defaults, None));
    write_log(&mut writer, &stack, began);

    let mut compilations = Compilations::new(defaults, agent.size);
    let subjects = subjects(&mut writer, thread, &stack);
    compilations.write(&mut writer, thread, &subjects);
    if pending.is_fatal {
        mailbox::release(pending);
        while let Some(other) = mailbox::find(|other| other.is_fatal) {
            write_other_crash(&mut writer, &mut compilations, Parked { incident: &other.incident });
            mailbox::release(other);
        }
    }
    finish(&mut writer, &compilations.outcomes);
    let is_survived_panic = !pending.is_fatal && pending.incident.event == Event::Abort;
    if is_survived_panic && thread.was_compiling() {
        writer.voice.say(format_args!("that method is not compiled again, and the program runs on"));
    }
}

/// If reading DWARF crashes or hangs, the frames go without their lines, and nothing else is lost.
fn add_debug_info(thread: Parked, stack: &mut WalkedStack, limit: Duration) {
    if let Ok(debug_info) = attempt(limit, || thread.debug_info(stack)) {
        stack.debug_info = debug_info;
    }
}

/// The event, and the process that it happened in.
fn write_head(writer: &mut Writer, thread: Parked, stack: &WalkedStack, walk_failure: Option<Failure>) {
    match writer.step(DumpStep::Event, None, || thread.event(stack)) {
        Ok(event) => writer.file.write(&event),
        Err(failure) => {
            writer.file.write(&thread.bare_event());
            writer.file.write(&lost("event", &failure));
        }
    }
    writer.item(DumpStep::Event, None, "vm", || Some(sections::vm_node(thread.catalog())));
    writer.item(DumpStep::Event, None, "statistics", remote::statistics);
    if let Some(failure) = walk_failure {
        writer.file.write(&lost("stack", &failure));
    }
}

/// The registers, the stack and the code at the PC.
fn write_thread_state(writer: &mut Writer, thread: Parked, stack: &WalkedStack) {
    if let Some(values) = thread.incident.registers {
        let mut registers = Node::new("registers");
        for (name, value) in REGISTER_NAMES.into_iter().zip(values) {
            let make = || Some(Node::new("register").with("name", name).with("value", format_args!("{value:#018x}")));
            registers.children.extend(writer.node(DumpStep::Register, None, name, make));
        }
        writer.file.write(&registers);
    }

    let mut frames = Node::new("stack").with("depth", stack.depth).with_some("problem", stack.problem);
    for &frame in &stack.frames {
        frames
            .children
            .extend(writer.node(DumpStep::Frame, frame.callee.method(), "frame", || thread.frame(frame, stack)));
    }
    writer.file.write(&frames);

    writer.item(DumpStep::Code, None, "codeAtPc", || sections::code_at_pc(thread.catalog()?, stack));
    let pc = thread.incident.at.pc;
    let is_in_body = thread.catalog().is_some_and(|catalog| catalog.body_at(pc).is_some());
    if thread.incident.registers.is_some() && !is_in_body {
        writer.item(DumpStep::Code, None, "nativeCodeAtPc", || sections::native_code_at_pc(pc));
    }
}

fn write_log(writer: &mut Writer, stack: &WalkedStack, began: Instant) {
    let Some(catalog) = writer.catalog else { return };
    writer.item(DumpStep::Log, None, "log", || {
        let now = began.saturating_duration_since(catalog.log.started());
        sections::log_node(&live_memory(), catalog.address(), &stack.debug_info, Some(now))
    });
}

/// The bodies that `methods=` asks for, then the thread's own compilation, then the other bodies on its stack.
fn subjects(writer: &mut Writer, thread: Parked, stack: &WalkedStack) -> Vec<Subject> {
    let mut chosen = choice::Choice::default();
    if let Some(catalog) = thread.catalog()
        && let Some(pattern) = &writer.agent.methods
    {
        match attempt(writer.agent.step_time, || choice::choose(catalog, pattern)) {
            Ok(choice) => chosen = choice,
            Err(failure) => writer.file.write(&lost("methods", &failure)),
        }
    }
    if let Some(remark) = &chosen.remark {
        writer.voice.say(format_args!("{remark}"));
    }
    let mut subjects: Vec<Subject> = chosen.bodies.iter().copied().map(Subject::Body).collect();
    if thread.was_compiling() {
        subjects.push(Subject::Stopped);
    }
    for &body in &stack.bodies {
        if !chosen.bodies.contains(&body) {
            subjects.push(Subject::Body(body));
        }
    }
    subjects
}

/// A crash that came while this dump was being written.
fn write_other_crash(writer: &mut Writer, compilations: &mut Compilations, thread: Parked) {
    let step_time = writer.agent.step_time;
    let mut stack = attempt(step_time, || thread.walk(1)).unwrap_or_default();
    add_debug_info(thread, &mut stack, step_time);
    if let Ok(headline) = attempt(step_time, || thread.headline(&stack)) {
        writer.voice.say(format_args!("also {headline}"));
    }
    if writer.file.open(&Node::new("otherCrash")) {
        writer.item(DumpStep::Event, None, "event", || Some(thread.event(&stack)));
        write_thread_state(writer, thread, &stack);
        writer.file.close();
    }
    if thread.was_compiling() {
        compilations.write(writer, thread, &[Subject::Stopped]);
    } else if let Some(&innermost) = stack.bodies.first() {
        compilations.write(writer, thread, &[Subject::Body(innermost)]);
    }
}

fn finish(writer: &mut Writer, outcomes: &[Outcome]) {
    if outcomes.len() > RERUNS_ANNOUNCED {
        writer.voice.say(format_args!("recompiled {} in all: {}", outcomes.len(), Outcome::tally(outcomes)));
    }
    writer.file.finish(&mut writer.voice);
    let path = writer.file.path.to_string_lossy();
    let quoted = shlex::try_quote(&path).unwrap_or_default();
    let replay = if !outcomes.is_empty() {
        format!(", and `vm replay {quoted}` runs it again")
    } else if writer.agent.methods.is_none() {
        "; it holds no compilation, and `--dump methods=PATTERN` adds some".into()
    } else {
        "; it holds no compilation".into()
    };
    writer.voice.say(format_args!("next: `vm view {quoted}` sums it up{replay}"));
}
