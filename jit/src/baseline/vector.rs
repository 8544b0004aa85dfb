//! The templates for vectors, which always live in their slots. The runtime evaluates all but the commonest operations.

use super::emitter::{Emitter, size_of_bytes, transfer};
use crate::assembler::{Address, Condition, Input, Size};
use reprise_abi::Helper;
use reprise_bytecode::{Operand, Reg, Shape, V128, VectorOp};

impl Emitter<'_> {
    pub fn vector(&mut self, op: VectorOp, dst: Reg, args: &[Operand]) {
        if !self.vector_template(op, dst, args) {
            self.evaluate_vector(op, dst, args);
        }
        if op.is_float_arithmetic() {
            let shape = op.result();
            for index in 0..shape.lanes() {
                self.make_nan_exact(size_of_bytes(lane_bytes(shape)), self.lane(dst, shape, index as u64));
            }
        }
    }

    /// Returns false if there is none. A lane is only a part of a slot, so plain copies can move it.
    fn vector_template(&mut self, op: VectorOp, dst: Reg, args: &[Operand]) -> bool {
        use VectorOp::*;
        let to = self.frame.slot(dst);
        match (op, args) {
            (V128Const, _) => self.write_words(to, &self.words(args)),
            (I32x4Splat | I64x2Splat | F32x4Splat | F64x2Splat, &[value]) => {
                for index in 0..op.result().lanes() {
                    self.copy(self.lane(dst, op.result(), index as u64), value);
                }
            }
            (
                I32x4ExtractLane | I64x2ExtractLane | F32x4ExtractLane | F64x2ExtractLane,
                &[Operand::Reg(a), Operand::Const(index)],
            ) => {
                self.assign(dst, self.lane(a, op.inputs()[0], index.bits()));
            }
            (
                I16x8Shl | I16x8ShrS | I16x8ShrU | I32x4Shl | I32x4ShrS | I32x4ShrU,
                &[Operand::Reg(a), Operand::Const(count)],
            ) => {
                let count = count.bits() % (8 * lane_bytes(op.result()) as u64);
                return self.asm.vector(op, to, self.frame.slot(a), Input::Constant(count));
            }
            (_, &[Operand::Reg(a), Operand::Reg(b)]) if self.size(Operand::Reg(b)) == Size::Bits128 => {
                return self.asm.vector(op, to, self.frame.slot(a), self.frame.slot(b).into());
            }
            _ => return false,
        }
        true
    }

    fn lane(&self, vector: Reg, shape: Shape, index: u64) -> Address {
        self.frame.slot(vector).plus(lane_bytes(shape) * index as usize)
    }

    fn evaluate_vector(&mut self, op: VectorOp, dst: Reg, args: &[Operand]) {
        let (inputs, immediate) = args.split_at(op.inputs().len());
        for (index, &input) in inputs.iter().enumerate() {
            self.copy(vector_argument(index), input);
        }
        self.write_words(vector_argument(inputs.len()), &self.words(immediate));
        self.call_helper(Helper::Vector, &[(op as u32).into()]);
        self.assign(dst, vector_argument(0));
    }

    /// The flags say "equal" if the condition is false. `dst` may be either operand, so it is written last.
    pub fn select_vector(&mut self, dst: Reg, if_true: Operand, if_false: Operand) {
        let chosen = self.frame.spare(0);
        self.copy(chosen, if_false);
        let is_false = self.asm.skip_if(Condition::Eq);
        self.copy(chosen, if_true);
        self.asm.end_skip(is_false);
        self.assign(dst, chosen);
    }
}

/// Each has two transfer slots, even if it is a plain number.
fn vector_argument(index: usize) -> Address {
    transfer(2 * index)
}

fn lane_bytes(shape: Shape) -> usize {
    size_of::<V128>() / shape.lanes()
}
