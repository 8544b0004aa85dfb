//! The IR of one body, and the ways to read it. `insts` and `blocks` have the ways to change it.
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

mod blocks;
mod insts;

use crate::Constant;
use crate::entities::{Block, Inst, State, Table, Value};
use crate::method::Method;
use crate::op::Op;
use reprise_abi::{Level, Site};
use reprise_bytecode::{Bci, Declarations, Effects, GlobalId, MethodId, Operand, Reg, Type, V128, VectorOp};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};
use std::rc::Rc;
use std::sync::Arc;

pub type Values = SmallVec<[Value; 4]>;

/// For each block, the ways into it: a block, and the index of its edge.
pub type Predecessors = Table<Block, SmallVec<[(Block, usize); 2]>>;

#[derive(Clone)]
pub struct Graph {
    pub declarations: Arc<Declarations>,
    pub level: Level,
    /// The loop header that an OSR body starts at.
    pub osr: Option<Bci>,
    /// Whether the compiled method sets a `const` global. No method that it calls can.
    pub sets_constants: bool,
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
    /// As [`Graph::declared_type`] gives it.
    ty: Type,
    origin: Origin,
    /// The first register that held it, for listings.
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

    /// If the block's first edge is a handler: the instruction whose exceptions take it.
    pub fn thrower_in(&self, block: Block) -> Option<Inst> {
        let end = &self[self.last(block)];
        if end.op == Op::IfThrew { end.previous } else { None }
    }

    /// If the block ends in a branch or a switch: the index of the edge that it takes on this argument.
    pub fn edge_taken(&self, block: Block, condition: Constant) -> Option<usize> {
        match self[self.last(block)].op {
            Op::Branch { when } if (condition.bits() != 0) == when => Some(0),
            Op::Branch { .. } => Some(1),
            Op::Switch => Some(usize::min(condition.bits() as usize, self.edges(block).len() - 1)),
            _ => None,
        }
    }

    /// If the block ends in a guard: the index of the edge that control takes while the guard holds.
    pub fn past_guard(&self, block: Block) -> Option<usize> {
        let (Op::Branch { .. }, [first, second]) = (self[self.last(block)].op, self.edges(block)) else { return None };
        let leaves = |edge: &Edge| matches!(self[self.last(edge.to)].op, Op::Deopt { .. });
        match (leaves(first), leaves(second)) {
            (true, false) => Some(1),
            (false, true) => Some(0),
            _ => None,
        }
    }

    /// Where an indirect call looks up its callee. That is the call's own site, unless it is a tail call of an inlined
    /// method: that method is on the stack for the look-up, and gone for the call.
    pub fn lookup_site(&self, call: Inst) -> Site {
        let lookup =
            self.producer(self.args(call)[0]).filter(|&inst| matches!(self[inst].op, Op::TableEntry(_) | Op::Callee));
        self[lookup.unwrap_or(call)].site
    }

    pub fn predecessors(&self) -> Predecessors {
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

    /// The block that has the value as a parameter or a result. A constant has none.
    pub fn home_of(&self, value: Value) -> Option<Block> {
        match self.origin(value) {
            Origin::Param(block) => Some(block),
            Origin::Result(inst) => Some(self.block_of(inst)),
            Origin::Constant(_) | Origin::Replaced(_) => None,
        }
    }

    /// The operation that gives the value, if one does, and its arguments.
    pub fn definition(&self, value: Value) -> Option<(Op, Values)> {
        self.producer(value).map(|inst| (self[inst].op, self.args(inst)))
    }

    /// The `const` global that the value is, if any.
    pub fn as_global(&self, value: Value) -> Option<GlobalId> {
        if let Op::GlobalConst(global) = self[self.producer(value)?].op { Some(global) } else { None }
    }

    /// The instruction that gives the value, if one does.
    pub fn producer(&self, value: Value) -> Option<Inst> {
        if let Origin::Result(inst) = self.origin(value) { Some(inst) } else { None }
    }

    /// Every traced reference is a `ref any`, and one to a method an `i32`.
    pub fn type_of(&self, value: Value) -> Type {
        self.values[value].ty.erased()
    }

    /// The type of the register that it was made for. For a reference, that may say more than [`Graph::type_of`].
    /// It holds wherever the value is used. What a cast finds out holds only after the cast, so that is not here.
    pub fn declared_type(&self, value: Value) -> Type {
        self.values[self.resolve(value)].ty
    }

    /// Those of its operation, but as exact as the declarations make them.
    pub fn effects(&self, inst: Inst) -> Effects {
        match self[inst].op {
            Op::Object(op) | Op::InBounds(op) => op.exact_effects(&self.declarations),
            op => op.effects(),
        }
    }

    /// The values in all frames of a state.
    pub fn state_values(&self, state: State) -> impl Iterator<Item = Value> {
        self.frames(state).flat_map(|frame| &frame.live).map(|&(_, value)| self.resolve(value))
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
        self.state_values(state).map(|value| self.type_of(value).words().len()).sum()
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
