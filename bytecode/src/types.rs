//! Types, values and signatures.

use crate::RefType;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The type of a [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub enum Type {
    I32,
    I64,
    F32,
    F64,
    V128,
    #[strum(disabled)]
    Ref(RefType),
}

/// A type alone knows no names of the program's. `Declarations::show` adds those.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::I32 => f.write_str("i32"),
            Type::I64 => f.write_str("i64"),
            Type::F32 => f.write_str("f32"),
            Type::F64 => f.write_str("f64"),
            Type::V128 => f.write_str("v128"),
            Type::Ref(to) => write!(f, "ref {to}"),
        }
    }
}

impl Type {
    /// Any reference but one to a method.
    pub const OBJECT: Type = Type::Ref(RefType::Any);

    /// Whether such a value may point into the heap, so that the collector must find it.
    #[inline]
    pub fn is_traced(self) -> bool {
        matches!(self, Type::Ref(to) if to.top() == RefType::Any)
    }

    /// What a compiler needs to know of it: a reference is either traced, or as good as a number.
    #[inline]
    pub fn erased(self) -> Type {
        match self {
            Type::Ref(_) if self.is_traced() => Type::OBJECT,
            Type::Ref(_) => Type::I32,
            number => number,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    /// The types of the 64-bit words that hold such a value in a frame or a call, the low one first.
    #[inline]
    pub fn words(self) -> &'static [Type] {
        match self {
            Type::I32 | Type::Ref(_) => &[Type::I32],
            Type::I64 => &[Type::I64],
            Type::F32 => &[Type::F32],
            Type::F64 => &[Type::F64],
            Type::V128 => &[Type::I64, Type::I64],
        }
    }
}

/// The same for a list. It is what the calling convention sees of a signature.
pub fn word_types(types: &[Type]) -> impl Iterator<Item = Type> {
    types.iter().flat_map(|ty| ty.words()).copied()
}

/// A typed value. Floats compare by their bits. The only `v128` among these is zero, and the only reference
/// that code can hold as a constant is null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Value {
    ty: Type,
    bits: u64,
}

impl Value {
    /// The value in the low bits of a 64-bit slot.
    pub fn from_bits(ty: Type, bits: u64) -> Value {
        match ty {
            Type::I32 | Type::F32 => Value { ty, bits: bits & u64::from(u32::MAX) },
            Type::I64 | Type::F64 | Type::Ref(_) => Value { ty, bits },
            Type::V128 => Value { ty, bits: 0 },
        }
    }

    pub fn ty(self) -> Type {
        self.ty
    }

    pub fn bits(self) -> u64 {
        self.bits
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
    i32: I32, |v| v as u64, |bits| bits as i32;
    i64: I64, |v| v as u64, |bits| bits as i64;
    f32: F32, |v: f32| v.to_bits().into(), |bits| f32::from_bits(bits as u32);
    f64: F64, f64::to_bits, f64::from_bits;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    pub params: Vec<Type>,
    pub results: Vec<Type>,
}

impl Signature {
    pub fn new(params: &[Type], results: &[Type]) -> Signature {
        Signature { params: params.to_vec(), results: results.to_vec() }
    }

    /// With two `i64`s for each `v128`.
    pub fn in_words(&self) -> Signature {
        Signature { params: halved(&self.params), results: halved(&self.results) }
    }
}

fn halved(types: &[Type]) -> Vec<Type> {
    let mut halves = Vec::new();
    for &ty in types {
        match ty {
            Type::V128 => halves.extend(ty.words()),
            _ => halves.push(ty),
        }
    }
    halves
}

/// Prints `(i32, i32) -> i64`.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({})", Commas(&self.params))?;
        if self.results.is_empty() { Ok(()) } else { write!(f, " -> {}", Commas(&self.results)) }
    }
}

/// Prints items with commas between them.
pub(crate) struct Commas<I>(pub I);

impl<I: IntoIterator<Item: fmt::Display> + Clone> fmt::Display for Commas<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, item) in self.0.clone().into_iter().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}
