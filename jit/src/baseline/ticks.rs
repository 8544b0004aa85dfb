//! Ticks: now and then a call or a back edge lets the runtime look at the method's heat.
//!
//! At a loop the runtime may answer that a hot OSR body is waiting. Baseline code does not enter that itself. It hands
//! its slots to the interpreter, as a failed guard would, and the interpreter goes on into the OSR body.

use super::branches::counter;
use super::emitter::{Emitter, constant};
use super::frame::SPARE;
use crate::arch::assembler::Gpr::*;
use crate::arch::assembler::{Arithmetic, Condition, Size};
use reprise_abi::Helper;
use reprise_bytecode::{Bci, Operand, Reg};

impl Emitter<'_> {
    /// Goes to `target`, by way of a tick if the counter has come round.
    pub fn tick_or_jump(&mut self, index: u32, target: Bci) {
        let period = self.request.options.passes.profiling_period.clamp(1, 1 << 30).next_power_of_two();
        self.asm.test(Size::Bits32, counter(index), period as i32 - 1);
        self.asm.jump_if(Condition::NotEqual, self.label(target));
        self.asm.load_constant(Rdx, index.into());
        self.asm.load_label_to_rax(self.label(target));
        self.asm.jump(self.tick_routine);
    }

    /// The code that all ticks share. It gets the counter's index in `rdx`, and where to go on in `rax`.
    pub fn tick_routine(&mut self) {
        self.locate(self.request.osr.unwrap_or(0));
        self.asm.bind(self.tick_routine);
        self.asm.store(Size::Bits64, Rsp.at(SPARE), Rax);
        for &(reg, home) in &self.frame.residents {
            self.asm.store(Size::Bits64, self.frame.slot(reg), home);
        }
        self.fetch(Rsi, constant(self.own_number().0));
        self.call_cell(Helper::Tick.into());

        let leave = self.asm.label();
        self.asm.arithmetic_immediate(Arithmetic::Cmp, Size::Bits64, Rax, 0);
        self.asm.jump_if(Condition::NotEqual, leave);
        for &(reg, home) in &self.frame.residents {
            self.asm.load(self.size(Operand::Reg(reg)), home, self.frame.slot(reg));
        }
        self.asm.jump_through(Rsp.at(SPARE));

        // The answer is the counter of the back edge. The interpreter runs the method to its end.
        self.asm.bind(leave);
        self.asm.load(Size::Bits64, Rsi, Rax);
        self.asm.load_address(Size::Bits64, Rdx, self.frame.slot(Reg::new(0)));
        self.call_cell(Helper::Deopt.into());
        self.epilogue();
    }
}
