//! Which registers hold a value that may still be read.
//!
//! Each register is followed backwards, from the blocks that read it to those that write it. So the time that this
//! takes is in proportion to the size of the answer, and it can stop as soon as that is too large.

use crate::method::Method;
use reprise_bytecode::{Bci, Block, Inst, Reg};
use rustc_hash::FxHashMap;

pub struct Liveness {
    /// By block, each in order.
    at_start: Vec<Vec<Reg>>,
    /// For each call and `br_table`: what is live after it, without what it writes.
    across: FxHashMap<Bci, Vec<Reg>>,
}

/// How many more live registers may be noted.
struct Budget(u64);

impl Budget {
    fn spend(&mut self, amount: usize) -> Option<()> {
        self.0 = self.0.checked_sub(amount as u64)?;
        Some(())
    }
}

/// What one block does to one register. Writes sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Mention {
    reg: Reg,
    /// Whether the block needs the value from before it began. Otherwise this is a write.
    is_read: bool,
    block: u32,
}

impl Liveness {
    /// For the blocks in `order`. Gives up if the live registers of all edges and calls come to more than `budget`.
    pub fn new(method: &Method, order: &[Block], budget: u64) -> Option<Liveness> {
        let mut budget = Budget(budget);
        let at_start = live_at_starts(method, order, &mut budget)?;
        let mut liveness = Liveness { at_start, across: FxHashMap::default() };
        for &block in order {
            if method.flow.insts(&method.unit.code, block).iter().any(needs_state) {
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
            if needs_state(inst) {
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

fn needs_state(inst: &Inst) -> bool {
    matches!(inst, Inst::Call(_) | Inst::BrTable { .. })
}

fn live_at_starts(method: &Method, order: &[Block], budget: &mut Budget) -> Option<Vec<Vec<Reg>>> {
    let blocks = method.flow.blocks().len();
    let mut predecessors: Vec<Vec<Block>> = vec![Vec::new(); blocks];
    for &from in order {
        for way in method.ways(from) {
            predecessors[way.to].push(from);
        }
    }

    let mut at_start: Vec<Vec<Reg>> = vec![Vec::new(); blocks];
    // By block: the register in hand, if the block writes it.
    let mut writes: Vec<Option<Reg>> = vec![None; blocks];
    let mut work: Vec<Block> = Vec::new();
    for Mention { reg, is_read, block } in mentions(method, order) {
        if !is_read {
            writes[block as usize] = Some(reg);
            continue;
        }
        work.push(block as Block);
        while let Some(block) = work.pop() {
            if at_start[block].last() == Some(&reg) {
                continue;
            }
            at_start[block].push(reg);
            budget.spend(predecessors[block].len())?;
            for &from in &predecessors[block] {
                if writes[from] != Some(reg) && !is_written_on_the_way(method, from, block, reg) {
                    work.push(from);
                }
            }
        }
    }
    Some(at_start)
}

/// An instruction with a handler writes its results only on the way to the next block.
fn is_written_on_the_way(method: &Method, from: Block, to: Block, reg: Reg) -> bool {
    to == from + 1 && method.last_inst(from).defs().contains(&reg)
}

/// In order, for the registers that some block reads before it writes them. The others are dead between blocks.
fn mentions(method: &Method, order: &[Block]) -> Vec<Mention> {
    let code = &method.unit.code;
    let mut mentions = Vec::new();
    let mut is_shared = vec![false; code.regs.len()];
    let mut last_written_in = vec![u32::MAX; code.regs.len()];
    for &block in order {
        let insts = method.flow.insts(code, block);
        let block = block as u32;
        for inst in insts {
            inst.for_each_use(|reg| {
                if last_written_in[reg.index()] != block {
                    is_shared[reg.index()] = true;
                    mentions.push(Mention { reg, is_read: true, block });
                }
            });
            if inst.handler().is_some() {
                continue;
            }
            for &reg in inst.defs() {
                if last_written_in[reg.index()] != block {
                    last_written_in[reg.index()] = block;
                    mentions.push(Mention { reg, is_read: false, block });
                }
            }
        }
    }
    mentions.retain(|mention| is_shared[mention.reg.index()]);
    mentions.sort_unstable();
    mentions
}
