//! Emits the uops of `exact-nans`.

use super::Emitter;
use crate::uops::{Vector, VectorInput};
use reprise_bytecode::nans::{Exact32, Exact64, exact_lanes};
use reprise_bytecode::{Inst, Operand, Type};

impl Emitter<'_> {
    /// Follows the instruction's own uops.
    pub(super) fn replace_nans(&mut self, inst: &Inst) {
        let Some(dst) = inst.may_make_nan_in() else { return };
        let result = self.source(Operand::Reg(dst));
        if let Inst::Vector { op, .. } = inst {
            let slot = self.slot(dst);
            let inputs = [VectorInput { slot, ..VectorInput::default() }; 3];
            self.code.push(Vector::<2> { meaning: exact_lanes(op.result()), inputs, dst: slot });
        } else if self.bytecode.regs[dst.index()] == Type::F32 {
            self.unary_uop(Exact32, dst, result);
        } else {
            self.unary_uop(Exact64, dst, result);
        }
    }
}
