//! The way out of a body whose speculation has failed.

use super::{Frame, Generator};
use crate::fault::Miscompile;
use crate::{Exit, ExitReason, FrameState};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, SourceLoc, Value, types};
use reprise_abi::{Helper, Level, offset};
use reprise_bytecode::{Operand, Reg};

impl Generator<'_> {
    /// The current frame with the values of `live`.
    pub(super) fn frame_state(&mut self, live: Vec<Reg>) -> (FrameState, Vec<Value>) {
        let mut values: Vec<Value> = live.iter().map(|&reg| self.value(Operand::Reg(reg))).collect();
        if self.miscompiles(Miscompile::Deopt) {
            self.spoil_first_integer(&mut values);
        }
        let method = self.request.method_number(self.frame.analysis.unit.method);
        (FrameState { method, bci: self.frame.bci, live }, values)
    }

    /// Ends the block by letting the interpreter run on from the current instruction, and returning what it gives.
    pub(super) fn deoptimise(&mut self, reason: ExitReason, counter: Option<u32>) {
        let innermost = self.frame_state(self.frame.analysis.live_before(self.frame.bci));
        let (frames, values): (Vec<FrameState>, Vec<Vec<Value>>) =
            self.callers.iter().cloned().chain([innermost]).unzip();
        self.hand_over(&values.concat(), 0);
        let exit = self.int32(self.exits.len() as u32);
        self.exits.push(Exit { reason, frames, counter });
        let result_type = self.builder.func.signature.returns.first().map(|result| result.value_type);
        let result = self.call_helper(Helper::Deopt, &[exit], result_type);
        // By now the inlined methods have returned.
        let outermost = self.callers.first().map_or(self.frame.bci, |(frame, _)| frame.bci);
        self.builder.set_srcloc(SourceLoc::new(outermost));
        self.builder.ins().return_(result.as_slice());
        self.locate(self.frame.bci);
    }

    /// Under stress, deoptimises at the start of this block every so many times, though nothing is wrong.
    pub(super) fn stress_guard(&mut self) {
        let (Frame { scope, analysis, bci, .. }, period) = (&self.frame, self.request.options.stress);
        if period == 0 || self.request.level != Level::Hot || !scope.has_room_for(analysis.live_before(*bci).len()) {
            return;
        }
        let count = self.read_state(types::I64, offset::STRESS);
        let count = self.builder.ins().iadd_imm_u(count, 1);
        self.write_state(offset::STRESS, count);
        let phase = self.builder.ins().urem_imm_u(count, i64::from(period));
        let due = self.builder.ins().icmp_imm_u(IntCC::Equal, phase, 0);
        self.rarely(due, |this| {
            this.deoptimise(ExitReason::Stress, None);
            false
        });
    }
}
