//! SIMD. Most operators have a row of the same name. One that loads or stores less than a whole vector becomes an
//! ordinary load or store and a row, and a relaxed one becomes the strict row whose result it is allowed to give.
//!
//! Lanes of 32 and 64 bits are loaded and stored as floats, whatever they hold. That keeps their bits, and the machine
//! has floats in its vector registers already.

use super::state::Translator;
use crate::vector::with_vector_table;
use crate::{Inst, LoadOp, Operand, StoreOp, Type, V128, Value, VectorOp};
use wasmparser::{MemArg, Operator};

macro_rules! visit_each {
    ($(@$proposal:ident $operator:ident $({ $($field:ident: $ty:ty),* })? => $method:ident $arity:tt)*) => {$(
        fn $method(&mut self $($(, $field: $ty)*)?) {
            self.vector_operator(&Operator::$operator $({ $($field),* })?)
        }
    )*};
}

impl<'a> wasmparser::VisitSimdOperator<'a> for Translator<'_> {
    wasmparser::for_each_visit_simd_operator!(visit_each);
}

macro_rules! rows_by_name {
    ($($name:ident $_1:literal $_2:tt $($_3:ident)? -> $_4:ident;)*) => {
        fn row_of(operator: &Operator) -> VectorOp {
            match operator {
                $(Operator::$name { .. } => VectorOp::$name,)*
                Operator::I8x16RelaxedSwizzle => VectorOp::I8x16Swizzle,
                Operator::I32x4RelaxedTruncF32x4S => VectorOp::I32x4TruncSatF32x4S,
                Operator::I32x4RelaxedTruncF32x4U => VectorOp::I32x4TruncSatF32x4U,
                Operator::I32x4RelaxedTruncF64x2SZero => VectorOp::I32x4TruncSatF64x2SZero,
                Operator::I32x4RelaxedTruncF64x2UZero => VectorOp::I32x4TruncSatF64x2UZero,
                Operator::I8x16RelaxedLaneselect | Operator::I16x8RelaxedLaneselect => VectorOp::V128Bitselect,
                Operator::I32x4RelaxedLaneselect | Operator::I64x2RelaxedLaneselect => VectorOp::V128Bitselect,
                Operator::F32x4RelaxedMin => VectorOp::F32x4Min,
                Operator::F32x4RelaxedMax => VectorOp::F32x4Max,
                Operator::F64x2RelaxedMin => VectorOp::F64x2Min,
                Operator::F64x2RelaxedMax => VectorOp::F64x2Max,
                Operator::I16x8RelaxedQ15mulrS => VectorOp::I16x8Q15MulrSatS,
                _ => unreachable!("every other SIMD operator loads or stores"),
            }
        }
    };
}

with_vector_table!(rows_by_name);

impl Translator<'_> {
    fn vector_operator(&mut self, operator: &Operator) {
        use LoadOp::{F32Load, F64Load, I32Load8U, I32Load16U};
        use StoreOp::{F32Store, F64Store, I32Store8, I32Store16};
        use VectorOp as Row;
        if self.skipping.is_some() {
            return;
        }
        match *operator {
            Operator::V128Load { memarg } => self.load(LoadOp::V128Load, memarg.offset as u32),
            Operator::V128Store { memarg } => self.store(StoreOp::V128Store, memarg.offset as u32),
            Operator::V128Load8Splat { memarg } => self.load_splat(I32Load8U, memarg, Row::I8x16Splat),
            Operator::V128Load16Splat { memarg } => self.load_splat(I32Load16U, memarg, Row::I16x8Splat),
            Operator::V128Load32Splat { memarg } => self.load_splat(F32Load, memarg, Row::F32x4Splat),
            Operator::V128Load64Splat { memarg } => self.load_splat(F64Load, memarg, Row::F64x2Splat),
            Operator::V128Load32Zero { memarg } => self.load_low(F32Load, memarg, Row::F32x4ReplaceLane),
            Operator::V128Load64Zero { memarg } => self.load_low(F64Load, memarg, Row::F64x2ReplaceLane),
            Operator::V128Load8x8S { memarg } => self.load_widened(memarg, Row::I16x8ExtendLowI8x16S),
            Operator::V128Load8x8U { memarg } => self.load_widened(memarg, Row::I16x8ExtendLowI8x16U),
            Operator::V128Load16x4S { memarg } => self.load_widened(memarg, Row::I32x4ExtendLowI16x8S),
            Operator::V128Load16x4U { memarg } => self.load_widened(memarg, Row::I32x4ExtendLowI16x8U),
            Operator::V128Load32x2S { memarg } => self.load_widened(memarg, Row::I64x2ExtendLowI32x4S),
            Operator::V128Load32x2U { memarg } => self.load_widened(memarg, Row::I64x2ExtendLowI32x4U),
            Operator::V128Load8Lane { memarg, lane } => self.load_lane(I32Load8U, memarg, Row::I8x16ReplaceLane, lane),
            Operator::V128Load16Lane { memarg, lane } => {
                self.load_lane(I32Load16U, memarg, Row::I16x8ReplaceLane, lane)
            }
            Operator::V128Load32Lane { memarg, lane } => self.load_lane(F32Load, memarg, Row::F32x4ReplaceLane, lane),
            Operator::V128Load64Lane { memarg, lane } => self.load_lane(F64Load, memarg, Row::F64x2ReplaceLane, lane),
            Operator::V128Store8Lane { memarg, lane } => {
                self.store_lane(Row::I8x16ExtractLaneU, lane, I32Store8, memarg)
            }
            Operator::V128Store16Lane { memarg, lane } => {
                self.store_lane(Row::I16x8ExtractLaneU, lane, I32Store16, memarg)
            }
            Operator::V128Store32Lane { memarg, lane } => {
                self.store_lane(Row::F32x4ExtractLane, lane, F32Store, memarg)
            }
            Operator::V128Store64Lane { memarg, lane } => {
                self.store_lane(Row::F64x2ExtractLane, lane, F64Store, memarg)
            }

            Operator::V128Const { value } if *value.bytes() == [0; 16] => self.push(zero()),
            Operator::V128Const { value } => self.vector(Row::V128Const, &V128(*value.bytes()).halves()),
            Operator::I8x16Shuffle { lanes } => self.vector(Row::I8x16Shuffle, &V128(lanes).halves()),
            Operator::I8x16ExtractLaneS { lane }
            | Operator::I8x16ExtractLaneU { lane }
            | Operator::I16x8ExtractLaneS { lane }
            | Operator::I16x8ExtractLaneU { lane }
            | Operator::I32x4ExtractLane { lane }
            | Operator::I64x2ExtractLane { lane }
            | Operator::F32x4ExtractLane { lane }
            | Operator::F64x2ExtractLane { lane }
            | Operator::I8x16ReplaceLane { lane }
            | Operator::I16x8ReplaceLane { lane }
            | Operator::I32x4ReplaceLane { lane }
            | Operator::I64x2ReplaceLane { lane }
            | Operator::F32x4ReplaceLane { lane }
            | Operator::F64x2ReplaceLane { lane } => self.vector(row_of(operator), &[lane_number(lane)]),
            _ => self.vector(row_of(operator), &[]),
        }
    }

    /// Takes the row's inputs from the stack.
    fn vector(&mut self, op: VectorOp, immediate: &[Value]) {
        let inputs = self.pop_many(op.inputs().len());
        let args = inputs.into_iter().chain(immediate.iter().copied().map(Operand::Const)).collect();
        self.produce(op.result().ty(), |dst| Inst::Vector { op, dst, args });
    }

    fn load_splat(&mut self, load: LoadOp, place: MemArg, splat: VectorOp) {
        self.load(load, place.offset as u32);
        self.vector(splat, &[]);
    }

    fn load_lane(&mut self, load: LoadOp, place: MemArg, op: VectorOp, lane: u8) {
        let vector = self.pop();
        self.load(load, place.offset as u32);
        let args = Box::new([vector, self.pop(), Operand::Const(lane_number(lane))]);
        self.produce(Type::V128, |dst| Inst::Vector { op, dst, args });
    }

    fn load_low(&mut self, load: LoadOp, place: MemArg, replace: VectorOp) {
        self.push(zero());
        self.load_lane(load, place, replace, 0);
    }

    fn load_widened(&mut self, place: MemArg, widen: VectorOp) {
        self.load_low(LoadOp::F64Load, place, VectorOp::F64x2ReplaceLane);
        self.vector(widen, &[]);
    }

    fn store_lane(&mut self, extract: VectorOp, lane: u8, store: StoreOp, place: MemArg) {
        self.vector(extract, &[lane_number(lane)]);
        self.store(store, place.offset as u32);
    }
}

fn zero() -> Operand {
    Operand::Const(Value::from_bits(Type::V128, 0))
}

fn lane_number(lane: u8) -> Value {
    i32::from(lane).into()
}
