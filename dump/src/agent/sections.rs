//! The parts of a dump that describe a stopped thread.
#![expect(unsafe_code)]

use crate::Catalog;
use crate::crash::incident::Incident;
use crate::crash::signal;
use crate::format::Node;
use crate::root::Role;
use crate::walk::{Described, Frame, FrameKind, Live, Memory, Problem, walk};
use reprise_abi::Span;
use reprise_bytecode::text::CodePrinter;
use reprise_jit::{Remains, disassemble};
use std::fmt::Write;

/// Of a deeper stack, only this many of the innermost frames are listed.
const FRAMES_SHOWN: usize = 512;
/// The instructions shown on each side of the faulting one.
const CODE_SHOWN: usize = 12;

/// A parked thread.
#[derive(Clone, Copy)]
pub struct Stopped<'a> {
    pub incident: &'a Incident,
}

#[derive(Default)]
pub struct Stack {
    pub frames: Vec<Frame>,
    pub depth: usize,
    /// The distinct bodies, innermost first.
    pub bodies: Vec<usize>,
    pub problem: Option<Problem>,
}

impl<'a> Stopped<'a> {
    pub fn catalog(self) -> Option<&'a Catalog> {
        // SAFETY: the thread's attachment borrows the catalog, and the thread is parked.
        unsafe { self.incident.thread.catalog.as_ref() }
    }

    /// The compilation that it was in.
    pub fn compilation(self) -> Option<Remains<'a>> {
        // SAFETY: the thread is parked, and every use of the result is an attempt.
        self.incident.phase.and_then(|_| unsafe { (*self.incident.progress).remains() })
    }

    pub fn thread_kind(self) -> String {
        self.incident.thread.role.map_or("other".into(), |role: Role| role.to_string())
    }

    pub fn stack(self, most_bodies: usize) -> Stack {
        let (Incident { thread, at, signal, address, .. }, mut stack) = (*self.incident, Stack::default());
        // A breakpoint reports the instruction after it.
        let at = reprise_abi::Registers { pc: at.pc - u64::from(signal == libc::SIGTRAP && address.is_some()), ..at };
        let visit = |frame: Frame| {
            stack.depth += 1;
            stack.frames.extend(Some(frame).filter(|_| stack.depth <= FRAMES_SHOWN));
            let body = frame.code.map(|code| code.body as usize);
            stack.bodies.extend(body.filter(|body| stack.bodies.len() < most_bodies && !stack.bodies.contains(body)));
        };
        let problem = (thread.context != 0).then(|| walk(&Live, thread.catalog as u64, thread.context, at, visit));
        Stack { problem: problem.and_then(Result::err), ..stack }
    }

    /// The method that it was compiling or running.
    pub fn method(self, stack: &Stack) -> Option<String> {
        let running = || {
            let is_guest = |frame: &&Frame| frame.bci.is_some();
            let frame = stack.frames.iter().find(is_guest).or(stack.frames.first())?;
            Some(self.catalog()?.symbols().name(frame.callee))
        };
        self.compilation().map(|remains| remains.request.name().into_owned()).or_else(running)
    }

    /// The compiler's phase, or what kind of code an application thread was in.
    pub fn phase(self, stack: &Stack) -> Option<String> {
        let place = |frame: &Frame| match frame.kind {
            FrameKind::Compiled | FrameKind::Inlined | FrameKind::Osr => "body",
            FrameKind::Interpreted => "interp",
            FrameKind::Host if frame.callee.helper().is_some() => "runtime",
            FrameKind::Host => "host",
            FrameKind::Deopt => "deopt",
            FrameKind::Trampoline => "trampoline",
        };
        self.incident.phase.map(|phase| phase.to_string()).or(stack.frames.first().map(|frame| place(frame).into()))
    }

    /// What is known without looking at any other memory.
    pub fn bare_event(self) -> Node {
        let Incident { event, signal, address, at, cause, panic_at, tid, registers, .. } = self.incident;
        let text = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        Node::new("event")
            .with("kind", event)
            .with_some("signal", text(signal::name(*signal)))
            .with("threadKind", self.thread_kind())
            .with("thread", tid)
            .with_some("pc", registers.map(|_| format!("{:#x}", at.pc)))
            .with_some("address", address.map(|address| format!("{address:#x}")))
            .with_some("cause", text(cause.as_str()))
            .with_some("panicAt", text(panic_at.as_str()))
    }

    pub fn event(self, stack: &Stack) -> Node {
        self.bare_event().with_some("phase", self.phase(stack)).with_method(self.method(stack).as_deref())
    }

    pub fn frame(self, frame: Frame) -> Option<Node> {
        let Described { name, source, .. } = self.catalog()?.symbols().describe(frame);
        let node = Node::new("frame").with("kind", frame.kind).with_method(Some(&name)).with_some("bci", frame.bci);
        let node = node.with_some("source", source).with("tier", frame.tier());
        Some(match frame.code {
            Some(code) => node
                .with("body", code.body)
                .with("offset", format_args!("{:#x}", code.offset))
                .with("site", format_args!("{:04x}", code.site)),
            None => node,
        })
    }

    /// The code around the innermost compiled frame's PC, and the bytecode that it comes from.
    pub fn code_at_pc(self, stack: &Stack) -> Option<Node> {
        let (frame, at) = stack.frames.iter().find_map(|frame| Some((frame, frame.code?)))?;
        let (catalog, method) = (self.catalog()?, frame.callee.method()?);
        let installed = catalog.body(at.body as usize)?;
        let lines = disassemble(&Live.bytes(installed.code)?, &installed.body.positions);
        let marked = lines.iter().position(|line| at.offset < line.offset + line.len)?;
        let mut text = String::new();
        for (index, line) in lines.iter().enumerate().filter(|(index, _)| index.abs_diff(marked) <= CODE_SHOWN) {
            let _ = writeln!(text, "{} {line}", if index == marked { "=>" } else { "  " });
        }
        let (declared, code) = (catalog.program.declarations(), catalog.program.code(method)?);
        let inst = CodePrinter::new(declared, method, code).inst(code.insts.get(frame.bci? as usize)?);
        let node =
            Node::new("codeAtPc").with("body", at.body).with("offset", format_args!("{:#x}", lines[marked].offset));
        let node = node.with("site", format_args!("{:04x}", at.site)).with_method(Some(&declared.display_name(method)));
        Some(node.with_some("bci", frame.bci).with("bytecode", inst).text(text))
    }

    /// The instructions from the PC on, when that is in the VM's own code.
    pub fn native_code_at_pc(self) -> Option<Node> {
        let pc = self.incident.registers.map(|_| self.incident.at.pc)?;
        let lines = disassemble(&Live.bytes(Span { start: pc, len: 64 })?, &[]);
        let line = |(index, line): (usize, &reprise_jit::AsmLine)| {
            format!("{} {line}\n", if index == 0 { "=>" } else { "  " })
        };
        let (module, offset) = module_at(pc).unzip();
        let node = Node::new("nativeCodeAtPc").with_some("module", module);
        let node = node.with_some("offset", offset.map(|offset| format!("{offset:#x}")));
        Some(node.text(lines.iter().take(4).enumerate().map(line).collect::<String>()))
    }
}

/// The file that is mapped at `address`, and the offset from its first mapping, which is what `addr2line` takes.
/// `dladdr` would take the dynamic loader's lock.
fn module_at(address: u64) -> Option<(String, u64)> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let mut files = maps.lines().filter_map(|line| {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        Some((u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?, &line[line.find('/')?..]))
    });
    let (_, path) = files.clone().find(|(range, _)| range.contains(&address))?;
    let (first, _) = files.find(|&(_, other)| other == path)?;
    Some((path.rsplit('/').next()?.into(), address - first.start))
}
