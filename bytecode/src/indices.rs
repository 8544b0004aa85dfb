//! A newtype for each kind of index.

use serde::{Deserialize, Serialize};
use std::fmt;

macro_rules! indices {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[derive(zerocopy::FromBytes, zerocopy::IntoBytes)]
        #[repr(transparent)]
        pub struct $name(pub u32);

        impl $name {
            pub fn new(index: usize) -> $name {
                $name(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

indices! {
    /// A bytecode index: the place of an instruction in its method.
    #[derive(Default)]
    Bci,
    /// A register of one method. Parameters come first.
    Reg,
    /// A method or a host function.
    MethodId,
    GlobalId,
    TableId,
    /// A kind of exception.
    TagId,
    /// An indirect call compares these. Equal signatures have equal ids, unless one is declared `distinct`.
    SignatureId,
    /// A type of struct or of array.
    ClassId,
}

impl Bci {
    /// Where a method begins.
    pub const ENTRY: Bci = Bci(0);

    pub fn next(self) -> Bci {
        Bci(self.0 + 1)
    }
}

impl fmt::Display for Bci {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The kinds of *item* that an instruction can name. Each kind is numbered from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Space {
    Method,
    Signature,
    Global,
    Table,
    Tag,
    Data,
    Element,
    Class,
}

impl MethodId {
    /// The `i32` that stands for this method in tables and registers. Zero is null.
    pub fn reference(self) -> u32 {
        self.0 + 1
    }

    pub fn from_reference(reference: u32) -> Option<MethodId> {
        reference.checked_sub(1).map(MethodId)
    }
}
