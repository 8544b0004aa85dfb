//! Estimates what a method would cost to compile, and chooses where its registers live.
//!
//! Three things make a compiler's time and memory grow faster than the method does: very many blocks, loops that nest
//! very deeply, and many values that stay live across many edges or calls. A method with any of them is compiled
//! *frugally*. Its registers stay in its stack frame between blocks, and nothing is optimised. That takes time in
//! proportion to the method's size.

use super::live_lists::LiveLists;
use crate::decision::Verdict;
use crate::method::Method;
use crate::options::Options;
use crate::order::reverse_postorder;
use fixedbitset::FixedBitSet;
use reprise_bytecode::{Bci, Block, Reg, shared_registers};

pub enum Registers {
    /// Each is an SSA value.
    InValues(LiveLists),
    /// Those that are marked have a slot in the stack frame.
    Frugal { in_slot: FixedBitSet, objection: Verdict },
}

impl Registers {
    /// For a copy of the method that starts at `entry`.
    pub fn choose(method: &Method, entry: Bci, options: &Options) -> Registers {
        // As in `Method::size`, what never ran counts for a quarter.
        let used = method.used_blocks().count();
        let blocks = used + (method.flow.blocks().len() - used) / 4;
        if blocks > options.frugal_blocks as usize {
            let objection = Verdict::no("too-many-blocks").option("frugal-blocks").fact("blocks", blocks);
            return Registers::frugal(method, objection);
        }
        let order = block_order(method, entry);
        let depth = loop_depth(method, &order);
        if depth > options.frugal_depth {
            let objection = Verdict::no("loops-too-deep").option("frugal-depth").fact("depth", depth);
            return Registers::frugal(method, objection);
        }
        let budget = options.live_budget(&method.unit.code);
        match LiveLists::new(method, &order, budget) {
            Some(liveness) => Registers::InValues(liveness),
            None => {
                Registers::frugal(method, Verdict::no("too-many-live").option("frugal-live").fact("budget", budget))
            }
        }
    }

    /// For a callee. The limit on its size is a limit on its cost.
    pub fn in_values(method: &Method) -> Registers {
        let liveness = LiveLists::new(method, &block_order(method, Bci::ENTRY), u64::MAX);
        Registers::InValues(liveness.expect("no method spends that budget"))
    }

    fn frugal(method: &Method, objection: Verdict) -> Registers {
        Registers::Frugal { in_slot: shared_registers(&method.unit.code, &method.flow), objection }
    }

    pub fn is_in_slot(&self, reg: Reg) -> bool {
        match self {
            Registers::InValues(_) => false,
            Registers::Frugal { in_slot, .. } => in_slot.contains(reg.index()),
        }
    }

    /// The registers whose values an edge must bring to the block.
    pub fn passed_to(&self, block: Block) -> &[Reg] {
        match self {
            Registers::InValues(liveness) => &liveness.at_start[block],
            Registers::Frugal { .. } => &[],
        }
    }

    /// The registers that need a value before the first block begins.
    pub fn needed_by(&self, first: Block) -> Vec<Reg> {
        match self {
            Registers::InValues(liveness) => liveness.at_start[first].clone(),
            Registers::Frugal { in_slot, .. } => in_slot.ones().map(Reg::new).collect(),
        }
    }
}

/// The blocks that can be reached from `entry`, each before its successors but for those that close a loop.
pub fn block_order(method: &Method, entry: Bci) -> Vec<Block> {
    let successors = |block: Block| method.flow.successors(&method.unit.code, block);
    reverse_postorder(method.flow.blocks().len(), method.flow.block_of(entry), successors)
}

/// For each place in `order`: the last place that branches back to it, if it is the header of a loop.
pub fn loop_ends(method: &Method, order: &[Block]) -> Vec<Option<usize>> {
    let mut place_of = vec![0; method.flow.blocks().len()];
    for (place, &block) in order.iter().enumerate() {
        place_of[block] = place;
    }
    let mut ends = vec![None; order.len()];
    for (place, &block) in order.iter().enumerate() {
        for way in method.ways(block) {
            if place_of[way.to] <= place {
                ends[place_of[way.to]] = Some(place);
            }
        }
    }
    ends
}

/// The most loops that are open at any one place.
fn loop_depth(method: &Method, order: &[Block]) -> u32 {
    let mut closing = vec![0; order.len()];
    let mut depth = 0;
    let mut deepest = 0;
    for (place, end) in loop_ends(method, order).into_iter().enumerate() {
        if let Some(end) = end {
            closing[end] += 1;
            depth += 1;
        }
        deepest = deepest.max(depth);
        depth -= closing[place];
    }
    deepest
}
