//! Checks what every pass may count on, and so must keep true.

use crate::dominators::Dominators;
use crate::entities::{Block, Inst, State, Table, Value};
use crate::graph::Graph;
use crate::op::Op;
use crate::print;
use reprise_abi::TRANSFER_SLOTS;
use reprise_bytecode::Type;

type Checked = Result<(), String>;

/// The graph must be tidy. The error names the block and the instruction at fault.
pub fn verify(graph: &Graph) -> Checked {
    let mut verifier = Verifier { graph, dominators: Dominators::new(graph), defined_in: graph.by_value(None) };
    for block in graph.blocks() {
        verifier.block(block).map_err(|problem| format!("in {block}: {problem}"))?;
    }
    Ok(())
}

struct Verifier<'a> {
    graph: &'a Graph,
    dominators: Dominators,
    /// For the values that have been met so far.
    defined_in: Table<Value, Option<Block>>,
}

impl Verifier<'_> {
    fn block(&mut self, block: Block) -> Checked {
        let graph = self.graph;
        for &param in &graph[block].params {
            self.defined_in[param] = Some(block);
        }
        if let Some(state) = graph[block].state {
            self.state(state, block)?;
        }
        let mut ended = false;
        for inst in graph.insts_in(block) {
            if ended {
                return Err("an instruction follows the one that ends the block".into());
            }
            self.inst(inst, block).map_err(|problem| format!("`{}`: {problem}", print::inst(graph, inst)))?;
            ended = graph[inst].op.ends_block();
        }
        if !ended {
            return Err("it does not end in a branch, a return or the like".into());
        }
        self.edges(block)
    }

    fn inst(&mut self, inst: Inst, block: Block) -> Checked {
        let graph = self.graph;
        let op = graph[inst].op;
        self.uses(&graph.args(inst), &op.argument_types(&graph.declarations, graph.root().id()), block)?;
        let result_types = op.result_types(&graph.declarations);
        if !graph.results(inst).map(|result| graph.type_of(result)).eq(result_types) {
            return Err("its results are not of the types that the operation gives".into());
        }
        match (op, graph[inst].state) {
            (Op::Deopt { .. }, None) => return Err("it has no frame state".into()),
            (Op::Deopt { .. }, Some(state)) if graph.state_words(state) > TRANSFER_SLOTS => {
                return Err(format!("its frame state is larger than the {TRANSFER_SLOTS} transfer slots"));
            }
            (_, Some(state)) => self.state(state, block)?,
            (_, None) => {}
        }
        for result in graph.results(inst) {
            self.defined_in[result] = Some(block);
        }
        Ok(())
    }

    fn edges(&self, block: Block) -> Checked {
        let graph = self.graph;
        let edges = graph.edges(block);
        if !graph[graph.last(block)].op.edges().is_some_and(|count| count.contains(&edges.len())) {
            return Err(format!("its last instruction cannot have {} edges", edges.len()));
        }
        if graph[graph.last(block)].op == Op::IfThrew {
            self.handler(block)?;
        }
        for edge in edges {
            if edge.to == Graph::ENTRY {
                return Err("it has an edge to the entry".into());
            }
            let types: Vec<Type> = graph[edge.to].params.iter().map(|&param| graph.type_of(param)).collect();
            self.uses(&edge.args, &types, block).map_err(|problem| format!("the edge to {}: {problem}", edge.to))?;
        }
        Ok(())
    }

    fn handler(&self, block: Block) -> Checked {
        let graph = self.graph;
        let thrower =
            graph.insts_in(block).find(|&inst| graph[inst].op.effects().may_throw && graph.handler(inst).is_some());
        let Some(thrower) = thrower else {
            return Err("`br_if_threw` does not come straight after an instruction that can throw".into());
        };
        if graph.edges(block)[0].args.iter().any(|&arg| graph.producer(arg) == Some(thrower)) {
            return Err("the edge to the handler uses a result of the instruction that threw".into());
        }
        Ok(())
    }

    fn state(&self, state: State, block: Block) -> Checked {
        for frame in self.graph.frames(state) {
            let scope = self.graph.scopes.iter().find(|scope| scope.method.id() == frame.method);
            let code = &scope.ok_or("a frame state has a method that is not in this body")?.method.unit.code;
            for &(reg, value) in &frame.live {
                self.uses(&[self.graph.resolve(value)], &[code.regs[reg.index()].erased()], block)
                    .map_err(|problem| format!("the frame state at {}: {problem}", frame.bci))?;
            }
        }
        Ok(())
    }

    fn uses(&self, values: &[Value], types: &[Type], block: Block) -> Checked {
        let graph = self.graph;
        if values.len() != types.len() {
            return Err(format!("expected {} values, found {}", types.len(), values.len()));
        }
        for (&value, &expected) in values.iter().zip(types) {
            let name = print::value(graph, value);
            if graph.type_of(value) != expected {
                return Err(format!("expected {expected}, but {name} is {}", graph.type_of(value)));
            }
            let is_defined = self.defined_in[value].is_some_and(|home| self.dominators.dominates(home, block));
            if graph.as_constant(value).is_none() && !is_defined {
                return Err(format!("{name} is not defined on every way to here"));
            }
        }
        Ok(())
    }
}
