//! What a branch tests, in one form, so that no pass need know that `a > b`, `b < a` and `!(a <= b)` are the same.

use crate::entities::{Block, Value};
use crate::graph::Graph;
use crate::op::Op;
use reprise_bytecode::{BinaryOp, UnaryOp};

/// A longer chain of `eqz` is not looked through, since many branches may hang on it.
const MOST_NEGATIONS: usize = 4;

/// Something that holds or does not. The comparisons are of integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Equal(Value, Value),
    /// With a sign.
    Less(Value, Value),
    /// Without.
    Below(Value, Value),
    NotZero(Value),
}

impl Graph {
    /// If the block ends in a branch: its condition, and whether that holds on the edge with this index.
    pub fn condition_on(&self, block: Block, edge: usize) -> Option<(Condition, bool)> {
        let branch = self.last(block);
        let Op::Branch { when } = self[branch].op else { return None };
        let mut tested = self.args(branch)[0];
        let mut is_not_zero = when == (edge == 0);
        for _ in 0..MOST_NEGATIONS {
            let Some((Op::Unary(UnaryOp::I32Eqz), args)) = self.definition(tested) else { break };
            tested = args[0];
            is_not_zero = !is_not_zero;
        }
        let (condition, is_negated) = self.condition_in(tested);
        Some((condition, is_not_zero != is_negated))
    }

    /// The condition that makes a value other than zero, and whether it does so by failing.
    fn condition_in(&self, value: Value) -> (Condition, bool) {
        use BinaryOp::*;
        let Some((Op::Binary(op), args)) = self.definition(value) else { return (Condition::NotZero(value), false) };
        let [a, b] = args[..] else { unreachable!("it is binary") };
        match op {
            I32Eq | I64Eq => (Condition::Equal(a, b), false),
            I32Ne | I64Ne => (Condition::Equal(a, b), true),
            I32LtS | I64LtS => (Condition::Less(a, b), false),
            I32GeS | I64GeS => (Condition::Less(a, b), true),
            I32GtS | I64GtS => (Condition::Less(b, a), false),
            I32LeS | I64LeS => (Condition::Less(b, a), true),
            I32LtU | I64LtU => (Condition::Below(a, b), false),
            I32GeU | I64GeU => (Condition::Below(a, b), true),
            I32GtU | I64GtU => (Condition::Below(b, a), false),
            I32LeU | I64LeU => (Condition::Below(b, a), true),
            _ => (Condition::NotZero(value), false),
        }
    }
}
