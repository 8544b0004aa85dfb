//! Which registers hold a value that may still be read.

use crate::{Bci, Block, Flow, Reg, Verified};
use std::collections::VecDeque;

/// The live registers at the start of each block, as rows of bits in one array.
pub struct Liveness {
    rows: Vec<u64>,
    words: usize,
}

impl Liveness {
    /// Works backwards until nothing changes. A block is computed again only if a successor has changed.
    pub fn new(code: &Verified, flow: &Flow) -> Liveness {
        let (blocks, words) = (flow.blocks().len(), code.regs.len().div_ceil(64));
        let mut edges: Vec<(Block, Block)> =
            flow.blocks().flat_map(|from| flow.successors(code, from).map(move |to| (to, from))).collect();
        edges.sort_unstable();
        let mut liveness = Liveness { rows: vec![0; blocks * words], words };
        let (mut work, mut waiting, mut live) =
            (VecDeque::from_iter(flow.blocks().rev()), vec![true; blocks], vec![0; words]);
        while let Some(block) = work.pop_front() {
            waiting[block] = false;
            liveness.compute(code, flow, flow.range(block).start, &mut live);
            if live != liveness.row(block) {
                liveness.rows[block * words..][..words].copy_from_slice(&live);
                let incoming = edges[edges.partition_point(|&(to, _)| to < block)..].iter();
                let predecessors = incoming.take_while(|&&(to, _)| to == block).map(|&(_, from)| from);
                work.extend(predecessors.filter(|&from| !std::mem::replace(&mut waiting[from], true)));
            }
        }
        liveness
    }

    fn row(&self, block: Block) -> &[u64] {
        &self.rows[block * self.words..][..self.words]
    }

    /// Fills `live` with what is live before `bci`, from the rows of its block's successors.
    fn compute(&self, code: &Verified, flow: &Flow, bci: Bci, live: &mut [u64]) {
        let block = flow.block_of(bci);
        live.fill(0);
        for successor in flow.successors(code, block) {
            live.iter_mut().zip(self.row(successor)).for_each(|(word, more)| *word |= more);
        }
        for inst in code.insts[bci as usize..=flow.last(block) as usize].iter().rev() {
            inst.defs().iter().for_each(|reg| live[reg.index() / 64] &= !(1 << (reg.0 % 64)));
            inst.for_each_use(|reg| live[reg.index() / 64] |= 1 << (reg.0 % 64));
        }
    }

    pub fn count_at_start(&self, block: Block) -> usize {
        self.row(block).iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The registers that are live just before the instruction at `bci`, in order.
    pub fn before(&self, code: &Verified, flow: &Flow, bci: Bci) -> Vec<Reg> {
        let mut live = vec![0; self.words];
        self.compute(code, flow, bci, &mut live);
        (0..code.regs.len()).filter(|reg| live[reg / 64] >> (reg % 64) & 1 != 0).map(Reg::new).collect()
    }
}
