//! Runs our IR.

use super::machine::{Body, BytecodeFrame, Leaving, Machine, Returned, Stop};
use super::memory::Bits;
use reprise_bytecode::{Bci, MethodId, Reg};
use reprise_ir::{Graph, Inst, Op, State, Table, Value};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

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
pub(super) struct Run<'a> {
    body: &'a GraphBody<'a>,
    pub graph: &'a Graph,
    values: Table<Value, Bits>,
    /// The registers of the frame that an OSR body takes over.
    pub taken_over: Vec<Bits>,
    pub slots: BTreeMap<Reg, Bits>,
}

/// How a block ends.
pub(super) enum End {
    Edge(usize),
    Leave(Leaving),
}

impl Body for GraphBody<'_> {
    fn is_for(&self, method: MethodId, osr: Option<Bci>) -> bool {
        self.graph.root().id() == method && self.graph.osr == osr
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
                End::Leave(leaving) => return Ok(leaving),
                End::Edge(index) => {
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

    pub fn leave_by(&self, machine: &mut Machine, state: State, returned: Option<Returned>) -> Result<Leaving, Stop> {
        let mut frames = Vec::new();
        for state in self.graph.frames(state) {
            let regs = vec![LEFT_OVER; machine.code(state.method).regs.len()];
            let mut frame = BytecodeFrame { method: state.method, bci: state.bci, regs };
            for &(reg, value) in &state.live {
                frame.regs[reg.index()] = self.get(value);
            }
            frames.push(frame);
        }
        Ok(Leaving::Return(machine.deoptimise(frames, returned)?))
    }

    fn block(&mut self, machine: &mut Machine, first: Inst) -> Result<End, Stop> {
        let graph = self.graph;
        let mut inst = first;
        loop {
            machine.burn(1)?;
            let op = graph[inst].op;
            let args = self.get_all(&graph.args(inst));
            if matches!(op, Op::Switch | Op::TableEntry(_) | Op::Callee | Op::Binary(_))
                && let Some(state) = self.forced_exit(graph[inst].state)
            {
                return Ok(End::Leave(self.leave_by(machine, state, None)?));
            }
            let result = match self.execute(machine, inst, args) {
                Ok(ControlFlow::Break(end)) => return Ok(end),
                Ok(ControlFlow::Continue(results)) => Ok(results),
                Err(stop) => Err(stop),
            };
            if matches!(op, Op::Call(_) | Op::CallRef(_))
                && let Some(state) = self.forced_exit(graph[inst].state)
            {
                return Ok(End::Leave(self.leave_by(machine, state, Some(result))?));
            }
            if matches!(result, Err(Stop::Thrown)) && graph.handler(inst).is_some() {
                return Ok(End::Edge(0));
            }
            for (value, bits) in graph.results(inst).zip(result?) {
                self.values[value] = bits;
            }
            inst = graph.next(inst);
        }
    }
}
