//! Puts names and source positions to frames. This allocates, so it is not for signal handlers.

use super::frame::VirtualFrame;
use super::walker::body_at;
use crate::memory::Memory;
use reprise_abi::{BodyOrigin, BodyRecord, Image, MethodRecord, Slot, Span};
use reprise_bytecode::{Bci, DebugInfo, MethodId, SourceLine, demangle, printable, wasm};
use std::cell::{Cell, OnceCell};
use std::fmt;
use zerocopy::{FromZeros, IntoBytes};

/// A damaged span must not cost more than this for each frame.
const LONGEST_TEXT: u64 = 16 << 10;

pub struct Symbols<'a, M> {
    memory: &'a M,
    pub image: Image,
    /// The names from DWARF, if they are needed and the VM had not looked them up.
    late_names: OnceCell<Vec<String>>,
    /// Looking may crash or hang, and is not tried twice.
    has_looked: Cell<bool>,
}

/// A frame as people see it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Described {
    pub name: String,
    /// `fib.bc:12`, `divides.c:4`, or `lua.wasm:0x1f3a`.
    pub source: Option<String>,
    /// What DWARF says of it, as [`DebugInfo::lines`] has it.
    pub lines: Vec<SourceLine>,
}

impl<'a, M: Memory> Symbols<'a, M> {
    pub fn new(memory: &'a M, image: u64) -> Option<Symbols<'a, M>> {
        let image = memory.layout().image(memory.read(image)?);
        Some(Symbols { memory, image, late_names: OnceCell::new(), has_looked: Cell::new(false) })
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
        let symbol = callee.method().and_then(|method| self.symbol(method));
        symbol.map_or("?".into(), |symbol| demangle(&symbol).into())
    }

    /// A method's name before it is demangled.
    pub fn symbol(&self, method: MethodId) -> Option<String> {
        let record = self.method(method.into())?;
        if record.name.len == 0 && self.image.module_with_dwarf.len != 0 {
            self.late_name(method)
        } else {
            self.text(record.name)
        }
    }

    fn late_name(&self, method: MethodId) -> Option<String> {
        if !self.has_looked.replace(true) {
            let module = self.memory.bytes(self.image.module_with_dwarf)?;
            let declarations = wasm::import_declarations(module).ok()?;
            self.late_names.get_or_init(|| declarations.methods.iter().map(|method| method.name.to_string()).collect());
        }
        self.late_names.get()?.get(method.index()).cloned()
    }

    pub fn body(&self, number: u32) -> Option<BodyRecord> {
        self.memory.item(self.image.bodies, number.into())
    }

    pub fn is_in_body(&self, pc: u64) -> bool {
        body_at(self.memory, &self.image, pc).is_some()
    }

    /// Layout 1 has none.
    pub fn origin(&self, number: u32) -> Option<BodyOrigin> {
        if self.image.origins == 0 || u64::from(number) >= self.image.bodies.len {
            return None;
        }
        let bytes = self.memory.layout().origin_bytes();
        let address = self.image.origins.wrapping_add(u64::from(number) * bytes as u64);
        let mut origin = BodyOrigin::new_zeroed();
        if self.memory.read_bytes(address, &mut origin.as_mut_bytes()[..bytes]) { Some(origin) } else { None }
    }

    /// The program's DWARF, from a copy of the module.
    pub fn debug_info(&self) -> DebugInfo {
        DebugInfo::new(self.memory.bytes(self.image.module_with_dwarf).unwrap_or_default().into())
    }

    pub fn describe_with(&self, frame: VirtualFrame, debug_info: &DebugInfo) -> Described {
        let name = self.name(frame.callee);
        let lines = self.position(frame).map(|offset| debug_info.lines(offset, &name)).unwrap_or_default();
        let source = lines.first().map(SourceLine::place).or_else(|| self.source(frame));
        Described { name, source, lines }
    }

    /// As [`reprise_bytecode::Sources::at`]. `name` is the method's.
    pub fn lines(&self, method: MethodId, bci: Bci, name: &str, debug_info: &DebugInfo) -> Option<Vec<SourceLine>> {
        let position = self.memory.item(self.method(method.into())?.lines, bci.0.into())?;
        if self.image.lines_are_offsets != 0 {
            return Some(debug_info.lines(position, name));
        }
        let file = self.text(self.image.source)?;
        Some(vec![SourceLine { function: name.into(), file, folder: None, md5: None, line: position, column: 0 }])
    }

    /// Where the frame's instruction stands in the program's file: a line, or an offset.
    fn position(&self, frame: VirtualFrame) -> Option<u32> {
        self.memory.item(self.method(frame.callee)?.lines, frame.bci?.0.into())
    }

    fn source(&self, frame: VirtualFrame) -> Option<String> {
        let line = self.position(frame)?;
        let file = self.text(self.image.source)?;
        Some(if self.image.lines_are_offsets == 0 { format!("{file}:{line}") } else { format!("{file}:{line:#x}") })
    }
}

impl Described {
    /// The calls that it stands for in the source, innermost first, each like `Fib.fib (fib.bc:12)`. They are the same
    /// in every tier. There are several where the source's own compiler has inlined.
    pub fn calls(&self) -> Vec<String> {
        let call = |function: &str, place: &str| printable(&format!("{function} ({place})"));
        match &self.source {
            None => vec![printable(&self.name)],
            Some(source) if self.lines.is_empty() => vec![call(&self.name, source)],
            Some(_) => self.lines.iter().map(|line| call(&line.function, &line.place())).collect(),
        }
    }
}

/// Prints the innermost call, and the method if that is another function: `share (divides.c:4), part of party`.
impl fmt::Display for Described {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.calls()[0])?;
        if self.lines.len() > 1 {
            write!(f, ", part of {}", printable(&self.name))?;
        }
        Ok(())
    }
}
