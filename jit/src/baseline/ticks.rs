//! Ticks: now and then a call or a back edge lets the runtime look at the method's heat.
//!
//! At a loop the runtime may answer that a hot OSR body is waiting. Baseline code does not enter that itself. It hands
//! its slots to the interpreter, as a failed guard would, and the interpreter goes on into the OSR body.

use super::counting::counter;
use super::emitter::{Emitter, constant, transfer};
use crate::assembler::Register::{A, B, Context, Slots};
use crate::assembler::{Condition, Input, Size, Word};
use reprise_abi::{Helper, REGISTER_ARGS, STAY, offset};
use reprise_bytecode::{Bci, Inst};

impl Emitter<'_> {
    /// Goes to `target`, by way of a tick if the counter has come round.
    pub fn tick_or_jump(&mut self, index: u32, target: Bci) {
        let period = self.request.options.backend.profiling_period.clamp(1, 1 << 30).next_power_of_two();
        self.asm.test(counter(index), period - 1);
        self.asm.jump_if(Condition::Ne, self.label(target));
        self.asm.copy(Size::Bits32, A.into(), constant(index));
        self.asm.take_label(B, self.label(target));
        self.asm.jump(self.tick_routine);
    }

    /// The code that all ticks share. It gets the counter's index in `A`, and where to go on in `B`.
    pub fn tick_routine(&mut self) {
        self.locate(self.request.osr.unwrap_or(Bci::ENTRY));
        let start = self.asm.offset();
        self.asm.bind(self.tick_routine);
        let onward = self.frame.spare(0);
        self.asm.copy(Size::Bits64, onward.into(), B.into());
        self.call_helper(Helper::BaselineTick, &[self.own_number().0.into(), Word::of(Size::Bits32, A)]);

        self.asm.compare(Size::Bits32, A.into(), constant(STAY));
        let is_to_leave = self.asm.skip_if(Condition::Ne);
        self.asm.jump_through(onward.into());
        self.asm.end_skip(is_to_leave);
        self.leave_for_interpreter(A.into());
        self.unlink_from(start);
    }

    /// The interpreter runs the method from this bci to its end.
    pub fn leave_for_interpreter(&mut self, bci: Input) {
        // `call_helper` puts the volatile ones in their slots.
        for &reg in &self.frame.preserved {
            self.asm.copy(Size::Bits64, self.frame.slot(reg).into(), self.frame.home(reg).into());
        }
        let spare = self.frame.spare(0);
        self.asm.copy(Size::Bits32, spare.into(), bci);
        self.asm.take_address(A, Slots.at(0));
        self.call_helper(Helper::Deopt, &[Word::of(Size::Bits32, spare), Word::of(Size::Bits64, A)]);
        // The runtime drops an OSR body instead of returning to it.
        if self.request.osr.is_none() && self.code.insts.iter().any(Inst::is_tail_call) {
            self.make_left_tail_call();
        }
        self.asm.leave();
    }

    /// If the method has ended in a tail call, the interpreter has left that in the context, since this frame must go first.
    fn make_left_tail_call(&mut self) {
        let entry = Context.at(offset::TAIL_CALL);
        let returns = self.asm.label();
        self.asm.compare(Size::Bits64, entry.into(), constant(0));
        self.asm.jump_if(Condition::Eq, returns);
        self.asm.copy(Size::Bits64, A.into(), entry.into());
        self.asm.copy(Size::Bits64, entry.into(), constant(0));
        let args: [Word; REGISTER_ARGS] = std::array::from_fn(|index| Word::of(Size::Bits64, transfer(index)));
        self.asm.tail_call(A.into(), &args);
        self.asm.bind(returns);
    }
}
