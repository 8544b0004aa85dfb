//! For passes that write more than an instruction or two.

use crate::Constant;
use crate::entities::{Inst, Value};
use crate::graph::{Edge, Graph};
use crate::op::Op;
use reprise_bytecode::{BinaryOp, UnaryOp, VectorOp};

/// Puts each new instruction just before `next`, and returns its result.
pub struct Cursor<'a> {
    pub graph: &'a mut Graph,
    pub next: Inst,
}

impl Cursor<'_> {
    pub fn constant(&mut self, constant: impl Into<Constant>) -> Value {
        self.graph.constant(constant)
    }

    pub fn compute(&mut self, op: Op, args: &[Value]) -> Value {
        let inst = self.graph.insert_before(self.next, op, args);
        self.graph.result(inst)
    }

    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.compute(Op::Unary(op), &[a])
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.compute(Op::Binary(op), &[a, b])
    }

    pub fn with_constant(&mut self, op: BinaryOp, a: Value, b: impl Into<Constant>) -> Value {
        let b = self.constant(b);
        self.binary(op, a, b)
    }

    pub fn vector(&mut self, op: VectorOp, args: &[Value]) -> Value {
        self.compute(Op::Vector(op), args)
    }

    /// Control takes the edge if `(condition != 0) == when`. Otherwise it goes on, in a new block.
    pub fn branch(&mut self, condition: Value, when: bool, away: Edge) -> Inst {
        let graph = &mut *self.graph;
        let block = graph.block_of(self.next);
        let rest = graph.split_before(self.next);
        let edges = vec![away, Edge::new(rest, &[], graph[rest].frequency)];
        graph.end(block, Op::Branch { when }, &[condition], graph[self.next].site, edges)
    }
}
