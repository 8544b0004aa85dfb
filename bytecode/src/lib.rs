//! Reprise's bytecode: a typed register machine with WebAssembly's arithmetic, objects and traps.
//!
//! A [`Program`] is made from `.bc` text or from WebAssembly by [`text::parse`] or [`wasm::import`], and holds only [`Verified`] code.
//! This crate knows no machine.

mod class;
mod code;
mod declarations;
mod describe;
mod effects;
mod error;
mod flow;
mod handlers;
mod hierarchy;
mod hosts;
mod indices;
mod inst;
pub mod limits;
mod liveness;
pub mod meaning;
mod method_name;
mod names;
pub mod nans;
mod object;
mod ops;
mod pattern;
pub mod profile;
mod program;
mod reference;
mod roots;
mod source;
mod sources;
mod subtyping;
pub mod text;
mod types;
mod vector;
mod verify;
pub mod wasm;

pub use class::{ALIGNMENT, Class, Field, Storage};
pub use code::Code;
pub use declarations::{
    Data, Declarations, Element, Entries, Entry, Export, Global, Import, Limits, Method, Origin, Parts, Segment, Table,
    Tag,
};
pub use effects::{Effects, Region};
pub use error::{Error, Location};
pub use flow::{Block, Flow, registers_live_across, shared_registers};
pub use hierarchy::Hierarchy;
pub use hosts::{HOST_MODULE, StandardHost};
pub use indices::{Bci, ClassId, GlobalId, MethodId, Reg, SignatureId, Space, TableId, TagId};
pub use inst::{Call, CallKind, Callee, Catch, Caught, Inst, Operand, Throw};
pub use liveness::{Liveness, live_at};
pub use meaning::NumericTrap;
pub use method_name::MethodName;
pub use names::{demangle, printable, suggestion};
pub use object::ObjectOp;
pub use ops::{BinaryOp, Builtin, LoadOp, StoreOp, UnaryOp};
pub use pattern::Pattern;
pub use profile::{Count, Counted, FrozenProfile, ProfileKind};
pub use program::{IndexSpaces, Program, References};
pub use reference::RefType;
pub use roots::Roots;
pub use source::{DebugInfo, Md5, SourceLine};
pub use sources::Sources;
pub use types::{Signature, Type, Value, word_types};
pub use vector::{Immediate, Shape, V128, VectorMeaning, VectorOp};
pub use verify::Verified;

/// The formats that a program is read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Bytecode,
    Wasm,
    Wat,
}

impl Format {
    /// The format of a WebAssembly module, by its first bytes. No `.bc` file begins like one.
    pub fn of_module(bytes: &[u8]) -> Option<Format> {
        if bytes.starts_with(b"\0asm") {
            return Some(Format::Wasm);
        }
        // A comment begins with `;` in both kinds of text.
        let text = decode(bytes);
        let first = text.lines().map(str::trim_start).find(|line| !line.is_empty() && !line.starts_with(';'))?;
        first.starts_with('(').then_some(Format::Wat)
    }
}

/// The text of a source file, without its byte order mark.
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Of this crate's sources. It is part of the name of the compiler's build.
pub const SOURCE_HASH: &str = env!("REPRISE_SOURCE_HASH");
