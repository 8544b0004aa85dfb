//! Changing blocks and edges.

use super::{BlockData, Edge, Graph, InstData, Origin, ValueData, resolve};
use crate::entities::{Block, Inst, Key, Value};
use crate::op::Op;
use crate::order::reverse_postorder;
use reprise_abi::Site;
use reprise_bytecode::Type;

impl Graph {
    pub fn add_block(&mut self, frequency: Option<f64>) -> Block {
        self.blocks.push(BlockData { frequency, ..BlockData::default() })
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.values.push(ValueData { ty: ty.erased(), origin: Origin::Param(block), name: None });
        self.blocks[block].params.push(param);
        param
    }

    pub fn edges_mut(&mut self, block: Block) -> &mut Vec<Edge> {
        self.edges_changed = true;
        &mut self.blocks[block].edges
    }

    /// Ends a block with `op`, in place of any end that it had.
    pub fn end(&mut self, block: Block, op: Op, args: &[Value], site: Site, edges: Vec<Edge>) -> Inst {
        if let Some(last) = self.blocks[block].last
            && self.insts[last].op.ends_block()
        {
            self.remove(last);
        }
        *self.edges_mut(block) = edges;
        self.append(block, op, args, site)
    }

    pub fn end_with_jump(&mut self, block: Block, to: Block, args: &[Value], site: Site) {
        let edge = Edge::new(to, args, self.blocks[block].frequency);
        self.end(block, Op::Jump, &[], site, vec![edge]);
    }

    /// Makes a block that ends in a branch or a switch always take the edge with this index.
    pub fn keep_only_edge(&mut self, block: Block, index: usize) {
        let edge = self.edges_mut(block).swap_remove(index);
        let site = self.insts[self.last(block)].site;
        self.end(block, Op::Jump, &[], site, vec![edge]);
    }

    /// Moves `inst`, the instructions after it and the edges to a new block. The old block is left to be ended.
    pub fn split_before(&mut self, inst: Inst) -> Block {
        let InstData { block, previous, .. } = self.insts[inst];
        let rest = self.add_block(self.blocks[block].frequency);
        self.move_tail(block, inst, rest);
        self.link(block, previous, None);
        rest
    }

    /// Moves all that a block has to a new one, which it returns. The old block gets new parameters, and passes them on.
    pub fn split_at_start(&mut self, block: Block) -> Block {
        let site = self[self.first(block)].site;
        let rest = self.split_before(self.first(block));
        self.blocks[rest].state = self.blocks[block].state.take();
        for param in std::mem::take(&mut self.blocks[block].params) {
            self.values[param].origin = Origin::Param(rest);
            self.blocks[rest].params.push(param);
            let new = self.add_param(block, self.type_of(param));
            self.name_after(new, param);
        }
        self.end_with_jump(block, rest, &self.blocks[block].params.clone(), site);
        rest
    }

    /// Puts a new block on an edge, and returns it. It only jumps on.
    pub fn split_edge(&mut self, from: Block, index: usize) -> Block {
        let Edge { to, args, frequency, .. } = self.edges(from)[index].clone();
        let between = self.add_block(frequency);
        self.end_with_jump(between, to, &args, self[self.last(from)].site);
        let edge = &mut self.edges_mut(from)[index];
        edge.to = between;
        edge.args.clear();
        between
    }

    /// Removes a call, and moves what follows it to a new block whose parameters stand for the call's results.
    /// The old block is left to be ended. The call's handler, if it had one, is left to what takes its place.
    pub fn split_after_call(&mut self, call: Inst) -> Block {
        if self.handler(call).is_some() {
            self.keep_only_edge(self.block_of(call), 1);
        }
        let rest = self.split_before(self.next(call));
        for result in self.results(call) {
            let param = self.add_param(rest, self.type_of(result));
            self.name_after(param, result);
            self.replace(result, param);
        }
        self.remove(call);
        rest
    }

    /// Ends the block after `inst`, so that an exception which comes out of it takes `handler`.
    pub fn add_handler(&mut self, inst: Inst, handler: Edge) {
        let block = self.block_of(inst);
        let rest = self.split_before(self.next(inst));
        let onward = Edge::new(rest, &[], self.blocks[rest].frequency);
        self.end(block, Op::IfThrew, &[], self.insts[inst].site, vec![handler, onward]);
    }

    /// Puts the instructions and edges of `next`, which has no parameters, in place of the jump that ends `block`.
    pub fn join(&mut self, block: Block, next: Block) {
        self.remove(self.last(block));
        self.move_tail(next, self.first(next), block);
        self.link(next, None, None);
    }

    fn move_tail(&mut self, from: Block, first: Inst, to: Block) {
        self.link(to, self.blocks[to].last, Some(first));
        self.blocks[to].last = self.blocks[from].last;
        *self.edges_mut(to) = std::mem::take(&mut self.blocks[from].edges);
        let mut moved = Some(first);
        while let Some(inst) = moved {
            self.insts[inst].block = to;
            moved = self.insts[inst].next;
        }
    }

    /// Removes all of a block's instructions and edges.
    pub fn clear(&mut self, block: Block) {
        self.link(block, None, None);
        self.edges_mut(block).clear();
    }

    /// Removes the parameters that have been replaced, and their arguments on the edges `ways_in`.
    pub fn drop_replaced_params(&mut self, block: Block, ways_in: &[(Block, usize)]) {
        let mut params = std::mem::take(&mut self.blocks[block].params);
        let stays = |param: &Value| self.values[*param].origin == Origin::Param(block);
        for &(from, index) in ways_in {
            let mut their_params = params.iter();
            self.blocks[from].edges[index].args.retain(|_| their_params.next().is_some_and(stays));
        }
        params.retain(stays);
        self.blocks[block].params = params;
    }
}

/// What [`crate::tidy`] is made of.
impl Graph {
    /// Whether edges have changed since this was last asked.
    pub(crate) fn take_edges_changed(&mut self) -> bool {
        std::mem::take(&mut self.edges_changed)
    }

    /// Finds the reachable blocks again.
    pub(crate) fn reorder(&mut self) {
        let successors = |block: usize| self.edges(Block::new(block)).iter().map(|edge| edge.to.index());
        let order = reverse_postorder(self.blocks.next_key().index(), Graph::ENTRY.index(), successors);
        self.order = order.into_iter().map(Block::new).collect();
        self.blocks_at_reorder = self.blocks.next_key().index();
    }

    /// The blocks that have been added since then.
    pub(crate) fn new_blocks(&self) -> Vec<Block> {
        (self.blocks_at_reorder..self.blocks.next_key().index()).map(Block::new).collect()
    }

    /// Writes each replacement into the instructions and edges that use the replaced value. Frame states are many, and
    /// few are ever read, so those are resolved by their readers.
    pub(crate) fn apply_replacements(&mut self) {
        if !std::mem::take(&mut self.values_replaced) {
            return;
        }
        let values = &self.values;
        let update = |value: &mut Value| *value = resolve(values, *value);
        for &block in &self.order {
            let block = &mut self.blocks[block];
            block.edges.iter_mut().flat_map(|edge| &mut edge.args).for_each(update);
            let mut next = block.first;
            while let Some(inst) = next {
                self.insts[inst].args.iter_mut().for_each(update);
                next = self.insts[inst].next;
            }
        }
    }
}
