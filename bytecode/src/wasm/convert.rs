//! wasmparser's types and errors as ours.

use crate::{Error, IndexSpaces, Location, RefType, References, SignatureId, Type};
use wasmparser::{AbstractHeapType, HeapType, ValType};

impl IndexSpaces {
    /// All our references may be null. Validation has shown that the module keeps its own promises about that.
    pub(super) fn value_type(&self, ty: ValType) -> Type {
        match ty {
            ValType::I32 => Type::I32,
            ValType::I64 => Type::I64,
            ValType::F32 => Type::F32,
            ValType::F64 => Type::F64,
            ValType::V128 => Type::V128,
            ValType::Ref(reference) => self.reference_to(reference.heap_type()),
        }
    }

    pub(super) fn reference_to(&self, ty: HeapType) -> Type {
        let is_exception = matches!(ty, HeapType::Abstract { ty: AbstractHeapType::Exn | AbstractHeapType::NoExn, .. });
        match self.references {
            References::None => Type::I32,
            References::Exceptions if !is_exception => Type::I32,
            References::Exceptions | References::All => Type::Ref(self.ref_type(ty)),
        }
    }

    pub(super) fn exception_type(&self) -> Type {
        self.reference_to(wasmparser::RefType::EXNREF.heap_type())
    }

    /// An `extern` is an `any`, so converting between the two takes no instruction.
    pub(super) fn ref_type(&self, ty: HeapType) -> RefType {
        match ty {
            HeapType::Concrete(index) | HeapType::Exact(index) => {
                self.types[index.as_module_index().expect("a module's bytes hold its own indices") as usize]
            }
            HeapType::Abstract { ty, .. } => match ty {
                AbstractHeapType::Any | AbstractHeapType::Extern => RefType::Any,
                AbstractHeapType::None | AbstractHeapType::NoExtern | AbstractHeapType::NoExn => RefType::None,
                AbstractHeapType::Eq => RefType::Eq,
                AbstractHeapType::I31 => RefType::I31,
                AbstractHeapType::Struct => RefType::Struct,
                AbstractHeapType::Array => RefType::Array,
                AbstractHeapType::Exn => RefType::Exn,
                AbstractHeapType::Func => RefType::Func,
                AbstractHeapType::NoFunc => RefType::NoFunc,
                AbstractHeapType::Cont | AbstractHeapType::NoCont => unreachable!("validation refuses stack switching"),
            },
        }
    }

    pub(super) fn signature(&self, type_index: u32) -> SignatureId {
        let RefType::Method(signature) = self.types[type_index as usize] else { unreachable!("validation checks it") };
        signature
    }
}

impl From<wasmparser::BinaryReaderError> for Error {
    fn from(error: wasmparser::BinaryReaderError) -> Error {
        // Some messages spread a list of bytes over many lines.
        let message = error.message().split_whitespace().collect::<Vec<&str>>().join(" ");
        Error { message: format!("invalid WebAssembly: {message}"), location: Location::Binary(error.offset()) }
    }
}
