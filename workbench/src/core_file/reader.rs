//! Makes the report of a core: the fault, each thread with its stack, and each VM's bodies.

use super::report::{self, Report};
use reprise_abi::{Level, Registers};
use reprise_bytecode::{DebugInfo, MethodId, limits};
use reprise_outside::{Attachment, Core, Crash, Error, NativeThread, Progress, guest_registers};
use reprise_stack::archive::Build;
use reprise_stack::bad_reference::Explanation;
use reprise_stack::signal::name as signal_name;
use reprise_stack::walk::{Described, Guest, Problem, Symbols, VirtualFrame, walk};
use std::path::Path;

/// Lists up to `most_frames` of each stack.
pub fn read(path: &Path, most_frames: usize) -> Result<Report, Error> {
    let core = Core::open(path)?;
    let root = core.root()?;
    let mut warnings: Vec<String> = core.truncation().into_iter().collect();

    let attached: Vec<Attachment> = root.threads().collect();
    let mut images = Vec::new();
    for thread in &attached {
        if thread.image != 0 && !images.contains(&thread.image) {
            images.push(thread.image);
        }
    }
    let reader = Reader { core: &core, build: root.build(), crash: root.crash(), images, most_frames };
    let mut bodies = Vec::new();
    for vm in 0..reader.images.len() {
        bodies.extend(reader.bodies(vm, &mut warnings));
    }
    Ok(Report {
        version: report::VERSION,
        pid: core.pid,
        command: core.command.clone(),
        warnings,
        fault: reader.fault(),
        threads: reader.threads(&attached),
        bodies,
    })
}

fn hex(number: impl Into<u64>) -> String {
    format!("{:#x}", number.into())
}

struct Reader<'a> {
    core: &'a Core,
    build: Build,
    crash: Option<Crash>,
    /// One for each VM.
    images: Vec<u64>,
    most_frames: usize,
}

impl Reader<'_> {
    /// The crash as the VM first saw it. The kernel knows only the signal by which the process then ended itself.
    fn fault(&self) -> Option<report::Fault> {
        let Some(crash) = &self.crash else { return self.fault_by_kernel() };
        let is_bad_access = [libc::SIGSEGV, libc::SIGBUS].contains(&crash.signal);
        Some(report::Fault {
            signal: signal_name(crash.signal),
            thread: crash.tid,
            pc: (crash.at != Registers::default()).then(|| hex(crash.at.pc)),
            address: crash.fault_address().filter(|_| is_bad_access).map(hex),
            cause: (!crash.cause.is_empty()).then(|| crash.cause.clone()),
        })
    }

    fn fault_address(&self) -> Option<u64> {
        match &self.crash {
            Some(crash) => crash.fault_address(),
            None => NativeThread::signalled(&self.core.threads)?.address,
        }
    }

    fn fault_by_kernel(&self) -> Option<report::Fault> {
        let thread = NativeThread::signalled(&self.core.threads)?;
        let pc = Some(hex(thread.registers.for_walk().pc));
        Some(report::Fault { signal: signal_name(thread.signal), thread: thread.tid, pc, address: None, cause: None })
    }

    /// The one that crashed comes first.
    fn threads(&self, attached: &[Attachment]) -> Vec<report::Thread> {
        let mut threads: Vec<report::Thread> = attached.iter().map(|thread| self.thread(thread)).collect();
        for native in &self.core.threads {
            if attached.iter().all(|thread| thread.tid != native.tid) {
                threads.push(self.bare_thread(native.tid, "other".into()));
            }
        }
        threads.sort_by_key(|thread| (!thread.crashed, thread.kind.clone(), thread.id));
        threads
    }

    fn bare_thread(&self, id: u32, kind: String) -> report::Thread {
        let crashed = self.fault().is_some_and(|fault| fault.thread == id);
        report::Thread { id, kind, crashed, ..report::Thread::default() }
    }

    fn thread(&self, attached: &Attachment) -> report::Thread {
        let mut thread = self.bare_thread(attached.tid, attached.role.to_string());
        thread.vm = self.images.iter().position(|&image| image == attached.image);
        let symbols = match (thread.vm, &self.images[..]) {
            (Some(vm), _) => Symbols::new(self.core, self.images[vm]),
            // The diagnostic thread works for any VM, so its method has a name only if there is just one.
            (None, &[only]) => Symbols::new(self.core, only),
            (None, _) => None,
        };
        let mut problem = None;
        match attached.progress(self.core, &self.build) {
            Some(Progress::Compiling(phase, method, level)) => {
                let method = symbols.as_ref().map_or("?".into(), |symbols| symbols.name(method.into()));
                thread.compiling =
                    Some(report::Compilation { method, level: level.to_string(), phase: phase.to_string() });
            }
            Some(Progress::Idle) => {}
            None => problem = Some(Problem::Unreadable),
        }
        if attached.context != 0 {
            problem = match &symbols {
                Some(symbols) => self.add_frames(attached, symbols, &mut thread).err(),
                None => Some(Problem::Unreadable),
            };
        }
        thread.problem = problem.map(|problem| problem.to_string());
        thread
    }

    fn add_frames(
        &self,
        attached: &Attachment,
        symbols: &Symbols<Core>,
        thread: &mut report::Thread,
    ) -> Result<(), Problem> {
        let at = guest_registers(self.core, &self.core.threads, attached.tid, self.crash.as_ref(), &symbols.image);
        let guest = Guest { image: attached.image, context: attached.context };
        let debug_info = symbols.debug_info();
        if thread.crashed {
            thread.bad_reference = Explanation::read(self.core, guest, at, self.fault_address(), &debug_info);
        }
        walk(self.core, guest, at, |frame| {
            thread.depth += 1;
            if thread.depth <= self.most_frames {
                thread.frames.push(describe_frame(symbols, &debug_info, frame));
            }
        })
    }

    fn bodies(&self, vm: usize, warnings: &mut Vec<String>) -> Vec<report::Body> {
        let Some(symbols) = Symbols::new(self.core, self.images[vm]) else {
            warnings.push("a VM's list of methods and bodies is not in the core".into());
            return Vec::new();
        };
        let bodies: Vec<report::Body> = (0..).map_while(|number| describe_body(&symbols, vm, number)).collect();
        let listed = symbols.image.bodies.len;
        if (bodies.len() as u64) < listed {
            warnings.push(format!("only {} of {listed} bodies can be read", bodies.len()));
        }
        bodies
    }
}

fn describe_body(symbols: &Symbols<Core>, vm: usize, number: u32) -> Option<report::Body> {
    let body = symbols.body(number)?;
    if body.code.len == 0 || body.method >= limits::METHODS as u32 {
        return None;
    }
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
}

fn describe_frame(symbols: &Symbols<Core>, debug_info: &DebugInfo, frame: VirtualFrame) -> report::FrameReport {
    let Described { name, source, lines } = symbols.describe_with(frame, debug_info);
    report::FrameReport {
        kind: frame.kind.to_string(),
        method: name,
        bci: frame.bci,
        source,
        lines,
        tier: frame.tier(),
        body: frame.code.map(|code| code.body),
        offset: frame.code.map(|code| hex(code.offset)),
    }
}
