//! Which registers are much used, and where those are *live*: hold a value that may yet be read.
//!
//! Only the 128 most used are tracked, so that a set of them is one number. The others count as live everywhere.

use reprise_bytecode::{Bci, Inst, Reg, Verified};
use std::cmp::Reverse;

/// A bit for each tracked register.
type Set = u128;

/// Each round carries liveness over one more back edge. A method that needs more has all its registers live.
const MOST_ROUNDS: usize = 12;

/// A use in a loop counts this many times as much as one outside, down to a depth of [`DEEPEST_LOOP`].
const LOOP_WEIGHT: u64 = 4;
const DEEPEST_LOOP: i32 = 8;

pub struct Liveness {
    /// The registers that any instruction names, the most used first.
    pub ranking: Vec<Reg>,
    /// By register: how much it is used.
    pub weights: Vec<u64>,
    /// By register: its bit, or none.
    bits: Vec<Set>,
    /// By bci.
    live_before: Vec<Set>,
    live_across_calls: Set,
}

impl Liveness {
    pub fn new(code: &Verified) -> Liveness {
        let weights = weights(code);
        let mut ranking: Vec<Reg> = (0..code.regs.len()).map(Reg::new).collect();
        ranking.retain(|reg| weights[reg.index()] > 0);
        ranking.sort_by_key(|reg| Reverse(weights[reg.index()]));
        let mut bits = vec![0; code.regs.len()];
        for (position, reg) in (0..Set::BITS).zip(&ranking) {
            bits[reg.index()] = 1 << position;
        }

        let live_before = vec![0; code.insts.len()];
        let mut liveness = Liveness { ranking, weights, bits, live_before, live_across_calls: 0 };
        for _ in 0..MOST_ROUNDS {
            if liveness.round(code) {
                return liveness;
            }
        }
        liveness.live_before.fill(Set::MAX);
        liveness.live_across_calls = Set::MAX;
        liveness
    }

    /// Goes through the code backwards. Returns whether that has settled it.
    fn round(&mut self, code: &Verified) -> bool {
        let mut back_edges = Vec::new();
        let mut live: Set = 0;
        for (bci, inst) in code.insts.iter().enumerate().rev() {
            if !inst.falls_through() {
                live = 0;
            }
            // On the way to a handler it writes none.
            for reg in inst.defs() {
                live &= !self.bits[reg.index()];
            }
            for &target in inst.targets() {
                let live_there = self.live_before[target as usize];
                live |= live_there;
                if target as usize <= bci {
                    back_edges.push((target, live_there));
                }
            }
            if matches!(inst, Inst::Call(_)) || inst.handler().is_some() {
                self.live_across_calls |= live;
            }
            inst.for_each_use(|reg| live |= self.bits[reg.index()]);
            self.live_before[bci] = live;
        }
        back_edges.into_iter().all(|(header, assumed)| self.live_before[header as usize] == assumed)
    }

    pub fn is_live_before(&self, bci: Bci, reg: Reg) -> bool {
        self.holds(self.live_before[bci as usize], reg)
    }

    pub fn is_live_across_a_call(&self, reg: Reg) -> bool {
        self.holds(self.live_across_calls, reg)
    }

    fn holds(&self, set: Set, reg: Reg) -> bool {
        let bit = self.bits[reg.index()];
        bit == 0 || set & bit != 0
    }
}

fn weights(code: &Verified) -> Vec<u64> {
    // By bci: how many more loops hold it than the instruction before.
    let mut deeper = vec![0; code.insts.len() + 1];
    for (bci, inst) in code.insts.iter().enumerate().rev() {
        for &target in inst.targets() {
            let is_last_back_edge = target as usize <= bci && deeper[target as usize] == 0;
            if is_last_back_edge {
                deeper[target as usize] += 1;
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
