//! The templates for branches. Each counts the way that it goes, as the interpreter does.

use super::counting::counter;
use super::emitter::{Emitter, constant};
use crate::assembler::Register::{A, B};
use crate::assembler::{Condition, Size};
use reprise_bytecode::{Bci, Operand};

impl Emitter<'_> {
    /// Counts this way out of the instruction, and goes to its target.
    pub fn take_edge(&mut self, way: u32, target: Bci) {
        self.count_edge(way);
        if target <= self.bci {
            self.tick_or_jump(self.edge_counter(way), target);
        } else {
            self.asm.jump(self.label(target));
        }
    }

    pub fn branch(&mut self, cond: Operand, when: bool, target: Bci) {
        let is_true = self.in_flags.take().unwrap_or_else(|| {
            self.compare(cond, constant(0));
            Condition::Ne
        });
        let falls_through = if when { is_true.negated() } else { is_true };
        let skip = self.asm.skip_if(falls_through);
        self.take_edge(0, target);
        self.asm.end_skip(skip);
        self.count_edge(1);
    }

    /// Jumps through a table. An entry that goes backwards leads to a tick first.
    pub fn switch(&mut self, index: Operand, targets: &[Bci]) {
        self.copy(A, index);
        self.asm.copy(Size::Bits32, B.into(), constant(targets.len() as u32 - 1));
        self.asm.compare(Size::Bits32, A.into(), B.into());
        self.asm.copy_if(Condition::LtU, Size::Bits32, B, A.into());
        self.asm.increment(counter(self.edge_counter(0)).indexed(B, size_of::<u32>()));

        let mut labels = Vec::with_capacity(targets.len());
        for &target in targets {
            labels.push(if target <= self.bci { self.asm.label() } else { self.label(target) });
        }
        self.asm.jump_by_table(&labels);
        for (way, (&target, label)) in (0..).zip(targets.iter().zip(labels)) {
            if target <= self.bci {
                self.asm.bind(label);
                self.tick_or_jump(self.edge_counter(way), target);
            }
        }
    }
}
