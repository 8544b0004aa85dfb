//! The way from a program's instructions to its source, whatever its format.

use crate::{Bci, DebugInfo, MethodId, Origin, Program, SourceLine};
use std::sync::Arc;

/// Making one costs nothing, and its first answer from DWARF costs the most. So keep it for many questions.
pub struct Sources {
    program: Arc<Program>,
    /// What messages call the program's file.
    file: String,
    pub debug_info: DebugInfo,
}

impl Sources {
    pub fn new(program: Arc<Program>, file: impl Into<String>) -> Sources {
        let debug_info = program.module_with_dwarf().cloned().map(DebugInfo::new).unwrap_or_default();
        Sources { program, file: file.into(), debug_info }
    }

    /// The lines that an instruction came from, innermost first: those of the functions that the source's own compiler
    /// has inlined, and then the method's. There are none in a binary module without DWARF.
    pub fn at(&self, method: MethodId, bci: Bci) -> Vec<SourceLine> {
        let Some(position) = self.position(method, bci) else { return Vec::new() };
        let name = self.program.declarations().display_name(method);
        match self.program.parts().origin {
            Origin::ByteOffsets => self.debug_info.lines(position, &name),
            Origin::Lines => {
                let file = self.file.clone();
                vec![SourceLine { function: name.into(), file, folder: None, md5: None, line: position, column: 0 }]
            }
        }
    }

    /// The innermost line, as in `divides.c:4`, or else the offset in the module, as in `a.wasm:0x308`.
    pub fn place(&self, method: MethodId, bci: Bci) -> Option<String> {
        match self.at(method, bci).first() {
            Some(innermost) => Some(innermost.place()),
            None => Some(format!("{}:{:#x}", self.file, self.position(method, bci)?)),
        }
    }

    fn position(&self, method: MethodId, bci: Bci) -> Option<u32> {
        self.program.code(method)?.lines.get(bci.index()).copied()
    }
}
