//! Lists the live registers wherever the builder needs them, unless that would cost more than the method's budget.

use crate::method::Method;
use fixedbitset::FixedBitSet;
use reprise_bytecode::{Bci, Block, Inst, Liveness, Reg, registers_live_across};
use rustc_hash::FxHashMap;

/// Each list is in order.
pub struct LiveLists {
    /// By block.
    pub at_start: Vec<Vec<Reg>>,
    /// For each instruction that may get a frame state: the registers that must survive it.
    pub across: FxHashMap<Bci, Vec<Reg>>,
}

impl LiveLists {
    /// For the blocks in `order`. One register in a list, or on an edge, takes one unit of the budget.
    pub fn new(method: &Method, order: &[Block], budget: u64) -> Option<LiveLists> {
        let code = &method.unit.code;
        let flow = &method.flow;
        let tracked = registers_live_across(code, flow, |bci| needs_state(method, bci));
        let tracked: Vec<Reg> = tracked.ones().map(Reg::new).collect();
        let words = tracked.len().div_ceil(64);
        let mut left = (budget as usize).checked_sub(flow.blocks().len() * words)?;
        let liveness: Liveness = Liveness::new(code, flow, order, &tracked, left / cost_of_round(method, words))?;

        let mut lists = LiveLists { at_start: vec![Vec::new(); flow.blocks().len()], across: FxHashMap::default() };
        for &block in order {
            lists.at_start[block] = list(liveness.at_start(block), &tracked);
            left = left.checked_sub(lists.at_start[block].len())?;
        }
        for &block in order {
            let on_edges = flow.successors(code, block).map(|next| lists.at_start[next].len()).sum();
            left = left.checked_sub(on_edges)?;
            if !flow.range(block).any(|bci| needs_state(method, bci)) {
                continue;
            }
            let mut listed = 0;
            liveness.walk(code, flow, block, |bci, _, across| {
                if listed <= left && needs_state(method, bci) {
                    let regs = list(across, &tracked);
                    listed += regs.len();
                    lists.across.insert(bci, regs);
                }
            });
            left = left.checked_sub(listed)?;
        }
        Some(lists)
    }
}

/// There are many lists, so each gets just the room that it needs.
fn list(set: &FixedBitSet, tracked: &[Reg]) -> Vec<Reg> {
    let mut regs = Vec::with_capacity(set.count_ones(..));
    regs.extend(set.ones().map(|bit| tracked[bit]));
    regs
}

/// A round looks at each instruction, and joins two sets for each edge and each call. Eight such words are one unit.
fn cost_of_round(method: &Method, words: usize) -> usize {
    let insts = &method.unit.code.insts;
    let joins: usize = insts.iter().map(|inst| inst.targets().len() + usize::from(inst.effects().may_call)).sum();
    (insts.len() + (method.flow.blocks().len() + joins) * words).div_ceil(8)
}

fn needs_state(method: &Method, bci: Bci) -> bool {
    let inst = method.unit.code.inst(bci);
    inst.effects().may_call || matches!(inst, Inst::BrTable { .. }) || method.has_profiled_operand(bci)
}
