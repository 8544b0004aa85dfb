//! The other direction of SSA: from a value to what uses it.

use crate::entities::{Block, Inst, Table, Value};
use crate::graph::Graph;
use crate::op::Op;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    /// It is an argument of the instruction, or in the frame state of a `deopt`. States that no guard has taken do not count.
    Inst(Inst),
    /// It is an argument of the block's edge with this index.
    Edge(Block, usize),
}

/// As the graph was when this was made.
pub struct Uses(Table<Value, SmallVec<[Use; 2]>>);

impl Uses {
    pub fn new(graph: &Graph) -> Uses {
        let mut uses = Uses(graph.by_value(SmallVec::new()));
        for block in graph.blocks() {
            for inst in graph.insts_in(block) {
                uses.add(graph.args(inst), Use::Inst(inst));
                if let (Op::Deopt { .. }, Some(state)) = (graph[inst].op, graph[inst].state) {
                    uses.add(graph.state_values(state), Use::Inst(inst));
                }
            }
            for (index, edge) in graph.edges(block).iter().enumerate() {
                uses.add(edge.args.iter().map(|&arg| graph.resolve(arg)), Use::Edge(block, index));
            }
        }
        uses
    }

    fn add(&mut self, values: impl IntoIterator<Item = Value>, user: Use) {
        for value in values {
            if self.0[value].last() != Some(&user) {
                self.0[value].push(user);
            }
        }
    }

    /// Each once, in the order of [`Graph::insts`].
    pub fn of(&self, value: Value) -> &[Use] {
        &self.0[value]
    }
}

impl Use {
    pub fn inst(self) -> Option<Inst> {
        if let Use::Inst(inst) = self { Some(inst) } else { None }
    }

    pub fn block(self, graph: &Graph) -> Block {
        match self {
            Use::Inst(inst) => graph.block_of(inst),
            Use::Edge(block, _) => block,
        }
    }
}
