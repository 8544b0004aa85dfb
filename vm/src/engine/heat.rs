//! Heat: an estimate of the instructions that a method has run.
//!
//! The interpreter counts no instructions. It only ticks, once in so many calls and once in so many times that a
//! branch is taken. Each of those begins a *run*, which goes straight down the code until the next branch is taken:
//!
//! ```text
//!   --> x = add x, 1        all runs come here
//!       br_if c, out        taken 1 time in 4
//!       y = mul y, x        so 3 runs in 4 come here
//!       br top              and end
//! ```
//!
//! Every instruction that is executed belongs to exactly one run. So the lengths of the runs add up to the heat.
//!
//! A baseline body ticks only at calls and back edges. So there the heat is added up from all of the counters instead.

use reprise_abi::{CALLS, ProfileLayout};
use reprise_bytecode::{Bci, Inst, Verified};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// What a taken branch or a call costs beside its run, in instructions.
pub const TRANSFER_HEAT: u64 = 4;

/// What a deoptimisation costs, in instructions.
pub const DEOPTIMISATION_HEAT: u64 = 200;

/// Code that a smaller share of the runs comes to is not followed, so a tick costs far less than what it measures.
const LEAST_SHARE: f32 = 1.0 / 16.0;

/// By counter: the heat of what follows each count, down to the next instruction that counts its own way.
pub fn weights(code: &Verified, layout: &ProfileLayout) -> Box<[u32]> {
    let mut lengths = vec![1; code.insts.len()];
    for (bci, inst) in code.insts.iter().enumerate().rev() {
        if !inst.ends_block() {
            lengths[bci] += lengths[bci + 1];
        }
    }

    let mut weights = vec![0; layout.counters()];
    weights[CALLS as usize] = lengths[0] + TRANSFER_HEAT as u32;
    for (bci, inst) in code.insts.iter().enumerate() {
        let first = layout.first(Bci::new(bci)) as usize;
        for (counter, &target) in (first..).zip(inst.targets()) {
            weights[counter] = lengths[target.index()] + TRANSFER_HEAT as u32;
        }
        if inst.ends_block() && inst.falls_through() {
            weights[first + 1] = lengths[bci + 1];
        }
    }
    weights.into()
}

/// The mean length of the runs that begin at `start`, going by the method's counters.
pub fn run_length(code: &Verified, layout: &ProfileLayout, counters: &[AtomicU32], start: Bci) -> u64 {
    let flow = code.flow();
    let mut block = flow.block_of(start);
    let mut share = 1.0;
    let mut length = 0.0;
    while share >= LEAST_SHARE {
        length += share * flow.range(block).len() as f32;
        let bci = flow.last(block);
        let last = code.inst(bci);
        if !last.falls_through() {
            break;
        }
        if let Inst::BrIf { .. } = last {
            let first = layout.first(bci) as usize;
            let taken = counters[first].load(Relaxed) as f32;
            let not_taken = counters[first + 1].load(Relaxed) as f32;
            share *= not_taken / (taken + not_taken).max(1.0);
        }
        block += 1;
    }
    length as u64
}
