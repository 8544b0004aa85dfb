//! The templates for vectors, which always live in their slots. The runtime evaluates all but the commonest operations.

use super::emitter::{Emitter, transfer};
use super::frame::WORD;
use crate::assembler::{Address, Condition, Size};
use reprise_abi::Helper;
use reprise_bytecode::{Operand, Reg, VectorOp};

impl Emitter<'_> {
    pub fn vector(&mut self, op: VectorOp, dst: Reg, args: &[Operand]) {
        let to = self.frame.slot(dst);
        if op == VectorOp::V128Const {
            return self.write_words(to, &self.words(args));
        }
        let is_done = match *args {
            [Operand::Reg(a), Operand::Reg(b)] => self.asm.vector(op, to, self.frame.slot(a), self.frame.slot(b)),
            _ => false,
        };
        if !is_done {
            self.evaluate_vector(op, dst, args);
        }
        if op.is_float_arithmetic() {
            let lanes = op.result().lanes();
            let size = if lanes == 2 { Size::Bits64 } else { Size::Bits32 };
            for lane in 0..lanes {
                self.make_nan_exact(size, to.plus(lane * 2 * WORD / lanes));
            }
        }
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
