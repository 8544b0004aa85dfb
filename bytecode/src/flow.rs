//! Control flow within a method: its basic blocks.

use crate::{Bci, Code, Inst};
use fixedbitset::FixedBitSet;
use std::ops::Range;

/// The index of a basic block. Blocks are numbered in the order of the code.
pub type Block = usize;

#[derive(Debug, PartialEq)]
pub struct Flow {
    /// The first instruction of each block, then the number of instructions.
    starts: Vec<u32>,
    block_of: Vec<u32>,
}

impl Flow {
    /// Its branches are in range, and it does not run off its end.
    pub(crate) fn new(code: &Code) -> Flow {
        let mut begins_block = vec![false; code.insts.len() + 1];
        begins_block[0] = true;
        for (bci, inst) in code.insts.iter().enumerate() {
            if inst.ends_block() {
                begins_block[bci + 1] = true;
                inst.targets().iter().for_each(|&target| begins_block[target.index()] = true);
            }
        }
        let mut starts = Vec::with_capacity(code.insts.len() / 2 + 2);
        let mut block_of = vec![0; begins_block.len()];
        for ((bci, block), begins_block) in (0..).zip(&mut block_of).zip(begins_block) {
            if begins_block {
                starts.push(bci);
            }
            *block = starts.len() as u32 - 1;
        }
        Flow { starts, block_of }
    }

    #[inline]
    pub fn blocks(&self) -> Range<Block> {
        0..self.starts.len() - 1
    }

    #[inline]
    pub fn block_of(&self, bci: Bci) -> Block {
        self.block_of[bci.index()] as Block
    }

    #[inline]
    pub fn range(&self, block: Block) -> impl DoubleEndedIterator<Item = Bci> + ExactSizeIterator + use<> {
        (self.starts[block]..self.starts[block + 1]).map(Bci)
    }

    #[inline]
    pub fn insts<'a>(&self, code: &'a Code, block: Block) -> &'a [Inst] {
        &code.insts[self.starts[block] as usize..self.starts[block + 1] as usize]
    }

    #[inline]
    pub fn first(&self, block: Block) -> Bci {
        Bci(self.starts[block])
    }

    /// The place of the block's last instruction.
    #[inline]
    pub fn last(&self, block: Block) -> Bci {
        Bci(self.starts[block + 1] - 1)
    }

    /// The branch targets in order, then the next block if control falls through to it.
    #[inline]
    pub fn successors<'a>(&'a self, code: &'a Code, block: Block) -> impl Iterator<Item = Block> + 'a {
        let last = code.inst(self.last(block));
        last.targets().iter().map(|&target| self.block_of(target)).chain(last.falls_through().then_some(block + 1))
    }
}

/// The registers that some block reads before it writes them. Every other register is dead between blocks.
pub fn shared_registers(code: &Code, flow: &Flow) -> FixedBitSet {
    registers_live_across(code, flow, |_| false)
}

/// Those, and the registers that hold a value across any of the chosen instructions.
pub fn registers_live_across(code: &Code, flow: &Flow, is_chosen: impl Fn(Bci) -> bool) -> FixedBitSet {
    let mut found = FixedBitSet::with_capacity(code.regs.len());
    // The code is cut into stretches, at each block's start and at each chosen instruction.
    let mut stretch: u32 = 0;
    let mut written_in = vec![stretch; code.regs.len()];
    for block in flow.blocks() {
        stretch += 1;
        for (bci, inst) in flow.range(block).zip(flow.insts(code, block)) {
            inst.for_each_use(|reg| {
                if written_in[reg.index()] != stretch {
                    found.insert(reg.index());
                }
            });
            stretch += u32::from(is_chosen(bci));
            inst.defs().iter().for_each(|reg| written_in[reg.index()] = stretch);
        }
    }
    found
}
