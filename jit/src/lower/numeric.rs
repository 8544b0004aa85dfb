//! The CLIF for each operation in the instruction table.

use super::Lowering;
use super::signatures::clif_type;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, Value, types};
use reprise_bytecode::{BinaryOp, UnaryOp};

impl Lowering<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        use UnaryOp::*;
        let ty = clif_type(op.result());
        let ins = self.builder.ins();
        match op {
            I32Eqz | I64Eqz => {
                let is_zero = ins.icmp_imm_u(IntCC::Equal, a, 0);
                self.builder.ins().uextend(ty, is_zero)
            }
            I32Clz | I64Clz => ins.clz(a),
            I32Ctz | I64Ctz => ins.ctz(a),
            I32Popcnt | I64Popcnt => ins.popcnt(a),
            I32Extend8S | I64Extend8S => self.sign_extend(a, types::I8, ty),
            I32Extend16S | I64Extend16S => self.sign_extend(a, types::I16, ty),
            I64Extend32S => self.sign_extend(a, types::I32, ty),
            F32Abs | F64Abs => ins.fabs(a),
            F32Neg | F64Neg => ins.fneg(a),
            F32Sqrt | F64Sqrt => ins.sqrt(a),
            F32Ceil | F64Ceil => ins.ceil(a),
            F32Floor | F64Floor => ins.floor(a),
            F32Trunc | F64Trunc => ins.trunc(a),
            F32Nearest | F64Nearest => ins.nearest(a),
            I32WrapI64 => ins.ireduce(ty, a),
            I64ExtendI32S => ins.sextend(ty, a),
            I64ExtendI32U => ins.uextend(ty, a),
            I32TruncF32S | I32TruncF64S | I64TruncF32S | I64TruncF64S => ins.fcvt_to_sint(ty, a),
            I32TruncF32U | I32TruncF64U | I64TruncF32U | I64TruncF64U => ins.fcvt_to_uint(ty, a),
            I32TruncSatF32S | I32TruncSatF64S | I64TruncSatF32S | I64TruncSatF64S => ins.fcvt_to_sint_sat(ty, a),
            I32TruncSatF32U | I32TruncSatF64U | I64TruncSatF32U | I64TruncSatF64U => ins.fcvt_to_uint_sat(ty, a),
            F32ConvertI32S | F32ConvertI64S | F64ConvertI32S | F64ConvertI64S => ins.fcvt_from_sint(ty, a),
            F32ConvertI32U | F32ConvertI64U | F64ConvertI32U | F64ConvertI64U => ins.fcvt_from_uint(ty, a),
            F32DemoteF64 => ins.fdemote(ty, a),
            F64PromoteF32 => ins.fpromote(ty, a),
            I32ReinterpretF32 | I64ReinterpretF64 | F32ReinterpretI32 | F64ReinterpretI64 => {
                ins.bitcast(ty, MemFlagsData::new(), a)
            }
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        use BinaryOp::*;
        let ins = self.builder.ins();
        let result = match op {
            I32Add | I64Add => ins.iadd(a, b),
            I32Sub | I64Sub => ins.isub(a, b),
            I32Mul | I64Mul => ins.imul(a, b),
            I32DivS | I64DivS => ins.sdiv(a, b),
            I32DivU | I64DivU => ins.udiv(a, b),
            I32RemS | I64RemS => ins.srem(a, b),
            I32RemU | I64RemU => ins.urem(a, b),
            I32And | I64And => ins.band(a, b),
            I32Or | I64Or => ins.bor(a, b),
            I32Xor | I64Xor => ins.bxor(a, b),
            I32Shl | I64Shl => ins.ishl(a, b),
            I32ShrS | I64ShrS => ins.sshr(a, b),
            I32ShrU | I64ShrU => ins.ushr(a, b),
            I32Rotl | I64Rotl => ins.rotl(a, b),
            I32Rotr | I64Rotr => ins.rotr(a, b),
            I32Eq | I64Eq => ins.icmp(IntCC::Equal, a, b),
            I32Ne | I64Ne => ins.icmp(IntCC::NotEqual, a, b),
            I32LtS | I64LtS => ins.icmp(IntCC::SignedLessThan, a, b),
            I32LtU | I64LtU => ins.icmp(IntCC::UnsignedLessThan, a, b),
            I32LeS | I64LeS => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            I32LeU | I64LeU => ins.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            I32GtS | I64GtS => ins.icmp(IntCC::SignedGreaterThan, a, b),
            I32GtU | I64GtU => ins.icmp(IntCC::UnsignedGreaterThan, a, b),
            I32GeS | I64GeS => ins.icmp(IntCC::SignedGreaterThanOrEqual, a, b),
            I32GeU | I64GeU => ins.icmp(IntCC::UnsignedGreaterThanOrEqual, a, b),
            F32Add | F64Add => ins.fadd(a, b),
            F32Sub | F64Sub => ins.fsub(a, b),
            F32Mul | F64Mul => ins.fmul(a, b),
            F32Div | F64Div => ins.fdiv(a, b),
            F32Min | F64Min => ins.fmin(a, b),
            F32Max | F64Max => ins.fmax(a, b),
            F32Copysign | F64Copysign => ins.fcopysign(a, b),
            F32Eq | F64Eq => ins.fcmp(FloatCC::Equal, a, b),
            F32Ne | F64Ne => ins.fcmp(FloatCC::NotEqual, a, b),
            F32Lt | F64Lt => ins.fcmp(FloatCC::LessThan, a, b),
            F32Le | F64Le => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            F32Gt | F64Gt => ins.fcmp(FloatCC::GreaterThan, a, b),
            F32Ge | F64Ge => ins.fcmp(FloatCC::GreaterThanOrEqual, a, b),
        };
        // Cranelift's comparisons give a byte.
        if self.type_of(result) == types::I8 { self.builder.ins().uextend(types::I32, result) } else { result }
    }

    fn sign_extend(&mut self, value: Value, from: clif::Type, to: clif::Type) -> Value {
        let narrow = self.builder.ins().ireduce(from, value);
        self.builder.ins().sextend(to, narrow)
    }
}
