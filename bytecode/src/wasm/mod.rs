//! Imports one WebAssembly 2.0 module without SIMD. The whole module is validated at once, and each method is
//! translated when it is first needed. References become `i32`s, with zero for null.

mod sections;
mod translate;
mod validate;
mod wat;

pub use wat::import_text;

use crate::{Code, Declarations, Error, Location, MethodId, Origin, Parts, Program, SignatureId, Type, limits};
use std::ops::Range;
use wasmparser::{BinaryReader, FunctionBody, ValType};

/// How the refusal of a module that is outside our scope begins. The feature's name follows.
pub const UNSUPPORTED: &str = "unsupported WebAssembly feature: ";

/// What translation needs of a validated module.
#[derive(Default)]
pub(crate) struct Module {
    bytes: Vec<u8>,
    /// The signature of each entry in the type section.
    types: Vec<SignatureId>,
    imports: usize,
    bodies: Vec<Range<usize>>,
    /// For a module that was text: the line of each operator of each body.
    lines: Vec<Vec<u32>>,
}

/// Imports a binary module.
pub fn import(bytes: Vec<u8>) -> Result<Program, Error> {
    import_with_lines(bytes, None)
}

/// The names of the modules that a binary module imports from, as far as it can be read.
pub fn imported_modules(bytes: &[u8]) -> Vec<&str> {
    let section = wasmparser::Parser::new(0).parse_all(bytes).find_map(|payload| match payload {
        Ok(wasmparser::Payload::ImportSection(imports)) => Some(imports.into_imports()),
        _ => None,
    });
    section.into_iter().flatten().map_while(Result::ok).map(|import| import.module).collect()
}

fn import_with_lines(bytes: Vec<u8>, lines: Option<Vec<Vec<u32>>>) -> Result<Program, Error> {
    validate::validate(&bytes)?;
    let (parts, module) = sections::read(&bytes)?;
    let origin = if lines.is_some() { Origin::Lines } else { Origin::ByteOffsets };
    Program::lazy(Parts { origin, ..parts }, Module { bytes, lines: lines.unwrap_or_default(), ..module })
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
        let reader = BinaryReader::new_features(&self.bytes[range.clone()], range.start as u64, validate::FEATURES);
        let lines = self.lines.get(index).map(Vec::as_slice);
        translate::translate(declared, &self.types, method, FunctionBody::new(reader), lines)
            .expect("a validated body can be read")
    }
}

fn value_type(ty: ValType) -> Type {
    match ty {
        ValType::I32 | ValType::Ref(_) => Type::I32,
        ValType::I64 => Type::I64,
        ValType::F32 => Type::F32,
        ValType::F64 => Type::F64,
        ValType::V128 => unreachable!("validation refuses SIMD"),
    }
}

fn unsupported(feature: &str) -> Error {
    Error::new(format!("{UNSUPPORTED}{feature}"))
}

impl From<wasmparser::BinaryReaderError> for Error {
    fn from(error: wasmparser::BinaryReaderError) -> Error {
        // Some messages spread a list of bytes over many lines.
        let message = error.message().split_whitespace().collect::<Vec<&str>>().join(" ");
        Error { message: format!("invalid WebAssembly: {message}"), location: Location::Binary(error.offset()) }
    }
}
