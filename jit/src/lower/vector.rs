//! The CLIF for each vector row. In CLIF a vector's type has its lanes, so one instruction serves a row of each shape.
//!
//! Where a row takes several instructions, they are the ones in which Cranelift recognises the CPU's own.

use super::signatures::{VECTOR, clif_shape};
use super::{Lowering, Values};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{
    self as clif, Endianness, InstBuilder, InstructionData, MemFlagsData, Opcode, Value, types,
};
use reprise_bytecode::{V128, VectorOp};
use reprise_ir::Inst;

/// The half of a vector's lanes that is widened, and how.
#[derive(Clone, Copy)]
enum Half {
    Low,
    High,
    LowUnsigned,
    HighUnsigned,
}

impl Lowering<'_> {
    pub(super) fn vector(&mut self, inst: Inst, op: VectorOp, args: &[Value]) -> Value {
        let mut inputs = Values::new();
        for (&arg, &shape) in args.iter().zip(op.inputs()) {
            inputs.push(self.reshape(arg, clif_shape(shape)));
        }
        let immediate = self.graph.immediate(inst, op).expect("an immediate stays a constant");
        let result = match inputs[..] {
            [] => self.vector_constant(immediate),
            [a] => self.vector_row(op, [a, a, a], immediate),
            [a, b] => self.vector_row(op, [a, b, b], immediate),
            [a, b, c, ..] => self.vector_row(op, [a, b, c], immediate),
        };
        self.reshape(result, VECTOR)
    }

    fn vector_row(&mut self, op: VectorOp, [a, b, c]: [Value; 3], immediate: V128) -> Value {
        use VectorOp::*;
        let ty = clif_shape(op.result());
        let lane = immediate.0[0];
        match op {
            V128Const => unreachable!("it has no inputs"),
            I8x16Splat | I16x8Splat | I32x4Splat | I64x2Splat | F32x4Splat | F64x2Splat => {
                let value = self.cut_to_lane(a, ty);
                self.ins().splat(ty, value)
            }
            I8x16ExtractLaneS | I16x8ExtractLaneS => {
                let narrow = self.ins().extractlane(a, lane);
                self.ins().sextend(ty, narrow)
            }
            I8x16ExtractLaneU | I16x8ExtractLaneU => {
                let narrow = self.ins().extractlane(a, lane);
                self.ins().uextend(ty, narrow)
            }
            I32x4ExtractLane | I64x2ExtractLane | F32x4ExtractLane | F64x2ExtractLane => {
                self.ins().extractlane(a, lane)
            }
            I32x4ReplaceLane | I64x2ReplaceLane | F32x4ReplaceLane | F64x2ReplaceLane
                if lane == 0 && self.is_zero(a) =>
            {
                self.ins().scalar_to_vector(ty, b)
            }
            I8x16ReplaceLane | I16x8ReplaceLane | I32x4ReplaceLane | I64x2ReplaceLane | F32x4ReplaceLane
            | F64x2ReplaceLane => {
                let value = self.cut_to_lane(b, ty);
                self.ins().insertlane(a, value, lane)
            }
            I8x16Shuffle => {
                let lanes = self.builder.func.dfg.immediates.push(immediate.0[..].into());
                self.ins().shuffle(a, b, lanes)
            }
            I8x16Swizzle => self.ins().swizzle(a, b),

            V128Not => self.ins().bnot(a),
            V128And => self.ins().band(a, b),
            V128AndNot => self.ins().band_not(a, b),
            V128Or => self.ins().bor(a, b),
            V128Xor => self.ins().bxor(a, b),
            V128Bitselect => self.ins().bitselect(c, a, b),
            V128AnyTrue => {
                let holds = self.ins().vany_true(a);
                self.ins().uextend(ty, holds)
            }
            I8x16AllTrue | I16x8AllTrue | I32x4AllTrue | I64x2AllTrue => {
                let holds = self.ins().vall_true(a);
                self.ins().uextend(ty, holds)
            }
            I8x16Bitmask | I16x8Bitmask | I32x4Bitmask | I64x2Bitmask => self.ins().vhigh_bits(ty, a),

            I8x16Eq | I16x8Eq | I32x4Eq | I64x2Eq => self.ins().icmp(IntCC::Equal, a, b),
            I8x16Ne | I16x8Ne | I32x4Ne | I64x2Ne => self.ins().icmp(IntCC::NotEqual, a, b),
            I8x16LtS | I16x8LtS | I32x4LtS | I64x2LtS => self.ins().icmp(IntCC::SignedLessThan, a, b),
            I8x16LeS | I16x8LeS | I32x4LeS | I64x2LeS => self.ins().icmp(IntCC::SignedLessThanOrEqual, a, b),
            I8x16GtS | I16x8GtS | I32x4GtS | I64x2GtS => self.ins().icmp(IntCC::SignedGreaterThan, a, b),
            I8x16GeS | I16x8GeS | I32x4GeS | I64x2GeS => self.ins().icmp(IntCC::SignedGreaterThanOrEqual, a, b),
            I8x16LtU | I16x8LtU | I32x4LtU => self.ins().icmp(IntCC::UnsignedLessThan, a, b),
            I8x16LeU | I16x8LeU | I32x4LeU => self.ins().icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            I8x16GtU | I16x8GtU | I32x4GtU => self.ins().icmp(IntCC::UnsignedGreaterThan, a, b),
            I8x16GeU | I16x8GeU | I32x4GeU => self.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, a, b),
            F32x4Eq | F64x2Eq => self.ins().fcmp(FloatCC::Equal, a, b),
            F32x4Ne | F64x2Ne => self.ins().fcmp(FloatCC::NotEqual, a, b),
            F32x4Lt | F64x2Lt => self.ins().fcmp(FloatCC::LessThan, a, b),
            F32x4Le | F64x2Le => self.ins().fcmp(FloatCC::LessThanOrEqual, a, b),
            F32x4Gt | F64x2Gt => self.ins().fcmp(FloatCC::GreaterThan, a, b),
            F32x4Ge | F64x2Ge => self.ins().fcmp(FloatCC::GreaterThanOrEqual, a, b),

            I8x16Add | I16x8Add | I32x4Add | I64x2Add => self.ins().iadd(a, b),
            I8x16Sub | I16x8Sub | I32x4Sub | I64x2Sub => self.ins().isub(a, b),
            I16x8Mul | I32x4Mul | I64x2Mul => self.ins().imul(a, b),
            I8x16Neg | I16x8Neg | I32x4Neg | I64x2Neg => self.ins().ineg(a),
            I8x16Abs | I16x8Abs | I32x4Abs | I64x2Abs => self.ins().iabs(a),
            I8x16MinS | I16x8MinS | I32x4MinS => self.ins().smin(a, b),
            I8x16MinU | I16x8MinU | I32x4MinU => self.ins().umin(a, b),
            I8x16MaxS | I16x8MaxS | I32x4MaxS => self.ins().smax(a, b),
            I8x16MaxU | I16x8MaxU | I32x4MaxU => self.ins().umax(a, b),
            I8x16AddSatS | I16x8AddSatS => self.ins().sadd_sat(a, b),
            I8x16AddSatU | I16x8AddSatU => self.ins().uadd_sat(a, b),
            I8x16SubSatS | I16x8SubSatS => self.ins().ssub_sat(a, b),
            I8x16SubSatU | I16x8SubSatU => self.ins().usub_sat(a, b),
            I8x16AvgrU | I16x8AvgrU => self.ins().avg_round(a, b),
            I8x16Popcnt => self.ins().popcnt(a),
            I16x8Q15MulrSatS => self.ins().sqmul_round_sat(a, b),
            I8x16Shl | I16x8Shl | I32x4Shl | I64x2Shl => self.ins().ishl(a, b),
            I8x16ShrS | I16x8ShrS | I32x4ShrS | I64x2ShrS => self.ins().sshr(a, b),
            I8x16ShrU | I16x8ShrU | I32x4ShrU | I64x2ShrU => self.ins().ushr(a, b),

            F32x4Add | F64x2Add => self.ins().fadd(a, b),
            F32x4Sub | F64x2Sub => self.ins().fsub(a, b),
            F32x4Mul | F64x2Mul => self.ins().fmul(a, b),
            F32x4Div | F64x2Div => self.ins().fdiv(a, b),
            F32x4Min | F64x2Min => self.ins().fmin(a, b),
            F32x4Max | F64x2Max => self.ins().fmax(a, b),
            F32x4PMin | F64x2PMin => self.second_if_less(b, a, [a, b]),
            F32x4PMax | F64x2PMax => self.second_if_less(a, b, [a, b]),
            F32x4Neg | F64x2Neg => self.ins().fneg(a),
            F32x4Abs | F64x2Abs => self.ins().fabs(a),
            F32x4Sqrt | F64x2Sqrt => self.ins().sqrt(a),
            F32x4Ceil | F64x2Ceil => self.ins().ceil(a),
            F32x4Floor | F64x2Floor => self.ins().floor(a),
            F32x4Trunc | F64x2Trunc => self.ins().trunc(a),
            F32x4Nearest | F64x2Nearest => self.ins().nearest(a),
            F32x4RelaxedMadd | F64x2RelaxedMadd => {
                let product = self.ins().fmul(a, b);
                self.ins().fadd(product, c)
            }
            F32x4RelaxedNmadd | F64x2RelaxedNmadd => {
                let product = self.ins().fmul(a, b);
                self.ins().fsub(c, product)
            }

            I8x16NarrowI16x8S | I16x8NarrowI32x4S => self.ins().snarrow(a, b),
            I8x16NarrowI16x8U | I16x8NarrowI32x4U => self.ins().unarrow(a, b),
            I16x8ExtendLowI8x16S | I32x4ExtendLowI16x8S | I64x2ExtendLowI32x4S => self.widen(Half::Low, a),
            I16x8ExtendHighI8x16S | I32x4ExtendHighI16x8S | I64x2ExtendHighI32x4S => self.widen(Half::High, a),
            I16x8ExtendLowI8x16U | I32x4ExtendLowI16x8U | I64x2ExtendLowI32x4U => self.widen(Half::LowUnsigned, a),
            I16x8ExtendHighI8x16U | I32x4ExtendHighI16x8U | I64x2ExtendHighI32x4U => self.widen(Half::HighUnsigned, a),
            I16x8ExtMulLowI8x16S | I32x4ExtMulLowI16x8S | I64x2ExtMulLowI32x4S => self.product(Half::Low, a, b),
            I16x8ExtMulHighI8x16S | I32x4ExtMulHighI16x8S | I64x2ExtMulHighI32x4S => self.product(Half::High, a, b),
            I16x8ExtMulLowI8x16U | I32x4ExtMulLowI16x8U | I64x2ExtMulLowI32x4U => self.product(Half::LowUnsigned, a, b),
            I16x8ExtMulHighI8x16U | I32x4ExtMulHighI16x8U | I64x2ExtMulHighI32x4U => {
                self.product(Half::HighUnsigned, a, b)
            }
            I16x8ExtAddPairwiseI8x16S | I32x4ExtAddPairwiseI16x8S => self.add_pairs(Half::Low, Half::High, a),
            I16x8ExtAddPairwiseI8x16U | I32x4ExtAddPairwiseI16x8U => {
                self.add_pairs(Half::LowUnsigned, Half::HighUnsigned, a)
            }
            I32x4DotI16x8S => {
                let low = self.product(Half::Low, a, b);
                let high = self.product(Half::High, a, b);
                self.ins().iadd_pairwise(low, high)
            }
            I16x8RelaxedDotI8x16I7x16S => self.dot_of_bytes(a, b),
            I32x4RelaxedDotI8x16I7x16AddS => {
                let pairs = self.dot_of_bytes(a, b);
                let fours = self.add_pairs(Half::Low, Half::High, pairs);
                self.ins().iadd(fours, c)
            }

            I32x4TruncSatF32x4S => self.ins().fcvt_to_sint_sat(ty, a),
            I32x4TruncSatF32x4U => self.ins().fcvt_to_uint_sat(ty, a),
            I32x4TruncSatF64x2SZero => {
                let wide = self.ins().fcvt_to_sint_sat(types::I64X2, a);
                let zero = self.typed_constant(types::I64X2, V128::default());
                self.ins().snarrow(wide, zero)
            }
            I32x4TruncSatF64x2UZero => {
                let wide = self.ins().fcvt_to_uint_sat(types::I64X2, a);
                let zero = self.typed_constant(types::I64X2, V128::default());
                self.ins().uunarrow(wide, zero)
            }
            F32x4ConvertI32x4S => self.ins().fcvt_from_sint(ty, a),
            F32x4ConvertI32x4U => self.ins().fcvt_from_uint(ty, a),
            F64x2ConvertLowI32x4S => {
                let wide = self.widen(Half::Low, a);
                self.ins().fcvt_from_sint(ty, wide)
            }
            F64x2ConvertLowI32x4U => {
                let wide = self.widen(Half::LowUnsigned, a);
                self.ins().fcvt_from_uint(ty, wide)
            }
            F32x4DemoteF64x2Zero => self.ins().fvdemote(a),
            F64x2PromoteLowF32x4 => self.ins().fvpromote_low(a),
        }
    }

    fn ins(&mut self) -> impl InstBuilder<'_> {
        self.builder.ins()
    }

    pub(super) fn vector_constant(&mut self, vector: V128) -> Value {
        self.typed_constant(VECTOR, vector)
    }

    fn typed_constant(&mut self, ty: clif::Type, vector: V128) -> Value {
        let constant = self.builder.func.dfg.constants.insert(vector.0[..].into());
        self.ins().vconst(ty, constant)
    }

    fn is_zero(&self, vector: Value) -> bool {
        let Some(InstructionData::UnaryConst { constant_handle, .. }) = self.producer(self.uncast(vector)) else {
            return false;
        };
        self.builder.func.dfg.constants.get(constant_handle).iter().all(|&byte| byte == 0)
    }

    /// The same bits in other lanes, which costs no machine instruction. A plain number stays as it is.
    pub(super) fn reshape(&mut self, value: Value, ty: clif::Type) -> Value {
        if !self.type_of(value).is_vector() {
            return value;
        }
        // Casts there and back would hide from the optimiser where a value comes from.
        let original = self.uncast(value);
        if self.type_of(original) == ty {
            return original;
        }
        self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), original)
    }

    fn uncast(&self, vector: Value) -> Value {
        match self.producer(vector) {
            Some(InstructionData::LoadNoOffset { opcode: Opcode::Bitcast, arg, .. }) => arg,
            _ => vector,
        }
    }

    /// For the calling convention.
    pub(super) fn split(&mut self, vector: Value) -> [Value; 2] {
        let words = self.reshape(vector, types::I64X2);
        [0, 1].map(|lane| self.ins().extractlane(words, lane))
    }

    pub(super) fn join(&mut self, low: Value, high: Value) -> Value {
        let half = self.ins().scalar_to_vector(types::I64X2, low);
        let whole = self.ins().insertlane(half, high, 1);
        self.reshape(whole, VECTOR)
    }

    fn cut_to_lane(&mut self, number: Value, vector: clif::Type) -> Value {
        let lane = vector.lane_type();
        if self.type_of(number) == lane { number } else { self.ins().ireduce(lane, number) }
    }

    /// In each lane, the second of `choices` if `left < right`, and else the first.
    fn second_if_less(&mut self, left: Value, right: Value, [first, second]: [Value; 2]) -> Value {
        let is_less = self.ins().fcmp(FloatCC::LessThan, left, right);
        let mask = self.reshape(is_less, self.type_of(first));
        self.ins().bitselect(mask, second, first)
    }

    fn widen(&mut self, half: Half, vector: Value) -> Value {
        match half {
            Half::Low => self.ins().swiden_low(vector),
            Half::High => self.ins().swiden_high(vector),
            Half::LowUnsigned => self.ins().uwiden_low(vector),
            Half::HighUnsigned => self.ins().uwiden_high(vector),
        }
    }

    fn product(&mut self, half: Half, a: Value, b: Value) -> Value {
        let a = self.widen(half, a);
        let b = self.widen(half, b);
        self.ins().imul(a, b)
    }

    fn add_pairs(&mut self, low: Half, high: Half, vector: Value) -> Value {
        let low = self.widen(low, vector);
        let high = self.widen(high, vector);
        self.ins().iadd_pairwise(low, high)
    }

    fn dot_of_bytes(&mut self, a: Value, b: Value) -> Value {
        let [a_even, a_odd] = self.even_and_odd_bytes(a);
        let [b_even, b_odd] = self.even_and_odd_bytes(b);
        let even = self.ins().imul(a_even, b_even);
        let odd = self.ins().imul(a_odd, b_odd);
        self.ins().sadd_sat(even, odd)
    }

    /// Each with its sign extended to 16 bits.
    fn even_and_odd_bytes(&mut self, vector: Value) -> [Value; 2] {
        let eight = self.int32(8);
        let odd_on_top = self.reshape(vector, types::I16X8);
        let even_on_top = self.ins().ishl(odd_on_top, eight);
        [even_on_top, odd_on_top].map(|on_top| self.ins().sshr(on_top, eight))
    }
}
