//! Imports the binary format.

use super::scope::FEATURES;
use super::supplied::{ALL_FRESH, Supplier};
use super::{sections, validate};
use crate::{Declarations, Error, Origin, Program, References};
use std::sync::Arc;

/// Imports a binary module.
pub fn import(bytes: Vec<u8>) -> Result<Program, Error> {
    read(bytes, None, ALL_FRESH)
}

/// Imports a binary module of a test script, whose host has items of its own to offer.
pub fn import_with(bytes: Vec<u8>, supplier: Supplier) -> Result<Program, Error> {
    read(bytes, None, supplier)
}

/// Only the declarations of a binary module, for their names. Unlike an import, this starts no thread, so a crashed process can do it.
pub fn import_declarations(bytes: Vec<u8>) -> Result<Arc<Declarations>, Error> {
    validate::validate_sections(&bytes, FEATURES)?;
    let (parts, _) = sections::read(&Arc::new(bytes), References::All, ALL_FRESH)?;
    Ok(parts.declarations)
}

/// The names of the modules that a binary module imports from, as far as it can be read.
pub fn imported_modules(bytes: &[u8]) -> Vec<&str> {
    for payload in wasmparser::Parser::new(0).parse_all(bytes) {
        if let Ok(wasmparser::Payload::ImportSection(imports)) = payload {
            return imports.into_imports().map_while(Result::ok).map(|import| import.module).collect();
        }
    }
    Vec::new()
}

/// `lines` are for a module that was text.
pub(super) fn read(bytes: Vec<u8>, lines: Option<Vec<Vec<u32>>>, supplier: Supplier) -> Result<Program, Error> {
    let bytes = Arc::new(bytes);
    let (mut parts, mut module) =
        validate::validate(&bytes, |references| sections::read(&bytes, references, supplier))?;
    parts.origin = if lines.is_some() { Origin::Lines } else { Origin::ByteOffsets };
    module.has_dwarf &= lines.is_none();
    module.lines = lines.unwrap_or_default();
    module.bytes = bytes;
    Program::lazy(parts, Box::new(module))
}
