//! The core reader. It has no walker of its own: it gives the one walker a core file's memory.

mod descriptor;
mod elf;
mod registers;
mod report;
mod screen;

pub use descriptor::{Attachment, Root};

use crate::error::Exit;
use anyhow::Context;
use descriptor::{Crash, Progress};
use elf::Core;
use report::Report;
use reprise_abi::{LAYOUT_VERSION, Level, Registers};
use reprise_bytecode::{MethodId, limits, printable};
use reprise_dump::walk::{Described, Frame, Problem, Symbols, walk};
use reprise_stack::signal::name as signal_name;
use std::io::{BufWriter, Write};
use std::path::Path;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("this is not an ELF core file")]
    NoCore,
    #[error("this file is compressed; unpack it first, as `coredumpctl dump -o core` does")]
    Compressed,
    #[error("this is not a core of an x86-64 process")]
    Machine,
    #[error("the core is truncated or damaged within its headers")]
    Headers,
    #[error("{0}, and what is left holds no Reprise VM")]
    Truncated(String),
    #[error("no Reprise VM ran in this process{}", command.as_ref().map(|line| format!(" ({line})")).unwrap_or_default())]
    Foreign { command: Option<String> },
    #[error(
        "this core has layout version {0} and this `vm` reads versions up to {LAYOUT_VERSION}; use the `vm` that made it"
    )]
    Layout(u64),
}

pub enum Format {
    Text,
    Json,
}

/// Lists up to `most_frames` of each stack.
pub fn print(path: &Path, most_frames: usize, format: Format) -> Exit {
    let report = read(path, most_frames).with_context(|| path.display().to_string())?;
    let mut out = BufWriter::new(anstream::stdout().lock());
    match format {
        Format::Text => screen::print(&report, &mut out)?,
        Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(&report)?)?,
    }
    out.flush()?;
    for warning in &report.warnings {
        reprise_dump::say(format_args!("{warning}"));
    }
    Ok(0)
}

fn read(path: &Path, most_frames: usize) -> Result<Report, Error> {
    let core = Core::open(std::fs::File::open(path)?)?;
    let truncated = (core.bytes < core.whole_bytes)
        .then(|| format!("the core is truncated: it has {} of {} bytes", core.bytes, core.whole_bytes));
    let root = Root::find(&core, core.statics()).map_err(|error| match (error, &truncated) {
        (Error::Foreign { .. }, Some(truncated)) => Error::Truncated(truncated.clone()),
        (Error::Foreign { .. }, None) => Error::Foreign { command: core.command.as_deref().map(printable) },
        (other, _) => other,
    })?;
    core.layout.set(root.layout);
    let attached: Vec<Attachment> = root.threads().collect();
    let mut images: Vec<u64> = Vec::new();
    for thread in attached.iter().filter(|thread| thread.image != 0) {
        images.extend(Some(thread.image).filter(|image| !images.contains(image)));
    }
    let reader = Reader { core: &core, crash: root.crash(), images, most_frames };

    let mut threads: Vec<report::Thread> = attached.iter().map(|thread| reader.thread(thread)).collect();
    let others = core.threads.iter().filter(|native| attached.iter().all(|thread| thread.tid != native.tid));
    threads.extend(others.map(|native| reader.bare_thread(native.tid, "other".into())));
    threads.sort_by_key(|thread| (!thread.crashed, thread.kind.clone(), thread.id));
    let mut warnings = Vec::from_iter(truncated);
    let bodies = (0..reader.images.len()).flat_map(|vm| reader.bodies(vm, &mut warnings)).collect();
    let (pid, command, fault) = (core.pid, core.command.clone(), reader.fault());
    Ok(Report { version: report::VERSION, pid, command, warnings, fault, threads, bodies })
}

fn until_zero(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}

fn hex(number: impl Into<u64>) -> String {
    format!("{:#x}", number.into())
}

struct Reader<'a> {
    core: &'a Core,
    crash: Option<Crash>,
    /// One for each VM.
    images: Vec<u64>,
    most_frames: usize,
}

impl Reader<'_> {
    /// The crash as the VM first saw it. The kernel knows only the signal by which the process then ended itself.
    fn fault(&self) -> Option<report::Fault> {
        let Some(Crash { tid, signal, address, at, cause }) = &self.crash else {
            // A debugger reports the signal with which it stopped the process.
            let first = self.core.threads.first().filter(|first| ![0, libc::SIGSTOP].contains(&first.signal))?;
            let (signal, pc) = (signal_name(first.signal).into(), Some(hex(first.at.pc)));
            return Some(report::Fault { signal, thread: first.tid, pc, address: None, cause: None });
        };
        let bad_access = [libc::SIGSEGV, libc::SIGBUS].contains(signal) && (*address != 0 || cause.is_empty());
        Some(report::Fault {
            signal: signal_name(*signal).into(),
            thread: *tid,
            pc: (*at != Registers::default()).then(|| hex(at.pc)),
            address: bad_access.then(|| hex(*address)),
            cause: Some(cause.clone()).filter(|cause| !cause.is_empty()),
        })
    }

    fn bare_thread(&self, id: u32, kind: String) -> report::Thread {
        let crashed = self.fault().is_some_and(|fault| fault.thread == id);
        report::Thread { id, kind, crashed, ..report::Thread::default() }
    }

    fn thread(&self, attached: &Attachment) -> report::Thread {
        let mut thread = self.bare_thread(attached.tid, attached.role.to_string());
        thread.vm = self.images.iter().position(|&image| image == attached.image);
        // The diagnostic thread works for any VM, so its method has a name only if there is just one.
        let only = self.images.first().copied().filter(|_| self.images.len() == 1);
        let symbols = thread.vm.map(|vm| self.images[vm]).or(only).and_then(|image| Symbols::new(self.core, image));
        let mut problem = None;
        match attached.progress(self.core) {
            Some(Progress::Compiling(phase, method, level)) => {
                let method = symbols.as_ref().map_or("?".into(), |symbols| symbols.name(method.into()));
                thread.compiling =
                    Some(report::Compilation { method, level: level.to_string(), phase: phase.to_string() });
            }
            Some(Progress::Idle) => {}
            None => problem = Some(Problem::Unreadable),
        }
        if attached.context != 0 {
            let walked = symbols.ok_or(Problem::Unreadable).and_then(|symbols| {
                let at = registers::of_guest(self.core, attached.tid, self.crash.as_ref(), &symbols.image);
                let guest = reprise_stack::walk::Guest { image: attached.image, context: attached.context };
                walk(self.core, guest, at, |frame| {
                    thread.depth += 1;
                    thread.frames.extend((thread.depth <= self.most_frames).then(|| describe(&symbols, frame)));
                })
            });
            problem = walked.err();
        }
        report::Thread { problem: problem.map(|problem| problem.to_string()), ..thread }
    }

    fn bodies(&self, vm: usize, warnings: &mut Vec<String>) -> Vec<report::Body> {
        let Some(symbols) = Symbols::new(self.core, self.images[vm]) else {
            warnings.push("a VM's list of methods and bodies is not in the core".into());
            return Vec::new();
        };
        let describe = |number: u32| {
            let body = symbols.body(number).filter(|body| body.code.len > 0 && body.method < limits::METHODS as u32)?;
            Some(report::Body {
                vm,
                number,
                method: symbols.name(MethodId(body.method).into()),
                level: Level::from_repr(body.level)?.to_string(),
                osr: body.is_osr != 0,
                aot: body.is_aot != 0,
                inlined: body.scopes.len.saturating_sub(1),
                options: symbols.text(body.options).unwrap_or("?".into()),
                address: hex(body.code.start),
                bytes: body.code.len,
            })
        };
        let (bodies, listed): (Vec<report::Body>, u64) =
            ((0..).map_while(describe).collect(), symbols.image.bodies.len);
        if (bodies.len() as u64) < listed {
            warnings.push(format!("only {} of {listed} bodies can be read", bodies.len()));
        }
        bodies
    }
}

fn describe(symbols: &Symbols<Core>, frame: Frame) -> report::Frame {
    let Described { name, source, .. } = symbols.describe(frame);
    report::Frame {
        kind: frame.kind.to_string(),
        method: name,
        bci: frame.bci,
        source,
        tier: frame.tier(),
        body: frame.code.map(|code| code.body),
        offset: frame.code.map(|code| hex(code.offset)),
    }
}
