//! Classes: the types of structs and arrays that a program declares.

use crate::{LoadOp, StoreOp, Type};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Class {
    pub name: String,
    pub is_array: bool,
    /// A struct's begin with those of its supertype. An array has one, which describes each of its elements.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Field {
    /// It has no dot, since text puts one between the class and the field. An array's is empty.
    pub name: String,
    pub storage: Storage,
    /// If not, it keeps the value that the object was made with, and a subtype may give it a narrower type.
    pub is_mutable: bool,
    /// In bytes from the first field.
    pub offset: u32,
}

/// What a field holds. The two narrow integers are `i32`s in a register.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Storage {
    I8,
    I16,
    Value(Type),
}

/// An object starts at a multiple of this, so no field can count on more.
pub const ALIGNMENT: u32 = 4;

impl Class {
    /// Adds a field after the others.
    pub fn push(&mut self, name: String, storage: Storage, is_mutable: bool) {
        let offset = self.field_bytes().next_multiple_of(storage.bytes().min(ALIGNMENT));
        self.fields.push(Field { name, storage, is_mutable, offset });
    }

    /// Where the last field ends.
    pub fn field_bytes(&self) -> u32 {
        self.fields.last().map_or(0, |last| last.offset + last.storage.bytes())
    }

    /// Of an array.
    pub fn element(&self) -> Storage {
        self.fields[0].storage
    }

    /// Whether a name could not be a class's, since it is taken for another type.
    pub fn is_reserved(name: &str) -> bool {
        let is_signature = name.strip_prefix("sig").is_some_and(|number| number.parse::<u32>().is_ok());
        is_signature || crate::RefType::built_in(name).is_some()
    }
}

impl Storage {
    /// The type of a register that holds such a value.
    pub fn ty(self) -> Type {
        match self {
            Storage::I8 | Storage::I16 => Type::I32,
            Storage::Value(ty) => ty,
        }
    }

    pub fn bytes(self) -> u32 {
        self.store_op().bytes() as u32
    }

    pub fn is_narrow(self) -> bool {
        matches!(self, Storage::I8 | Storage::I16)
    }

    /// The row of the instruction table that reads the same bytes from the memory.
    pub fn load_op(self, is_signed: bool) -> LoadOp {
        match self {
            Storage::I8 if is_signed => LoadOp::I32Load8S,
            Storage::I8 => LoadOp::I32Load8U,
            Storage::I16 if is_signed => LoadOp::I32Load16S,
            Storage::I16 => LoadOp::I32Load16U,
            Storage::Value(Type::I32 | Type::Ref(_)) => LoadOp::I32Load,
            Storage::Value(Type::I64) => LoadOp::I64Load,
            Storage::Value(Type::F32) => LoadOp::F32Load,
            Storage::Value(Type::F64) => LoadOp::F64Load,
            Storage::Value(Type::V128) => LoadOp::V128Load,
        }
    }

    pub fn store_op(self) -> StoreOp {
        match self {
            Storage::I8 => StoreOp::I32Store8,
            Storage::I16 => StoreOp::I32Store16,
            Storage::Value(Type::I32 | Type::Ref(_)) => StoreOp::I32Store,
            Storage::Value(Type::I64) => StoreOp::I64Store,
            Storage::Value(Type::F32) => StoreOp::F32Store,
            Storage::Value(Type::F64) => StoreOp::F64Store,
            Storage::Value(Type::V128) => StoreOp::V128Store,
        }
    }
}
