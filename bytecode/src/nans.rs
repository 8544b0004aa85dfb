//! Which NaN a CPU makes depends on the order of the operands, which a compiler may change. Under `exact-nans`, each
//! tier puts *the one NaN* in place of any that arithmetic has made. That is positive, quiet and without a payload.
//!
//! What only moves bits keeps them: `abs`, `neg`, `copysign`, `select`, `pmin`, `pmax`, loads, stores and casts.

use crate::meaning::{NumericTrap, Unary};
use crate::vector::each;
use crate::{BinaryOp, Shape, Type, UnaryOp, Value, VectorMeaning, VectorOp};

pub const NAN_32: u32 = 0x7fc0_0000;
pub const NAN_64: u64 = 0x7ff8_0000_0000_0000;

/// Gives the same number, or else the one NaN.
pub struct Exact32;
pub struct Exact64;

impl Unary for Exact32 {
    type In = f32;
    type Out = f32;

    fn apply(a: f32) -> Result<f32, NumericTrap> {
        Ok(if a.is_nan() { f32::from_bits(NAN_32) } else { a })
    }
}

impl Unary for Exact64 {
    type In = f64;
    type Out = f64;

    fn apply(a: f64) -> Result<f64, NumericTrap> {
        Ok(if a.is_nan() { f64::from_bits(NAN_64) } else { a })
    }
}

impl Value {
    pub fn is_nan(self) -> bool {
        match self.ty() {
            Type::F32 => f32::from_bits(self.bits() as u32).is_nan(),
            Type::F64 => f64::from_bits(self.bits()).is_nan(),
            Type::I32 | Type::I64 | Type::V128 | Type::Ref(_) => false,
        }
    }

    /// The same value, or else the one NaN.
    #[doc(hidden)]
    pub fn exact(self) -> Value {
        if !self.is_nan() {
            return self;
        }
        Value::from_bits(self.ty(), if self.ty() == Type::F32 { NAN_32.into() } else { NAN_64 })
    }
}

/// Does the same to each lane of its first input. `shape` is one of floats.
pub fn exact_lanes(shape: Shape) -> VectorMeaning {
    match shape {
        Shape::F32x4 => |a, _, _| each::<Exact32>(a),
        _ => |a, _, _| each::<Exact64>(a),
    }
}

impl UnaryOp {
    /// Whether it may make a NaN. Such an operation also takes any one NaN as it takes another.
    pub fn is_float_arithmetic(self) -> bool {
        use UnaryOp::*;
        self.operand().is_float() && self.result().is_float() && !matches!(self, F32Abs | F64Abs | F32Neg | F64Neg)
    }
}

impl BinaryOp {
    /// As [`UnaryOp::is_float_arithmetic`].
    pub fn is_float_arithmetic(self) -> bool {
        self.result().is_float() && !matches!(self, BinaryOp::F32Copysign | BinaryOp::F64Copysign)
    }
}

impl VectorOp {
    /// As [`UnaryOp::is_float_arithmetic`], in each lane.
    pub fn is_float_arithmetic(self) -> bool {
        use VectorOp::*;
        matches!(self, F32x4Add | F32x4Sub | F32x4Mul | F32x4Div | F32x4Min | F32x4Max | F32x4Sqrt)
            || matches!(self, F64x2Add | F64x2Sub | F64x2Mul | F64x2Div | F64x2Min | F64x2Max | F64x2Sqrt)
            || matches!(self, F32x4Ceil | F32x4Floor | F32x4Trunc | F32x4Nearest)
            || matches!(self, F64x2Ceil | F64x2Floor | F64x2Trunc | F64x2Nearest)
            || matches!(self, F32x4RelaxedMadd | F32x4RelaxedNmadd | F64x2RelaxedMadd | F64x2RelaxedNmadd)
            || matches!(self, F32x4DemoteF64x2Zero | F64x2PromoteLowF32x4)
    }
}
