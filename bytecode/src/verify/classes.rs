//! The rules that keep objects safe: a subtype can stand wherever its supertype can, and code uses each object as what
//! it is.

use super::invalid::{Checked, item, require};
use crate::limits::{self, check};
use crate::{Class, Declarations, Field, ObjectOp, Signature, Storage, Type};

pub(super) fn fits(declared: &Declarations, found: Type, expected: Type) -> Checked {
    if declared.fits(found, expected) {
        return Ok(());
    }
    Err(format!("expected {}, found {}", declared.show(expected), declared.show(found)))
}

/// Every type that the declarations name is known to exist.
pub(super) fn all(declared: &Declarations) -> Checked {
    check("fields in all", declared.classes.iter().map(|class| class.fields.len()).sum(), limits::ALL_FIELDS)?;
    declared.classes.iter().try_for_each(layout)?;
    for (sub, supertype) in declared.class_tree.links() {
        let sub = item(&declared.classes, sub as usize, "class")?;
        subclass(declared, sub, &declared.classes[supertype as usize])?;
    }
    for (sub, supertype) in declared.signature_tree.links() {
        let sub = item(&declared.signatures, sub as usize, "signature")?;
        subsignature(declared, sub, &declared.signatures[supertype as usize])?;
    }
    Ok(())
}

fn layout(class: &Class) -> Checked {
    check("fields", class.fields.len(), limits::FIELDS)?;
    require(!class.is_array || class.fields.len() == 1, "an array has one type of element")?;
    let mut again = Class::default();
    for field in &class.fields {
        again.push(String::new(), field.storage, field.is_mutable);
        require(again.fields.last().is_some_and(|last| last.offset == field.offset), "a field is out of place")?;
    }
    Ok(())
}

pub(crate) fn subclass(declared: &Declarations, sub: &Class, supertype: &Class) -> Checked {
    require(sub.is_array == supertype.is_array, "a struct extends a struct, and an array an array")?;
    require(sub.fields.len() >= supertype.fields.len(), "a struct has all the fields of the one that it extends")?;
    for (field, inherited) in sub.fields.iter().zip(&supertype.fields) {
        let is_same = field.storage == inherited.storage;
        let is_narrower = !inherited.is_mutable && holds_less(declared, field, inherited);
        if field.is_mutable != inherited.is_mutable || !(is_same || is_narrower) {
            let what = if sub.is_array { "its element".into() } else { format!("`{}`", field.name) };
            return Err(format!(
                "{what} differs from that of `{}`: only a `const` one may, by a narrower type",
                supertype.name
            ));
        }
    }
    Ok(())
}

/// Whether every value of the one field could be stored in the other.
fn holds_less(declared: &Declarations, one: &Field, other: &Field) -> bool {
    match (one.storage, other.storage) {
        (Storage::Value(one), Storage::Value(other)) => declared.fits(one, other),
        (one, other) => one == other,
    }
}

pub(crate) fn subsignature(declared: &Declarations, sub: &Signature, supertype: &Signature) -> Checked {
    require(declared.all_fit(&supertype.params, &sub.params), "a type must take all that the one it extends takes")?;
    require(declared.all_fit(&sub.results, &supertype.results), "a type must give what the one it extends gives")
}

/// The items that it names exist.
pub(crate) fn operation(declared: &Declarations, op: ObjectOp) -> Checked {
    use ObjectOp::*;
    let Some(class) = op.class().map(|id| declared.class(id)) else { return Ok(()) };
    let wants_struct = matches!(op, StructNew(_) | StructGet { .. } | StructSet { .. });
    if class.is_array == wants_struct {
        let is = if class.is_array { "an array" } else { "a struct" };
        return Err(format!("`{}` is {is}, so `{}` does not apply", class.name, op.mnemonic()));
    }
    if let StructNew(_) = op {
        return Ok(());
    }
    let field = op.field(declared).ok_or_else(|| format!("`{}` has no such field", class.name))?;
    if op.effects().writes == crate::Region::Objects && !field.is_mutable {
        return Err(format!("`{}` is `const`: it keeps what it was made with", op.names(declared)[0]));
    }
    match op {
        StructGet { is_signed: true, .. } | ArrayGet { is_signed: true, .. } => {
            require(field.storage.is_narrow(), "only an `i8` or an `i16` is read with its sign extended")
        }
        ArrayCopy { source, .. } => {
            let source = declared.class(source);
            let fits = source.is_array && holds_less(declared, &source.fields[0], field);
            require(fits, "the elements of the second array do not fit into the first")
        }
        ArrayNewData { .. } | ArrayInitData { .. } => {
            require(!matches!(field.storage.ty(), Type::Ref(_)), "bytes cannot become references")
        }
        ArrayNewElem { segment, .. } | ArrayInitElem { segment, .. } => {
            require(matches!(field.storage.ty(), Type::Ref(_)), "an element segment fills an array of references")?;
            fits(declared, declared.elements[segment as usize].entry, field.storage.ty())
        }
        _ => Ok(()),
    }
}
