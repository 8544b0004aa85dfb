//! Counts what the interpreter counts, in the same counters. `reprise_abi::ProfileLayout` has the picture.

use super::emitter::{Emitter, constant};
use crate::assembler::Register::{A, B, Counters};
use crate::assembler::{Address, Condition, IntegerOp, Size};
use reprise_abi::{MISSED, TARGET_WAYS};

pub fn counter(index: u32) -> Address {
    Counters.at(0).plus(size_of::<u32>() * index as usize)
}

impl Emitter<'_> {
    /// The counter of one of the instruction's ways out: its targets in order, and then the next instruction.
    pub fn edge_counter(&self, way: u32) -> u32 {
        self.layout.first(self.bci) + way
    }

    pub fn count_edge(&mut self, way: u32) {
        self.asm.increment(counter(self.edge_counter(way)));
    }

    /// Counts the reference in `A`. It overwrites `B`.
    pub fn count_target(&mut self) {
        const _: () = assert!(TARGET_WAYS.is_power_of_two());
        let first = self.layout.targets(self.bci).start as u32;
        let holder = counter(first).indexed(B, size_of::<[u32; 2]>());
        self.asm.copy(Size::Bits32, B.into(), A.into());
        self.asm.integer(IntegerOp::And, Size::Bits32, B, constant(TARGET_WAYS - 1));

        self.asm.compare(Size::Bits32, A.into(), holder.into());
        let if_same = self.asm.skip_if(Condition::Eq);
        self.asm.compare(Size::Bits32, holder.into(), constant(0));
        let if_free = self.asm.skip_if(Condition::Eq);
        self.asm.increment(counter(first + MISSED));
        self.asm.end_skip(if_free);
        self.asm.copy(Size::Bits32, holder.into(), A.into());
        self.asm.end_skip(if_same);
        self.asm.increment(holder.plus(size_of::<u32>()));
    }
}
