//! Which registers hold a value that may still be read.
//!
//! A register is live at the start of a block if the block reads it before writing it, or if it is live after the
//! block and the block does not write it. That rule is applied to all blocks, backwards, until nothing changes.

use crate::method::Method;
use reprise_bytecode::{Bci, Block, Inst, Reg, shared_registers};
use rustc_hash::FxHashMap;

pub struct Liveness {
    /// By block, each in order.
    at_start: Vec<Vec<Reg>>,
    /// For each call and `br_table`: what is live after it, without what it writes.
    across: FxHashMap<Bci, Vec<Reg>>,
}

/// How much more work may be done. Noting one live register is one unit.
struct Budget(u64);

impl Budget {
    fn spend(&mut self, amount: usize) -> Option<()> {
        self.0 = self.0.checked_sub(amount as u64)?;
        Some(())
    }
}

impl Liveness {
    /// For the blocks in `order`. Gives up if the live registers of all edges and calls come to more than `budget`.
    pub fn new(method: &Method, order: &[Block], budget: u64) -> Option<Liveness> {
        let mut budget = Budget(budget);
        let at_start = live_at_starts(method, order, &mut budget)?;
        let mut liveness = Liveness { at_start, across: FxHashMap::default() };
        for &block in order {
            if method.flow.range(block).any(|bci| needs_state(method, bci)) {
                liveness.scan(method, block, &mut budget)?;
            }
        }
        Some(liveness)
    }

    pub fn at_start(&self, block: Block) -> &[Reg] {
        &self.at_start[block]
    }

    /// The registers that must survive the call or `br_table` at `bci`.
    pub fn across(&self, bci: Bci) -> &[Reg] {
        &self.across[&bci]
    }

    /// Goes backwards through a block, and notes what is live across its calls.
    fn scan(&mut self, method: &Method, block: Block, budget: &mut Budget) -> Option<()> {
        let mut live: Vec<Reg> = method.ways(block).flat_map(|way| &self.at_start[way.to]).copied().collect();
        live.sort_unstable();
        live.dedup();
        for bci in method.flow.range(block).rev() {
            let inst = &method.unit.code.insts[bci as usize];
            // Keeping a long list in order has its price too.
            budget.spend(live.len() / 256)?;
            for written in inst.defs() {
                if let Ok(place) = live.binary_search(written) {
                    live.remove(place);
                }
            }
            if let Some(handler) = inst.handler() {
                // The handler sees the registers as they were before.
                live.extend(&self.at_start[method.flow.block_of(handler)]);
                live.sort_unstable();
                live.dedup();
            }
            if needs_state(method, bci) {
                budget.spend(live.len())?;
                self.across.insert(bci, live.clone());
            }
            inst.for_each_use(|read| {
                if let Err(place) = live.binary_search(&read) {
                    live.insert(place, read);
                }
            });
        }
        Some(())
    }
}

fn needs_state(method: &Method, bci: Bci) -> bool {
    matches!(method.unit.code.insts[bci as usize], Inst::Call(_) | Inst::BrTable { .. })
        || method.has_profiled_operand(bci)
}

/// A set of registers for each block, as rows of bits in one array.
struct Rows {
    words: Vec<u64>,
    width: usize,
}

impl Rows {
    fn new(blocks: usize, width: usize) -> Rows {
        Rows { words: vec![0; blocks * width], width }
    }

    fn row(&mut self, block: Block) -> &mut [u64] {
        &mut self.words[block * self.width..][..self.width]
    }
}

/// Only the registers that some block reads before it writes them have a bit. The others are dead between blocks.
struct Bits {
    regs: Vec<Reg>,
    bit_of: Vec<Option<u32>>,
}

impl Bits {
    fn new(method: &Method) -> Bits {
        let code = &method.unit.code;
        let regs: Vec<Reg> = shared_registers(code, &method.flow).ones().map(Reg::new).collect();
        let mut bit_of = vec![None; code.regs.len()];
        for (bit, reg) in (0..).zip(&regs) {
            bit_of[reg.index()] = Some(bit);
        }
        Bits { regs, bit_of }
    }

    fn set(&self, row: &mut [u64], reg: Reg, to: bool) {
        if let Some(bit) = self.bit_of[reg.index()] {
            let word = &mut row[bit as usize / 64];
            let mask = 1 << (bit % 64);
            *word = if to { *word | mask } else { *word & !mask };
        }
    }

    fn list(&self, row: &[u64]) -> Vec<Reg> {
        let mut regs = Vec::with_capacity(row.iter().map(|word| word.count_ones() as usize).sum());
        for (index, &word) in row.iter().enumerate() {
            let mut left = word;
            while left != 0 {
                regs.push(self.regs[64 * index + left.trailing_zeros() as usize]);
                left &= left - 1;
            }
        }
        regs
    }
}

fn live_at_starts(method: &Method, order: &[Block], budget: &mut Budget) -> Option<Vec<Vec<Reg>>> {
    let bits = Bits::new(method);
    let blocks = method.flow.blocks().len();
    let width = bits.regs.len().div_ceil(64);
    budget.spend(blocks * width)?;
    let mut live = Rows::new(blocks, width);
    let mut written = Rows::new(blocks, width);
    for &block in order {
        for inst in method.flow.insts(&method.unit.code, block).iter().rev() {
            if inst.handler().is_none() {
                for &reg in inst.defs() {
                    bits.set(live.row(block), reg, false);
                    bits.set(written.row(block), reg, true);
                }
            }
            inst.for_each_use(|reg| bits.set(live.row(block), reg, true));
        }
    }

    let mut needed = vec![0; width];
    let mut changed = true;
    while changed {
        changed = false;
        for &block in order.iter().rev() {
            let last = method.last_inst(block);
            for to in method.flow.successors(&method.unit.code, block) {
                budget.spend(width / 8)?;
                needed.copy_from_slice(live.row(to));
                // An instruction with a handler writes its results only on the way to the next block.
                if to == block + 1 {
                    last.defs().iter().for_each(|&reg| bits.set(&mut needed, reg, false));
                }
                for ((word, needed), written) in live.row(block).iter_mut().zip(&needed).zip(written.row(block)) {
                    let new = needed & !*written & !*word;
                    *word |= new;
                    changed |= new != 0;
                }
            }
        }
    }

    let mut at_start: Vec<Vec<Reg>> = vec![Vec::new(); blocks];
    for &block in order {
        at_start[block] = bits.list(live.row(block));
        budget.spend(at_start[block].len())?;
    }
    for &block in order {
        for to in method.flow.successors(&method.unit.code, block) {
            budget.spend(at_start[to].len())?;
        }
    }
    Some(at_start)
}
