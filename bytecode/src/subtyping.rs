//! Which type is a subtype of which. `reference` has the picture.

use crate::{Declarations, RefType, Type};

impl Declarations {
    /// Whether a value of the type `found` will do where `expected` is asked for.
    #[inline]
    pub fn fits(&self, found: Type, expected: Type) -> bool {
        match (found, expected) {
            (Type::Ref(found), Type::Ref(expected)) => self.is_subtype(found, expected),
            _ => found == expected,
        }
    }

    pub fn all_fit(&self, found: &[Type], expected: &[Type]) -> bool {
        found.len() == expected.len() && found.iter().zip(expected).all(|(&one, &other)| self.fits(one, other))
    }

    /// Each type is a subtype of itself.
    pub fn is_subtype(&self, sub: RefType, of: RefType) -> bool {
        match (sub, of) {
            _ if sub.top() != of.top() => false,
            _ if sub == of || sub == of.bottom() || of == sub.top() => true,
            (RefType::I31 | RefType::Struct | RefType::Array | RefType::Class(_), RefType::Eq) => true,
            (RefType::Class(class), RefType::Struct) => !self.class(class).is_array,
            (RefType::Class(class), RefType::Array) => self.class(class).is_array,
            (RefType::Class(sub), RefType::Class(of)) => self.class_tree.subtypes(of.0).contains(&sub.0),
            (RefType::Method(sub), RefType::Method(of)) => self.signature_tree.subtypes(of.0).contains(&sub.0),
            _ => false,
        }
    }
}
