//! Changing values and instructions.

use super::{FrameState, Graph, InstData, Origin, ValueData, Values};
use crate::Constant;
use crate::entities::{Block, Inst, State, Table, Value};
use crate::input::Input;
use crate::op::Op;
use reprise_abi::Site;
use reprise_bytecode::{self as bytecode, MethodId, Reg, Type};
use rustc_hash::FxHashMap;

impl Graph {
    /// It has no blocks yet.
    pub fn new(input: &Input) -> Graph {
        let sets_constant = |inst: &bytecode::Inst| match inst {
            bytecode::Inst::GlobalSet { global, .. } => input.declarations.globals[global.index()].is_const,
            _ => false,
        };
        Graph {
            sets_constants: input.units[0].code.insts.iter().any(sets_constant),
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

    /// The builder has put the value into a register of this type. The first one gives it its name and declared type.
    pub(crate) fn note_register(&mut self, value: Value, method: MethodId, reg: Reg, ty: Type) {
        if self.values[value].name.is_some() || self.as_constant(value).is_some() {
            return;
        }
        self.values[value].name = Some((method, reg));
        // A `select` may owe its type to a cast, and a pass may move it to before that.
        if !matches!(self.definition(value), Some((Op::Select(_), _))) {
            self.values[value].ty = ty;
        }
    }

    /// Gives a new value the name and the declared type of the one that it stands for.
    pub(crate) fn name_after(&mut self, new: Value, original: Value) {
        let ValueData { ty, name, .. } = self.values[original];
        self.values[new].ty = ty;
        self.values[new].name = name;
    }

    pub fn add_state(&mut self, state: FrameState) -> State {
        self.states.push(state)
    }

    /// The same frames, with each value put through `change`. States are shared, so none is changed in place.
    pub fn changed_state(&mut self, state: State, change: &mut impl FnMut(&mut Graph, Value) -> Value) -> State {
        let mut frame = self[state].clone();
        frame.outer = frame.outer.map(|outer| self.changed_state(outer, change));
        let mut is_same = frame.outer == self[state].outer;
        for (_, value) in &mut frame.live {
            let old = self.resolve(*value);
            *value = change(self, old);
            is_same &= *value == old;
        }
        if is_same { state } else { self.add_state(frame) }
    }

    /// Takes away each state that has such a value, unless it is a `deopt`'s. No guard can be placed there any more.
    pub fn drop_spare_states_with(&mut self, is_lost: impl Fn(Value) -> bool) {
        let is_spoilt = |graph: &Graph, state: State| graph.state_values(state).any(&is_lost);
        for block in self.blocks() {
            self[block].state = self[block].state.filter(|&state| !is_spoilt(self, state));
        }
        for inst in self.insts() {
            if !matches!(self[inst].op, Op::Deopt { .. }) {
                self[inst].state = self[inst].state.filter(|&state| !is_spoilt(self, state));
            }
        }
    }

    /// Puts each value that an instruction uses through `change`: in its arguments, its state and any edges.
    pub fn change_uses(&mut self, inst: Inst, change: &mut impl FnMut(&mut Graph, Value) -> Value) {
        self.insts[inst].args = self.args(inst).into_iter().map(|arg| change(self, arg)).collect();
        self.insts[inst].state = self[inst].state.map(|state| self.changed_state(state, change));
        if self[inst].op.ends_block() {
            let block = self.block_of(inst);
            for edge in 0..self.edges(block).len() {
                self.change_edge_args(block, edge, change);
            }
        }
    }

    /// Likewise for one edge.
    pub fn change_edge_args(&mut self, from: Block, edge: usize, change: &mut impl FnMut(&mut Graph, Value) -> Value) {
        for index in 0..self.edges(from)[edge].args.len() {
            let old = self.resolve(self.edges(from)[edge].args[index]);
            self.blocks[from].edges[edge].args[index] = change(self, old);
        }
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
        let inst = self.create(self.block_of(next), op, args, self[next].site);
        self.link_before(inst, next);
        inst
    }

    /// Takes an instruction from where it is, and puts it just before `next`. It keeps its site, but not its state.
    pub fn move_before(&mut self, inst: Inst, next: Inst) {
        self.remove(inst);
        self.link_before(inst, next);
        self.insts[inst].state = None;
    }

    fn link_before(&mut self, inst: Inst, next: Inst) {
        let InstData { block, previous, .. } = self.insts[next];
        self.insts[inst].block = block;
        self.link(block, previous, Some(inst));
        self.link(block, Some(inst), Some(next));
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
    pub(super) fn link(&mut self, block: Block, before: Option<Inst>, after: Option<Inst>) {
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
