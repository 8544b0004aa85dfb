//! Digests that tell whether stored code was made from what this run has.

use reprise_bytecode::{Declarations, Global, Import, Method, Table};
use std::hash::{Hash, Hasher};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

/// `Hash` writes a few bytes at a time. Hashing them in one piece is much faster.
#[derive(Default)]
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxh3_64(&self.0)
    }
}

/// The same in every process of one build.
pub fn digest(value: &impl Hash) -> u128 {
    let mut bytes = Bytes::default();
    value.hash(&mut bytes);
    xxh3_128(&bytes.0)
}

/// Each pattern names every field, so that a new one cannot be left out.
pub fn of_declarations(declared: &Declarations) -> u128 {
    let Declarations { signatures, distinct, methods, globals, tables, memory, data, elements } = declared;
    let methods = methods.iter().map(|Method { name, signature, import }| {
        (name, signature, import.as_ref().map(|Import { module, field }| (module, field)))
    });
    let globals = globals.iter().map(|Global { name, initial }| (name, initial));
    let tables = tables.iter().map(|Table { name, limits, opaque }| (name, limits, opaque));
    let items = (Vec::from_iter(methods), Vec::from_iter(globals), Vec::from_iter(tables));
    digest(&(signatures, distinct, items, memory, data, elements))
}
