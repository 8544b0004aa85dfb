//! Code that is not the program's: reports of entry and exit, and the crashes of `--crash-in`. Most bodies have none.

use super::emitter::{Emitter, constant, transfer};
use crate::assembler::Register::{A, B, Context};
use crate::assembler::{Condition, Division, IntegerOp, Sign, Size, Word};
use crate::fault::{Kind, Place};
use reprise_abi::{Helper, offset};

impl Emitter<'_> {
    /// A traced method always reports, and any other while hooks are attached. `words` go in the transfer slots.
    pub fn report(&mut self, helper: Helper, words: &[Word]) {
        let is_traced = self.request.root().marks.traced;
        if !is_traced && !self.request.hooks {
            return;
        }
        let done = self.asm.label();
        if !is_traced {
            self.asm.compare(Size::Bits32, Context.at(offset::HOOKS).into(), constant(0));
            self.asm.jump_if(Condition::Eq, done);
        }
        self.write_words(transfer(0), words);
        self.call_helper(helper, &[self.own_number().0.into()]);
        self.asm.bind(done);
    }

    /// It strikes when the context's countdown reaches zero.
    pub fn planted_crash(&mut self) {
        let is_osr = self.request.osr.is_some();
        let mut faults = self.request.root().marks.faults.iter();
        let Some(fault) = faults.find(|fault| fault.place == Place::Body || (fault.place == Place::Osr && is_osr))
        else {
            return;
        };
        let countdown = Context.at(offset::FAULT_COUNTDOWN);
        self.asm.copy(Size::Bits64, B.into(), countdown.into());
        self.asm.integer(IntegerOp::Sub, Size::Bits64, B, constant(1));
        self.asm.copy(Size::Bits64, countdown.into(), B.into());
        self.asm.compare(Size::Bits64, B.into(), constant(0));
        let is_not_due = self.asm.skip_if(Condition::Ne);
        let division_faults = self.request.target.architecture.isa().division_faults;
        match fault.kind {
            Kind::Segv | Kind::Bus => {
                self.asm.copy(Size::Bits64, A.into(), Context.at(offset::FAULT_ADDRESS).into());
                self.asm.copy(Size::Bits64, A.at(0).into(), A.into());
            }
            Kind::Trap => self.asm.breakpoint(),
            Kind::Ill => self.asm.fault(None),
            Kind::Fpe if division_faults => self.asm.divide(Division::Quotient, Sign::Unsigned, Size::Bits64),
            Kind::Fpe | Kind::Abort | Kind::Panic | Kind::StackOverflow | Kind::Heap | Kind::Hang => {
                self.call_helper(Helper::Strike, &[(fault.kind as u32).into()]);
            }
        }
        self.asm.end_skip(is_not_due);
    }
}
