//! A parked thread: its event and its stack.
#![expect(unsafe_code)]

use crate::crash::incident::Incident;
use crate::format::{Node, source_line_node};
use reprise_abi::Registers;
use reprise_bytecode::DebugInfo;
use reprise_jit::Remains;
use reprise_stack::signal::live_memory;
use reprise_stack::walk::{Described, Frame, FrameKind, Problem, walk};
use reprise_stack::{Catalog, Signal, arch};

/// Of a deeper stack, only this many of the innermost frames are listed.
const FRAMES_SHOWN: usize = 512;

#[derive(Clone, Copy)]
pub struct Parked<'a> {
    pub incident: &'a Incident,
}

#[derive(Default)]
pub struct WalkedStack {
    pub frames: Vec<Frame>,
    pub depth: usize,
    /// The numbers of the distinct bodies, innermost first.
    pub bodies: Vec<usize>,
    pub problem: Option<Problem>,
    /// The program's DWARF, once it has proved fit to read.
    pub debug_info: DebugInfo,
}

impl WalkedStack {
    fn push(&mut self, frame: Frame, most_bodies: usize) {
        self.depth += 1;
        if self.frames.len() < FRAMES_SHOWN {
            self.frames.push(frame);
        }
        if let Some(code) = frame.code
            && self.bodies.len() < most_bodies
            && !self.bodies.contains(&(code.body as usize))
        {
            self.bodies.push(code.body as usize);
        }
    }

    fn innermost_with_bytecode(&self) -> Option<Frame> {
        self.frames.iter().find(|frame| frame.bci.is_some()).copied()
    }
}

impl<'a> Parked<'a> {
    pub fn catalog(self) -> Option<&'a Catalog> {
        // SAFETY: the thread's attachment borrows the catalog, and the thread is parked.
        unsafe { Catalog::at(self.incident.thread.catalog) }
    }

    pub fn was_compiling(self) -> bool {
        self.incident.phase.is_some()
    }

    /// The compilation that it was in.
    pub fn compilation(self) -> Option<Remains<'a>> {
        if !self.was_compiling() {
            return None;
        }
        // SAFETY: the thread is parked, and every use of the result is an attempt.
        unsafe { (*self.incident.progress).remains() }
    }

    fn kind(self) -> String {
        match self.incident.thread.role {
            Some(role) => role.to_string(),
            None => "other".into(),
        }
    }

    pub fn walk(self, most_bodies: usize) -> WalkedStack {
        let mut stack = WalkedStack::default();
        if let Some(guest) = self.incident.thread.guest() {
            let visit = |frame| stack.push(frame, most_bodies);
            stack.problem = walk(&live_memory(), guest, self.stopped_at(), visit).err();
        }
        stack
    }

    /// The program's DWARF, parsed as far as these frames need it.
    pub fn debug_info(self, stack: &WalkedStack) -> DebugInfo {
        let Some(catalog) = self.catalog() else { return DebugInfo::default() };
        let debug_info = catalog.sources().debug_info;
        if catalog.program.module_with_dwarf().is_some() {
            for &frame in &stack.frames {
                catalog.symbols().describe_with(frame, &debug_info);
            }
        }
        debug_info
    }

    fn stopped_at(self) -> Registers {
        let Incident { at, signal, address, .. } = self.incident;
        let hit_breakpoint = *signal == Some(Signal::SIGTRAP) && address.is_some();
        if hit_breakpoint { Registers { pc: at.pc - arch::BREAKPOINT_BYTES, ..*at } } else { *at }
    }

    /// The method that it was compiling or running.
    fn method(self, stack: &WalkedStack) -> Option<String> {
        if let Some(remains) = self.compilation() {
            return Some(remains.request.name().into_owned());
        }
        let frame = stack.innermost_with_bytecode().or(stack.frames.first().copied())?;
        Some(self.catalog()?.symbols().name(frame.callee))
    }

    /// The compiler's phase, or what kind of code an application thread was in.
    fn phase(self, stack: &WalkedStack) -> Option<String> {
        if let Some(phase) = self.incident.phase {
            return Some(phase.to_string());
        }
        let frame = stack.frames.first()?;
        let place = match frame.kind {
            FrameKind::Compiled | FrameKind::Inlined | FrameKind::Osr => "body",
            FrameKind::Interpreted => "interp",
            FrameKind::Host if frame.callee.helper().is_some() => "runtime",
            FrameKind::Host => "host",
            FrameKind::Deopt => "deopt",
            FrameKind::Trampoline => "trampoline",
        };
        Some(place.into())
    }

    /// `SIGSEGV on the application thread, in Fib.fib (fib.bc:8) [hot]`
    pub fn headline(self, stack: &WalkedStack) -> String {
        let mut line = match self.incident.signal {
            Some(signal) => signal.to_string(),
            None => format!("{} event", self.incident.event),
        };
        if let Some(cause) = self.incident.cause {
            line += &format!(" ({cause})");
        }
        line += &format!(" on the {} thread", self.kind());
        if let Some(remains) = self.compilation() {
            line += &format!(", in {} while compiling {}", remains.phase, remains.request.name());
        } else if let Some(frame) = stack.innermost_with_bytecode()
            && let Some(catalog) = self.catalog()
        {
            line += &format!(", in {} [{}]", catalog.symbols().describe_with(frame, &stack.debug_info), frame.tier());
        }
        line
    }

    /// What is known of the event without looking at any other memory.
    pub fn bare_event(self) -> Node {
        let incident = self.incident;
        let pc = incident.registers.map(|_| format!("{:#x}", incident.at.pc));
        Node::new("event")
            .with("kind", incident.event)
            .with_some("signal", incident.signal)
            .with("threadKind", self.kind())
            .with("thread", incident.tid)
            .with_some("pc", pc)
            .with_some("address", incident.address.map(|address| format!("{address:#x}")))
            .with_some("cause", incident.cause)
            .with_some("panicAt", incident.panic_at())
    }

    pub fn event(self, stack: &WalkedStack) -> Node {
        self.bare_event().with_some("phase", self.phase(stack)).with_method(self.method(stack).as_deref())
    }

    pub fn frame(self, frame: Frame, stack: &WalkedStack) -> Option<Node> {
        let Described { name, source, lines, .. } = self.catalog()?.symbols().describe_with(frame, &stack.debug_info);
        let mut node = Node::new("frame")
            .with("kind", frame.kind)
            .with_method(Some(&name))
            .with_some("bci", frame.bci)
            .with_some("source", source)
            .with("tier", frame.tier());
        if let Some(code) = frame.code {
            node = node
                .with("body", code.body)
                .with("offset", format_args!("{:#x}", code.offset))
                .with("site", format_args!("{:04x}", code.site));
        }
        Some(node.children(lines.iter().map(source_line_node)))
    }
}
