//! Verifies all of a program but its code.

use super::classes;
use super::invalid::{Checked, Invalid, item, require};
use crate::limits::{self, check};
use crate::{Declarations, Entry, Export, Limits, Parts, RefType, Signature, Space, Type, Value, word_types};

pub(crate) fn size(what: &str, size: Limits, limit: usize) -> Checked {
    check(what, size.min as usize, limit)?;
    require(size.max.is_none_or(|max| size.min <= max), "the maximum size is below the initial size")
}

pub(crate) fn signature(signature: &Signature) -> Checked {
    check("parameters", word_types(&signature.params).count(), limits::ARITY)?;
    check("results", word_types(&signature.results).count(), limits::ARITY)
}

impl Declarations {
    pub fn verify(&self) -> Result<(), String> {
        check("methods", self.methods.len(), limits::METHODS)?;
        check("globals", self.globals.len(), limits::GLOBALS)?;
        check("tags", self.tags.len(), limits::TAGS)?;
        for tag in &self.tags {
            check("values in a payload", word_types(&tag.payload).count(), limits::ARITY)?;
        }
        check("tables", self.tables.len(), limits::TABLES)?;
        if let Some(memory) = self.memory {
            size("pages of memory", memory, limits::MEMORY_PAGES)?;
        }
        for table in &self.tables {
            size("table entries", table.limits, limits::TABLE_ENTRIES)?;
        }
        self.signatures.iter().try_for_each(signature)?;
        for method in &self.methods {
            item(&self.signatures, method.signature.index(), "signature")?;
        }
        check("structs and arrays", self.classes.len(), limits::CLASSES)?;
        for space in [Space::Signature, Space::Table, Space::Tag, Space::Element, Space::Class] {
            for number in 0..self.count(space) as u32 {
                self.types_in(space, number).into_iter().try_for_each(|each| ty(self, each))?;
            }
        }
        self.globals.iter().try_for_each(|global| constant(self, global.initial))?;
        for segment in &self.elements {
            require(matches!(segment.entry, Type::I32 | Type::Ref(_)), "an element segment holds references")?;
        }
        classes::all(self)
    }
}

pub(crate) fn parts(parts: &Parts) -> Result<(), Invalid> {
    let declared = &*parts.declarations;
    declared.verify()?;
    require(parts.data.len() == declared.data.len(), "each data segment needs one name")?;
    require(parts.elements.len() == declared.elements.len(), "each element segment needs one name")?;
    for (element, segment) in parts.elements.iter().zip(&declared.elements) {
        if let Some((table, _)) = element.at {
            let table = item(&declared.tables, table.index(), "table")?;
            classes::fits(declared, segment.entry, table.entries.ty())?;
        }
        element.items.iter().try_for_each(|&each| entry(declared, each, segment.entry))?;
    }
    for (_, export) in &parts.exports {
        match export {
            Export::Method(id) => item(&declared.methods, id.index(), "method").map(drop)?,
            Export::Global(id) => item(&declared.globals, id.index(), "global").map(drop)?,
        }
    }
    if let Some(start) = parts.start {
        item(&declared.methods, start.index(), "method")?;
        require(*declared.signature(start) == Signature::default(), "the start method must take and return nothing")?;
    }
    Ok(())
}

/// Any class or signature that a type names must exist.
pub(super) fn ty(declared: &Declarations, ty: Type) -> Checked {
    match ty {
        Type::Ref(to) if let Some((space, number)) = to.item() => {
            require((number as usize) < declared.count(space), "a reference is to a type that does not exist")
        }
        _ => Ok(()),
    }
}

pub(super) fn constant(declared: &Declarations, value: Value) -> Checked {
    ty(declared, value.ty())?;
    require(!matches!(value.ty(), Type::Ref(_)) || value.bits() == 0, "the only constant reference is null")
}

/// Whether it can stand in a segment whose entries have the type `expected`.
pub(crate) fn entry(declared: &Declarations, entry: Entry, expected: Type) -> Checked {
    let found = match entry {
        Entry::Null => return Ok(()),
        Entry::Method(id) => {
            let method = item(&declared.methods, id.index(), "method")?;
            if expected == Type::I32 {
                return Ok(());
            }
            Type::Ref(RefType::Method(method.signature))
        }
        Entry::Global(id) => {
            require(expected != Type::I32, "only a segment of references can hold a global's value")?;
            item(&declared.globals, id.index(), "global")?.initial.ty()
        }
    };
    classes::fits(declared, found, expected)
}
