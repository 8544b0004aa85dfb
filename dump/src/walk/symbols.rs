//! Puts names and source positions to frames. This allocates, so it is not for signal handlers.

use super::{Frame, FrameKind, Memory};
use reprise_abi::{BodyRecord, Image, Level, MethodRecord, Slot, Span};
use reprise_bytecode::{demangle, printable};
use std::fmt;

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
        Some(Symbols { memory, image: memory.read(image)? })
    }

    pub fn text(&self, span: Span) -> Option<String> {
        /// A damaged span must not cost more than this for each frame.
        const LONGEST: u64 = 16 << 10;
        Some(String::from_utf8_lossy(&self.memory.bytes(Span { len: span.len.min(LONGEST), ..span })?).into_owned())
    }

    fn method(&self, callee: Slot) -> Option<MethodRecord> {
        self.memory.item(self.image.methods, callee.method()?.0.into())
    }

    pub fn name(&self, callee: Slot) -> String {
        match callee.helper() {
            Some(helper) => helper.name().into(),
            None if callee == Slot::NULL => "vm.trampoline".into(),
            None => self
                .method(callee)
                .and_then(|method| self.text(method.name))
                .map_or("?".into(), |name| demangle(&name).into()),
        }
    }

    pub fn body(&self, number: u32) -> Option<BodyRecord> {
        self.memory.item(self.image.bodies, number.into())
    }

    pub fn describe(&self, frame: Frame) -> Described {
        let source = || {
            let line: u32 = self.memory.item(self.method(frame.callee)?.lines, frame.bci?.into())?;
            let file = self.text(self.image.source)?;
            Some(if self.image.lines_are_offsets == 0 { format!("{file}:{line}") } else { format!("{file}:{line:#x}") })
        };
        Described { frame, name: self.name(frame.callee), source: source() }
    }
}

impl Frame {
    /// `interp`, the level of its body, or else its kind.
    pub fn tier(&self) -> String {
        self.kind.tier(self.code.map(|code| code.level))
    }
}

impl FrameKind {
    /// As [`Frame::tier`].
    pub fn tier(self, level: Option<Level>) -> String {
        match (level, self) {
            (Some(level), _) => level.to_string(),
            (None, FrameKind::Interpreted) => "interp".into(),
            (None, kind) => kind.to_string(),
        }
    }
}

/// Prints `Fib.fib (fib.bc:12)`, which is the same in every tier.
impl fmt::Display for Described {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", printable(&self.name))?;
        self.source.iter().try_for_each(|source| write!(f, " ({})", printable(source)))
    }
}
