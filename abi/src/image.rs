//! What a VM publishes about its methods and bodies, so that a signal handler or a core reader can name a PC.
//! Such a reader may meet damaged memory, so every bit pattern is a valid value of each struct here.

use crate::trap::Trap;
use reprise_bytecode::{Bci, MethodId};
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, IntoBytes};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::FromRepr,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[repr(u32)]
pub enum Level {
    Warm,
    Profiling,
    Hot,
}

/// An address and a number of items.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes)]
#[repr(C)]
pub struct Span {
    pub start: u64,
    pub len: u64,
}

impl Span {
    pub fn of<T>(items: &[T]) -> Span {
        Span { start: items.as_ptr() as u64, len: items.len() as u64 }
    }

    /// For a span of bytes.
    pub fn contains(self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.len
    }

    pub fn end(self) -> u64 {
        self.start.wrapping_add(self.len)
    }
}

#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes)]
#[repr(C)]
pub struct Image {
    /// A [`MethodRecord`] for each method.
    pub methods: Span,
    /// [`BodyRecord`]s in order of address. The list only grows, and its length grows last.
    pub bodies: Span,
    pub thunks: Span,
    pub enter: Span,
    pub exit: Span,
    /// The first instruction of `exit` after its call.
    pub exit_returned: u64,
    /// The native stack that guest code runs on, the inaccessible pages below it, and the interpreter's stack.
    pub stack: Span,
    pub guard: Span,
    pub values: Span,
    /// All the addresses that a load or a store of the program can form.
    pub memory: Span,
    /// The program's file name.
    pub source: Span,
    /// Nonzero if [`MethodRecord::lines`] are byte offsets.
    pub lines_are_offsets: u64,
    /// The trampolines that make a tail call for `exit`, and that go to a landing pad.
    pub exit_by_jump: Span,
    pub land: Span,
    /// The bytes of the program, if it is a binary module with DWARF.
    pub module_with_dwarf: Span,
    /// The address of the [`crate::LogHeader`].
    pub log: u64,
    /// The address of a list with a [`BodyOrigin`] for each of the `bodies`.
    pub origins: u64,
    /// The options before any rule for a method, as text like [`BodyRecord::options`].
    pub defaults: Span,
    /// The address of the [`crate::LogHeader`] of the collections.
    pub collections: u64,
    /// The address of what `reprise-stack` keeps to explain a bad reference.
    pub evidence: u64,
}

#[derive(Clone, Copy, Debug, FromBytes, IntoBytes)]
#[repr(C)]
pub struct MethodRecord {
    /// A name from DWARF is empty until the VM first shows one.
    pub name: Span,
    /// A `u32` for each instruction. Set before the method first runs.
    pub lines: Span,
    pub is_host: u64,
}

#[derive(Clone, Copy, Debug, FromBytes, IntoBytes)]
#[repr(C)]
pub struct BodyRecord {
    pub code: Span,
    pub positions: Span,
    pub scopes: Span,
    pub traps: Span,
    /// The options that differ from the defaults, as text.
    pub options: Span,
    pub method: u32,
    /// A [`Level`].
    pub level: u32,
    pub is_osr: u32,
    pub is_aot: u32,
}

/// What a body was made from, and what it was like then.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes)]
#[repr(C)]
pub struct BodyOrigin {
    /// The address of its request in the archive of `reprise-stack`.
    pub request: u64,
    /// Of the code as it was compiled, the low byte first.
    pub hash: [u8; 16],
    /// One more than the number of the body that it replaced, or zero.
    pub replaced: u32,
    /// Nonzero if a JIT server compiled it.
    pub is_remote: u32,
    /// Of its stack maps, or zero if it has none.
    pub maps_hash: u64,
}

/// One instruction of one [`Scope`]: the scope's `first_site` plus the bci. Source locations in CLIF are sites.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, FromBytes, IntoBytes,
)]
#[repr(transparent)]
pub struct Site(pub u32);

impl Site {
    /// The first site of every body, which is that of the compiled method itself.
    pub const FIRST: Site = Site(0);

    /// Of an instruction of the compiled method itself.
    pub fn in_root(bci: Bci) -> Site {
        Site::FIRST.plus(bci)
    }

    /// For a scope's first site: the site of its instruction at `bci`.
    pub fn plus(self, bci: Bci) -> Site {
        Site(self.0 + bci.0)
    }

    /// The reverse of that.
    pub fn bci_from(self, first_site: Site) -> Bci {
        Bci(self.0 - first_site.0)
    }
}

/// As listings show it.
impl std::fmt::Display for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "@{:04x}", self.0)
    }
}

/// The machine code from `offset` to the next position comes from `site`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, FromBytes, IntoBytes)]
#[repr(C)]
pub struct Position {
    pub offset: u32,
    pub site: Site,
}

/// A body's own method, which comes first, or one inlined copy of a method. Scopes are in order of `first_site`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, FromBytes, IntoBytes)]
#[repr(C)]
pub struct Scope {
    pub first_site: Site,
    pub method: MethodId,
    /// The call that was inlined. It means nothing in the first scope.
    pub caller: Site,
}

/// A fault of the instruction at `offset` is the program's own error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, FromBytes, IntoBytes)]
#[repr(C)]
pub struct TrapSite {
    pub offset: u32,
    trap: u32,
}

impl TrapSite {
    pub fn new(offset: u32, trap: Trap) -> TrapSite {
        TrapSite { offset, trap: trap as u32 }
    }

    pub fn trap(self) -> Option<Trap> {
        Trap::from_repr(self.trap)
    }
}
