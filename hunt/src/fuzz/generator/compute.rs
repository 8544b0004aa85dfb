//! Statements that compute. They draw from the instruction tables, so a new operation is tried at once.

use super::layout;
use super::writer::{Writer, commas, emit};
use crate::fuzz::edges;
use reprise_bytecode::{BinaryOp, Immediate, Type, UnaryOp, VectorOp};

/// Operations that an optimiser may derive from one another.
const RELATED: [&[&str]; 5] = [
    &["div", "rem", "divu", "remu"],
    &["add", "sub", "mul"],
    &["and", "or", "xor"],
    &["shl", "shr", "shru", "rotl", "rotr"],
    &["eq", "ne", "lt", "le", "gt", "ge", "ltu", "leu", "gtu", "geu"],
];

impl Writer<'_> {
    fn binary_op(&mut self, is_wanted: impl Fn(BinaryOp) -> bool) -> BinaryOp {
        self.pick_where(BinaryOp::ALL, |mix, op| mix.has(op.operand()) && is_wanted(op))
    }

    pub fn binary(&mut self) {
        let op = self.binary_op(|_| true);
        let ty = op.operand();
        let a = self.operand(ty);
        let b = if op.can_trap() { self.divisor(ty) } else { self.operand(ty) };
        self.assign(op.result(), &format!("{}.{ty} {a}, {b}", op.mnemonic()));
    }

    /// The right side of an assignment that compares two values.
    pub fn comparison(&mut self) -> String {
        let op = self.binary_op(|op| RELATED[4].contains(&op.mnemonic()));
        let ty = op.operand();
        format!("{}.{ty} {}, {}", op.mnemonic(), self.reg(ty), self.operand(ty))
    }

    fn constant_divisor(&mut self, ty: Type) -> String {
        loop {
            let constant = self.constant(ty);
            if constant != "0" && constant != "-1" {
                return constant;
            }
        }
    }

    /// One that no division traps on.
    fn divisor(&mut self, ty: Type) -> String {
        if self.one_in(2) {
            return self.constant_divisor(ty);
        }
        let divisor = self.special(&format!("d_{ty}"), ty, String::new());
        emit!(self, "{divisor} = or {}, 1", self.reg(ty));
        emit!(self, "{divisor} = and {divisor}, -3");
        divisor
    }

    pub fn unary(&mut self) {
        let op = self.pick_where(UnaryOp::ALL, |mix, op| mix.has(op.operand()) && mix.has(op.result()));
        let ty = op.operand();
        let mut a = self.operand(ty);
        if op.can_trap() {
            a = self.made_to_fit(op, &a);
        }
        self.assign(op.result(), &format!("{}.{ty} {a}", op.mnemonic()));
    }

    /// A float that the conversion does not trap on. It is the operand itself, if that fits.
    fn made_to_fit(&mut self, op: UnaryOp, operand: &str) -> String {
        let ty = op.operand();
        let is_unsigned = op.mnemonic().starts_with("to_u");
        let bits = if op.result() == Type::I64 { 64 } else { 32 };
        let limit = 2_f64.powi(if is_unsigned { bits } else { bits - 1 });
        let fitting = self.special(&format!("fit_{ty}"), ty, String::new());
        emit!(self, "c = lt.{ty} {operand}, {limit:?}");
        emit!(self, "k = gt.{ty} {operand}, {:?}", if is_unsigned { -1.0 } else { -limit });
        emit!(self, "c = and c, k");
        emit!(self, "{fitting} = select c, {operand}, 2.5");
        fitting
    }

    /// Related operations on the same two values, sometimes the other way round.
    pub fn siblings(&mut self) {
        let ty = self.integer_type();
        let related = self.pick(&RELATED);
        let divides = related == RELATED[0];
        let a = self.special(&format!("a_{ty}"), ty, String::new());
        let b = self.special(&format!("b_{ty}"), ty, String::new());
        emit!(self, "{a} = {}", self.operand(ty));
        emit!(self, "{b} = {}", if divides { self.divisor(ty) } else { self.operand(ty) });
        for _ in 0..self.rng.u8(2..=4) {
            let op = self.binary_op(|op| op.operand() == ty && related.contains(&op.mnemonic()));
            let operands = if !divides && self.one_in(4) { [&b, &a] } else { [&a, &b] };
            self.assign(op.result(), &format!("{}.{ty} {}", op.mnemonic(), commas(operands)));
        }
    }

    /// An operation that the compiler can do itself.
    pub fn constants(&mut self) {
        let op = self.binary_op(|_| true);
        let ty = op.operand();
        let a = self.constant(ty);
        let b = if op.can_trap() { self.constant_divisor(ty) } else { self.constant(ty) };
        self.assign(op.result(), &format!("{}.{ty} {a}, {b}", op.mnemonic()));
    }

    pub fn select(&mut self) {
        let ty = self.any_type();
        let condition = self.condition();
        let choices = self.operands(&[ty, ty]);
        self.assign(ty, &format!("select {condition}, {choices}"));
    }

    pub fn copy(&mut self) {
        let ty = self.any_type();
        let source = if self.one_in(3) { self.literal(ty) } else { self.reg(ty) };
        self.assign(ty, &source);
    }

    /// Registers change places. In a loop, that makes a cycle of its header's parameters.
    pub fn rotation(&mut self) {
        let ty = self.any_type();
        let spare = self.special(&format!("a_{}", layout::stem(ty)), ty, String::new());
        let mut vacant = spare.clone();
        for _ in 0..self.rng.u8(2..=4) {
            let next = self.reg(ty);
            emit!(self, "{vacant} = {next}");
            vacant = next;
        }
        emit!(self, "{vacant} = {spare}");
    }

    /// A value at an edge that the compiler cannot know. Arithmetic alone would soon leave only noise and zeroes.
    pub fn fresh(&mut self, ty: Type) {
        if let Type::Ref(_) = ty {
            self.fresh_reference(ty);
            return;
        }
        let dst = self.reg(ty);
        let clock = self.clock();
        for line in layout::load_edge(&dst, ty, &clock, &mut self.rng).lines() {
            self.line(line);
        }
    }

    pub fn vector(&mut self) {
        let op = if self.one_in(10) { VectorOp::V128Const } else { self.pick(VectorOp::ALL) };
        let mut operands: Vec<String> = op.inputs().iter().map(|input| self.operand(input.ty())).collect();
        match op.immediate() {
            Immediate::None => {}
            Immediate::Lane => operands.push(self.rng.usize(..op.inputs()[0].lanes()).to_string()),
            Immediate::Literal if op == VectorOp::I8x16Shuffle => {
                operands.push(edges::shuffle(&mut self.rng).to_string())
            }
            Immediate::Literal => operands.push(edges::vector(&mut self.rng).to_string()),
        }
        self.assign(op.result().ty(), &format!("{} {}", op.mnemonic(), commas(operands)));
    }
}
