//! What the pieces hold. A method's bytecode is a [`reprise_bytecode::Code`].
//!
//! Cores outlive builds, and the encoding goes by the order of fields and variants, here and in every type that these
//! hold. A new instruction or kind of fault keeps old cores readable if it comes last in its list. Any other change
//! needs a new [`reprise_abi::LAYOUT_VERSION`], and a reader for the old one.

use reprise_abi::Level;
use reprise_bytecode::{Bci, Declarations, MethodId};
use reprise_jit::{Marks, Numbering, Oversized};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// What all the requests of one VM share.
#[derive(Serialize, Deserialize)]
pub struct ProgramRecord<'a> {
    pub declarations: Cow<'a, Declarations>,
    /// Whether the methods' real names are in DWARF, and so not in these declarations.
    pub has_late_names: bool,
    pub numbering: Option<Cow<'a, Numbering>>,
    pub target: Cow<'a, str>,
}

#[derive(Serialize, Deserialize)]
pub struct RequestRecord<'a> {
    /// The address of the [`ProgramRecord`]'s piece.
    pub program: u64,
    pub units: Vec<UnitRecord<'a>>,
    pub oversized: Cow<'a, [Oversized]>,
    pub level: Level,
    pub osr: Option<Bci>,
    pub hooks: bool,
    /// Those that differ from the build's own.
    pub options: Cow<'a, str>,
}

#[derive(Serialize, Deserialize)]
pub struct UnitRecord<'a> {
    pub method: MethodId,
    /// The address of its bytecode's piece.
    pub code: u64,
    pub profile: Cow<'a, [u32]>,
    pub marks: Cow<'a, Marks>,
}
