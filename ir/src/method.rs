//! What a method's bytecode and profile say, before there is any IR: its blocks, and how often each one ran.

use crate::input::Unit;
use reprise_abi::{CALLS, ProfileLayout, ValueSite};
use reprise_bytecode::profile::{Key, Observed, SeenValues};
use reprise_bytecode::{Bci, Block, Flow, Inst, MethodId, ProfileKind};
use std::sync::Arc;

pub struct Method {
    pub unit: Unit,
    pub flow: Arc<Flow>,
    pub layout: ProfileLayout,
    /// By counter of the layout: how often the method was called, and went each way.
    counters: Vec<u32>,
    /// By block. All zero without a profile.
    counts: Vec<u64>,
}

/// A way from one block of the bytecode to another.
#[derive(Clone, Copy)]
pub struct Way {
    pub to: Block,
    /// Falling through, other than from a branch, has no counter.
    pub counter: Option<u32>,
}

impl Method {
    pub fn new(unit: Unit) -> Method {
        let flow = unit.code.flow().clone();
        let layout = ProfileLayout::new(&unit.code);
        let mut counters = vec![0; layout.counters()];
        for count in unit.profile.iter() {
            match (count.of.kind.row().observes, count.of.key) {
                (Observed::Entry, _) => counters[CALLS as usize] = count.times,
                (Observed::Way, Key::Seen(way)) => {
                    counters[layout.first(count.bci) as usize + way as usize] = count.times
                }
                _ => {}
            }
        }
        let mut method = Method { unit, flow, layout, counters, counts: Vec::new() };
        method.counts = method.count_blocks();
        method
    }

    fn count_blocks(&self) -> Vec<u64> {
        let mut counts = vec![0; self.flow.blocks().len()];
        counts[0] = self.calls();
        for from in self.flow.blocks() {
            for way in self.ways(from) {
                if let Some(counter) = way.counter {
                    counts[way.to] += self.counter(counter);
                }
            }
        }
        // A block that falls through passes its own count on, which must be whole by then.
        for from in self.flow.blocks() {
            if !self.last_inst(from).ends_block() {
                counts[from + 1] += counts[from];
            }
        }
        counts
    }

    pub fn id(&self) -> MethodId {
        self.unit.method
    }

    pub fn counter(&self, index: u32) -> u64 {
        self.counters[index as usize].into()
    }

    pub fn calls(&self) -> u64 {
        self.counter(CALLS)
    }

    pub fn has_profile(&self) -> bool {
        self.calls() > 0
    }

    /// How often the block ran, if that is known.
    pub fn count(&self, block: Block) -> Option<u64> {
        self.has_profile().then(|| self.counts[block])
    }

    /// What a kind that keeps values has seen at `bci`.
    pub fn values(&self, bci: Bci, kind: ProfileKind) -> SeenValues {
        self.unit.profile.values(bci, kind)
    }

    /// Whether a pass might want to guard an operand of the instruction at `bci`.
    pub fn has_profiled_operand(&self, bci: Bci) -> bool {
        let has_seen_any = |site: &ValueSite| site.register.is_some() && !self.values(bci, site.kind).seen.is_empty();
        self.layout.value_sites(bci).iter().any(has_seen_any)
    }

    pub fn last_inst(&self, block: Block) -> &Inst {
        self.unit.code.inst(self.flow.last(block))
    }

    /// The branch targets in order, then the next block if control falls through to it.
    pub fn ways(&self, block: Block) -> impl Iterator<Item = Way> {
        let counters = self.layout.first(self.flow.last(block))..;
        let counted = self.last_inst(block).ends_block();
        let successors = self.flow.successors(&self.unit.code, block);
        counters.zip(successors).map(move |(counter, to)| Way { to, counter: counted.then_some(counter) })
    }

    /// The blocks that ran, or all of them if nothing is known.
    pub fn used_blocks(&self) -> impl Iterator<Item = Block> {
        self.flow.blocks().filter(|&block| self.count(block) != Some(0))
    }

    /// How many instructions the profile saw run.
    pub fn work(&self) -> f64 {
        self.flow.blocks().map(|block| self.counts[block] as f64 * self.flow.range(block).len() as f64).sum()
    }

    /// What inlining it would add, in bytecode instructions. Code that never ran counts for a quarter, since most of
    /// it is pruned.
    pub fn size(&self) -> u32 {
        let used: usize = self.used_blocks().map(|block| self.flow.range(block).len()).sum();
        let unused = self.unit.code.insts.len() - used;
        (used + unused / 4) as u32
    }
}
