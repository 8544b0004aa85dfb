//! Runs our IR.

use super::claims::{Claims, Guard, guard_before, guards_after};
use super::machine::{Body, BytecodeFrame, Leaving, Machine, Stop};
use super::memory::Bits;
use reprise_bytecode::{Bci, MethodId, Reg};
use reprise_ir::{Block, Graph, Inst, Op, State, Table, Value};
use std::collections::BTreeMap;
use std::ops::ControlFlow;

/// What a register holds that a frame state leaves out. In the VM that is whatever was there before, so a zero here
/// could make a wrong state seem right.
const LEFT_OVER: Bits = 0xdead_beef;

pub struct GraphBody<'a> {
    pub graph: &'a Graph,
    /// If there are any, they get the frame states that control passes.
    pub claims: Option<&'a Claims>,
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
            if let Some(claims) = self.claims {
                claims.at_block(graph, block, &|value| run.get(value), machine);
            }
            match run.block(machine, graph.first(block))? {
                End::Leave(leaving) => return Ok(leaving),
                End::Edge(index) => {
                    if let Some(claims) = self.claims {
                        for guard in guards_after(graph, block, index) {
                            run.note_guard(machine, claims, block, guard)?;
                        }
                    }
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

    pub fn leave_by(&self, machine: &mut Machine, state: State) -> Result<Leaving, Stop> {
        let mut frames = Vec::new();
        for state in self.graph.frames(state) {
            let regs = vec![LEFT_OVER; machine.code(state.method).regs.len()];
            let mut frame = BytecodeFrame { method: state.method, bci: state.bci, regs };
            for &(reg, value) in &state.live {
                frame.regs[reg.index()] = self.get(value);
            }
            frames.push(frame);
        }
        Ok(Leaving::Return(machine.deoptimise(frames)?))
    }

    /// Computes the state as if the guard failed. That changes only values which are the guard's own.
    fn note_guard(&mut self, machine: &mut Machine, claims: &Claims, block: Block, guard: Guard) -> Result<(), Stop> {
        let graph = self.graph;
        let exit = guard.edge.to;
        for (&param, bits) in graph[exit].params.iter().zip(self.get_all(&guard.edge.args)) {
            self.values[param] = bits;
        }
        for inst in graph.insts_in(exit).filter(|&inst| inst != graph.last(exit)) {
            let args = self.get_all(&graph.args(inst));
            let results = self.execute(machine, inst, args)?.continue_value().unwrap_or_default();
            for (value, bits) in graph.results(inst).zip(results) {
                self.values[value] = bits;
            }
        }
        claims.at_guard(graph, block, &guard, &|value| self.get(value), machine);
        Ok(())
    }

    /// Adds the frames that the instruction's site stands for. After a deoptimisation the interpreter has added its own.
    fn note_place_of_trap(&self, machine: &mut Machine, inst: Inst) {
        let graph = self.graph;
        let site = match graph[inst].op {
            Op::Deopt { .. } => return,
            Op::CallRef(_) if machine.trap_stack.is_empty() => graph.lookup_site(inst),
            _ => graph[inst].site,
        };
        machine.trap_stack.extend(graph.places_at(site));
    }

    fn block(&mut self, machine: &mut Machine, first: Inst) -> Result<End, Stop> {
        let graph = self.graph;
        let mut inst = first;
        loop {
            machine.burn(1)?;
            if let Some(claims) = self.body.claims {
                claims.before(graph, inst, &|value| self.get(value), machine);
                if let Some(guard) = guard_before(graph, inst) {
                    self.note_guard(machine, claims, graph.block_of(inst), guard)?;
                }
            }
            let args = self.get_all(&graph.args(inst));
            let result = match self.execute(machine, inst, args) {
                Ok(ControlFlow::Break(end)) => return Ok(end),
                Ok(ControlFlow::Continue(results)) => Ok(results),
                Err(stop) => Err(stop),
            };
            if matches!(result, Err(Stop::Thrown)) && graph.handler(inst).is_some() {
                return Ok(End::Edge(0));
            }
            if let Err(Stop::Trap(_)) = result {
                self.note_place_of_trap(machine, inst);
            }
            for (value, bits) in graph.results(inst).zip(result?) {
                self.values[value] = bits;
            }
            inst = graph.next(inst);
        }
    }
}
