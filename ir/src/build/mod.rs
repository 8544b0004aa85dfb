//! From bytecode to SSA. The builder decides nothing: it translates every block that can be reached.
//!
//! It goes through the blocks in order, and knows for each register the value that it holds now. An assignment only
//! changes that knowledge, so moves leave no instruction behind. Where ways meet that disagree about a register, the
//! block gets a parameter for it:
//!
//! ```text
//!         br_if c, big                   b1:  br_if c, b3(x.0), b2
//!         x = 7                          b2:  br b3(7)
//!     big:                               b3(x.5: i64):
//!         ret x                               ret x.5
//! ```
//!
//! A loop's header is reached before the ways back to it are known, so it gets a parameter for every live register.
//! [`crate::tidy`] removes those that the loop turns out not to change.

mod leaving;
mod live_lists;
mod registers;

pub use registers::Registers;

use crate::entities::{Block, Inst, State, Value};
use crate::graph::{Edge, FrameState, Graph, Scope, Values};
use crate::input::Input;
use crate::method::Method;
use crate::op::{Op, Probe};
use reprise_abi::{Level, Site};
use reprise_bytecode::{self as bytecode, Bci, Call, Callee, GlobalId, ObjectOp, Operand, RefType, Reg, Type};
use smallvec::SmallVec;
use std::rc::Rc;

/// The blocks that the builder made for one scope.
pub struct MethodCopy {
    /// Its index among the graph's scopes.
    pub scope: usize,
    /// Its parameters are the method's, unless it takes over an interpreted frame.
    pub entry: Block,
    /// All of them. Each `Return` in them returns from this copy.
    pub blocks: Vec<Block>,
}

/// Where an inlined copy is called from.
pub struct Caller {
    pub site: Site,
    pub frequency: Option<f64>,
    pub state: Option<State>,
}

/// Fills an empty graph with the method that is being compiled.
pub fn body(graph: &mut Graph, input: &Input, method: Rc<Method>, registers: &Registers) -> MethodCopy {
    graph.scopes.push(Scope { method: method.clone(), first_site: Site::FIRST, caller: None, scale: 1.0 });
    let speculates = input.options.speculate || input.options.stress > 0;
    let mut builder = Builder::new(graph, input, &method, registers);
    builder.with_states = input.level == Level::Hot && speculates;
    builder.translate(input.osr)
}

/// Adds a copy of a method that nothing leads to yet.
pub fn callee(
    graph: &mut Graph,
    input: &Input,
    method: Rc<Method>,
    registers: &Registers,
    caller: Caller,
) -> MethodCopy {
    let last = graph.scopes.last().expect("the body's own method comes first");
    let first_site = last.first_site.plus(last.method.unit.code.end());
    let scale = match caller.frequency {
        Some(calls) => calls / method.calls().max(1) as f64,
        None => 1.0,
    };
    graph.scopes.push(Scope { method: method.clone(), first_site, caller: Some(caller.site), scale });
    let mut builder = Builder::new(graph, input, &method, registers);
    builder.with_states = caller.state.is_some();
    builder.outer = caller.state;
    builder.translate(None)
}

struct Builder<'a> {
    graph: &'a mut Graph,
    method: &'a Method,
    registers: &'a Registers,
    first_site: Site,
    scale: f64,
    /// Whether entry and exit are reported.
    reports: bool,
    /// Frame states cost time, so they are made only where a guard could come to use them.
    with_states: bool,
    outer: Option<State>,
    /// The call that this copy is inlined at.
    caller: Option<Site>,
    /// All that have been begun.
    blocks: Vec<Block>,
    /// By block of the bytecode: its block in the IR, and the edges that lead there so far.
    labels: Vec<Block>,
    ways_in: Vec<SmallVec<[(Block, usize); 2]>>,
    /// By register: the value that it holds now, if it is live.
    values: Vec<Option<Value>>,
    /// The block that is being filled, and the instruction that is being translated.
    block: Block,
    bci: Bci,
}

impl<'a> Builder<'a> {
    /// For the graph's last scope.
    fn new(graph: &'a mut Graph, input: &Input, method: &'a Method, registers: &'a Registers) -> Builder<'a> {
        let &Scope { first_site, scale, caller, .. } = graph.scopes.last().expect("the scope has been added");
        let frequency = |count: u64| count as f64 * scale;
        let entry = graph.add_block(method.has_profile().then(|| frequency(method.calls())));
        let labels = method.flow.blocks().map(|block| graph.add_block(method.count(block).map(frequency))).collect();
        Builder {
            graph,
            method,
            registers,
            first_site,
            scale,
            reports: method.unit.traced || input.hooks,
            with_states: false,
            outer: None,
            caller,
            blocks: vec![entry],
            labels,
            ways_in: vec![SmallVec::new(); method.flow.blocks().len()],
            values: vec![None; method.unit.code.regs.len()],
            block: entry,
            bci: Bci::ENTRY,
        }
    }

    fn translate(mut self, osr: Option<Bci>) -> MethodCopy {
        let method = self.method;
        let entry = self.block;
        self.bci = osr.unwrap_or(Bci::ENTRY);
        let first = method.flow.block_of(self.bci);
        if osr.is_some() {
            self.take_over_frame(first);
        } else {
            self.take_arguments();
        }
        let edge = self.edge(0, first, None);
        self.graph.end(self.block, Op::Jump, &[], self.site(), vec![edge]);

        let order = registers::block_order(method, self.bci);
        for (&block, loop_end) in order.iter().zip(registers::loop_ends(method, &order)) {
            self.begin(block, loop_end.is_some());
            self.blocks.push(self.block);
            for bci in method.flow.range(block) {
                self.bci = bci;
                self.inst(method.unit.code.inst(bci));
            }
            if !method.last_inst(block).ends_block() {
                self.end(Op::Jump, &[]);
            }
        }
        MethodCopy { scope: self.graph.scopes.len() - 1, entry, blocks: self.blocks }
    }

    /// Parameters get their arguments, and all other registers start at zero.
    fn take_arguments(&mut self) {
        let unit = &self.method.unit;
        let count = self.graph.declarations.signature(unit.method).params.len();
        let params: Values = unit.code.regs[..count].iter().map(|&ty| self.graph.add_param(self.block, ty)).collect();
        for (index, &param) in params.iter().enumerate() {
            self.assign(Reg::new(index), param);
        }
        for reg in self.registers.needed_by(0) {
            if reg.index() >= count {
                let zero = self.graph.zero(unit.code.regs[reg.index()]);
                self.assign(reg, zero);
            }
        }
        if self.reports {
            self.emit(Op::Probe(Probe::Enter { method: unit.method, traced: unit.traced }), &params);
        }
    }

    fn take_over_frame(&mut self, header: bytecode::Block) {
        for reg in self.registers.needed_by(header) {
            let ty = self.method.unit.code.regs[reg.index()];
            let get = self.emit(Op::OsrGet { reg, ty }, &[]);
            self.assign_results(&[reg], get);
        }
    }

    /// Each edge has brought the values of all live registers. Only those that differ stay its arguments.
    fn begin(&mut self, block: bytecode::Block, is_loop_header: bool) {
        self.block = self.labels[block];
        self.bci = self.method.flow.first(block);
        let live = self.registers.passed_to(block);
        let ways_in = std::mem::take(&mut self.ways_in[block]);
        let mut params = 0;
        for (column, &reg) in live.iter().enumerate() {
            let mut brought = ways_in.iter().map(|&(from, edge)| self.graph.edges(from)[edge].args[column]);
            let first = brought.next().expect("a block is begun after one that leads to it");
            if !is_loop_header && brought.all(|other| other == first) {
                self.values[reg.index()] = Some(first);
                continue;
            }
            let param = self.graph.add_param(self.block, self.graph.type_of(first));
            self.assign(reg, param);
            for &(from, edge) in &ways_in {
                self.graph.edges_mut(from)[edge].args.swap(params, column);
            }
            params += 1;
        }
        for &(from, edge) in &ways_in {
            self.graph.edges_mut(from)[edge].args.truncate(params);
        }
        self.graph[self.block].state = self.state(live);
    }

    fn inst(&mut self, inst: &bytecode::Inst) {
        let mut args = Values::new();
        inst.for_each_operand(|operand| args.push(self.value(operand)));
        let Some(op) = Op::of(inst, &self.method.unit.code) else {
            return self.assign(inst.defs()[0], args[0]);
        };
        match inst {
            bytecode::Inst::Call(call) if call.is_tail() => self.tail_call(call, op, args),
            bytecode::Inst::Call(call) => {
                let call = self.call(call, op, args);
                self.finish_throwing(inst, call);
            }
            bytecode::Inst::Object { op: store, .. } if store.needs_barrier(&self.graph.declarations) => {
                self.emit(op, &args);
                let stores_null = self.graph.as_constant(args[args.len() - 1]).is_some();
                if !stores_null {
                    self.emit(Op::Barrier(*store), &args);
                }
            }
            &bytecode::Inst::GlobalGet { dst, global } if self.graph.declarations.globals[global.index()].is_const => {
                self.read_const(dst, global);
            }
            bytecode::Inst::Object { op: ObjectOp::Cast { .. }, .. } => {
                self.emit_to(&[], op, &args);
                self.assign(inst.defs()[0], args[0]);
            }
            bytecode::Inst::BrIf { when, .. } if self.graph.type_of(args[0]).is_traced() => {
                let is_null = self.emit(Op::Object(ObjectOp::is_null(RefType::Any)), &args);
                self.end(Op::Branch { when: !when }, &[self.graph.result(is_null)]);
            }
            _ if op.effects().may_throw => {
                let thrower = self.emit(op, &args);
                self.finish_throwing(inst, thrower);
            }
            _ if op.ends_block() => self.terminator(op, &args),
            _ => self.emit_to(inst.defs(), op, &args),
        }
    }

    fn read_const(&mut self, dst: Reg, global: GlobalId) {
        let initial = self.graph.declarations.globals[global.index()].initial;
        match initial.ty() {
            Type::Ref(_) if self.graph.sets_constants => self.emit_to(&[dst], Op::GlobalGet(global), &[]),
            Type::Ref(_) | Type::V128 => self.emit_to(&[dst], Op::GlobalConst(global), &[]),
            Type::I32 | Type::I64 | Type::F32 | Type::F64 => {
                let number = self.graph.constant(initial);
                self.assign(dst, number);
            }
        }
    }

    fn terminator(&mut self, op: Op, args: &[Value]) {
        if op == Op::Return && self.reports {
            let unit = &self.method.unit;
            self.emit(Op::Probe(Probe::Exit { method: unit.method, traced: unit.traced }), args);
        }
        self.end(op, args);
        if op == Op::Switch {
            let switch = self.graph.last(self.block);
            self.graph[switch].state = self.state_before();
        }
    }

    /// Unless the call is direct, its first argument tells the callee. This replaces that by a reference to the method.
    fn look_up(&mut self, callee: Callee, args: &mut Values) -> Option<Inst> {
        let op = match callee {
            Callee::Direct(_) => return None,
            Callee::Indirect { table, .. } => Op::TableEntry(table),
            Callee::Reference { .. } => Op::Callee,
        };
        let lookup = self.emit(op, &args[..1]);
        args[0] = self.graph.result(lookup);
        Some(lookup)
    }

    fn call(&mut self, call: &Call, op: Op, mut args: Values) -> Inst {
        if let Some(lookup) = self.look_up(call.callee, &mut args) {
            self.graph[lookup].state = self.state_before();
        }
        let inst = self.emit(op, &args);
        if let Registers::InValues(liveness) = self.registers {
            self.graph[inst].state = self.state(&liveness.across[&self.bci]);
        }
        inst
    }

    /// Ends the block, with an edge for each way on from it.
    fn end(&mut self, op: Op, args: &[Value]) {
        let ways = self.method.ways(self.method.flow.block_of(self.bci));
        let edges = ways.enumerate().map(|(index, way)| self.edge(index, way.to, way.counter)).collect();
        self.graph.end(self.block, op, args, self.site(), edges);
    }

    fn edge(&mut self, index: usize, to: bytecode::Block, counter: Option<u32>) -> Edge {
        self.ways_in[to].push((self.block, index));
        let args = self.registers.passed_to(to).iter().map(|&reg| self.held_by(reg)).collect();
        let mut frequency = self.graph[self.block].frequency;
        if let (Some(counter), Some(_)) = (counter, frequency) {
            frequency = Some(self.method.counter(counter) as f64 * self.scale);
        }
        Edge { to: self.labels[to], args, frequency, counter }
    }

    /// The frame at the current instruction, with the present values of `live`.
    fn state(&mut self, live: &[Reg]) -> Option<State> {
        if !self.with_states || matches!(self.registers, Registers::Frugal { .. }) {
            return None;
        }
        let live = live.iter().map(|&reg| (reg, self.held_by(reg))).collect();
        Some(self.graph.add_state(FrameState { method: self.method.id(), bci: self.bci, live, outer: self.outer }))
    }

    /// The frame from which the interpreter could run the current instruction itself.
    fn state_before(&mut self) -> Option<State> {
        let Registers::InValues(liveness) = self.registers else { return None };
        let mut live = liveness.across[&self.bci].clone();
        self.method.unit.code.insts[self.bci.index()].for_each_use(|reg| live.push(reg));
        live.sort_unstable();
        live.dedup();
        self.state(&live)
    }

    fn site(&self) -> Site {
        self.first_site.plus(self.bci)
    }

    fn emit(&mut self, op: Op, args: &[Value]) -> Inst {
        self.graph.append(self.block, op, args, self.site())
    }

    fn emit_to(&mut self, regs: &[Reg], op: Op, args: &[Value]) {
        let inst = self.emit(op, args);
        if self.method.has_profiled_operand(self.bci) {
            self.graph[inst].state = self.state_before();
        }
        self.assign_results(regs, inst);
    }

    fn assign_results(&mut self, regs: &[Reg], inst: Inst) {
        for (&reg, result) in regs.iter().zip(self.graph.results(inst)) {
            self.assign(reg, result);
        }
    }

    fn assign(&mut self, reg: Reg, value: Value) {
        self.graph.note_register(value, self.method.id(), reg, self.method.unit.code.regs[reg.index()]);
        if self.registers.is_in_slot(reg) {
            self.emit(Op::SlotSet { reg, ty: self.graph.type_of(value) }, &[value]);
        } else {
            self.values[reg.index()] = Some(value);
        }
    }

    fn value(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Const(constant) => self.graph.constant(constant),
            Operand::Reg(reg) if self.registers.is_in_slot(reg) => {
                let ty = self.method.unit.code.regs[reg.index()];
                let get = self.emit(Op::SlotGet { reg, ty }, &[]);
                self.graph.note_register(self.graph.result(get), self.method.id(), reg, ty);
                self.graph.result(get)
            }
            Operand::Reg(reg) => self.held_by(reg),
        }
    }

    fn held_by(&self, reg: Reg) -> Value {
        self.values[reg.index()].expect("a live register has a value")
    }
}
