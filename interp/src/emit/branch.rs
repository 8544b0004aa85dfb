//! Emits branches, and notes for each counter which edge it counts.

use super::Emitter;
use super::source::specialise;
use crate::code::Offset;
use crate::operands::Input;
use crate::prepared::Edge;
use crate::uops::{Branch, Jump, Switch, Target};
use reprise_bytecode::{Bci, Operand};
use std::cell::Cell;
use std::mem::offset_of;

impl Emitter<'_> {
    pub(super) fn jump(&mut self, to: Bci) {
        let uop = self.code.push(Jump { counter: self.first_counter(), target: self.unlinked_target() });
        self.note_edge(0, to, uop + offset_of!(Jump, target) as Offset);
        self.stack_was_checked();
    }

    pub(super) fn branch(&mut self, condition: Operand, when: bool, to: Bci) {
        let condition = self.source(condition);
        if when {
            specialise!(condition: u32 => self.branch_uop::<true, _>(condition, to));
        } else {
            specialise!(condition: u32 => self.branch_uop::<false, _>(condition, to));
        }
    }

    fn branch_uop<const WHEN: bool, C: Input<Value = u32>>(&mut self, condition: C, to: Bci) {
        let counters = self.first_counter();
        let target = self.unlinked_target();
        let uop = self.code.push(Branch::<WHEN, C> { condition, counters, target });
        self.note_edge(0, to, uop + offset_of!(Branch<WHEN, C>, target) as Offset);
    }

    pub(super) fn switch(&mut self, index: Operand, entries: &[Bci]) {
        let index = self.source(index);
        let last = entries.len() as u32 - 1;
        let counters = self.first_counter();
        specialise!(index: u32 => self.code.push(Switch { index, last, counters }));
        for (entry, &to) in entries.iter().enumerate() {
            let target = self.code.push_target(self.unlinked_target());
            self.note_edge(entry, to, target);
        }
        self.stack_was_checked();
    }

    fn unlinked_target(&self) -> Target {
        Target { distance: Cell::new(0), tick_mask: Cell::new(self.instrumentation.tick_mask) }
    }

    /// Notes that the instruction's counter number `counter` counts a branch to `to`, whose [`Target`] is at `target`.
    fn note_edge(&mut self, counter: usize, to: Bci, target: Offset) {
        let weight = self.flow.range(self.flow.block_of(to)).len() as u32;
        let index = self.layout.first(self.bci) as usize + counter;
        self.edges[index] = Edge { from: self.bci, to, weight, target: Some(target) };
    }
}
