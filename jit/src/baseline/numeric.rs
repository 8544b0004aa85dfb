//! The templates for arithmetic, comparisons and conversions. The runtime evaluates any operation that has none.

use super::emitter::{Emitter, constant};
use crate::assembler::Register::{A, B};
use crate::assembler::{Address, Condition, Division, FloatOp, FloatTest, Input, IntegerOp, Place, Sign, Size, Zeros};
use reprise_abi::{Helper, Trap};
use reprise_bytecode::nans::{NAN_32, NAN_64};
use reprise_bytecode::{BinaryOp, Inst, Operand, Reg, UnaryOp, Value};

impl Emitter<'_> {
    pub fn unary(&mut self, op: UnaryOp, dst: Reg, a: Operand) {
        use UnaryOp::*;
        let size = self.size(a);
        match op {
            I32Eqz | I64Eqz => self.compare_integers(Condition::Eq, dst, a, Operand::Const(Value::from(0))),
            I32Clz | I64Clz => self.count_zeros(Zeros::Leading, dst, a),
            I32Ctz | I64Ctz => self.count_zeros(Zeros::Trailing, dst, a),
            I32Extend8S | I64Extend8S => self.extend(Sign::Signed, dst, Size::Bits8, self.input(a)),
            I32Extend16S | I64Extend16S => self.extend(Sign::Signed, dst, Size::Bits16, self.input(a)),
            I64Extend32S | I64ExtendI32S => self.extend(Sign::Signed, dst, Size::Bits32, self.input(a)),
            I32WrapI64 | I64ExtendI32U => self.extend(Sign::Unsigned, dst, Size::Bits32, self.input(a)),
            I32ReinterpretF32 | I64ReinterpretF64 => self.assign(dst, self.input(a)),
            F32ReinterpretI32 | F64ReinterpretI64 => self.assign(dst, self.input(a)),
            F32Abs | F64Abs => self.integer(IntegerOp::And, dst, a, Input::Constant(sign_bit(size) - 1)),
            F32Neg | F64Neg => self.integer(IntegerOp::Xor, dst, a, Input::Constant(sign_bit(size))),
            F32Sqrt | F64Sqrt => self.asm.square_root(size, self.frame.slot(dst), self.input(a)),
            F32DemoteF64 | F64PromoteF32 => self.asm.convert_float(size, self.frame.slot(dst), self.input(a)),
            F32ConvertI32S | F64ConvertI32S => self.integer_to_float(Sign::Signed, dst, a),
            F32ConvertI64S | F64ConvertI64S => self.integer_to_float(Sign::Signed, dst, a),
            F32ConvertI32U | F64ConvertI32U => self.integer_to_float(Sign::Unsigned, dst, a),
            _ => self.evaluate(Helper::Unary, op as u32, dst, &[a]),
        }
        if op.is_float_arithmetic() {
            self.make_nan_exact(self.size(Operand::Reg(dst)), self.frame.slot(dst));
        }
    }

    pub fn binary(&mut self, op: BinaryOp, dst: Reg, a: Operand, b: Operand) {
        use BinaryOp::*;
        let right = self.input(b);
        match op {
            I32Add | I64Add => self.integer(IntegerOp::Add, dst, a, right),
            I32Sub | I64Sub => self.integer(IntegerOp::Sub, dst, a, right),
            I32Mul | I64Mul => self.integer(IntegerOp::Mul, dst, a, right),
            I32And | I64And => self.integer(IntegerOp::And, dst, a, right),
            I32Or | I64Or => self.integer(IntegerOp::Or, dst, a, right),
            I32Xor | I64Xor => self.integer(IntegerOp::Xor, dst, a, right),
            I32Shl | I64Shl => self.integer(IntegerOp::Shl, dst, a, right),
            I32ShrS | I64ShrS => self.integer(IntegerOp::ShrS, dst, a, right),
            I32ShrU | I64ShrU => self.integer(IntegerOp::ShrU, dst, a, right),
            I32Rotl | I64Rotl => self.integer(IntegerOp::Rotl, dst, a, right),
            I32Rotr | I64Rotr => self.integer(IntegerOp::Rotr, dst, a, right),
            I32DivS | I64DivS => self.divide(Division::Quotient, Sign::Signed, dst, a, b),
            I32DivU | I64DivU => self.divide(Division::Quotient, Sign::Unsigned, dst, a, b),
            I32RemS | I64RemS => self.divide(Division::Remainder, Sign::Signed, dst, a, b),
            I32RemU | I64RemU => self.divide(Division::Remainder, Sign::Unsigned, dst, a, b),
            I32Eq | I64Eq => self.compare_integers(Condition::Eq, dst, a, b),
            I32Ne | I64Ne => self.compare_integers(Condition::Ne, dst, a, b),
            I32LtS | I64LtS => self.compare_integers(Condition::LtS, dst, a, b),
            I32LtU | I64LtU => self.compare_integers(Condition::LtU, dst, a, b),
            I32LeS | I64LeS => self.compare_integers(Condition::LeS, dst, a, b),
            I32LeU | I64LeU => self.compare_integers(Condition::LeU, dst, a, b),
            I32GtS | I64GtS => self.compare_integers(Condition::GtS, dst, a, b),
            I32GtU | I64GtU => self.compare_integers(Condition::GtU, dst, a, b),
            I32GeS | I64GeS => self.compare_integers(Condition::GeS, dst, a, b),
            I32GeU | I64GeU => self.compare_integers(Condition::GeU, dst, a, b),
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
            _ => self.evaluate(Helper::Binary, op as u32, dst, &[a, b]),
        }
        if op.is_float_arithmetic() {
            self.make_nan_exact(self.size(a), self.frame.slot(dst));
        }
    }

    /// Has the runtime apply this row of the instruction table.
    fn evaluate(&mut self, helper: Helper, row: u32, dst: Reg, operands: &[Operand]) {
        let mut args = self.words(operands);
        args.insert(0, row.into());
        self.call_helper(helper, &args);
        self.assign(dst, A);
    }

    pub fn select(&mut self, dst: Reg, [condition, if_true, if_false]: [Operand; 3]) {
        self.compare(condition, constant(0));
        if self.size(if_true) == Size::Bits128 {
            return self.select_vector(dst, if_true, if_false);
        }
        self.copy(A, if_false);
        self.asm.copy_if(Condition::Ne, self.size(if_true), A, self.input(if_true));
        self.assign(dst, A);
    }

    fn integer(&mut self, op: IntegerOp, dst: Reg, a: Operand, b: Input) {
        // Putting `a` in the home of `dst` must do no harm to `b`.
        let work = if b == self.frame.home(dst).into() { A } else { self.workplace(dst) };
        self.copy(work, a);
        self.asm.integer(op, self.size(a), work, b);
        self.assign(dst, work);
    }

    fn divide(&mut self, division: Division, sign: Sign, dst: Reg, a: Operand, b: Operand) {
        let size = self.size(a);
        self.copy(A, a);
        self.copy(B, b);
        let minus_one = Input::Constant(u64::MAX);
        let is_positive = matches!(b, Operand::Const(value) if (1..sign_bit(size)).contains(&value.bits()));
        if !is_positive {
            self.asm.compare(size, B.into(), constant(0));
            self.trap_if(Condition::Eq, Trap::DivisionByZero);
        }
        if !is_positive && sign == Sign::Signed {
            // The least number over -1 has no quotient. Its remainder is the same as over 1.
            self.asm.compare(size, B.into(), minus_one);
            let is_ordinary = self.asm.skip_if(Condition::Ne);
            if division == Division::Quotient {
                self.asm.compare(size, A.into(), Input::Constant(sign_bit(size)));
                self.trap_if(Condition::Eq, Trap::IntegerOverflow);
            } else {
                self.asm.copy(size, B.into(), constant(1));
            }
            self.asm.end_skip(is_ordinary);
        }
        self.asm.divide(division, sign, size);
        self.assign(dst, A);
    }

    fn count_zeros(&mut self, zeros: Zeros, dst: Reg, a: Operand) {
        self.asm.count_zeros(zeros, self.size(a), A, self.input(a));
        self.assign(dst, A);
    }

    pub fn extend(&mut self, sign: Sign, dst: Reg, from_size: Size, from: Input) {
        let work = self.workplace(dst);
        self.asm.extend(sign, self.size(Operand::Reg(dst)), work, from_size, from);
        self.assign(dst, work);
    }

    fn compare_integers(&mut self, condition: Condition, dst: Reg, a: Operand, b: Operand) {
        self.compare(a, self.input(b));
        if self.is_only_branched_on(dst) {
            self.in_flags = Some(condition);
            return;
        }
        let work = self.workplace(dst);
        self.asm.set_if(condition, work);
        self.assign(dst, work);
    }

    /// Whether the next instruction branches on this one's result, which nothing else reads.
    fn is_only_branched_on(&self, dst: Reg) -> bool {
        let next = self.bci.next();
        let Inst::BrIf { cond, target, .. } = *self.code.inst(next) else {
            return false;
        };
        let is_read_later = self.usage.is_live_before(target, dst) || self.usage.is_live_before(next.next(), dst);
        let is_profiled = !self.layout.value_sites(next).is_empty();
        cond == Operand::Reg(dst) && !self.is_target(next) && !is_read_later && !is_profiled
    }

    fn float(&mut self, op: FloatOp, dst: Reg, a: Operand, b: Operand) {
        self.asm.float(op, self.size(a), self.frame.slot(dst), self.input(a), self.input(b));
    }

    fn compare_floats(&mut self, test: FloatTest, dst: Reg, a: Operand, b: Operand) {
        let work = self.workplace(dst);
        self.asm.compare_floats(test, self.size(a), work, self.input(a), self.input(b));
        self.assign(dst, work);
    }

    fn integer_to_float(&mut self, sign: Sign, dst: Reg, a: Operand) {
        self.asm.extend(sign, Size::Bits64, A, self.size(a), self.input(a));
        self.asm.integer_to_float(self.size(Operand::Reg(dst)), self.frame.slot(dst), A);
    }

    /// For `exact-nans`, after an operation that may have left any NaN there. Only a NaN is unequal to itself.
    pub fn make_nan_exact(&mut self, size: Size, float: Address) {
        if !self.request.options.backend.exact_nans {
            return;
        }
        self.asm.compare_floats(FloatTest::NotEqual, size, A, float.into(), float.into());
        self.asm.compare(Size::Bits32, A.into(), constant(0));
        let is_number = self.asm.skip_if(Condition::Eq);
        let nan = if size == Size::Bits64 { NAN_64 } else { NAN_32.into() };
        self.asm.copy(size, Place::Memory(float), Input::Constant(nan));
        self.asm.end_skip(is_number);
    }
}

fn sign_bit(size: Size) -> u64 {
    if size == Size::Bits64 { 1 << 63 } else { 1 << 31 }
}
