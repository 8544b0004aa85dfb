//! What is known of one method before any decision: its blocks, its liveness, and how often each block ran.

use crate::Unit;
use reprise_abi::{CALLS, ProfileLayout};
use reprise_bytecode::{Bci, Block, Flow, Inst, Liveness, Reg};
use std::cell::OnceCell;

pub(crate) struct Analysis {
    pub unit: Unit,
    pub flow: Flow,
    pub layout: ProfileLayout,
    /// All zero without a profile.
    pub counts: Vec<u64>,
    liveness: OnceCell<Liveness>,
}

/// A way from one block to another.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub to: Block,
    /// Falling through, other than from a branch, has no counter.
    pub counter: Option<u32>,
}

impl Analysis {
    pub fn new(unit: Unit) -> Analysis {
        let (flow, layout) = (Flow::new(&unit.code), ProfileLayout::new(&unit.code));
        let mut analysis = Analysis { unit, flow, layout, counts: Vec::new(), liveness: OnceCell::new() };
        let mut counts = vec![0; analysis.flow.blocks().len()];
        counts[0] = analysis.calls();
        let edges = || analysis.flow.blocks().flat_map(|from| analysis.edges(from).map(move |edge| (from, edge)));
        for (_, Edge { to, counter }) in edges() {
            counts[to] += counter.map_or(0, |counter| analysis.counter(counter));
        }
        for (from, edge) in edges().filter(|(_, edge)| edge.counter.is_none()) {
            counts[edge.to] += counts[from];
        }
        analysis.counts = counts;
        analysis
    }

    pub fn counter(&self, index: u32) -> u64 {
        self.unit.profile.get(index as usize).copied().unwrap_or(0).into()
    }

    pub fn calls(&self) -> u64 {
        self.counter(CALLS)
    }

    pub fn has_profile(&self) -> bool {
        self.calls() > 0
    }

    /// For the two-way branch at `bci`.
    pub fn is_mostly_taken(&self, bci: Bci) -> bool {
        let taken = self.layout.first(bci);
        self.counter(taken) > self.counter(taken + 1)
    }

    pub fn last_inst(&self, block: Block) -> &Inst {
        &self.unit.code.insts[self.flow.last(block) as usize]
    }

    pub fn edges(&self, block: Block) -> impl Iterator<Item = Edge> {
        let (first, counted) = (self.layout.first(self.flow.last(block)), self.last_inst(block).ends_block());
        let successors = self.flow.successors(&self.unit.code, block);
        (first..).zip(successors).map(move |(counter, to)| Edge { to, counter: counted.then_some(counter) })
    }

    /// How many instructions the profile saw run.
    pub fn work(&self) -> u64 {
        self.flow
            .blocks()
            .map(|block| self.counts[block].saturating_mul(self.flow.range(block).len() as u64))
            .fold(0, u64::saturating_add)
    }

    /// What inlining it would add. Of the code that never ran, most is left out.
    pub fn size(&self) -> u32 {
        let ran = |&block: &Block| self.counts[block] > 0 || !self.has_profile();
        let hot: usize = self.flow.blocks().filter(ran).map(|block| self.flow.range(block).len()).sum();
        (hot + (self.unit.code.insts.len() - hot) / 4) as u32
    }

    pub fn liveness(&self) -> &Liveness {
        self.liveness.get_or_init(|| Liveness::new(&self.unit.code, &self.flow))
    }

    pub fn live_before(&self, bci: Bci) -> Vec<Reg> {
        self.liveness().before(&self.unit.code, &self.flow, bci)
    }

    /// The registers that must survive the call at `bci`.
    pub fn live_across(&self, bci: Bci) -> Vec<Reg> {
        let mut live = self.live_before(bci + 1);
        live.retain(|reg| !self.unit.code.insts[bci as usize].defs().contains(reg));
        live
    }
}
