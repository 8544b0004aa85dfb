//! Control flow within a method: its basic blocks.

use crate::{Bci, Inst, Verified};
use fixedbitset::FixedBitSet;
use std::ops::Range;

/// The index of a basic block. Blocks are numbered in the order of the code.
pub type Block = usize;

pub struct Flow {
    /// The first instruction of each block, then the number of instructions.
    starts: Vec<Bci>,
    block_of: Vec<u32>,
}

impl Flow {
    pub fn new(code: &Verified) -> Flow {
        let mut leaders = FixedBitSet::with_capacity(code.insts.len() + 1);
        leaders.insert(0);
        for (bci, inst) in code.insts.iter().enumerate().filter(|(_, inst)| inst.ends_block()) {
            leaders.insert(bci + 1);
            inst.targets().iter().for_each(|&target| leaders.insert(target as usize));
        }
        let starts: Vec<Bci> = leaders.ones().map(|bci| bci as Bci).collect();
        let mut block_of = Vec::with_capacity(code.insts.len());
        for (block, &end) in starts[1..].iter().enumerate() {
            block_of.resize(end as usize, block as u32);
        }
        Flow { starts, block_of }
    }

    pub fn blocks(&self) -> Range<Block> {
        0..self.starts.len() - 1
    }

    pub fn block_of(&self, bci: Bci) -> Block {
        self.block_of[bci as usize] as Block
    }

    pub fn range(&self, block: Block) -> Range<Bci> {
        self.starts[block]..self.starts[block + 1]
    }

    pub fn insts<'a>(&self, code: &'a Verified, block: Block) -> &'a [Inst] {
        &code.insts[self.starts[block] as usize..self.starts[block + 1] as usize]
    }

    /// The place of the block's last instruction.
    pub fn last(&self, block: Block) -> Bci {
        self.starts[block + 1] - 1
    }

    /// The branch targets in order, then the next block if control falls through to it.
    pub fn successors<'a>(&'a self, code: &'a Verified, block: Block) -> impl Iterator<Item = Block> + 'a {
        let last = &code.insts[self.last(block) as usize];
        last.targets().iter().map(|&target| self.block_of(target)).chain(last.falls_through().then_some(block + 1))
    }
}

/// The registers that some block reads before it writes them. Every other register is dead between blocks.
pub fn shared_registers(code: &Verified, flow: &Flow) -> FixedBitSet {
    let mut shared = FixedBitSet::with_capacity(code.regs.len());
    let mut written_in = vec![Block::MAX; code.regs.len()];
    for block in flow.blocks() {
        for inst in flow.insts(code, block) {
            inst.for_each_use(|reg| {
                if written_in[reg.index()] != block {
                    shared.insert(reg.index());
                }
            });
            inst.defs().iter().for_each(|reg| written_in[reg.index()] = block);
        }
    }
    shared
}
