//! The templates for branches. Each counts the way that it goes, as the interpreter does.

use super::emitter::Emitter;
use super::frame::COUNTERS;
use crate::arch::assembler::Gpr::*;
use crate::arch::assembler::{Arithmetic, Condition, Place, Size};
use reprise_bytecode::{Bci, Operand};

const COUNTER_BYTES: usize = size_of::<u32>();

pub fn counter(index: u32) -> Place {
    COUNTERS.at(COUNTER_BYTES as i32 * index as i32)
}

impl Emitter<'_> {
    pub fn count(&mut self, index: u32) {
        self.asm.increment(Size::Bits32, counter(index));
    }

    pub fn take_edge(&mut self, index: u32, target: Bci) {
        self.count(index);
        if target <= self.bci {
            self.tick_or_jump(index, target);
        } else {
            self.asm.jump(self.label(target));
        }
    }

    pub fn branch(&mut self, cond: Operand, when: bool, target: Bci) {
        let is_true = self.in_flags.take().unwrap_or_else(|| {
            self.compare_with_zero(cond);
            Condition::NotEqual
        });
        let falls_through = if when { is_true.negated() } else { is_true };
        let taken = self.layout.first(self.bci);
        let skip = self.asm.skip_if(falls_through);
        self.take_edge(taken, target);
        self.asm.end_skip(skip);
        self.count(taken + 1);
    }

    /// Jumps through a table of distances. An entry that goes backwards leads to a tick first.
    pub fn switch(&mut self, index: Operand, targets: &[Bci]) {
        let first_counter = self.layout.first(self.bci);
        self.fetch(Rax, index);
        self.asm.load_constant(Rcx, targets.len() as u64 - 1);
        self.asm.arithmetic(Arithmetic::Cmp, Size::Bits32, Rax, Rcx);
        self.asm.load_if(Condition::Below, Size::Bits32, Rcx, Rax.into());
        let counters = COUNTER_BYTES as i32 * first_counter as i32;
        self.asm.increment(Size::Bits32, COUNTERS.element(Rcx, COUNTER_BYTES, counters));

        let table = self.asm.label();
        self.asm.load_label_to_rax(table);
        self.asm.load_signed(Size::Bits64, Rcx, Size::Bits32, Rax.element(Rcx, size_of::<i32>(), 0));
        self.asm.arithmetic(Arithmetic::Add, Size::Bits64, Rax, Rcx);
        self.asm.jump_through(Rax);

        self.asm.bind(table);
        let origin = self.asm.offset();
        let mut back_edges = Vec::new();
        for (index, &target) in (first_counter..).zip(targets) {
            let mut label = self.label(target);
            if target <= self.bci {
                label = self.asm.label();
                back_edges.push((label, index, target));
            }
            self.asm.distance_to(label, origin);
        }
        for (label, index, target) in back_edges {
            self.asm.bind(label);
            self.tick_or_jump(index, target);
        }
    }
}
