//! Which registers a method may still read.

use fixedbitset::FixedBitSet;
use reprise_bytecode::{Bci, Block, Flow, Reg, Verified};

/// Just before the instruction at `bci`.
pub fn live_at(code: &Verified, bci: Bci) -> Vec<Reg> {
    let flow = Flow::new(code);
    let mut at_start = vec![FixedBitSet::with_capacity(code.regs.len()); flow.blocks().len()];
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for block in flow.blocks().rev() {
            let live = walk_back(code, &flow, &at_start, block, flow.range(block).start);
            has_changed |= live != at_start[block];
            at_start[block] = live;
        }
    }
    walk_back(code, &flow, &at_start, flow.block_of(bci), bci).ones().map(Reg::new).collect()
}

/// From the end of a block up to `bci`.
fn walk_back(code: &Verified, flow: &Flow, at_start: &[FixedBitSet], block: Block, bci: Bci) -> FixedBitSet {
    let mut live = FixedBitSet::with_capacity(code.regs.len());
    for next in flow.successors(code, block) {
        live.union_with(&at_start[next]);
    }
    for inst in code.insts[bci as usize..=flow.last(block) as usize].iter().rev() {
        // On the way to a handler nothing is written.
        if inst.handler().is_none() {
            for reg in inst.defs() {
                live.remove(reg.index());
            }
        }
        inst.for_each_use(|reg| live.insert(reg.index()));
    }
    live
}
