//! What can be said of a counted loop before it runs: how its numbers move, and how many trips it will make.
//!
//! A *counter* is an `i32` parameter of the header to which every trip adds a constant, its *step*. A [`Sum`] of counters
//! and invariants then moves by a constant too, its *stride*:
//!
//! ```text
//!     loop(i):
//!         address = add base, (shl i, 3)       the sum base + 8 i, with the stride 16
//!         next = add i, 2                      i has the step 2
//!         br_if (next < n), loop(next)         the gap n - (i + 2) shrinks by 2 in each trip
//! ```
//!
//! All of this wraps round at 2^32, as the program's own arithmetic does.

use crate::condition::Condition;
use crate::cursor::Cursor;
use crate::dominators::Dominators;
use crate::entities::{Block, Value};
use crate::graph::Graph;
use crate::loops::Loop;
use crate::op::Op;
use crate::twins::Twins;
use reprise_bytecode::{BinaryOp, Type};
use std::collections::BTreeMap;

/// How many operations deep a sum is looked for.
const DEEPEST: u32 = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sum {
    /// Each value with its factor.
    pub terms: BTreeMap<Value, i32>,
    pub constant: i32,
}

impl Sum {
    fn of_value(value: Value) -> Sum {
        Sum { terms: BTreeMap::from([(value, 1)]), constant: 0 }
    }

    /// `self + factor * other`
    fn plus(mut self, factor: i32, other: Sum) -> Sum {
        for (value, times) in other.terms {
            let total = self.terms.entry(value).or_default();
            *total = total.wrapping_add(factor.wrapping_mul(times));
        }
        self.terms.retain(|_, times| *times != 0);
        self.shifted(factor.wrapping_mul(other.constant))
    }

    pub fn shifted(self, by: i32) -> Sum {
        Sum { constant: self.constant.wrapping_add(by), ..self }
    }

    /// Computes it, from the twins of its values.
    pub fn emit(&self, cursor: &mut Cursor, twins: &Twins) -> Value {
        let mut total = cursor.constant(self.constant);
        for (&value, &factor) in &self.terms {
            let mut term = twins.value(value);
            if factor != 1 {
                term = cursor.with_constant(BinaryOp::I32Mul, term, factor);
            }
            let is_zero = total == cursor.constant(0);
            total = if is_zero { term } else { cursor.binary(BinaryOp::I32Add, term, total) };
        }
        total
    }
}

/// The test that ends a loop. It goes on for as long as `low` has not come up to `high`.
pub struct Test {
    /// The edge that stays in the loop.
    pub block: Block,
    pub edge: usize,
    low: Sum,
    high: Sum,
    /// How the two are compared. Without one, the loop ends only if they are equal.
    less: Option<BinaryOp>,
    /// How much nearer they come in each trip.
    pub speed: i32,
}

pub struct Counters {
    pub steps: BTreeMap<Value, i32>,
    /// The arguments of the loop's one back edge.
    pub next_values: Vec<Value>,
    latch: Block,
}

impl Counters {
    pub fn of(graph: &Graph, the_loop: &Loop) -> Option<Counters> {
        let [(latch, edge)] = the_loop.back_edges(graph)[..] else { return None };
        let next_values = graph.edges(latch)[edge].args.clone();
        let mut steps = BTreeMap::new();
        for (&param, &next) in graph[the_loop.header()].params.iter().zip(&next_values) {
            if let Some(sum) = sum_of(graph, next, DEEPEST, &|value| value == param)
                && sum.terms == Sum::of_value(param).terms
            {
                steps.insert(param, sum.constant);
            }
        }
        Some(Counters { steps, next_values, latch })
    }

    pub fn sum(&self, graph: &Graph, the_loop: &Loop, value: Value) -> Option<Sum> {
        sum_of(graph, value, DEEPEST, &|value| self.steps.contains_key(&value) || the_loop.is_invariant(graph, value))
    }

    pub fn stride(&self, sum: &Sum) -> i32 {
        let moves = sum.terms.iter().filter_map(|(value, factor)| Some(self.steps.get(value)?.wrapping_mul(*factor)));
        moves.fold(0, i32::wrapping_add)
    }

    /// Of the tests that every trip passes, the one that has ended the loop most often.
    pub fn test(&self, graph: &Graph, the_loop: &Loop, dominators: &Dominators) -> Option<Test> {
        let mut best: Option<(f64, Test)> = None;
        for &block in the_loop.blocks.iter().filter(|&&block| dominators.dominates(block, self.latch)) {
            let [first, second] = graph.edges(block) else { continue };
            let (edge, out) = if the_loop.contains(first.to) { (0, second) } else { (1, first) };
            let exits = out.frequency.unwrap_or(0.0);
            let is_better =
                best.as_ref().is_none_or(|(most, _)| exits > *most || (exits == *most && block == self.latch));
            if !the_loop.contains(out.to)
                && is_better
                && let Some(test) = self.test_on(graph, the_loop, block, edge)
            {
                best = Some((exits, test));
            }
        }
        best.map(|(_, test)| test)
    }

    /// ```text
    ///   the loop goes on if     low     high
    ///   i < n                   i       n
    ///   i <= n                  i       n + 1       If that wraps round, no trip is sure, which is safe.
    ///   i >= n                  n - 1   i
    ///   i != n                  whichever of the two comes up to the other
    /// ```
    fn test_on(&self, graph: &Graph, the_loop: &Loop, block: Block, edge: usize) -> Option<Test> {
        let sum = |value: Value| self.sum(graph, the_loop, value);
        let (condition, holds) = graph.condition_on(block, edge)?;
        let (mut low, mut high, less) = match (condition, holds) {
            (Condition::Less(a, b), _) => (sum(a)?, sum(b)?, Some(BinaryOp::I32LtS)),
            (Condition::Below(a, b), _) => (sum(a)?, sum(b)?, Some(BinaryOp::I32LtU)),
            (Condition::Equal(a, b), false) => (sum(a)?, sum(b)?, None),
            (Condition::NotZero(a), true) => (sum(a)?, Sum::default(), None),
            (Condition::Equal(..), true) | (Condition::NotZero(_), false) => return None,
        };
        let mut speed = self.stride(&low).checked_sub(self.stride(&high))?;
        // That `a < b` fails means `b <= a`.
        let is_inclusive = less.is_some() && !holds;
        if is_inclusive || (less.is_none() && speed < 0) {
            std::mem::swap(&mut low, &mut high);
            speed = speed.checked_neg()?;
        }
        match (self.stride(&low), self.stride(&high)) {
            (_, 0) => high = high.shifted(i32::from(is_inclusive)),
            (0, _) => low = low.shifted(-i32::from(is_inclusive)),
            _ => return None,
        }
        (speed > 0).then_some(Test { block, edge, low, high, less, speed })
    }
}

impl Test {
    /// In the preheader: how many trips are sure to pass the test, without a sign. For a speed of 1, that is all that do,
    /// unless it is zero.
    pub fn emit_sure_trips(&self, cursor: &mut Cursor, first_values: &Twins) -> Value {
        let low = self.low.emit(cursor, first_values);
        let high = self.high.emit(cursor, first_values);
        let mut gap = cursor.binary(BinaryOp::I32Sub, high, low);
        if let Some(less) = self.less {
            let has_gap = cursor.binary(less, low, high);
            let zero = cursor.constant(0);
            gap = cursor.compute(Op::Select(Type::I32), &[has_gap, gap, zero]);
        }
        if self.speed == 1 { gap } else { cursor.with_constant(BinaryOp::I32DivU, gap, self.speed) }
    }
}

/// `is_term` says which values it may be made of.
fn sum_of(graph: &Graph, value: Value, depth: u32, is_term: &dyn Fn(Value) -> bool) -> Option<Sum> {
    let value = graph.resolve(value);
    if graph.type_of(value) != Type::I32 {
        return None;
    }
    if let Some(constant) = graph.as_constant(value) {
        return Some(Sum::default().shifted(constant.bits() as i32));
    }
    let from_parts = || {
        let (Op::Binary(op), args) = graph.definition(value)? else { return None };
        let part = |index: usize| sum_of(graph, args[index], depth.checked_sub(1)?, is_term);
        let constant = graph.as_constant(args[1]).map(|constant| constant.bits() as i32);
        match op {
            BinaryOp::I32Add => Some(part(0)?.plus(1, part(1)?)),
            BinaryOp::I32Sub => Some(part(0)?.plus(-1, part(1)?)),
            BinaryOp::I32Mul => Some(Sum::default().plus(constant?, part(0)?)),
            BinaryOp::I32Shl => Some(Sum::default().plus(1_i32.wrapping_shl(constant? as u32), part(0)?)),
            _ => None,
        }
    };
    from_parts().or_else(|| is_term(value).then(|| Sum::of_value(value)))
}
