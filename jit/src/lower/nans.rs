//! `exact-nans`. Arithmetic cannot tell one NaN from another, so a result is made exact only where it goes elsewhere:
//!
//! ```text
//!   t = mul a, b                       t = fmul a, b
//!   u = add t, c            -->        u = fadd t, c
//!   store.f64 [p], u                   store (u is a NaN ? the one NaN : u), p
//! ```

use super::Lowering;
use super::signatures::{VECTOR, clif_shape, clif_type};
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use reprise_bytecode::Type;
use reprise_bytecode::nans::{NAN_32, NAN_64};
use reprise_ir::{Op, Value};

/// The floats that the operation takes, if all NaNs among them are the same to it.
fn takes_any_nan(op: Op) -> Option<clif::Type> {
    match op {
        Op::Unary(op) if op.is_float_arithmetic() => Some(clif_type(op.operand())),
        // Of the operations on floats, those that give an `i32` are comparisons.
        Op::Binary(op) if op.is_float_arithmetic() || op.result() == Type::I32 => Some(clif_type(op.operand())),
        Op::Vector(op) if op.is_float_arithmetic() => Some(clif_shape(op.inputs()[0])),
        _ => None,
    }
}

impl Lowering<'_> {
    /// The value as `user` needs it.
    pub(super) fn argument(&mut self, user: Op, value: Value) -> clif::Value {
        if let Some(floats) = self.inexact_floats(value)
            && takes_any_nan(user) == Some(floats)
        {
            return self.as_it_was_made(value);
        }
        self.value(value)
    }

    /// The value's type in CLIF, if it may hold NaNs that must be replaced.
    pub(super) fn inexact_floats(&self, value: Value) -> Option<clif::Type> {
        if !self.request.options.backend.exact_nans {
            return None;
        }
        match self.graph[self.graph.producer(value)?].op {
            op if !op.may_make_nan() => None,
            Op::Vector(op) => Some(clif_shape(op.result())),
            _ => Some(clif_type(self.graph.type_of(value))),
        }
    }

    pub(super) fn replace_nans(&mut self, value: clif::Value, ty: clif::Type) -> clif::Value {
        let nan = if ty.lane_type() == types::F32 {
            self.builder.ins().f32const(Ieee32::with_bits(NAN_32))
        } else {
            self.builder.ins().f64const(Ieee64::with_bits(NAN_64))
        };
        let floats = self.reshape(value, ty);
        let is_nan = self.builder.ins().fcmp(FloatCC::Unordered, floats, floats);
        if !ty.is_vector() {
            return self.builder.ins().select(is_nan, nan, floats);
        }
        let nans = self.builder.ins().splat(ty, nan);
        let mask = self.reshape(is_nan, ty);
        let exact = self.builder.ins().bitselect(mask, nans, floats);
        self.reshape(exact, VECTOR)
    }
}
