//! Runs our IR.

use super::arithmetic;
use super::machine::{Body, Frame, Leaving, Machine, Returned, Stop};
use super::state::{Bits, referenced};
use reprise_abi::Trap;
use reprise_bytecode::{Bci, MethodId, Reg};
use reprise_ir::{Graph, Inst, Op, Probe, State, Table, Value};
use std::cell::Cell;
use std::collections::BTreeMap;

/// What a register holds that a frame state leaves out. In the VM that is whatever was there before, so a zero here
/// could make a wrong state seem right.
const LEFT_OVER: Bits = 0xdead_beef;

pub struct GraphBody<'a> {
    pub graph: &'a Graph,
    /// Counts down at each frame state that control passes. The body is left by the one at which it gets to zero, as if
    /// a guard stood there. That tests a state before any pass has used it.
    pub until_forced_exit: &'a Cell<Option<u64>>,
}

/// One activation.
struct Run<'a> {
    body: &'a GraphBody<'a>,
    graph: &'a Graph,
    values: Table<Value, Bits>,
    /// The registers of the frame that an OSR body takes over.
    taken_over: Vec<Bits>,
    slots: BTreeMap<Reg, Bits>,
}

/// How a block ends.
enum Next {
    Edge(usize),
    Leave(Leaving),
}

impl Body for GraphBody<'_> {
    fn method(&self) -> MethodId {
        self.graph.root().id()
    }

    fn osr(&self) -> Option<Bci> {
        self.graph.osr
    }

    fn run(&self, machine: &mut Machine, values: Vec<Bits>) -> Result<Leaving, Stop> {
        let graph = self.graph;
        let taken_over = values.clone();
        let mut run = Run { body: self, graph, values: graph.by_value(0), taken_over, slots: BTreeMap::new() };
        let mut block = Graph::ENTRY;
        let mut args = values;
        loop {
            for (&param, value) in graph[block].params.iter().zip(args) {
                run.values[param] = value;
            }
            if let Some(state) = run.forced_exit(graph[block].state) {
                return run.leave_by(machine, state, None);
            }
            match run.block(machine, graph.first(block))? {
                Next::Leave(leaving) => return Ok(leaving),
                Next::Edge(index) => {
                    let edge = &graph.edges(block)[index];
                    args = run.get_all(&edge.args);
                    block = edge.to;
                }
            }
        }
    }
}

impl Run<'_> {
    fn get(&self, value: Value) -> Bits {
        match self.graph.as_constant(value) {
            Some(constant) => constant.bits().into(),
            None => self.values[self.graph.resolve(value)],
        }
    }

    fn get_all(&self, values: &[Value]) -> Vec<Bits> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    fn forced_exit(&self, state: Option<State>) -> Option<State> {
        let state = state?;
        let left = self.body.until_forced_exit.get()?;
        self.body.until_forced_exit.set(left.checked_sub(1));
        if left == 0 { Some(state) } else { None }
    }

    fn leave_by(&self, machine: &mut Machine, state: State, returned: Option<Returned>) -> Result<Leaving, Stop> {
        let mut frames = Vec::new();
        for state in self.graph.frames(state) {
            let regs = vec![LEFT_OVER; machine.code(state.method).regs.len()];
            let mut frame = Frame { method: state.method, bci: state.bci, regs };
            for &(reg, value) in &state.live {
                frame.regs[reg.index()] = self.get(value);
            }
            frames.push(frame);
        }
        Ok(Leaving::Return(machine.deoptimise(frames, returned)?))
    }

    fn block(&mut self, machine: &mut Machine, first: Inst) -> Result<Next, Stop> {
        let graph = self.graph;
        let mut inst = first;
        loop {
            machine.burn(1)?;
            let op = graph[inst].op;
            let args = self.get_all(&graph.args(inst));
            if matches!(op, Op::Switch | Op::TableEntry(_) | Op::Binary(_))
                && let Some(state) = self.forced_exit(graph[inst].state)
            {
                return Ok(Next::Leave(self.leave_by(machine, state, None)?));
            }
            if op.ends_block() {
                return self.end(machine, inst, args);
            }
            let result = self.operation(machine, op, args);
            if matches!(op, Op::Call(_) | Op::CallRef(_))
                && let Some(state) = self.forced_exit(graph[inst].state)
            {
                return Ok(Next::Leave(self.leave_by(machine, state, Some(result))?));
            }
            if matches!(result, Err(Stop::Thrown)) && graph.handler(inst).is_some() {
                return Ok(Next::Edge(0));
            }
            for (value, bits) in graph.results(inst).zip(result?) {
                self.values[value] = bits;
            }
            inst = graph.next(inst);
        }
    }

    fn end(&mut self, machine: &mut Machine, inst: Inst, mut args: Vec<Bits>) -> Result<Next, Stop> {
        let graph = self.graph;
        Ok(match graph[inst].op {
            Op::Jump => Next::Edge(0),
            Op::Branch { when } => Next::Edge(if (args[0] != 0) == when { 0 } else { 1 }),
            Op::Switch => Next::Edge((args[0] as usize).min(graph.edges(graph.block_of(inst)).len() - 1)),
            Op::IfThrew => Next::Edge(1),
            Op::Return => Next::Leave(Leaving::Return(args)),
            Op::TailCall(callee) => Next::Leave(Leaving::TailCall(callee, args)),
            Op::TailCallRef(signature) => {
                let callee = referenced(machine.program, args.remove(0), signature)?;
                Next::Leave(Leaving::TailCall(callee, args))
            }
            Op::Deopt { .. } => Next::Leave(self.leave_by(machine, graph[inst].state.ok_or(Stop::GaveUp)?, None)?),
            Op::Unreachable => return Err(Trap::Unreachable.into()),
            other => unreachable!("{other:?} does not end a block"),
        })
    }

    fn operation(&mut self, machine: &mut Machine, op: Op, mut args: Vec<Bits>) -> Returned {
        let mut results = Vec::new();
        match op {
            Op::Unary(op) => results.push(arithmetic::unary(op, args[0])?),
            Op::Binary(op) => results.push(arithmetic::binary(op, args[0], args[1])?),
            Op::Vector(op) => results.push(arithmetic::vector(op, &args)),
            Op::Select(_) => results.push(if args[0] != 0 { args[1] } else { args[2] }),
            Op::Opaque(_) => results.push(args[0]),
            Op::Load { op, offset } => results.push(machine.state.load(op, args[0], offset)?),
            Op::Store { op, offset } => machine.state.store(op, args[0], offset, args[1])?,
            Op::GlobalGet(global) => results.push(machine.state.globals[global.index()]),
            Op::GlobalSet(global) => machine.state.globals[global.index()] = args[0],
            Op::Ref(method) => results.push(method.reference().into()),
            Op::Builtin { op, items } => results.push(machine.builtin(op, items, &args)?),
            Op::Call(callee) => results = machine.call(callee, args)?,
            Op::TableEntry(table) => results.push(machine.state.table_entry(table, args[0])?),
            Op::CallRef(signature) => {
                let callee = referenced(machine.program, args.remove(0), signature)?;
                results = machine.call(callee, args)?;
            }
            Op::Throw(tag) => return Err(machine.throw(tag, args)),
            Op::Catch { tag, gives_reference } => results = machine.catch(tag, gives_reference)?,
            Op::OsrGet { reg, .. } => results.push(self.taken_over[reg.index()]),
            Op::SlotGet { reg, .. } => results.push(self.slots.get(&reg).copied().unwrap_or(0)),
            Op::SlotSet { reg, .. } => _ = self.slots.insert(reg, args[0]),
            Op::Probe(Probe::StressDue { period }) => {
                machine.stress += 1;
                results.push(machine.stress.is_multiple_of(period.into()).into());
            }
            Op::Probe(Probe::Crash(_)) => return Err(Stop::Trap("a planted crash".into())),
            Op::Probe(_) => {}
            Op::Jump | Op::Branch { .. } | Op::Switch | Op::IfThrew | Op::Return | Op::Unreachable => {
                unreachable!("`end` has these")
            }
            Op::TailCall(_) | Op::TailCallRef(_) | Op::Deopt { .. } => unreachable!("`end` has these"),
        }
        Ok(results)
    }
}
