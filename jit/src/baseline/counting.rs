//! Counts what the interpreter counts, in the same counters. `reprise_abi::ProfileLayout` has the picture.

use super::emitter::{Emitter, constant};
use crate::assembler::Register::{self, B, Context, Counters};
use crate::assembler::{Address, Condition, IntegerOp, Size};
use reprise_abi::{ValueSite, offset};
use reprise_bytecode::Operand;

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

    /// Counts the operands that the profile keeps, before the instruction runs.
    #[inline]
    pub fn count_operands(&mut self) {
        for &site in self.layout.value_sites(self.bci) {
            let Some(reg) = site.register else { continue };
            if !site.counts_headers() {
                let value = self.in_register(Operand::Reg(reg));
                self.count_value(site, value);
            } else if site.kind.is_worth_counting(self.code.inst(self.bci), &self.request.declarations) {
                self.read_any_header(Operand::Reg(reg));
                self.count_value(site, Register::A);
            }
        }
    }

    /// If the instruction begins a block, adds the block's length to the count of operations.
    pub fn count_operations(&mut self) {
        let flow = self.code.flow();
        let block = flow.block_of(self.bci);
        if self.bci == flow.first(block) {
            let operations = Context.at(offset::OPERATIONS);
            self.asm.copy(Size::Bits64, B.into(), operations.into());
            self.asm.integer(IntegerOp::Add, Size::Bits64, B, constant(flow.range(block).len() as u32));
            self.asm.copy(Size::Bits64, operations.into(), B.into());
        }
    }

    /// It overwrites `B`.
    pub fn count_value(&mut self, site: ValueSite, value: Register) {
        let size = if site.width == 1 { Size::Bits32 } else { Size::Bits64 };
        let mut bucket = counter(site.first);
        if site.buckets > 1 {
            self.asm.copy(Size::Bits32, B.into(), value.into());
            self.asm.integer(IntegerOp::And, Size::Bits32, B, constant(site.buckets - 1));
            if site.width == 2 {
                self.asm.integer(IntegerOp::Add, Size::Bits32, B, B.into());
            }
            bucket = bucket.indexed(B, size_of::<[u32; 2]>());
        }
        let times = bucket.plus(size_of::<u32>() * site.width as usize);

        self.asm.compare(size, value.into(), bucket.into());
        let if_same = self.asm.skip_if(Condition::Eq);
        self.asm.compare(Size::Bits32, times.into(), constant(0));
        let if_free = self.asm.skip_if(Condition::Eq);
        self.asm.increment(counter(site.missed()));
        self.asm.end_skip(if_free);
        self.asm.copy(size, bucket.into(), value.into());
        self.asm.end_skip(if_same);
        self.asm.increment(times);
    }
}
