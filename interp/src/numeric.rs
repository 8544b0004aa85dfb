//! What each operation of the instruction table means: one type and one line for each.

use crate::machine::Scalar;
use reprise_abi::Trap;
use reprise_bytecode::{BinaryOp, LoadOp, StoreOp, UnaryOp};

pub trait Unary {
    const OP: UnaryOp;
    const TRAPS: bool;
    type In: Scalar;
    type Out: Scalar;

    fn apply(a: Self::In) -> Result<Self::Out, Trap>;
}

pub trait Binary {
    const OP: BinaryOp;
    const TRAPS: bool;
    type In: Scalar;
    type Out: Scalar;

    fn apply(a: Self::In, b: Self::In) -> Result<Self::Out, Trap>;
}

/// `operations!(Trait, Op, traps, |operands| { Name(In -> Out) ... => meaning; ... })`
macro_rules! operations {
    ($kind:ident, $op:ident, $traps:literal, $operands:tt { $($($name:ident($in:ty => $out:ty))+ = $meaning:expr;)* }) => {
        $($(operations!(@one $kind, $op, $traps, $operands, $name, $in, $out, $meaning);)+)*
    };
    (@one $kind:ident, $op:ident, $traps:literal, ($($operand:ident),*), $name:ident, $in:ty, $out:ty, $meaning:expr) => {
        pub struct $name;

        impl $kind for $name {
            const OP: $op = $op::$name;
            const TRAPS: bool = $traps;
            type In = $in;
            type Out = $out;

            #[inline(always)]
            fn apply($($operand: $in),*) -> Result<$out, Trap> {
                Ok($meaning as $out)
            }
        }
    };
}

operations!(Unary, UnaryOp, false, (a) {
    I32Eqz(u32 => u32) I64Eqz(u64 => u32) = a == 0;
    I32Clz(u32 => u32) I64Clz(u64 => u64) = a.leading_zeros();
    I32Ctz(u32 => u32) I64Ctz(u64 => u64) = a.trailing_zeros();
    I32Popcnt(u32 => u32) I64Popcnt(u64 => u64) = a.count_ones();
    I32Extend8S(u32 => i32) I64Extend8S(u64 => i64) = a as i8;
    I32Extend16S(u32 => i32) I64Extend16S(u64 => i64) = a as i16;
    I64Extend32S(u64 => i64) = a as i32;
    F32Abs(f32 => f32) F64Abs(f64 => f64) = a.abs();
    F32Neg(f32 => f32) F64Neg(f64 => f64) = -a;
    F32Sqrt(f32 => f32) F64Sqrt(f64 => f64) = a.sqrt();
    // Adding a NaN to itself makes it quiet, as rounding must.
    F32Ceil(f32 => f32) F64Ceil(f64 => f64) = if a.is_nan() { a + a } else { a.ceil() };
    F32Floor(f32 => f32) F64Floor(f64 => f64) = if a.is_nan() { a + a } else { a.floor() };
    F32Trunc(f32 => f32) F64Trunc(f64 => f64) = if a.is_nan() { a + a } else { a.trunc() };
    F32Nearest(f32 => f32) F64Nearest(f64 => f64) = if a.is_nan() { a + a } else { a.round_ties_even() };
    // Rust's `as` wraps, extends, saturates and rounds just as these do.
    I32WrapI64(u64 => u32) I64ExtendI32S(i32 => i64) I64ExtendI32U(u32 => u64)
    I32TruncSatF32S(f32 => i32) I32TruncSatF64S(f64 => i32) I32TruncSatF32U(f32 => u32) I32TruncSatF64U(f64 => u32)
    I64TruncSatF32S(f32 => i64) I64TruncSatF64S(f64 => i64) I64TruncSatF32U(f32 => u64) I64TruncSatF64U(f64 => u64)
    F32ConvertI32S(i32 => f32) F32ConvertI64S(i64 => f32) F32ConvertI32U(u32 => f32) F32ConvertI64U(u64 => f32)
    F64ConvertI32S(i32 => f64) F64ConvertI64S(i64 => f64) F64ConvertI32U(u32 => f64) F64ConvertI64U(u64 => f64)
    F32DemoteF64(f64 => f32) F64PromoteF32(f32 => f64) = a;
    I32ReinterpretF32(f32 => u32) I64ReinterpretF64(f64 => u64) = a.to_bits();
    F32ReinterpretI32(u32 => f32) = f32::from_bits(a);
    F64ReinterpretI64(u64 => f64) = f64::from_bits(a);
});

operations!(Unary, UnaryOp, true, (a) {
    I32TruncF32S(f32 => i32) I32TruncF64S(f64 => i32) = truncate::<i32>(a)?;
    I32TruncF32U(f32 => u32) I32TruncF64U(f64 => u32) = truncate::<u32>(a)?;
    I64TruncF32S(f32 => i64) I64TruncF64S(f64 => i64) = truncate::<i64>(a)?;
    I64TruncF32U(f32 => u64) I64TruncF64U(f64 => u64) = truncate::<u64>(a)?;
});

operations!(Binary, BinaryOp, false, (a, b) {
    I32Add(u32 => u32) I64Add(u64 => u64) = a.wrapping_add(b);
    I32Sub(u32 => u32) I64Sub(u64 => u64) = a.wrapping_sub(b);
    I32Mul(u32 => u32) I64Mul(u64 => u64) = a.wrapping_mul(b);
    I32And(u32 => u32) I64And(u64 => u64) = a & b;
    I32Or(u32 => u32) I64Or(u64 => u64) = a | b;
    I32Xor(u32 => u32) I64Xor(u64 => u64) = a ^ b;
    I32Shl(u32 => u32) I64Shl(u64 => u64) = a.wrapping_shl(b as _);
    I32ShrS(i32 => i32) I64ShrS(i64 => i64) I32ShrU(u32 => u32) I64ShrU(u64 => u64) = a.wrapping_shr(b as _);
    I32Rotl(u32 => u32) I64Rotl(u64 => u64) = a.rotate_left(b as _);
    I32Rotr(u32 => u32) I64Rotr(u64 => u64) = a.rotate_right(b as _);
    I32Eq(u32 => u32) I64Eq(u64 => u32) F32Eq(f32 => u32) F64Eq(f64 => u32) = a == b;
    I32Ne(u32 => u32) I64Ne(u64 => u32) F32Ne(f32 => u32) F64Ne(f64 => u32) = a != b;
    I32LtS(i32 => u32) I64LtS(i64 => u32) I32LtU(u32 => u32) I64LtU(u64 => u32) F32Lt(f32 => u32) F64Lt(f64 => u32) = a < b;
    I32LeS(i32 => u32) I64LeS(i64 => u32) I32LeU(u32 => u32) I64LeU(u64 => u32) F32Le(f32 => u32) F64Le(f64 => u32) = a <= b;
    I32GtS(i32 => u32) I64GtS(i64 => u32) I32GtU(u32 => u32) I64GtU(u64 => u32) F32Gt(f32 => u32) F64Gt(f64 => u32) = a > b;
    I32GeS(i32 => u32) I64GeS(i64 => u32) I32GeU(u32 => u32) I64GeU(u64 => u32) F32Ge(f32 => u32) F64Ge(f64 => u32) = a >= b;
    F32Add(f32 => f32) F64Add(f64 => f64) = a + b;
    F32Sub(f32 => f32) F64Sub(f64 => f64) = a - b;
    F32Mul(f32 => f32) F64Mul(f64 => f64) = a * b;
    F32Div(f32 => f32) F64Div(f64 => f64) = a / b;
    // A NaN wins, and -0 is below +0.
    F32Min(f32 => f32) F64Min(f64 => f64) = if a.is_nan() || b.is_nan() { a + b } else if a.total_cmp(&b).is_lt() { a } else { b };
    F32Max(f32 => f32) F64Max(f64 => f64) = if a.is_nan() || b.is_nan() { a + b } else if a.total_cmp(&b).is_gt() { a } else { b };
    F32Copysign(f32 => f32) F64Copysign(f64 => f64) = a.copysign(b);
});

operations!(Binary, BinaryOp, true, (a, b) {
    I32DivS(i32 => i32) I64DivS(i64 => i64) I32DivU(u32 => u32) I64DivU(u64 => u64) =
        a.checked_div(b).ok_or(if b == 0 { Trap::DivisionByZero } else { Trap::IntegerOverflow })?;
    I32RemS(i32 => i32) I64RemS(i64 => i64) I32RemU(u32 => u32) I64RemU(u64 => u64) =
        if b == 0 { return Err(Trap::DivisionByZero) } else { a.wrapping_rem(b) };
});

#[inline(always)]
fn truncate<T: TryFrom<i128>>(float: impl Into<f64>) -> Result<T, Trap> {
    let float: f64 = float.into();
    if float.is_nan() {
        Err(Trap::InvalidConversion)
    } else {
        T::try_from(float as i128).or(Err(Trap::IntegerOverflow))
    }
}

/// A load or a store: the type in memory, and the type in the register.
pub trait Access {
    const KEY: u8;
    type Stored: Copy;
    type Value: Scalar;

    fn widen(stored: Self::Stored) -> Self::Value;
    fn narrow(value: Self::Value) -> Self::Stored;
}

/// The Rust type that carries a value of a bytecode type when only its bits matter.
macro_rules! carrier {
    (I32) => {
        u32
    };
    (F32) => {
        u32
    };
    (I64) => {
        u64
    };
    (F64) => {
        f64
    };
}

macro_rules! accesses {
    (
        unary $_1:tt binary $_2:tt
        load { $($load:ident $_3:literal $from:ident -> $load_ty:ident;)* }
        store { $($store:ident $_4:literal $store_ty:ident -> $to:ident;)* }
        builtin $_5:tt
    ) => {
        $(accesses!($load, LoadOp, $from, $load_ty);)*
        $(accesses!($store, StoreOp, $to, $store_ty);)*
    };
    ($name:ident, $op:ident, $stored:ident, $ty:ident) => {
        pub struct $name;

        impl Access for $name {
            const KEY: u8 = $op::$name as u8;
            type Stored = $stored;
            type Value = carrier!($ty);

            #[inline(always)]
            fn widen(stored: $stored) -> Self::Value {
                Scalar::from_slot(stored as u64)
            }

            #[inline(always)]
            fn narrow(value: Self::Value) -> $stored {
                value.to_slot() as $stored
            }
        }
    };
}

reprise_bytecode::with_instruction_table!(accesses);
