//! What a walk finds.

use reprise_abi::{Level, Site, Slot};
use reprise_bytecode::Bci;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::FromRepr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum FrameKind {
    Interpreted,
    Compiled,
    /// Part of the compiled frame that follows it.
    Inlined,
    /// A compiled frame that took over from the interpreter in a loop.
    Osr,
    /// A host function, or a helper of the runtime.
    Host,
    /// The deoptimiser. Until it hands them over, the frames that it rebuilds follow it.
    Deopt,
    /// The instructions between two frames. Only the innermost frame can be this.
    Trampoline,
}

/// One call that has not returned, as the program sees it. A native frame holds several if methods were inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VirtualFrame {
    pub kind: FrameKind,
    /// A method or a helper, or [`Slot::NULL`].
    pub callee: Slot,
    pub bci: Option<Bci>,
    pub code: Option<InBody>,
}

/// Where a compiled or inlined frame is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct InBody {
    /// The body's number in its VM.
    pub body: u32,
    pub level: Level,
    pub offset: u32,
    pub site: Site,
}

/// Why a walk is not the whole stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::FromRepr)]
#[strum(serialize_all = "kebab-case")]
#[repr(u8)]
pub enum Problem {
    Unreadable,
    BadRecord,
    BadFramePointer,
    BadReturnAddress,
    BadTables,
    /// The PC is in no known code. The frames are those of the last call.
    WildPc,
    /// There are more frames than were asked for.
    TooDeep,
}

impl VirtualFrame {
    /// `interp`, the level of its body, or else its kind.
    pub fn tier(&self) -> String {
        self.kind.tier(self.code.map(|code| code.level))
    }
}

impl FrameKind {
    /// As [`VirtualFrame::tier`].
    pub fn tier(self, level: Option<Level>) -> String {
        match level {
            Some(level) => level.to_string(),
            None if self == FrameKind::Interpreted => "interp".into(),
            None => self.to_string(),
        }
    }
}
