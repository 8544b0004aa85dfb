//! The types of references, and which of them is a subtype of which.
//!
//! ```text
//!                 any                          func
//!                /   \                          |
//!              eq     exn                   signatures
//!           /   |    \                          |
//!        i31  struct  array                     |
//!               |       |                       |
//!            classes  classes                   |
//!                  \                            |
//!                 none                        nofunc
//! ```
//!
//! Every reference may be null, and the two types at the bottom have no other value. A reference on the left is
//! *traced* by the collector. One on the right is a method's number.

use crate::{ClassId, SignatureId, Space};
use serde::{Deserialize, Serialize};
use std::fmt;

/// What a reference refers to, unless it is null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RefType {
    None,
    /// Beside its subtypes, it has the values of the host.
    Any,
    /// What `ref.eq` can compare.
    Eq,
    /// An integer of 31 bits, which is held in the reference itself.
    I31,
    Struct,
    Array,
    /// A caught exception.
    Exn,
    NoFunc,
    Func,
    Class(ClassId),
    Method(SignatureId),
}

impl RefType {
    /// Those that no program declares, by their names in text.
    pub const BUILT_IN: [(&str, RefType); 9] = [
        ("none", RefType::None),
        ("any", RefType::Any),
        ("eq", RefType::Eq),
        ("i31", RefType::I31),
        ("struct", RefType::Struct),
        ("array", RefType::Array),
        ("exn", RefType::Exn),
        ("nofunc", RefType::NoFunc),
        ("func", RefType::Func),
    ];

    pub fn built_in(name: &str) -> Option<RefType> {
        RefType::BUILT_IN.iter().find(|&&(known, _)| known == name).map(|&(_, ty)| ty)
    }

    /// The top of its side of the picture.
    #[inline]
    pub fn top(self) -> RefType {
        match self {
            RefType::NoFunc | RefType::Func | RefType::Method(_) => RefType::Func,
            _ => RefType::Any,
        }
    }

    pub fn bottom(self) -> RefType {
        if self.top() == RefType::Func { RefType::NoFunc } else { RefType::None }
    }

    /// The declaration that it names, if any.
    pub fn item(mut self) -> Option<(Space, u32)> {
        self.item_mut().map(|(space, &mut number)| (space, number))
    }

    pub fn item_mut(&mut self) -> Option<(Space, &mut u32)> {
        match self {
            RefType::Class(class) => Some((Space::Class, &mut class.0)),
            RefType::Method(signature) => Some((Space::Signature, &mut signature.0)),
            _ => None,
        }
    }
}

impl fmt::Display for RefType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            RefType::Class(class) => write!(f, "class{}", class.0),
            RefType::Method(signature) => write!(f, "sig{}", signature.0),
            _ => f.write_str(RefType::BUILT_IN.iter().find(|(_, ty)| ty == self).map_or("", |(name, _)| name)),
        }
    }
}
