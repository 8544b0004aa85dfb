//! Which registers are *live*: hold a value that may still be read.
//!
//! Going backwards through a block, a register dies where it is written, and comes to life where it is read. What is
//! live after the block is what is live at the start of any of its successors. A *round* applies that to all blocks.
//! Each round carries liveness over one more back edge, so rounds are repeated until nothing changes.
//!
//! The caller decides what that may cost: it says which registers are *tracked*, and how many rounds there may be.

use crate::{Bci, Block, Flow, Inst, Reg, Verified};
use fixedbitset::FixedBitSet;
use std::collections::BTreeSet;

pub struct Liveness<Set = FixedBitSet> {
    /// By register: its place among the tracked ones.
    bits: Vec<Option<u32>>,
    /// By block.
    at_start: Vec<Set>,
    /// What is live across any call, or anything else that may throw.
    across_calls: Set,
    empty: Set,
}

/// The registers that the method may still read, just before the instruction at `bci`. It spares no cost.
pub fn live_at(code: &Verified, bci: Bci) -> BTreeSet<Reg> {
    let flow = code.flow();
    let order: Vec<Block> = flow.blocks().collect();
    let all: Vec<Reg> = (0..code.regs.len()).map(Reg::new).collect();
    let liveness: Liveness = Liveness::new(code, flow, &order, &all, usize::MAX).expect("it has rounds enough");
    let mut live = BTreeSet::new();
    liveness.walk(code, flow, flow.block_of(bci), |at, inst, across| {
        if at == bci {
            live.extend(across.ones().map(Reg::new));
            inst.for_each_use(|reg| _ = live.insert(reg));
        }
    });
    live
}

impl<Set: BitSet> Liveness<Set> {
    /// Looks at the blocks of `order`, which must hold all their successors. It takes the fewest rounds if each block
    /// comes before those. `None` if `most_rounds` were not enough.
    pub fn new(code: &Verified, flow: &Flow, order: &[Block], tracked: &[Reg], most_rounds: usize) -> Option<Self> {
        let mut bits = vec![None; code.regs.len()];
        for (bit, reg) in (0..).zip(tracked) {
            bits[reg.index()] = Some(bit);
        }
        let empty = Set::with_capacity(tracked.len());
        let at_start = vec![empty.clone(); flow.blocks().len()];
        let mut across_calls = empty.clone();
        let mut liveness = Liveness { bits, at_start, across_calls: empty.clone(), empty };

        // By block: whether its set grew when its turn last came. If no successor's did, its own cannot.
        let mut has_grown = vec![true; flow.blocks().len()];
        for round in 0..most_rounds {
            let mut is_settled = true;
            for &block in order.iter().rev() {
                if round > 0 && !flow.successors(code, block).any(|next| has_grown[next]) {
                    has_grown[block] = false;
                    continue;
                }
                let live = liveness.walk(code, flow, block, |_, inst, across| {
                    if inst.effects().may_throw {
                        across_calls.union_with(across);
                    }
                });
                has_grown[block] = live != liveness.at_start[block];
                is_settled &= !has_grown[block];
                liveness.at_start[block] = live;
            }
            if is_settled {
                return Some(Liveness { across_calls, ..liveness });
            }
        }
        None
    }

    /// Goes backwards through a block, and returns what is live at its start. On the way it shows what is live *across*
    /// each instruction, which is what must survive it. Bit N of a set stands for the Nth tracked register.
    #[inline]
    pub fn walk(&self, code: &Verified, flow: &Flow, block: Block, mut visit: impl FnMut(Bci, &Inst, &Set)) -> Set {
        let mut live = self.empty.clone();
        let last = code.inst(flow.last(block));
        if last.falls_through() {
            live.union_with(&self.at_start[block + 1]);
        }
        let mut targets = last.targets();
        for (bci, inst) in flow.range(block).zip(flow.insts(code, block)).rev() {
            for &reg in inst.defs() {
                self.set(&mut live, reg, false);
            }
            // Only the last instruction has targets. On the way to a handler it writes nothing, so they come second.
            for &target in std::mem::take(&mut targets) {
                live.union_with(&self.at_start[flow.block_of(target)]);
            }
            visit(bci, inst, &live);
            inst.for_each_use(|reg| self.set(&mut live, reg, true));
        }
        live
    }

    #[inline]
    fn set(&self, live: &mut Set, reg: Reg, is_live: bool) {
        if let Some(bit) = self.bits[reg.index()] {
            live.set(bit as usize, is_live);
        }
    }

    pub fn at_start(&self, block: Block) -> &Set {
        &self.at_start[block]
    }

    pub fn across_calls(&self) -> &Set {
        &self.across_calls
    }

    /// Whether one of its sets has the register. One that is not tracked may be live anywhere.
    pub fn may_have(&self, set: &Set, reg: Reg) -> bool {
        self.bits[reg.index()].is_none_or(|bit| set.contains(bit as usize))
    }
}

/// A `FixedBitSet` can track any number of registers. A `u128` is for the baseline compiler, which cannot afford to
/// allocate for each block.
pub trait BitSet: Clone + PartialEq {
    fn with_capacity(bits: usize) -> Self;
    fn contains(&self, bit: usize) -> bool;
    fn set(&mut self, bit: usize, to: bool);
    fn union_with(&mut self, other: &Self);
}

impl BitSet for FixedBitSet {
    fn with_capacity(bits: usize) -> FixedBitSet {
        FixedBitSet::with_capacity(bits)
    }

    fn contains(&self, bit: usize) -> bool {
        self.contains(bit)
    }

    fn set(&mut self, bit: usize, to: bool) {
        self.set(bit, to);
    }

    fn union_with(&mut self, other: &FixedBitSet) {
        self.union_with(other);
    }
}

impl BitSet for u128 {
    fn with_capacity(bits: usize) -> u128 {
        assert!(bits <= u128::BITS as usize);
        0
    }

    fn contains(&self, bit: usize) -> bool {
        self & (1 << bit) != 0
    }

    fn set(&mut self, bit: usize, to: bool) {
        *self = if to { *self | (1 << bit) } else { *self & !(1 << bit) };
    }

    fn union_with(&mut self, other: &u128) {
        *self |= other;
    }
}
