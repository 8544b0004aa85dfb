//! What the pieces hold.
//!
//! Cores outlive builds, and the encoding goes by the order of fields and variants, here and in every type that these
//! hold. A new instruction, or kind of fault or of profile, keeps old cores readable if it comes last in its list. Any
//! other change needs a new [`reprise_abi::LAYOUT_VERSION`], and a reader for the old one.

use reprise_abi::Level;
use reprise_bytecode::{Bci, Code, Declarations, IndexSpaces, MethodId};
use reprise_jit::{Marks, Numbering, Oversized};
use serde::{Deserialize, Serialize, Serializer};
use std::borrow::Cow;

/// What all the requests of one VM share.
#[derive(Serialize, Deserialize)]
pub struct ProgramRecord<'a> {
    pub declarations: Cow<'a, Declarations>,
    /// Whether the methods' real names are in DWARF, and so not in these declarations.
    pub has_late_names: bool,
    pub index_spaces: Option<Cow<'a, IndexSpaces>>,
    pub numbering: Option<Cow<'a, Numbering>>,
    /// As a [`reprise_jit::Target`] prints.
    pub target: String,
}

/// `Profile` is a `FrozenProfile`, or up to layout 3 a list of bare numbers.
#[derive(Serialize, Deserialize)]
pub struct RequestRecord<'a, Profile> {
    /// The address of the [`ProgramRecord`]'s piece.
    pub program: u64,
    pub units: Vec<UnitRecord<'a, Profile>>,
    pub oversized: Cow<'a, [Oversized]>,
    pub level: Level,
    pub osr: Option<Bci>,
    pub hooks: bool,
    /// Those that differ from the build's own.
    pub options: Cow<'a, str>,
}

#[derive(Serialize, Deserialize)]
pub struct UnitRecord<'a, Profile> {
    pub method: MethodId,
    /// The address of its [`CodeRecord`]'s piece.
    pub code: u64,
    pub profile: Profile,
    pub marks: Cow<'a, Marks>,
}

#[derive(Serialize, Deserialize)]
pub enum CodeRecord<'a> {
    Bytecode(Cow<'a, Code>),
    /// Encoding the bytecode would cost 2% of a short run. Copying what it was translated from costs next to nothing.
    Wasm {
        #[serde(serialize_with = "all_at_once")]
        body: Cow<'a, [u8]>,
        reg_names: Cow<'a, [String]>,
        /// Profiles count by instruction, so they are of no use to a build that translates the body in another way.
        size: Size,
    },
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Size {
    instructions: usize,
    registers: usize,
}

impl Size {
    pub fn of(code: &Code) -> Size {
        Size { instructions: code.insts.len(), registers: code.regs.len() }
    }
}

/// Postcard's encoding is the same as for one byte after another.
fn all_at_once<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}
