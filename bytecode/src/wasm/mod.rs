//! Imports one WebAssembly module. The whole module is validated at once, and each method is
//! translated when it is first needed. References become `i32`s, with zero for null.

mod constant;
mod names;
mod scope;
mod sections;
mod translate;
mod validate;
mod wat;

pub use scope::UNSUPPORTED;
pub use wat::import_text;

use crate::{
    Code, Declarations, Error, Limits, Location, MethodId, Origin, Program, SignatureId, TagId, Type, Value, limits,
};
use std::ops::Range;
use wasmparser::{BinaryReader, FunctionBody, ValType};

/// What a module gets for a memory, a table or a global that it imports. It shares none of them with another.
pub enum Supplied {
    /// Whatever it asks for, filled with zeroes.
    Fresh,
    Memory(Limits),
    Table(Limits),
    Constant(Value),
}

/// Is given the two names of such an import.
pub type Supplier<'a> = &'a dyn Fn(&str, &str) -> Result<Supplied, Error>;

const ALL_FRESH: Supplier = &|_, _| Ok(Supplied::Fresh);

/// What translation needs of a validated module.
#[derive(Default)]
pub(crate) struct Module {
    bytes: Vec<u8>,
    /// The signature of each entry in the type section.
    types: Vec<SignatureId>,
    /// The tag for each index. Two imports of the same name are one tag.
    tags: Vec<TagId>,
    imports: usize,
    bodies: Vec<Range<usize>>,
    /// For a module that was text: the line of each operator of each body.
    lines: Vec<Vec<u32>>,
}

/// Imports a binary module.
pub fn import(bytes: Vec<u8>) -> Result<Program, Error> {
    read(bytes, None, ALL_FRESH)
}

/// Imports a binary module of a test script, whose host has items of its own to offer.
pub fn import_with(bytes: Vec<u8>, supplier: Supplier) -> Result<Program, Error> {
    read(bytes, None, supplier)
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

fn read(bytes: Vec<u8>, lines: Option<Vec<Vec<u32>>>, supplier: Supplier) -> Result<Program, Error> {
    validate::validate(&bytes)?;
    let (mut parts, mut module) = sections::read(&bytes, supplier)?;
    parts.origin = if lines.is_some() { Origin::Lines } else { Origin::ByteOffsets };
    module.lines = lines.unwrap_or_default();
    module.bytes = bytes;
    Program::lazy(parts, module)
}

impl Module {
    /// The methods whose translation might pass a limit. An operator moves at most two signatures' worth of values.
    pub fn large_methods(&self, declared: &Declarations) -> impl Iterator<Item = MethodId> {
        let arities = declared.signatures.iter().map(|signature| signature.params.len() + signature.results.len());
        let most_per_byte = 2 * arities.max().unwrap_or(0) + 4;
        let is_large = move |(_, body): &(usize, &Range<usize>)| body.len() * most_per_byte > limits::WEIGHT / 2;
        self.bodies.iter().enumerate().filter(is_large).map(|(index, _)| MethodId::new(self.imports + index))
    }

    pub fn translate(&self, declared: &Declarations, method: MethodId) -> Code {
        let index = method.index() - self.imports;
        let range = self.bodies[index].clone();
        let reader = BinaryReader::new_features(&self.bytes[range.clone()], range.start as u64, scope::FEATURES);
        let lines = self.lines.get(index).map(Vec::as_slice);
        translate::translate(declared, &self.types, &self.tags, method, FunctionBody::new(reader), lines)
            .expect("a validated body can be read")
    }
}

fn value_type(ty: ValType) -> Type {
    match ty {
        ValType::I32 | ValType::Ref(_) => Type::I32,
        ValType::I64 => Type::I64,
        ValType::F32 => Type::F32,
        ValType::F64 => Type::F64,
        ValType::V128 => Type::V128,
    }
}

impl From<wasmparser::BinaryReaderError> for Error {
    fn from(error: wasmparser::BinaryReaderError) -> Error {
        // Some messages spread a list of bytes over many lines.
        let message = error.message().split_whitespace().collect::<Vec<&str>>().join(" ");
        Error { message: format!("invalid WebAssembly: {message}"), location: Location::Binary(error.offset()) }
    }
}
