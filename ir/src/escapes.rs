//! Escape analysis: up to where does nothing but this body know of an object that it has made?
//!
//! An object *escapes* where its reference is handed on: to a call, a store, a `ret`, a block's parameter, or the frame
//! state of a guard that fails. Until then it is *virtual*. Only its own fields are read and written, and nobody could
//! tell if it did not exist. From then on it is *real*.
//!
//! ```text
//!                 p = struct.new Point, 0, 0        virtual
//!                 struct.set Point.x, p, 3
//!                  /                  \
//!         call print(p)   <- escapes   |
//!                  \                  /   <- must become real on this edge too
//!                 x = struct.get Point.x, p         real, since it is on one way here
//! ```

use crate::entities::{Block, Inst, Value};
use crate::graph::{Graph, Predecessors};
use crate::op::Op;
use crate::uses::{Use, Uses};
use reprise_bytecode::ObjectOp;
use std::collections::{BTreeMap, BTreeSet};

/// The life of one object.
pub struct Life {
    /// The `struct.new`.
    pub new: Inst,
    /// The instructions that use it while it is virtual, those of one block in their order.
    pub accesses: Vec<Inst>,
    /// Where it becomes real: just before an instruction, or on an edge. Control passes at most one of them.
    pub escapes: Vec<Use>,
    /// All its other uses.
    pub real_uses: Vec<Use>,
}

impl Life {
    /// Following each field into a block takes one unit of the budget. `None` if that runs out.
    pub fn of(graph: &Graph, predecessors: &Predecessors, uses: &Uses, new: Inst, budget: &mut u64) -> Option<Life> {
        let object = graph.result(new);
        let uses = uses.of(object);
        let live = live_blocks(graph, predecessors, uses, new, budget)?;
        let analysis = Analysis { graph, object, uses, home: graph.block_of(new), live };
        let first_escapes = analysis.first_escapes();
        let real = analysis.real_blocks(&first_escapes);
        let (accesses, real_uses) = analysis.sort_uses(&real);
        Some(Life { new, accesses, escapes: analysis.escapes(&first_escapes, &real), real_uses })
    }
}

struct Analysis<'a> {
    graph: &'a Graph,
    object: Value,
    uses: &'a [Use],
    /// The block that makes it.
    home: Block,
    live: BTreeSet<Block>,
}

impl Analysis<'_> {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        self.live.iter().copied().chain([self.home])
    }

    fn is_passed_on(&self, block: Block, edge: usize) -> bool {
        self.graph.edges(block)[edge].args.contains(&self.object)
    }

    /// For each block that has one: the first instruction that needs the object itself.
    fn first_escapes(&self) -> BTreeMap<Block, Inst> {
        let graph = self.graph;
        let mut first_escapes = BTreeMap::new();
        for inst in self.uses.iter().filter_map(|user| user.inst()) {
            if !is_access(graph, inst, self.object) {
                first_escapes.entry(graph.block_of(inst)).or_insert(inst);
            }
        }
        // Nothing may be allocated while an exception is in flight, so what a handler needs must be real before.
        for block in self.blocks() {
            if let Some(thrower) = graph.thrower_in(block)
                && (self.live.contains(&graph.edges(block)[0].to) || self.is_passed_on(block, 0))
            {
                first_escapes.entry(block).or_insert(thrower);
            }
        }
        first_escapes
    }

    /// The blocks at whose start it is real: all that an escape leads to.
    fn real_blocks(&self, first_escapes: &BTreeMap<Block, Inst>) -> BTreeSet<Block> {
        let successors = |block: Block| self.graph.edges(block).iter().map(|edge| edge.to);
        let mut work: Vec<Block> = first_escapes.keys().flat_map(|&block| successors(block)).collect();
        for &user in self.uses {
            if let Use::Edge(block, index) = user {
                work.push(self.graph.edges(block)[index].to);
            }
        }
        let mut real = BTreeSet::new();
        while let Some(block) = work.pop() {
            if self.live.contains(&block) && real.insert(block) {
                work.extend(successors(block));
            }
        }
        real
    }

    /// In a block where it begins virtual, it becomes real at the first escape, or else on each edge that needs it so.
    fn escapes(&self, first_escapes: &BTreeMap<Block, Inst>, real: &BTreeSet<Block>) -> Vec<Use> {
        let mut escapes = Vec::new();
        for block in self.blocks().filter(|block| !real.contains(block)) {
            if let Some(&escape) = first_escapes.get(&block) {
                escapes.push(Use::Inst(escape));
                continue;
            }
            for (index, edge) in self.graph.edges(block).iter().enumerate() {
                if real.contains(&edge.to) || self.is_passed_on(block, index) {
                    escapes.push(Use::Edge(block, index));
                }
            }
        }
        escapes
    }

    /// Into the accesses to the virtual object, and the uses of the real one.
    fn sort_uses(&self, real: &BTreeSet<Block>) -> (Vec<Inst>, Vec<Use>) {
        let mut accesses = Vec::new();
        let mut real_uses: Vec<Use> = Vec::new();
        for &user in self.uses {
            let block = user.block(self.graph);
            let has_escaped_here = real_uses.last().is_some_and(|earlier| earlier.block(self.graph) == block);
            let is_virtual = !real.contains(&block) && !has_escaped_here;
            match user {
                Use::Inst(inst) if is_virtual && is_access(self.graph, inst, self.object) => accesses.push(inst),
                _ => real_uses.push(user),
            }
        }
        (accesses, real_uses)
    }
}

/// The blocks at whose start the object may still be used. Its own block is none of them: that makes a new one.
fn live_blocks(
    graph: &Graph,
    predecessors: &Predecessors,
    uses: &[Use],
    new: Inst,
    budget: &mut u64,
) -> Option<BTreeSet<Block>> {
    let home = graph.block_of(new);
    let fields = graph.args(new).len() as u64;
    let mut live = BTreeSet::new();
    let mut work: Vec<Block> = uses.iter().map(|user| user.block(graph)).collect();
    while let Some(block) = work.pop() {
        if block != home && live.insert(block) {
            *budget = budget.checked_sub((1 + fields) * predecessors[block].len() as u64)?;
            work.extend(predecessors[block].iter().map(|&(from, _)| from));
        }
    }
    Some(live)
}

/// Whether the instruction could do without the object, given its fields.
fn is_access(graph: &Graph, inst: Inst, object: Value) -> bool {
    let args = graph.args(inst);
    let Some((Op::Object(ObjectOp::StructNew(made)), _)) = graph.definition(object) else { return false };
    // After a cast that must fail, code that cannot run may take it for another class.
    if graph[inst].op.class().is_some_and(|class| !graph.declarations.fits(made.into(), class.into())) {
        return false;
    }
    match graph[inst].op {
        Op::Object(ObjectOp::StructGet { .. } | ObjectOp::Eq) => true,
        Op::Object(ObjectOp::StructSet { .. }) | Op::Barrier(ObjectOp::StructSet { .. }) => args[1] != object,
        _ => false,
    }
}
