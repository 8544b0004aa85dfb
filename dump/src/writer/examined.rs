//! A thread, with what its VM's memory says of it: its stack, and the requests that it leads to.

use super::console::Console;
use super::parked::ParkedThread;
use super::process::Process;
use super::thread::Thread;
use crate::crash::attempt::attempt;
use crate::failure::Failure;
use reprise_abi::Scope;
use reprise_bytecode::{DebugInfo, MethodId};
use reprise_jit::Request;
use reprise_jit::tuning::Options;
use reprise_stack::archive::{Damage, Reader};
use reprise_stack::bad_reference::{Explanation, HeapRecord};
use reprise_stack::walk::{Layout, Memory, Problem, Symbols, VirtualFrame, walk_innermost};
use std::collections::BTreeSet;
use std::time::Duration;

/// Of a deeper stack, only this many of the innermost frames are listed.
const FRAMES_SHOWN: usize = 512;

/// No walk goes further. A runaway recursion leaves tens of millions of frames, which would use up a dump's time.
pub const MOST_FRAMES: usize = 100_000;

const NO_ARCHIVE: &str = "the build that ran kept its requests where only its own agent could read them";

pub struct Examined<'a, M> {
    pub memory: &'a M,
    pub process: &'a Process,
    pub thread: Thread,
    pub parked: Option<&'a ParkedThread<'a>>,
    /// Missing if the thread works for no VM, or that cannot be read.
    pub symbols: Option<Symbols<'a, M>>,
    archive: Reader<'a, M>,
    pub stack: WalkedStack,
    /// The program's DWARF, if it has proved fit to read.
    pub debug_info: DebugInfo,
    /// The name of the method that it was compiling.
    pub compiled_name: Option<String>,
    /// `SIGSEGV on the application thread, in Fib.fib (fib.bc:8) [hot]`
    pub headline: String,
    /// If that is why it has stopped.
    pub bad_reference: Option<Explanation>,
    /// The parts that crashed or hung, by name.
    pub failures: Vec<(&'static str, Failure)>,
}

#[derive(Default)]
pub struct WalkedStack {
    pub frames: Vec<VirtualFrame>,
    pub depth: usize,
    /// The numbers of the distinct bodies, innermost first.
    pub bodies: Vec<u32>,
    pub problem: Option<Problem>,
}

impl WalkedStack {
    fn innermost(most: usize, memory: &impl Memory, thread: &Thread) -> WalkedStack {
        let mut stack = WalkedStack::default();
        let Some(guest) = thread.guest else { return stack };
        let mut seen = BTreeSet::new();
        let walked = walk_innermost(most, memory, guest, thread.guest_at, |frame| {
            stack.depth += 1;
            if stack.frames.len() < FRAMES_SHOWN {
                stack.frames.push(frame);
            }
            if let Some(code) = frame.code
                && seen.insert(code.body)
            {
                stack.bodies.push(code.body);
            }
        });
        WalkedStack { problem: walked.err(), ..stack }
    }

    pub fn innermost_with_bytecode(&self) -> Option<VirtualFrame> {
        self.frames.iter().find(|frame| frame.bci.is_some()).copied()
    }
}

impl<'a, M: Memory> Examined<'a, M> {
    /// Each part may take `limit`. One that crashes or hangs is done without.
    pub fn new(
        memory: &'a M,
        process: &'a Process,
        thread: Thread,
        parked: Option<&'a ParkedThread<'a>>,
        limit: Duration,
    ) -> Examined<'a, M> {
        let mut examined = Examined {
            memory,
            process,
            parked,
            symbols: None,
            archive: Reader::new(memory, &process.build),
            stack: WalkedStack::default(),
            debug_info: DebugInfo::default(),
            compiled_name: None,
            headline: thread.bare_headline(),
            bad_reference: None,
            failures: Vec::new(),
            thread,
        };
        examined.walk_stack(limit);
        examined.symbols = examined.part("names", limit, |this| Symbols::new(memory, this.thread.image)).flatten();
        examined.debug_info = examined.part("lines", limit, Examined::read_debug_info).unwrap_or_default();
        examined.compiled_name = examined.part("method", limit, Examined::read_compiled_name).flatten();
        if let Some(place) = examined.part("place", limit, Examined::place).flatten() {
            examined.headline += &format!(", in {place}");
        }
        examined.bad_reference = examined.part("bad reference", limit, Examined::explain_bad_reference).flatten();
        examined
    }

    /// What standard error is told first.
    pub fn announce(&self, console: &mut Console) {
        console.say(format_args!("{}", self.headline));
        for line in self.bad_reference.iter().flat_map(Explanation::lines) {
            console.say(format_args!("{line}"));
        }
    }

    fn part<T>(&mut self, name: &'static str, limit: Duration, read: impl FnOnce(&Self) -> T) -> Option<T> {
        match attempt(limit, || read(self)) {
            Ok(part) => Some(part),
            Err(failure) => {
                self.failures.push((name, failure));
                None
            }
        }
    }

    /// The frames that are listed come first, and stay if the longer walk fails.
    fn walk_stack(&mut self, limit: Duration) {
        for (name, most) in [("stack", FRAMES_SHOWN), ("outer frames", MOST_FRAMES)] {
            let walk = |this: &Self| WalkedStack::innermost(most, this.memory, &this.thread);
            let Some(stack) = self.part(name, limit, walk) else { return };
            self.stack = stack;
            if self.stack.problem != Some(Problem::TooDeep) {
                return;
            }
        }
    }

    /// Parsed as far as the frames need it.
    fn read_debug_info(&self) -> DebugInfo {
        let Some(symbols) = self.symbols.as_ref().filter(|symbols| symbols.image.module_with_dwarf.len != 0) else {
            return DebugInfo::default();
        };
        let debug_info = symbols.debug_info();
        for &frame in &self.stack.frames {
            symbols.describe_with(frame, &debug_info);
        }
        debug_info
    }

    fn explain_bad_reference(&self) -> Option<Explanation> {
        let thread = &self.thread;
        Explanation::read(self.memory, thread.guest?, thread.guest_at, thread.address, &self.debug_info)
    }

    pub fn is_collecting(&self) -> bool {
        let (Some(_), Some(symbols)) = (self.thread.guest, &self.symbols) else { return false };
        HeapRecord::read(self.memory, &symbols.image).is_some_and(|record| record.is_collecting())
    }

    /// A JIT server has only the request to ask.
    fn read_compiled_name(&self) -> Option<String> {
        let compiling = self.thread.compiling?;
        match &self.symbols {
            Some(symbols) => Some(symbols.name(compiling.method.into())),
            None => Some(self.request(compiling.request).ok()?.name().into_owned()),
        }
    }

    fn place(&self) -> Option<String> {
        if let Some(compiling) = self.thread.compiling {
            return Some(format!(
                "{} while compiling {}",
                compiling.phase,
                self.compiled_name.as_deref().unwrap_or("?")
            ));
        }
        let frame = self.stack.innermost_with_bytecode()?;
        Some(format!("{} [{}]", self.symbols.as_ref()?.describe_with(frame, &self.debug_info), frame.tier()))
    }

    /// The program's file name.
    pub fn program(&self) -> Option<String> {
        let symbols = self.symbols.as_ref()?;
        symbols.text(symbols.image.source)
    }

    /// Its VM's options before any rule. A dump is right without them, since each request lists how its own differ.
    pub fn defaults(&self) -> Option<Options> {
        let symbols = self.symbols.as_ref()?;
        self.process.build.options(&symbols.text(symbols.image.defaults)?).ok()
    }

    /// `address` is the request's in the archive.
    pub fn request(&self, address: u64) -> Result<Request, Damage> {
        if self.memory.layout() == Layout::First {
            return Err(NO_ARCHIVE.into());
        }
        self.archive.request(address, &|method| self.symbols.as_ref()?.symbol(method))
    }

    pub fn request_of_body(&self, number: u32) -> Result<Request, Damage> {
        let origin = self.symbols.as_ref().and_then(|symbols| symbols.origin(number));
        self.request(origin.map_or(0, |origin| origin.request))
    }

    /// The body's own method, and then each copy of one that is inlined in it.
    pub fn methods_of_body(&self, number: u32) -> Option<Vec<MethodId>> {
        let scopes: Vec<Scope> = self.memory.items(self.symbols.as_ref()?.body(number)?.scopes)?;
        Some(scopes.iter().map(|scope| scope.method).collect())
    }
}
