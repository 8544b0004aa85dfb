//! wasmparser's types and errors as ours.

use crate::{Error, Location, Type};
use wasmparser::ValType;

pub(super) fn value_type(ty: ValType) -> Type {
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
