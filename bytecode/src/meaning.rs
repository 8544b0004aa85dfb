//! What each arithmetic row of the instruction table computes, in one line of Rust.
//!
//! A row becomes a type, such as [`I32Add`], whose `apply` works on plain Rust numbers. The interpreter builds its
//! handlers on those. The compiler folds constants with [`UnaryOp::evaluate`] and [`BinaryOp::evaluate`], which run
//! the same lines, so the two cannot disagree.

use crate::{BinaryOp, Type, UnaryOp, Value};

/// Why an operation has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumericTrap {
    DivisionByZero,
    IntegerOverflow,
    InvalidConversion,
}

/// A Rust number that holds a value of the bytecode. In a 64-bit word, a 32-bit value is the low half.
pub trait Scalar: Copy + 'static {
    const TYPE: Type;

    fn from_word(word: u64) -> Self;
    fn to_word(self) -> u64;
}

macro_rules! scalars {
    ($($ty:ty: $bytecode_type:ident, |$word:ident| $from_word:expr, |$value:ident| $to_word:expr;)*) => {$(
        impl Scalar for $ty {
            const TYPE: Type = Type::$bytecode_type;

            #[inline(always)]
            fn from_word($word: u64) -> $ty {
                $from_word
            }

            #[inline(always)]
            fn to_word(self) -> u64 {
                let $value = self;
                $to_word
            }
        }
    )*};
}

scalars! {
    u32: I32, |word| word as u32,                 |value| u64::from(value);
    i32: I32, |word| word as i32,                 |value| u64::from(value as u32);
    u64: I64, |word| word,                        |value| value;
    i64: I64, |word| word as i64,                 |value| value as u64;
    f32: F32, |word| f32::from_bits(word as u32), |value| u64::from(value.to_bits());
    f64: F64, |word| f64::from_bits(word),        |value| value.to_bits();
}

pub trait Unary: 'static {
    type In: Scalar;
    type Out: Scalar;

    fn apply(a: Self::In) -> Result<Self::Out, NumericTrap>;
}

pub trait Binary: 'static {
    type In: Scalar;
    type Out: Scalar;

    fn apply(a: Self::In, b: Self::In) -> Result<Self::Out, NumericTrap>;
}

/// A line is `Row(operand => result) Row(operand => result) ... = meaning;`, and the meaning is cast to the result's
/// type. Rust's types say whether a row is signed.
macro_rules! meanings {
    ($kind:ident $operands:tt, can_trap: $can_trap:literal, {
        $($($row:ident($in:ty => $out:ty))+ = $meaning:expr;)*
    }) => {
        $($(meanings!(@row $kind $operands $can_trap $row, $in, $out, $meaning);)+)*
    };
    (@row $kind:ident ($($operand:ident),*) $can_trap:literal $row:ident, $in:ty, $out:ty, $meaning:expr) => {
        pub struct $row;

        impl $row {
            const CAN_TRAP: bool = $can_trap;
        }

        impl $kind for $row {
            type In = $in;
            type Out = $out;

            #[inline(always)]
            fn apply($($operand: $in),*) -> Result<$out, NumericTrap> {
                Ok($meaning as $out)
            }
        }
    };
}

meanings!(Binary(a, b), can_trap: false, {
    I32Add(u32 => u32) I64Add(u64 => u64) = a.wrapping_add(b);
    I32Sub(u32 => u32) I64Sub(u64 => u64) = a.wrapping_sub(b);
    I32Mul(u32 => u32) I64Mul(u64 => u64) = a.wrapping_mul(b);
    I32And(u32 => u32) I64And(u64 => u64) = a & b;
    I32Or(u32 => u32) I64Or(u64 => u64) = a | b;
    I32Xor(u32 => u32) I64Xor(u64 => u64) = a ^ b;
    I32Shl(u32 => u32) I64Shl(u64 => u64) = a.wrapping_shl(b as _);
    I32ShrS(i32 => i32) I64ShrS(i64 => i64) = a.wrapping_shr(b as _);
    I32ShrU(u32 => u32) I64ShrU(u64 => u64) = a.wrapping_shr(b as _);
    I32Rotl(u32 => u32) I64Rotl(u64 => u64) = a.rotate_left(b as _);
    I32Rotr(u32 => u32) I64Rotr(u64 => u64) = a.rotate_right(b as _);

    I32Eq(u32 => u32) I64Eq(u64 => u32) F32Eq(f32 => u32) F64Eq(f64 => u32) = a == b;
    I32Ne(u32 => u32) I64Ne(u64 => u32) F32Ne(f32 => u32) F64Ne(f64 => u32) = a != b;
    I32LtS(i32 => u32) I64LtS(i64 => u32) F32Lt(f32 => u32) F64Lt(f64 => u32) = a < b;
    I32LeS(i32 => u32) I64LeS(i64 => u32) F32Le(f32 => u32) F64Le(f64 => u32) = a <= b;
    I32GtS(i32 => u32) I64GtS(i64 => u32) F32Gt(f32 => u32) F64Gt(f64 => u32) = a > b;
    I32GeS(i32 => u32) I64GeS(i64 => u32) F32Ge(f32 => u32) F64Ge(f64 => u32) = a >= b;
    I32LtU(u32 => u32) I64LtU(u64 => u32) = a < b;
    I32LeU(u32 => u32) I64LeU(u64 => u32) = a <= b;
    I32GtU(u32 => u32) I64GtU(u64 => u32) = a > b;
    I32GeU(u32 => u32) I64GeU(u64 => u32) = a >= b;

    F32Add(f32 => f32) F64Add(f64 => f64) = a + b;
    F32Sub(f32 => f32) F64Sub(f64 => f64) = a - b;
    F32Mul(f32 => f32) F64Mul(f64 => f64) = a * b;
    F32Div(f32 => f32) F64Div(f64 => f64) = a / b;
    F32Copysign(f32 => f32) F64Copysign(f64 => f64) = a.copysign(b);
    // A NaN wins, and -0 is below +0.
    F32Min(f32 => f32) F64Min(f64 => f64) =
        if a.is_nan() || b.is_nan() { a + b } else if a.total_cmp(&b).is_lt() { a } else { b };
    F32Max(f32 => f32) F64Max(f64 => f64) =
        if a.is_nan() || b.is_nan() { a + b } else if a.total_cmp(&b).is_gt() { a } else { b };
});

meanings!(Binary(a, b), can_trap: true, {
    I32DivS(i32 => i32) I64DivS(i64 => i64) I32DivU(u32 => u32) I64DivU(u64 => u64) =
        a.checked_div(divisor(b)?).ok_or(NumericTrap::IntegerOverflow)?;
    I32RemS(i32 => i32) I64RemS(i64 => i64) I32RemU(u32 => u32) I64RemU(u64 => u64) =
        a.wrapping_rem(divisor(b)?);
});

meanings!(Unary(a), can_trap: false, {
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

    // The cast does all the work of these: Rust's `as` wraps, extends, saturates and rounds just as they do.
    I32WrapI64(u64 => u32) I64ExtendI32S(i32 => i64) I64ExtendI32U(u32 => u64) = a;
    I32TruncSatF32S(f32 => i32) I32TruncSatF64S(f64 => i32) I32TruncSatF32U(f32 => u32) I32TruncSatF64U(f64 => u32) = a;
    I64TruncSatF32S(f32 => i64) I64TruncSatF64S(f64 => i64) I64TruncSatF32U(f32 => u64) I64TruncSatF64U(f64 => u64) = a;
    F32ConvertI32S(i32 => f32) F32ConvertI64S(i64 => f32) F32ConvertI32U(u32 => f32) F32ConvertI64U(u64 => f32) = a;
    F64ConvertI32S(i32 => f64) F64ConvertI64S(i64 => f64) F64ConvertI32U(u32 => f64) F64ConvertI64U(u64 => f64) = a;
    F32DemoteF64(f64 => f32) F64PromoteF32(f32 => f64) = a;

    I32ReinterpretF32(f32 => u32) I64ReinterpretF64(f64 => u64) = a.to_bits();
    F32ReinterpretI32(u32 => f32) = f32::from_bits(a);
    F64ReinterpretI64(u64 => f64) = f64::from_bits(a);
});

meanings!(Unary(a), can_trap: true, {
    I32TruncF32S(f32 => i32) I32TruncF64S(f64 => i32) = truncate::<i32>(a)?;
    I32TruncF32U(f32 => u32) I32TruncF64U(f64 => u32) = truncate::<u32>(a)?;
    I64TruncF32S(f32 => i64) I64TruncF64S(f64 => i64) = truncate::<i64>(a)?;
    I64TruncF32U(f32 => u64) I64TruncF64U(f64 => u64) = truncate::<u64>(a)?;
});

#[inline(always)]
fn divisor<T: Scalar>(value: T) -> Result<T, NumericTrap> {
    if value.to_word() == 0 {
        return Err(NumericTrap::DivisionByZero);
    }
    Ok(value)
}

#[inline(always)]
fn truncate<T: TryFrom<i128>>(float: impl Into<f64>) -> Result<T, NumericTrap> {
    let float: f64 = float.into();
    if float.is_nan() {
        return Err(NumericTrap::InvalidConversion);
    }
    T::try_from(float as i128).or(Err(NumericTrap::IntegerOverflow))
}

/// Connects each row of the table to its type above. A row that has no meaning does not compile.
macro_rules! evaluators {
    (
        unary { $($unary:ident $_1:literal $_2:ident -> $_3:ident;)* }
        binary { $($binary:ident $_4:literal $_5:ident -> $_6:ident;)* }
        $($other_rows:tt)*
    ) => {
        impl UnaryOp {
            /// The operand must have the type that the operation takes.
            pub fn evaluate(self, a: Value) -> Result<Value, NumericTrap> {
                assert_eq!(a.ty(), self.operand());
                let a = a.bits();
                let word = match self {
                    $(UnaryOp::$unary => $unary::apply(Scalar::from_word(a))?.to_word(),)*
                };
                Ok(Value::from_bits(self.result(), word))
            }

            pub fn can_trap(self) -> bool {
                match self {
                    $(UnaryOp::$unary => $unary::CAN_TRAP,)*
                }
            }
        }

        impl BinaryOp {
            /// The operands must have the type that the operation takes.
            pub fn evaluate(self, a: Value, b: Value) -> Result<Value, NumericTrap> {
                assert_eq!(a.ty(), self.operand());
                assert_eq!(b.ty(), self.operand());
                let a = a.bits();
                let b = b.bits();
                let word = match self {
                    $(BinaryOp::$binary => $binary::apply(Scalar::from_word(a), Scalar::from_word(b))?.to_word(),)*
                };
                Ok(Value::from_bits(self.result(), word))
            }

            pub fn can_trap(self) -> bool {
                match self {
                    $(BinaryOp::$binary => $binary::CAN_TRAP,)*
                }
            }
        }
    };
}

crate::with_instruction_table!(evaluators);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evaluation_wraps_and_traps_as_the_bytecode_does() {
        let min = Value::from(i32::MIN);
        let minus_one = Value::from(-1);
        assert_eq!(BinaryOp::I32Add.evaluate(min, minus_one), Ok(Value::from(i32::MAX)));
        assert_eq!(BinaryOp::I32RemS.evaluate(min, minus_one), Ok(Value::from(0)));
        assert_eq!(BinaryOp::I32DivS.evaluate(min, minus_one), Err(NumericTrap::IntegerOverflow));
        assert_eq!(BinaryOp::I32DivU.evaluate(min, Value::from(0)), Err(NumericTrap::DivisionByZero));
        assert_eq!(UnaryOp::I64ExtendI32S.evaluate(minus_one), Ok(Value::from(-1_i64)));
        assert_eq!(UnaryOp::I32TruncF64U.evaluate(Value::from(f64::NAN)), Err(NumericTrap::InvalidConversion));
    }

    /// All zeroes is a zero divisor, and all ones is a NaN.
    #[test]
    fn just_the_operations_that_say_so_can_trap() {
        let zeroes = |ty: Type| Value::from_bits(ty, 0);
        let ones = |ty: Type| Value::from_bits(ty, u64::MAX);
        for &op in UnaryOp::ALL {
            assert_eq!(op.evaluate(ones(op.operand())).is_err(), op.can_trap(), "{op:?}");
        }
        for &op in BinaryOp::ALL {
            assert_eq!(op.evaluate(ones(op.operand()), zeroes(op.operand())).is_err(), op.can_trap(), "{op:?}");
        }
    }
}
