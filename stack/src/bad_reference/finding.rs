//! A bad reference as the runtime describes it. Cores hold these types, so a change needs a new layout version.

use crate::walk::InBody;
use reprise_bytecode::{Bci, MethodId};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub problem: Problem,
    pub holder: Holder,
    /// If a frame holds it: that frame's place in a walk of the stack, and where the frame is.
    pub frame: Option<(u32, Point)>,
    /// The reference, if it may be a poison.
    pub poison: Option<u32>,
    /// If an object holds it: the bodies that store to that field, the latest first.
    pub stores: Vec<Point>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Problem {
    /// It points where no objects are.
    Stale,
    /// It points among the objects, but not at the start of one.
    NoObject,
    MissedBarrier,
    /// It is a poison, so a stack map has left it out.
    WrongMap,
}

/// Where it was met.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub kind: HolderKind,
    /// Of the register, the global, the table, the object's class, or the helper that made the access.
    pub name: Option<String>,
    /// The object's place in the heap.
    pub object: Option<u32>,
    pub field: Option<String>,
    /// In the array or the table.
    pub index: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum HolderKind {
    /// Code has read or written through it, and faulted.
    Access,
    /// Of a compiled frame.
    Slot,
    /// Of an interpreted frame.
    Register,
    Global,
    Table,
    /// An exception or a handle that Rust code keeps.
    Runtime,
    Field,
    Element,
    /// Nothing holds it: the heap has no object where one should begin.
    Heap,
}

impl Holder {
    pub fn new(kind: HolderKind) -> Holder {
        Holder { kind, name: None, object: None, field: None, index: None }
    }

    pub fn named(kind: HolderKind, name: impl ToString) -> Holder {
        Holder { name: Some(name.to_string()), ..Holder::new(kind) }
    }
}

/// An instruction, and perhaps a slot of the frame that is at it. Of inlined methods, it names the innermost.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Point {
    pub method: MethodId,
    pub bci: Bci,
    /// Missing in the interpreter. For a call, its offset is that of the last byte.
    pub code: Option<InBody>,
    pub slot: Option<u32>,
}
