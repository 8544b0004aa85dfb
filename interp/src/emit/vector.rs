//! Emits vector operations. Whatever only moves a vector does it in two uops: the low word as if it were an `i64`,
//! and then the high word.

use super::Emitter;
use super::source::Source;
use crate::prepared::Accumulated;
use crate::uops::{Vector, VectorInput};
use reprise_bytecode::{Operand, Reg, Type, V128, VectorOp};

/// From a vector's low word to its high word, in a frame, the context and the memory.
pub const HIGH: u32 = size_of::<u64>() as u32;

impl Emitter<'_> {
    pub(super) fn vector(&mut self, op: VectorOp, dst: Reg, args: &[Operand]) {
        let count = op.inputs().len();
        let mut inputs = [VectorInput::default(); 3];
        for (input, &arg) in inputs.iter_mut().zip(&args[..count]) {
            match arg {
                Operand::Reg(reg) => input.slot = self.slot(reg),
                Operand::Const(value) => input.constant = V128::from_words([value.bits(), 0]),
            }
        }
        if args.len() > count {
            inputs[count].constant = V128::of_immediate(&args[count..]).expect("the verifier has checked it");
        }

        let meaning = op.meaning();
        let dst = self.slot(dst);
        if op.result().ty() == Type::V128 {
            self.code.push(Vector::<2> { meaning, inputs, dst });
        } else {
            self.code.push(Vector::<1> { meaning, inputs, dst });
        }
        self.accumulated = Accumulated::NOTHING;
    }

    pub(super) fn is_vector(&self, reg: Reg) -> bool {
        self.bytecode.regs[reg.index()] == Type::V128
    }

    /// Where an operand's high word is, if it is a vector.
    pub(super) fn high_word(&self, operand: Operand) -> Option<Source> {
        match operand {
            Operand::Reg(reg) if self.is_vector(reg) => Some(Source::Slot(self.slot(reg) + HIGH)),
            Operand::Const(value) if value.ty() == Type::V128 => Some(Source::Imm(0)),
            Operand::Reg(_) | Operand::Const(_) => None,
        }
    }
}
