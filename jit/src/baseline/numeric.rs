//! The templates for arithmetic, comparisons and conversions.

use super::emitter::{Emitter, constant, immediate, size_of_type};
use super::frame::SPARE;
use super::scope::{runtime_evaluates_binary, runtime_evaluates_unary};
use crate::arch::assembler::Gpr::{self, *};
use crate::arch::assembler::{Arithmetic, Condition, FloatOp, FloatTest, Place, Shift, Size};
use reprise_abi::{Helper, Trap};
use reprise_bytecode::nans::{NAN_32, NAN_64};
use reprise_bytecode::{BinaryOp, Inst, Operand, Reg, UnaryOp};

impl Emitter<'_> {
    pub fn unary(&mut self, op: UnaryOp, dst: Reg, a: Operand) {
        use UnaryOp::*;
        if runtime_evaluates_unary(op) {
            return self.call_helper(Helper::Unary, &[constant(op as u32), a], Some(dst));
        }
        let size = self.size(a);
        let bits = if size == Size::Bits64 { 64 } else { 32 };
        let sign_bit = 1 << (bits - 1);
        match op {
            I32Eqz | I64Eqz => {
                self.compare_with_zero(a);
                self.conclude(Condition::Equal, dst);
            }
            // For a bit's number n, `n ^ (bits - 1)` is `bits - 1 - n`.
            I32Clz | I64Clz => {
                let place = self.in_place(a, Rax);
                self.asm.highest_bit(size, Rax, place);
                self.if_no_bit_is_set(2 * bits - 1);
                self.asm.arithmetic_immediate(Arithmetic::Xor, size, Rax, bits as i32 - 1);
                self.assign(dst, Rax);
            }
            I32Ctz | I64Ctz => {
                let place = self.in_place(a, Rax);
                self.asm.lowest_bit(size, Rax, place);
                self.if_no_bit_is_set(bits);
                self.assign(dst, Rax);
            }
            I32Extend8S | I64Extend8S => self.sign_extend(dst, a, Size::Bits8),
            I32Extend16S | I64Extend16S => self.sign_extend(dst, a, Size::Bits16),
            I64Extend32S | I64ExtendI32S => self.sign_extend(dst, a, Size::Bits32),
            I32WrapI64 | I64ExtendI32U => {
                let place = self.in_place(a, Rax);
                let work = self.workplace(dst);
                self.asm.load(Size::Bits32, work, place);
                self.assign(dst, work);
            }
            I32ReinterpretF32 | I64ReinterpretF64 | F32ReinterpretI32 | F64ReinterpretI64 => {
                self.copy(self.frame.home(dst), a);
            }
            F32Abs | F64Abs => self.mask(Arithmetic::And, dst, a, sign_bit - 1),
            F32Neg | F64Neg => self.mask(Arithmetic::Xor, dst, a, sign_bit),
            F32Sqrt | F64Sqrt => self.float(FloatOp::Sqrt, dst, a, a),
            F32DemoteF64 | F64PromoteF32 => self.float(FloatOp::Convert, dst, a, a),
            F32ConvertI32S | F64ConvertI32S => {
                self.fetch(Rax, a);
                self.asm.load_signed(Size::Bits64, Rax, Size::Bits32, Rax.into());
                self.rax_to_float(dst);
            }
            F32ConvertI32U | F64ConvertI32U | F32ConvertI64S | F64ConvertI64S => {
                self.fetch(Rax, a);
                self.rax_to_float(dst);
            }
            other => unreachable!("{other:?} has no template, so the runtime must evaluate it"),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, dst: Reg, a: Operand, b: Operand) {
        use BinaryOp::*;
        if runtime_evaluates_binary(op) {
            return self.call_helper(Helper::Binary, &[constant(op as u32), a, b], Some(dst));
        }
        match op {
            I32Add | I64Add => self.arithmetic(Arithmetic::Add, dst, a, b),
            I32Sub | I64Sub => self.arithmetic(Arithmetic::Sub, dst, a, b),
            I32And | I64And => self.arithmetic(Arithmetic::And, dst, a, b),
            I32Or | I64Or => self.arithmetic(Arithmetic::Or, dst, a, b),
            I32Xor | I64Xor => self.arithmetic(Arithmetic::Xor, dst, a, b),
            I32Mul | I64Mul => self.multiply(dst, a, b),
            I32DivS | I64DivS => self.divide(dst, a, b, Sign::Signed, QUOTIENT),
            I32DivU | I64DivU => self.divide(dst, a, b, Sign::Unsigned, QUOTIENT),
            I32RemS | I64RemS => self.divide(dst, a, b, Sign::Signed, REMAINDER),
            I32RemU | I64RemU => self.divide(dst, a, b, Sign::Unsigned, REMAINDER),
            I32Shl | I64Shl => self.shift(Shift::Shl, dst, a, b),
            I32ShrS | I64ShrS => self.shift(Shift::Sar, dst, a, b),
            I32ShrU | I64ShrU => self.shift(Shift::Shr, dst, a, b),
            I32Rotl | I64Rotl => self.shift(Shift::Rol, dst, a, b),
            I32Rotr | I64Rotr => self.shift(Shift::Ror, dst, a, b),
            I32Eq | I64Eq => self.compare(Condition::Equal, dst, a, b),
            I32Ne | I64Ne => self.compare(Condition::NotEqual, dst, a, b),
            I32LtS | I64LtS => self.compare(Condition::Less, dst, a, b),
            I32LtU | I64LtU => self.compare(Condition::Below, dst, a, b),
            I32LeS | I64LeS => self.compare(Condition::LessOrEqual, dst, a, b),
            I32LeU | I64LeU => self.compare(Condition::BelowOrEqual, dst, a, b),
            I32GtS | I64GtS => self.compare(Condition::Greater, dst, a, b),
            I32GtU | I64GtU => self.compare(Condition::Above, dst, a, b),
            I32GeS | I64GeS => self.compare(Condition::GreaterOrEqual, dst, a, b),
            I32GeU | I64GeU => self.compare(Condition::AboveOrEqual, dst, a, b),
            F32Add | F64Add => self.float(FloatOp::Add, dst, a, b),
            F32Sub | F64Sub => self.float(FloatOp::Sub, dst, a, b),
            F32Mul | F64Mul => self.float(FloatOp::Mul, dst, a, b),
            F32Div | F64Div => self.float(FloatOp::Div, dst, a, b),
            F32Eq | F64Eq => self.compare_floats(FloatTest::Equal, dst, a, b),
            F32Ne | F64Ne => self.compare_floats(FloatTest::NotEqual, dst, a, b),
            F32Lt | F64Lt => self.compare_floats(FloatTest::Less, dst, a, b),
            F32Le | F64Le => self.compare_floats(FloatTest::LessOrEqual, dst, a, b),
            F32Gt | F64Gt => self.compare_floats(FloatTest::Less, dst, b, a),
            F32Ge | F64Ge => self.compare_floats(FloatTest::LessOrEqual, dst, b, a),
            F32Min | F64Min | F32Max | F64Max | F32Copysign | F64Copysign => unreachable!("the runtime has done it"),
        }
    }

    pub fn select(&mut self, dst: Reg, [condition, if_true, if_false]: [Operand; 3]) {
        self.compare_with_zero(condition);
        self.fetch(Rax, if_false);
        let place = self.in_place(if_true, Rcx);
        self.asm.load_if(Condition::NotEqual, self.size(if_true), Rax, place);
        self.assign(dst, Rax);
    }

    /// Puts `a` where it can become `dst` without harm to `b`.
    fn begin_with(&mut self, dst: Reg, a: Operand, b: Operand) -> Gpr {
        let work = if b == Operand::Reg(dst) { Rax } else { self.workplace(dst) };
        self.fetch(work, a);
        work
    }

    fn apply(&mut self, op: Arithmetic, work: Gpr, b: Operand) {
        if let Some(value) = immediate(b) {
            self.asm.arithmetic_immediate(op, self.size(b), work, value);
        } else {
            let place = self.in_place(b, Rcx);
            self.asm.arithmetic(op, self.size(b), work, place);
        }
    }

    fn arithmetic(&mut self, op: Arithmetic, dst: Reg, a: Operand, b: Operand) {
        let work = self.begin_with(dst, a, b);
        self.apply(op, work, b);
        self.assign(dst, work);
    }

    fn multiply(&mut self, dst: Reg, a: Operand, b: Operand) {
        let work = self.begin_with(dst, a, b);
        let place = self.in_place(b, Rcx);
        self.asm.multiply(self.size(a), work, place);
        self.assign(dst, work);
    }

    /// The machine takes the count modulo the size, as the bytecode does.
    fn shift(&mut self, op: Shift, dst: Reg, a: Operand, b: Operand) {
        let work = self.begin_with(dst, a, b);
        if let Operand::Const(count) = b {
            self.asm.shift(op, self.size(a), work, count.bits() as u8);
        } else {
            self.fetch(Rcx, b);
            self.asm.shift_by_rcx(op, self.size(a), work);
        }
        self.assign(dst, work);
    }

    fn divide(&mut self, dst: Reg, a: Operand, b: Operand, sign: Sign, result: Gpr) {
        let size = self.size(a);
        self.fetch(Rax, a);
        self.fetch(Rcx, b);
        self.asm.arithmetic_immediate(Arithmetic::Cmp, size, Rcx, 0);
        self.trap_if(Condition::Equal, Trap::DivisionByZero);
        if sign == Sign::Signed && result == REMAINDER {
            // The machine faults on the least number over -1. Dividing by 1 instead leaves the same remainder.
            self.asm.load_constant(Rdx, 1);
            self.asm.arithmetic_immediate(Arithmetic::Cmp, size, Rcx, -1);
            self.asm.load_if(Condition::Equal, size, Rcx, Rdx.into());
        }
        match sign {
            Sign::Signed => self.asm.spread_sign(size),
            Sign::Unsigned => self.asm.load_constant(Rdx, 0),
        }
        self.may_trap(Trap::IntegerOverflow);
        self.asm.divide(size, sign == Sign::Signed, Rcx);
        self.assign(dst, result);
    }

    fn compare(&mut self, condition: Condition, dst: Reg, a: Operand, b: Operand) {
        let left = self.in_register(a, Rax);
        self.apply(Arithmetic::Cmp, left, b);
        self.conclude(condition, dst);
    }

    /// The flags hold the result of a comparison.
    fn conclude(&mut self, condition: Condition, dst: Reg) {
        if self.is_only_branched_on(dst) {
            self.in_flags = Some(condition);
            return;
        }
        let work = self.workplace(dst);
        self.asm.set_if(condition, Rax);
        self.asm.load_unsigned(work, Size::Bits8, Rax.into());
        self.assign(dst, work);
    }

    /// Whether the next instruction branches on this one's result, which nothing else reads.
    fn is_only_branched_on(&self, dst: Reg) -> bool {
        let next = self.bci + 1;
        let Inst::BrIf { cond, target, .. } = self.code.insts[next as usize] else {
            return false;
        };
        let is_read_later = self.liveness.is_live_before(target, dst) || self.liveness.is_live_before(next + 1, dst);
        cond == Operand::Reg(dst) && !self.is_target(next) && !is_read_later
    }

    fn if_no_bit_is_set(&mut self, result: u64) {
        self.asm.load_constant(Rcx, result);
        self.asm.load_if(Condition::Equal, Size::Bits32, Rax, Rcx.into());
    }

    fn sign_extend(&mut self, dst: Reg, a: Operand, from_size: Size) {
        let work = self.workplace(dst);
        self.fetch(Rax, a);
        self.asm.load_signed(self.size(Operand::Reg(dst)), work, from_size, Rax.into());
        self.assign(dst, work);
    }

    fn mask(&mut self, op: Arithmetic, dst: Reg, a: Operand, mask: u64) {
        self.fetch(Rax, a);
        self.asm.load_constant(Rcx, mask);
        self.asm.arithmetic(op, self.size(a), Rax, Rcx);
        self.assign(dst, Rax);
    }

    /// A float's slot, or the frame's spare word with a constant.
    fn in_memory(&mut self, float: Operand) -> Place {
        if let Operand::Reg(reg) = float {
            return self.frame.slot(reg);
        }
        self.copy(Rsp.at(SPARE), float);
        Rsp.at(SPARE)
    }

    fn load_float(&mut self, float: Operand) {
        let place = self.in_memory(float);
        self.asm.float(FloatOp::Load, self.size(float), place);
    }

    fn store_float(&mut self, dst: Reg) {
        self.asm.float(FloatOp::Store, self.size(Operand::Reg(dst)), self.frame.slot(dst));
    }

    fn float(&mut self, op: FloatOp, dst: Reg, a: Operand, b: Operand) {
        self.load_float(a);
        let place = self.in_memory(b);
        self.asm.float(op, self.size(b), place);
        self.store_float(dst);
    }

    /// For `exact-nans`, after an operation that may have left any NaN in `dst`.
    pub fn replace_nan(&mut self, dst: Reg) {
        let size = self.size(Operand::Reg(dst));
        self.load_float(Operand::Reg(dst));
        self.asm.test_for_nan(size);
        let is_number = self.asm.skip_if(Condition::NoParity);
        self.asm.load_constant(Rax, if size == Size::Bits64 { NAN_64 } else { NAN_32.into() });
        self.asm.store(size, self.frame.slot(dst), Rax);
        self.asm.end_skip(is_number);
    }

    fn compare_floats(&mut self, test: FloatTest, dst: Reg, a: Operand, b: Operand) {
        self.load_float(a);
        let place = self.in_memory(b);
        self.asm.test_floats(test, self.size(b), place);
        self.asm.low_bits_of_float(Rax);
        self.asm.arithmetic_immediate(Arithmetic::And, Size::Bits32, Rax, 1);
        self.assign(dst, Rax);
    }

    fn rax_to_float(&mut self, dst: Reg) {
        self.asm.integer_to_float(size_of_type(self.code.regs[dst.index()]), Rax);
        self.store_float(dst);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Signed,
    Unsigned,
}

/// Where the machine's division leaves them.
const QUOTIENT: Gpr = Rax;
const REMAINDER: Gpr = Rdx;
