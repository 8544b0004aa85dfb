//! Moves a constant from an address into the access's own offset, where the machine adds it for nothing.
//!
//! ```text
//!     byte = and x, 255                        byte = and x, 255
//!     address = add byte, 4096         =>
//!     y = load.u8 [address]                    y = load.u8 [byte + 4096]
//! ```
//!
//! An `add` wraps round at 2^32, and an offset does not. So this is right only if the other operand is known to be
//! small enough, as an index into a table mostly is.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::entities::{Inst, Table, Value};
use crate::graph::Graph;
use crate::op::Op;
use reprise_bytecode::{BinaryOp, LoadOp};

pub const PASS: Pass = Pass {
    name: "fold-offsets",
    summary: "Moves a constant from an address into the offset of its load or store, if the sum cannot wrap round.",
    runs: Runs::InHotBodies,
    run,
};

/// The bound of a value of which nothing is known.
const ANY: u32 = u32::MAX;

/// For each `i32`, the most that it can be as an unsigned number.
struct Bounds(Table<Value, u32>);

fn run(graph: &mut Graph, cx: &mut Context) {
    let mut bounds = Bounds(graph.by_value(ANY));
    for inst in graph.insts() {
        if let Some(bound) = bounds.of_result(graph, inst) {
            bounds.0[graph.result(inst)] = bound;
        }
        fold(graph, cx, &bounds, inst);
    }
}

fn fold(graph: &mut Graph, cx: &mut Context, bounds: &Bounds, access: Inst) {
    let (Op::Load { offset, .. } | Op::Store { offset, .. }) = graph[access].op else { return };
    let mut args = graph.args(access);
    let Some((index, constant)) = as_sum(graph, args[0]) else { return };
    let bound = bounds.of(graph, index);
    let (Some(_), Some(new_offset)) = (bound.checked_add(constant), offset.checked_add(constant)) else { return };

    let verdict = Verdict::yes("cannot-wrap").fact("bound", bound).fact("constant", constant);
    if cx.decide("fold-offset", graph[access].site, verdict) {
        if let Op::Load { offset, .. } | Op::Store { offset, .. } = &mut graph[access].op {
            *offset = new_offset;
        }
        args[0] = index;
        graph.set_args(access, &args);
    }
}

/// The two operands, if the value is an `add` of something and a constant.
fn as_sum(graph: &Graph, value: Value) -> Option<(Value, u32)> {
    let sum = graph.producer(value)?;
    if graph[sum].op != Op::Binary(BinaryOp::I32Add) {
        return None;
    }
    let args = graph.args(sum);
    let constant = graph.as_constant(args[1])?;
    Some((args[0], constant.bits() as u32))
}

impl Bounds {
    fn of(&self, graph: &Graph, value: Value) -> u32 {
        match graph.as_constant(value) {
            Some(constant) => constant.bits() as u32,
            None => self.0[value],
        }
    }

    fn of_result(&self, graph: &Graph, inst: Inst) -> Option<u32> {
        match graph[inst].op {
            Op::Load { op: LoadOp::I32Load8U, .. } => Some(u8::MAX.into()),
            Op::Load { op: LoadOp::I32Load16U, .. } => Some(u16::MAX.into()),
            Op::Binary(op) => self.of_binary(graph, op, &graph.args(inst)),
            _ => None,
        }
    }

    fn of_binary(&self, graph: &Graph, op: BinaryOp, args: &[Value]) -> Option<u32> {
        let a = self.of(graph, args[0]);
        let b = self.of(graph, args[1]);
        let shift = graph.as_constant(args[1]).map(|_| b % u32::BITS);
        match op {
            BinaryOp::I32And => Some(a.min(b)),
            BinaryOp::I32Or | BinaryOp::I32Xor => Some(ANY.unbounded_shr((a | b).leading_zeros())),
            BinaryOp::I32Add => a.checked_add(b),
            BinaryOp::I32Mul => a.checked_mul(b),
            BinaryOp::I32Shl => a.checked_mul(1 << shift?),
            BinaryOp::I32ShrU => Some(a >> shift?),
            BinaryOp::I32RemU => Some(b),
            _ => None,
        }
    }
}
