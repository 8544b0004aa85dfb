//! Types as text has them, with the names that the program gives them.

use super::literal::Name;
use crate::types::Commas;
use crate::{Declarations, Field, Signature, Storage, Type};
use std::fmt::{Display, from_fn};

impl Declarations {
    pub fn show(&self, ty: Type) -> impl Display {
        from_fn(move |f| match ty {
            Type::Ref(to) if let Some((space, number)) = to.item() => {
                write!(f, "ref {}", Name(&self.item_name(space, number)))
            }
            _ => ty.fmt(f),
        })
    }

    /// With commas between them.
    pub fn show_all(&self, types: &[Type]) -> impl Display {
        Commas(types.iter().map(|&ty| self.show(ty)))
    }

    /// ` -> a, b`, or nothing for no results.
    pub(super) fn show_results(&self, types: &[Type]) -> impl Display {
        from_fn(move |f| if types.is_empty() { Ok(()) } else { write!(f, " -> {}", self.show_all(types)) })
    }

    pub fn show_signature(&self, signature: &Signature) -> impl Display {
        from_fn(move |f| write!(f, "({}){}", self.show_all(&signature.params), self.show_results(&signature.results)))
    }

    /// `const next: ref Node`. An array's element has no name.
    pub(super) fn show_field(&self, field: &Field, is_element: bool) -> impl Display {
        from_fn(move |f| {
            if !field.is_mutable {
                f.write_str("const ")?;
            }
            if !is_element {
                write!(f, "{}: ", Name(&field.name))?;
            }
            match field.storage {
                Storage::I8 => f.write_str("i8"),
                Storage::I16 => f.write_str("i16"),
                Storage::Value(ty) => self.show(ty).fmt(f),
            }
        })
    }
}
