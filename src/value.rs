//! The types and values that pass between a Rust program and the VM.
//!
//! The bytecode has types of its own, which may grow. These four do not, so a `match` on them needs no wildcard.
//! A `v128` passes as two `i64`s, the low half first.

use reprise_bytecode as bytecode;
use std::fmt;

/// The type of a [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Type {
    I32,
    I64,
    F32,
    F64,
}

impl Type {
    pub(crate) fn to_bytecode(self) -> bytecode::Type {
        match self {
            Type::I32 => bytecode::Type::I32,
            Type::I64 => bytecode::Type::I64,
            Type::F32 => bytecode::Type::F32,
            Type::F64 => bytecode::Type::F64,
        }
    }
}

/// A typed value. Floats compare by their bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    ty: Type,
    bits: u64,
}

impl Value {
    /// The value in the low bits of a 64-bit slot.
    pub fn from_bits(ty: Type, bits: u64) -> Value {
        match ty {
            Type::I32 | Type::F32 => Value { ty, bits: bits & u64::from(u32::MAX) },
            Type::I64 | Type::F64 => Value { ty, bits },
        }
    }

    pub fn ty(self) -> Type {
        self.ty
    }

    pub fn bits(self) -> u64 {
        self.bits
    }

    fn to_bytecode(self) -> bytecode::Value {
        bytecode::Value::from_bits(self.ty.to_bytecode(), self.bits)
    }
}

/// Values on their way into the VM.
pub(crate) fn to_bytecode(values: &[Value]) -> Vec<bytecode::Value> {
    values.iter().map(|value| value.to_bytecode()).collect()
}

/// Values on their way out of the VM.
pub(crate) fn from_bytecode(values: &[bytecode::Value]) -> Vec<Value> {
    let mut converted = Vec::with_capacity(values.len());
    for value in values {
        match value.ty() {
            bytecode::Type::I32 => converted.push(Value::from_bits(Type::I32, value.bits())),
            bytecode::Type::I64 => converted.push(Value::from_bits(Type::I64, value.bits())),
            bytecode::Type::F32 => converted.push(Value::from_bits(Type::F32, value.bits())),
            bytecode::Type::F64 => converted.push(Value::from_bits(Type::F64, value.bits())),
            bytecode::Type::V128 => unreachable!("the runtime passes a vector as two `i64`s"),
        }
    }
    converted
}

/// Prints as a literal of `.bc` text.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_bytecode().fmt(f)
    }
}

macro_rules! conversions {
    ($($rust:ty: $ty:ident, $to_bits:expr, $from_bits:expr;)*) => {$(
        impl From<$rust> for Value {
            fn from(value: $rust) -> Value {
                Value::from_bits(Type::$ty, $to_bits(value))
            }
        }

        impl TryFrom<Value> for $rust {
            /// The type that the value has instead.
            type Error = Type;

            fn try_from(value: Value) -> Result<$rust, Type> {
                if value.ty == Type::$ty { Ok($from_bits(value.bits)) } else { Err(value.ty) }
            }
        }
    )*};
}

conversions! {
    i32: I32, |value| value as u64, |bits| bits as i32;
    i64: I64, |value| value as u64, |bits| bits as i64;
    f32: F32, |value: f32| value.to_bits().into(), |bits| f32::from_bits(bits as u32);
    f64: F64, f64::to_bits, f64::from_bits;
}
