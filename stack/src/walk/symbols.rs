//! Puts names and source positions to frames. This allocates, so it is not for signal handlers.

use super::frame::Frame;
use crate::memory::Memory;
use reprise_abi::{BodyRecord, Image, MethodRecord, Slot, Span};
use reprise_bytecode::{demangle, printable};
use std::fmt;

/// A damaged span must not cost more than this for each frame.
const LONGEST_TEXT: u64 = 16 << 10;

pub struct Symbols<'a, M> {
    memory: &'a M,
    pub image: Image,
}

/// A frame as people see it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Described {
    pub frame: Frame,
    pub name: String,
    /// `fib.bc:12`, or `lua.wasm:0x1f3a`.
    pub source: Option<String>,
}

impl<'a, M: Memory> Symbols<'a, M> {
    pub fn new(memory: &'a M, image: u64) -> Option<Symbols<'a, M>> {
        Some(Symbols { memory, image: memory.layout().image(memory.read(image)?) })
    }

    pub fn text(&self, span: Span) -> Option<String> {
        let bytes = self.memory.bytes(Span { start: span.start, len: span.len.min(LONGEST_TEXT) })?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn method(&self, callee: Slot) -> Option<MethodRecord> {
        self.memory.item(self.image.methods, callee.method()?.0.into())
    }

    pub fn name(&self, callee: Slot) -> String {
        if let Some(helper) = callee.helper() {
            return helper.name().into();
        }
        if callee == Slot::NULL {
            return "vm.trampoline".into();
        }
        match self.method(callee).and_then(|method| self.text(method.name)) {
            Some(name) => demangle(&name).into(),
            None => "?".into(),
        }
    }

    pub fn body(&self, number: u32) -> Option<BodyRecord> {
        self.memory.item(self.image.bodies, number.into())
    }

    pub fn describe(&self, frame: Frame) -> Described {
        Described { frame, name: self.name(frame.callee), source: self.source(frame) }
    }

    fn source(&self, frame: Frame) -> Option<String> {
        let lines = self.method(frame.callee)?.lines;
        let line: u32 = self.memory.item(lines, frame.bci?.into())?;
        let file = self.text(self.image.source)?;
        Some(if self.image.lines_are_offsets == 0 { format!("{file}:{line}") } else { format!("{file}:{line:#x}") })
    }
}

/// Prints `Fib.fib (fib.bc:12)`, which is the same in every tier.
impl fmt::Display for Described {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", printable(&self.name))?;
        if let Some(source) = &self.source {
            write!(f, " ({})", printable(source))?;
        }
        Ok(())
    }
}
