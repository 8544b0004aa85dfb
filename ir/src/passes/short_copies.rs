//! Turns a `memory.copy` or `memory.fill` of a few bytes into loads and stores, which cost less than the call.
//!
//! The pieces are all of one width, and the last may overlap the one before it. For 11 bytes:
//!
//! ```text
//!     0        8  11
//!     [ piece 0 ]
//!        [ piece 1 ]
//! ```
//!
//! All are loaded before any is stored, so a copy may overlap its source. The highest is stored first, so a copy that
//! is out of bounds traps before it has changed anything.

use crate::Constant;
use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::entities::{Inst, Value};
use crate::graph::Graph;
use crate::op::Op;
use reprise_bytecode::{Builtin, LoadOp, StoreOp, VectorOp};

pub const PASS: Pass = Pass {
    name: "short-copies",
    summary: "Turns a copy or a fill of a small constant length into loads and stores.",
    runs: Runs::Always,
    run,
};

/// No option makes a longer one short.
const LONGEST: u32 = 1024;

/// The widest first.
const PIECES: [(LoadOp, StoreOp); 5] = [
    (LoadOp::V128Load, StoreOp::V128Store),
    (LoadOp::I64Load, StoreOp::I64Store),
    (LoadOp::I32Load, StoreOp::I32Store),
    (LoadOp::I32Load16U, StoreOp::I32Store16),
    (LoadOp::I32Load8U, StoreOp::I32Store8),
];

/// Where the bytes come from.
#[derive(Clone, Copy)]
enum Source {
    Address(Value),
    Byte(u8),
}

fn run(graph: &mut Graph, cx: &mut Context) {
    for inst in graph.insts() {
        let Op::Builtin { op: op @ (Builtin::MemoryCopy | Builtin::MemoryFill), .. } = graph[inst].op else { continue };
        let args = graph.args(inst);
        let source = match graph.as_constant(args[1]) {
            _ if op == Builtin::MemoryCopy => Source::Address(args[1]),
            Some(byte) => Source::Byte(byte.bits() as u8),
            None => continue,
        };
        let Some(length) = graph.as_constant(args[2]) else { continue };
        let length = length.bits() as u32;
        let verdict = if length == 0 {
            // It moves nothing, but must still check its addresses.
            Verdict::no("empty")
        } else if length > cx.options.inline_copy.min(LONGEST) {
            Verdict::no("too-long")
        } else {
            Verdict::yes("short")
        };
        let verdict = verdict.option("inline-copy").fact("bytes", length);
        if cx.decide_to_add(length as usize / 4, "expand", graph[inst].site, verdict) {
            expand(graph, inst, args[0], source, length);
        }
    }
}

fn expand(graph: &mut Graph, inst: Inst, to: Value, source: Source, length: u32) {
    let fits = |(load, _): &(LoadOp, StoreOp)| load.bytes() as u32 <= length;
    let (load, store) = PIECES.into_iter().find(fits).expect("the length is not zero");
    let width = load.bytes() as u32;
    let mut pieces: Vec<(u32, Value)> = Vec::new();
    for index in (0..length.div_ceil(width)).rev() {
        let offset = u32::min(index * width, length - width);
        let piece = match source {
            Source::Address(from) => {
                let loaded = graph.insert_before(inst, Op::Load { op: load, offset }, &[from]);
                graph.result(loaded)
            }
            Source::Byte(byte) if store == StoreOp::V128Store => {
                let byte = graph.constant(i32::from(byte));
                let bytes = graph.insert_before(inst, Op::Vector(VectorOp::I8x16Splat), &[byte]);
                graph.result(bytes)
            }
            Source::Byte(byte) => graph.constant(Constant::from_bits(store.ty(), u64::from_le_bytes([byte; 8]))),
        };
        pieces.push((offset, piece));
    }
    for (offset, piece) in pieces {
        graph.insert_before(inst, Op::Store { op: store, offset }, &[to, piece]);
    }
    graph.remove(inst);
}
