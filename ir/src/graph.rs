//! The IR of one body, and the ways to read and change it.
//!
//! ```text
//!   Block ---- params: Value, Value           Value = a constant, a parameter, or a result
//!     |
//!    Inst <-> Inst <-> Inst (ends the block)  Inst  = op, arguments, results, site, frame state
//!     |
//!    Edge, Edge ---> other blocks             Edge  = a block, and an argument for each of its parameters
//! ```
//!
//! Everything lives in flat tables, and nothing is ever taken out of them. What no block leads to is simply gone.
//! A pass may leave blocks unreachable and values replaced: [`crate::tidy`] clears up after it.

use crate::Constant;
use crate::entities::{Block, Inst, Key, State, Table, Value};
use crate::input::Input;
use crate::method::Method;
use crate::op::Op;
use crate::order::reverse_postorder;
use reprise_abi::{Level, Site};
use reprise_bytecode::{Bci, Declarations, MethodId, Operand, Reg, Type, V128, VectorOp};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};
use std::rc::Rc;
use std::sync::Arc;

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone)]
pub struct Graph {
    pub declarations: Arc<Declarations>,
    pub level: Level,
    /// The loop header that an OSR body starts at.
    pub osr: Option<Bci>,
    /// The compiled method, then each inlined copy of a method.
    pub scopes: Vec<Scope>,
    values: Table<Value, ValueData>,
    insts: Table<Inst, InstData>,
    blocks: Table<Block, BlockData>,
    states: Table<State, FrameState>,
    constants: FxHashMap<Constant, Value>,
    /// The reachable blocks, as of the last [`Graph::reorder`].
    order: Vec<Block>,
    /// How many blocks there were then, reachable or not.
    blocks_at_reorder: usize,
    edges_changed: bool,
    values_replaced: bool,
}

/// One copy of a method. Its instruction at `bci` has the site `first_site.plus(bci)`.
#[derive(Clone)]
pub struct Scope {
    pub method: Rc<Method>,
    pub first_site: Site,
    /// The call that this copy took the place of.
    pub caller: Option<Site>,
    /// What turns the counts in the method's profile into frequencies of this copy.
    pub scale: f64,
}

#[derive(Clone)]
struct ValueData {
    ty: Type,
    origin: Origin,
    /// The first register that held it. It only makes listings easier to read.
    name: Option<(MethodId, Reg)>,
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Constant(Constant),
    Param(Block),
    Result(Inst),
    /// All its uses now mean another value.
    Replaced(Value),
}

#[derive(Clone)]
pub struct InstData {
    pub op: Op,
    pub site: Site,
    /// - Of a `Deopt`, a `Switch`, a `TableEntry`, a `Callee` or what has a profiled operand: how the interpreter would go on just
    ///   before it.
    /// - Of a call: how it would go on when the call returns.
    pub state: Option<State>,
    args: Values,
    results: std::ops::Range<u32>,
    block: Block,
    previous: Option<Inst>,
    next: Option<Inst>,
}

#[derive(Clone, Default)]
pub struct BlockData {
    /// How often it ran while the profile was taken. `None` if nothing is known.
    pub frequency: Option<f64>,
    /// Whether it is laid out after all the other code.
    pub cold: bool,
    /// How the interpreter would go on at its start.
    pub state: Option<State>,
    pub params: Vec<Value>,
    edges: Vec<Edge>,
    first: Option<Inst>,
    last: Option<Inst>,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub to: Block,
    pub args: Vec<Value>,
    pub frequency: Option<f64>,
    /// What counts it in the profile, if it is a branch of the bytecode.
    pub counter: Option<u32>,
}

impl Edge {
    pub fn new(to: Block, args: &[Value], frequency: Option<f64>) -> Edge {
        Edge { to, args: args.to_vec(), frequency, counter: None }
    }
}

/// An interpreted frame that could be made from the values of this body.
#[derive(Clone, Debug)]
pub struct FrameState {
    pub method: MethodId,
    pub bci: Bci,
    /// Every register that may still be read, in order. A value here may have been replaced: see [`Graph::resolve`].
    pub live: Vec<(Reg, Value)>,
    /// The frame of the method that this one is inlined into.
    pub outer: Option<State>,
}

/// Reading.
impl Graph {
    /// Where the body is entered. Its parameters are the method's, unless this is an OSR body.
    pub const ENTRY: Block = Block(0);

    /// The blocks in reverse postorder: each comes before its successors, but for those that close a loop.
    pub fn blocks(&self) -> Vec<Block> {
        self.order.clone()
    }

    pub fn insts_in(&self, block: Block) -> impl Iterator<Item = Inst> {
        std::iter::successors(self.blocks[block].first, |&inst| self.insts[inst].next)
    }

    /// Every instruction, each after those that make its arguments.
    pub fn insts(&self) -> Vec<Inst> {
        self.order.iter().flat_map(|&block| self.insts_in(block)).collect()
    }

    /// The instruction that ends the block.
    pub fn last(&self, block: Block) -> Inst {
        self.blocks[block].last.expect("a block is not empty")
    }

    pub fn first(&self, block: Block) -> Inst {
        self.blocks[block].first.expect("a block is not empty")
    }

    pub fn next(&self, inst: Inst) -> Inst {
        self.insts[inst].next.expect("the instruction does not end its block")
    }

    pub fn block_of(&self, inst: Inst) -> Block {
        self.insts[inst].block
    }

    pub fn edges(&self, block: Block) -> &[Edge] {
        &self.blocks[block].edges
    }

    /// The edge that an exception takes, if one comes out of this instruction and is handled in this body.
    pub fn handler(&self, inst: Inst) -> Option<&Edge> {
        let next = self.insts[inst].next?;
        if self.insts[next].op == Op::IfThrew { self.edges(self.block_of(inst)).first() } else { None }
    }

    /// Where an indirect call looks up its callee. That is the call's own site, unless it is a tail call of an inlined
    /// method: that method is on the stack for the look-up, and gone for the call.
    pub fn lookup_site(&self, call: Inst) -> Site {
        let lookup =
            self.producer(self.args(call)[0]).filter(|&inst| matches!(self[inst].op, Op::TableEntry(_) | Op::Callee));
        self[lookup.unwrap_or(call)].site
    }

    /// For each block, the ways into it: a block, and the index of its edge.
    pub fn predecessors(&self) -> Table<Block, SmallVec<[(Block, usize); 2]>> {
        let mut predecessors = self.by_block(SmallVec::new());
        for &from in &self.order {
            for (index, edge) in self.edges(from).iter().enumerate() {
                predecessors[edge.to].push((from, index));
            }
        }
        predecessors
    }

    pub fn args(&self, inst: Inst) -> Values {
        self.insts[inst].args.iter().map(|&arg| self.resolve(arg)).collect()
    }

    pub fn results(&self, inst: Inst) -> impl ExactSizeIterator<Item = Value> + use<> {
        self.insts[inst].results.clone().map(Value)
    }

    /// The first result, of an instruction that has one.
    pub fn result(&self, inst: Inst) -> Value {
        self.results(inst).next().expect("the instruction has a result")
    }

    /// The value that stands in for this one, which is itself unless it has been replaced.
    pub fn resolve(&self, value: Value) -> Value {
        resolve(&self.values, value)
    }

    pub fn origin(&self, value: Value) -> Origin {
        self.values[self.resolve(value)].origin
    }

    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        if let Origin::Constant(constant) = self.origin(value) { Some(constant) } else { None }
    }

    /// The instruction that gives the value, if one does.
    pub fn producer(&self, value: Value) -> Option<Inst> {
        if let Origin::Result(inst) = self.origin(value) { Some(inst) } else { None }
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// Whether any value is traced, or has been.
    pub fn has_references(&self) -> bool {
        (0..self.values.next_key().0).any(|index| self.type_of(Value(index)).is_traced())
    }

    pub fn name_of(&self, value: Value) -> Option<(MethodId, Reg)> {
        self.values[value].name
    }

    /// The frames of a state, innermost first.
    pub fn frames(&self, state: State) -> impl Iterator<Item = &FrameState> {
        std::iter::successors(Some(&self.states[state]), |frame| frame.outer.map(|outer| &self.states[outer]))
    }

    /// How many 64-bit words a deoptimisation to this state hands over.
    pub fn state_words(&self, state: State) -> usize {
        let values = self.frames(state).flat_map(|frame| &frame.live);
        values.map(|&(_, value)| self.type_of(value).words().len()).sum()
    }

    /// The immediate of a vector instruction, unless a pass has put something else in place of its constants.
    pub fn immediate(&self, inst: Inst, op: VectorOp) -> Option<V128> {
        let args = self.args(inst);
        let constants = args.get(op.inputs().len()..)?.iter().map(|&arg| self.as_constant(arg).map(Operand::Const));
        V128::of_immediate(&constants.collect::<Option<Vec<Operand>>>()?)
    }

    pub fn root(&self) -> &Rc<Method> {
        &self.scopes[0].method
    }

    /// The scope that a site is in, and its bci there.
    pub fn locate(&self, site: Site) -> (&Scope, Bci) {
        let scope = &self.scopes[self.scopes.partition_point(|scope| scope.first_site <= site) - 1];
        (scope, site.bci_from(scope.first_site))
    }

    /// The instruction that a site stands for, then each call that it is inlined at, innermost first.
    pub fn places_at(&self, site: Site) -> impl Iterator<Item = (MethodId, Bci)> {
        let places = std::iter::successors(Some(self.locate(site)), |(scope, _)| Some(self.locate(scope.caller?)));
        places.map(|(scope, bci)| (scope.method.id(), bci))
    }

    /// The method that a site is in, then those that it is inlined into.
    pub fn methods_at(&self, site: Site) -> Vec<MethodId> {
        self.places_at(site).map(|(method, _)| method).collect()
    }

    /// A table for a pass to keep something about each block in.
    pub fn by_block<T: Clone>(&self, initial: T) -> Table<Block, T> {
        self.blocks.parallel(initial)
    }

    pub fn by_value<T: Clone>(&self, initial: T) -> Table<Value, T> {
        self.values.parallel(initial)
    }
}

/// Changing values and instructions.
impl Graph {
    /// It has no blocks yet.
    pub fn new(input: &Input) -> Graph {
        Graph {
            declarations: input.declarations.clone(),
            level: input.level,
            osr: input.osr,
            scopes: Vec::new(),
            values: Table::default(),
            insts: Table::default(),
            blocks: Table::default(),
            states: Table::default(),
            constants: FxHashMap::default(),
            order: Vec::new(),
            blocks_at_reorder: 0,
            edges_changed: true,
            values_replaced: false,
        }
    }

    /// A constant belongs to no block, so it can be used anywhere. Equal constants are one value.
    pub fn constant(&mut self, constant: impl Into<Constant>) -> Value {
        let constant: Constant = constant.into();
        let constant = Constant::from_bits(constant.ty().erased(), constant.bits());
        let data = ValueData { ty: constant.ty(), origin: Origin::Constant(constant), name: None };
        *self.constants.entry(constant).or_insert_with(|| self.values.push(data))
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.constant(Constant::from_bits(ty, 0))
    }

    /// Makes every use of `old`, in frame states too, a use of `new`.
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        assert_ne!(old, new, "a value cannot replace itself");
        self.values[old].origin = Origin::Replaced(new);
        self.values_replaced = true;
    }

    pub(crate) fn suggest_name(&mut self, value: Value, method: MethodId, reg: Reg) {
        self.values[value].name.get_or_insert((method, reg));
    }

    pub fn add_state(&mut self, state: FrameState) -> State {
        self.states.push(state)
    }

    /// Adds an instruction to the end of a block that has not been ended.
    pub fn append(&mut self, block: Block, op: Op, args: &[Value], site: Site) -> Inst {
        let inst = self.create(block, op, args, site);
        self.link(block, self.blocks[block].last, Some(inst));
        self.link(block, Some(inst), None);
        inst
    }

    /// Adds an instruction, with the same site, just before `next`.
    pub fn insert_before(&mut self, next: Inst, op: Op, args: &[Value]) -> Inst {
        let InstData { block, previous, site, .. } = self.insts[next];
        let inst = self.create(block, op, args, site);
        self.link(block, previous, Some(inst));
        self.link(block, Some(inst), Some(next));
        inst
    }

    pub fn set_args(&mut self, inst: Inst, args: &[Value]) {
        self.insts[inst].args = Values::from_slice(args);
    }

    /// Takes an instruction out of its block. Its results must be unused or replaced.
    pub fn remove(&mut self, inst: Inst) {
        let InstData { block, previous, next, .. } = self.insts[inst];
        self.link(block, previous, next);
    }

    /// Removes an instruction with one result, and gives its users `value` instead.
    pub fn replace_inst(&mut self, inst: Inst, value: Value) {
        self.replace(self.result(inst), value);
        self.remove(inst);
    }

    fn create(&mut self, block: Block, op: Op, args: &[Value], site: Site) -> Inst {
        let origin = Origin::Result(self.insts.next_key());
        let first_result = self.values.next_key();
        for ty in op.result_types(&self.declarations) {
            self.values.push(ValueData { ty, origin, name: None });
        }
        let results = first_result.0..self.values.next_key().0;
        let args = Values::from_slice(args);
        self.insts.push(InstData { op, site, state: None, args, results, block, previous: None, next: None })
    }

    /// Makes `after` follow `before` in the block's list. `None` stands for an end of the list.
    fn link(&mut self, block: Block, before: Option<Inst>, after: Option<Inst>) {
        match before {
            Some(before) => self.insts[before].next = after,
            None => self.blocks[block].first = after,
        }
        match after {
            Some(after) => self.insts[after].previous = before,
            None => self.blocks[block].last = before,
        }
    }
}

/// Changing blocks and edges.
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

    /// Removes a call, and moves what follows it to a new block whose parameters stand for the call's results.
    /// The old block is left to be ended. The call's handler, if it had one, is left to what takes its place.
    pub fn split_after_call(&mut self, call: Inst) -> Block {
        if self.handler(call).is_some() {
            self.keep_only_edge(self.block_of(call), 1);
        }
        let rest = self.split_before(self.next(call));
        for result in self.results(call) {
            let param = self.add_param(rest, self.type_of(result));
            self.values[param].name = self.values[result].name;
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
    /// Finds the reachable blocks again, if edges have changed. Returns whether they had.
    pub(crate) fn reorder(&mut self) -> bool {
        let changed = std::mem::take(&mut self.edges_changed);
        if changed {
            let successors = |block: usize| self.edges(Block::new(block)).iter().map(|edge| edge.to.index());
            let order = reverse_postorder(self.blocks.next_key().index(), Graph::ENTRY.index(), successors);
            self.order = order.into_iter().map(Block::new).collect();
            self.blocks_at_reorder = self.blocks.next_key().index();
        }
        changed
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

fn resolve(values: &Table<Value, ValueData>, mut value: Value) -> Value {
    while let Origin::Replaced(other) = values[value].origin {
        value = other;
    }
    value
}

/// `graph[inst]`, `graph[block]` and `graph[state]`.
macro_rules! indexed {
    ($($key:ident => $table:ident: $data:ident,)*) => {$(
        impl Index<$key> for Graph {
            type Output = $data;

            fn index(&self, key: $key) -> &$data {
                &self.$table[key]
            }
        }

        impl IndexMut<$key> for Graph {
            fn index_mut(&mut self, key: $key) -> &mut $data {
                &mut self.$table[key]
            }
        }
    )*};
}

indexed! {
    Inst => insts: InstData,
    Block => blocks: BlockData,
    State => states: FrameState,
}
