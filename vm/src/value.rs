//! Values as the host has them. A reference among them is never an address, which a collection would make stale.

use reprise_abi::heap::I31_TAG;
use reprise_bytecode::{self as bytecode, MethodId, Program, References, V128};
use std::fmt;

/// The type of a [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Type {
    I32,
    I64,
    F32,
    F64,
    V128,
    /// Any of the program's types of reference. Each reference is checked against that type as it goes in.
    Ref,
}

impl From<bytecode::Type> for Type {
    fn from(ty: bytecode::Type) -> Type {
        match ty {
            bytecode::Type::I32 => Type::I32,
            bytecode::Type::I64 => Type::I64,
            bytecode::Type::F32 => Type::F32,
            bytecode::Type::F64 => Type::F64,
            bytecode::Type::V128 => Type::V128,
            bytecode::Type::Ref(_) => Type::Ref,
        }
    }
}

/// With commas between them.
pub(crate) fn list(items: impl IntoIterator<Item: fmt::Display>) -> String {
    let texts: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    texts.join(", ")
}

/// The program's `types`, with two `i64`s for each `v128` where the host has those. There are none if the two disagree.
pub(crate) fn agree(types: &[bytecode::Type], host: impl IntoIterator<Item = Type>) -> Option<Vec<bytecode::Type>> {
    let mut host = host.into_iter();
    let mut agreed = Vec::with_capacity(types.len());
    for &ty in types {
        let found = host.next()?;
        if found == Type::from(ty) {
            agreed.push(ty);
        } else if ty == bytecode::Type::V128 && found == Type::I64 && host.next()? == Type::I64 {
            agreed.extend(ty.words());
        } else {
            return None;
        }
    }
    if host.next().is_none() { Some(agreed) } else { None }
}

/// What to add to a message which says that the host's types are not the program's.
pub(crate) fn hint(program: &Program, mut host: impl Iterator<Item = Type>) -> &'static str {
    let has_numbers_instead = program.index_spaces().is_some_and(|spaces| spaces.references != References::All);
    if has_numbers_instead && host.any(|ty| ty == Type::Ref) {
        "; in a module without GC or typed references, a `funcref` or an `externref` is an i32"
    } else {
        ""
    }
}

/// A number, a vector or a reference. Floats compare by their bits, and references by what they refer to.
///
/// A reference to an object is good only for a while, unless it is held: see [`Held`](crate::Held).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value {
    pub(crate) kind: Kind,
    bits: u64,
    /// The high half of a vector, or the VM that a method or an object belongs to.
    high: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    I32,
    I64,
    F32,
    F64,
    V128,
    Null,
    /// The bits of this and the next are as the program has them.
    I31,
    Method,
    /// The bits are the host's own number.
    External,
    /// The bits are a handle.
    Object,
}

/// Tells the VMs of a process apart. None has zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct VmId(pub u64);

impl Value {
    /// It fits every type of reference.
    pub const NULL: Value = Value { kind: Kind::Null, bits: 0, high: 0 };

    /// A reference that holds the low 31 bits of the number.
    pub fn i31(number: i32) -> Value {
        Value { kind: Kind::I31, bits: u64::from((number as u32) << 1 | I31_TAG), high: 0 }
    }

    /// An `externref`: a number of the host's, which the program can keep and give back, but not look at.
    pub fn external(number: u64) -> Value {
        Value { kind: Kind::External, bits: number, high: 0 }
    }

    pub(crate) fn method(vm: VmId, method: MethodId) -> Value {
        Value { kind: Kind::Method, bits: method.reference().into(), high: vm.0 }
    }

    pub(crate) fn object(vm: VmId, handle: u64) -> Value {
        Value { kind: Kind::Object, bits: handle, high: vm.0 }
    }

    /// The number in the low bits of a word. The only reference that can be made so is null: no VM takes any other.
    #[inline]
    pub fn from_bits(ty: Type, bits: u64) -> Value {
        let (kind, bits) = match ty {
            Type::I32 => (Kind::I32, bits & u64::from(u32::MAX)),
            Type::I64 => (Kind::I64, bits),
            Type::F32 => (Kind::F32, bits & u64::from(u32::MAX)),
            Type::F64 => (Kind::F64, bits),
            Type::V128 => (Kind::V128, bits),
            Type::Ref if bits == 0 => (Kind::Null, bits),
            Type::Ref => (Kind::Object, bits),
        };
        Value { kind, bits, high: 0 }
    }

    pub(crate) fn vector(low: u64, high: u64) -> Value {
        Value { kind: Kind::V128, bits: low, high }
    }

    #[inline]
    pub fn ty(self) -> Type {
        match self.kind {
            Kind::I32 => Type::I32,
            Kind::I64 => Type::I64,
            Kind::F32 => Type::F32,
            Kind::F64 => Type::F64,
            Kind::V128 => Type::V128,
            Kind::Null | Kind::I31 | Kind::Method | Kind::External | Kind::Object => Type::Ref,
        }
    }

    /// Of a vector, the low half. Of a reference, a number that is the same in every tier, and is no address.
    #[inline]
    pub fn bits(self) -> u64 {
        self.bits
    }

    pub(crate) fn high_half(self) -> Option<u64> {
        if self.kind == Kind::V128 { Some(self.high) } else { None }
    }

    /// Its bits, and then the high half of a vector.
    pub(crate) fn words(self) -> impl Iterator<Item = u64> {
        std::iter::once(self.bits).chain(self.high_half())
    }

    pub fn is_null(self) -> bool {
        self.kind == Kind::Null
    }

    /// With its sign.
    pub fn as_i31(self) -> Option<i32> {
        if self.kind == Kind::I31 { Some(self.bits as i32 >> 1) } else { None }
    }

    pub fn as_external(self) -> Option<u64> {
        if self.kind == Kind::External { Some(self.bits) } else { None }
    }

    pub(crate) fn as_method(self) -> Option<MethodId> {
        if self.kind == Kind::Method { MethodId::from_reference(self.bits as u32) } else { None }
    }

    /// Only a method or an object belongs to one.
    pub(crate) fn vm(self) -> Option<VmId> {
        if matches!(self.kind, Kind::Method | Kind::Object) { Some(VmId(self.high)) } else { None }
    }
}

macro_rules! conversions {
    ($($rust:ty: $kind:ident, $to_bits:expr, $from_bits:expr;)*) => {$(
        impl From<$rust> for Value {
            #[inline]
            fn from(value: $rust) -> Value {
                let bits: u128 = $to_bits(value).into();
                Value { kind: Kind::$kind, bits: bits as u64, high: (bits >> 64) as u64 }
            }
        }

        impl TryFrom<Value> for $rust {
            /// The type that the value has instead.
            type Error = Type;

            fn try_from(value: Value) -> Result<$rust, Type> {
                let bits = u128::from(value.high) << 64 | u128::from(value.bits);
                if value.kind == Kind::$kind { Ok($from_bits(bits)) } else { Err(value.ty()) }
            }
        }
    )*};
}

conversions! {
    i32: I32, i32::cast_unsigned, |bits| bits as i32;
    i64: I64, i64::cast_unsigned, |bits| bits as i64;
    f32: F32, f32::to_bits, |bits| f32::from_bits(bits as u32);
    f64: F64, f64::to_bits, |bits| f64::from_bits(bits as u64);
    u128: V128, u128::from, |bits| bits;
}

/// A value alone knows no names of the program's.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = |ty| bytecode::Value::from_bits(ty, self.bits);
        match self.kind {
            Kind::I32 => number(bytecode::Type::I32).fmt(f),
            Kind::I64 => number(bytecode::Type::I64).fmt(f),
            Kind::F32 => number(bytecode::Type::F32).fmt(f),
            Kind::F64 => number(bytecode::Type::F64).fmt(f),
            Kind::V128 => V128::from_words([self.bits, self.high]).fmt(f),
            Kind::Null => f.write_str("null"),
            Kind::I31 => write!(f, "i31({})", self.bits as i32 >> 1),
            Kind::Method => f.write_str("method"),
            Kind::External => write!(f, "external({})", self.bits),
            Kind::Object => f.write_str("object"),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::I32 | Kind::I64 | Kind::F32 | Kind::F64 => write!(f, "{}({self})", self.ty()),
            Kind::Method | Kind::Object => write!(f, "{self}#{}", self.bits),
            Kind::V128 | Kind::Null | Kind::I31 | Kind::External => write!(f, "{self}"),
        }
    }
}
