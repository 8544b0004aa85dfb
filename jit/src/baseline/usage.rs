//! Which registers are much used, and where those are live.
//!
//! Only the 128 most used are tracked, so that a set of them is one number. The others count as live everywhere.

use reprise_bytecode::{Bci, Block, Flow, Liveness, Reg, Verified};
use std::cmp::Reverse;
use std::sync::Arc;

/// A method that needs more rounds to settle has all its registers live.
const MOST_ROUNDS: usize = 12;

/// A use in a loop counts this many times as much as one outside, down to a depth of [`DEEPEST_LOOP`].
const LOOP_WEIGHT: u64 = 4;
const DEEPEST_LOOP: i32 = 8;

pub struct Usage {
    /// The registers that any instruction names, the most used first.
    pub ranking: Vec<Reg>,
    /// By register: how much it is used.
    pub weights: Vec<u64>,
    flow: Arc<Flow>,
    liveness: Option<Liveness<u128>>,
}

impl Usage {
    pub fn new(code: &Verified) -> Usage {
        let weights = weights(code);
        let mut ranking: Vec<Reg> = (0..code.regs.len()).map(Reg::new).collect();
        ranking.retain(|reg| weights[reg.index()] > 0);
        ranking.sort_by_key(|reg| Reverse(weights[reg.index()]));

        let flow = code.flow().clone();
        let blocks: Vec<Block> = flow.blocks().collect();
        let tracked = &ranking[..ranking.len().min(u128::BITS as usize)];
        let liveness = Liveness::new(code, &flow, &blocks, tracked, MOST_ROUNDS);
        Usage { ranking, weights, flow, liveness }
    }

    /// `bci` begins a block.
    pub fn is_live_before(&self, bci: Bci, reg: Reg) -> bool {
        let Some(liveness) = &self.liveness else { return true };
        liveness.may_have(liveness.at_start(self.flow.block_of(bci)), reg)
    }

    pub fn is_live_across_a_call(&self, reg: Reg) -> bool {
        let Some(liveness) = &self.liveness else { return true };
        liveness.may_have(liveness.across_calls(), reg)
    }
}

fn weights(code: &Verified) -> Vec<u64> {
    // By bci: how many more loops hold it than the instruction before.
    let mut deeper = vec![0; code.insts.len() + 1];
    for (bci, inst) in code.insts.iter().enumerate().rev() {
        for &target in inst.targets() {
            let is_last_back_edge = target.index() <= bci && deeper[target.index()] == 0;
            if is_last_back_edge {
                deeper[target.index()] += 1;
                deeper[bci + 1] -= 1;
            }
        }
    }

    let mut weights = vec![0; code.regs.len()];
    let mut depth = 0;
    for (inst, change) in code.insts.iter().zip(deeper) {
        depth += change;
        let weight = LOOP_WEIGHT.pow(depth.min(DEEPEST_LOOP) as u32);
        inst.for_each_use(|reg| weights[reg.index()] += weight);
        for reg in inst.defs() {
            weights[reg.index()] += weight;
        }
    }
    weights
}
