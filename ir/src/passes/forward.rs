//! Replaces a load by the value that is known to be there, because it was stored or loaded a moment ago.
//!
//! Cranelift does this too, but any store makes it forget all that it knew of that kind of memory. We know more: a
//! store to one global leaves the others alone, and a store to `[p + 8]` leaves `[p]` alone. That matters most after
//! inlining, where each copy of a C function reads the stack pointer from its global, and writes it back twice.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::entities::{Block, Inst, Table, Value};
use crate::graph::Graph;
use crate::op::Op;
use reprise_bytecode::{GlobalId, LoadOp, Region, StoreOp};

pub const PASS: Pass = Pass {
    name: "forward",
    summary: "Replaces a read of a global or of memory by the value that was last stored or loaded there.",
    runs: Runs::InHotBodies,
    run,
};

/// Remembering more would cost time here, and registers in the body.
const MOST_KNOWN: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Global(GlobalId),
    Memory { address: Value, offset: u32, op: LoadOp },
}

impl Place {
    fn region(self) -> Region {
        match self {
            Place::Global(global) => Region::Global(global),
            Place::Memory { .. } => Region::Memory,
        }
    }
}

/// Reading `place` would give `value`.
#[derive(Clone, Copy, PartialEq)]
struct Known {
    place: Place,
    value: Value,
}

fn run(graph: &mut Graph, cx: &mut Context) {
    let predecessors = graph.predecessors();
    let mut at_end: Table<Block, Vec<Known>> = graph.by_block(Vec::new());
    for block in graph.blocks() {
        // What holds on every way in. A way back from the end of a loop has not been visited, so it brings nothing.
        let mut known = Vec::new();
        if let Some((&(first, _), others)) = predecessors[block].split_first() {
            known = at_end[first].clone();
            known.retain(|fact| others.iter().all(|&(other, _)| at_end[other].contains(fact)));
        }
        let insts: Vec<Inst> = graph.insts_in(block).collect();
        for inst in insts {
            visit(graph, cx, inst, &mut known);
        }
        at_end[block] = known;
    }
}

fn visit(graph: &mut Graph, cx: &mut Context, inst: Inst, known: &mut Vec<Known>) {
    match graph[inst].op {
        Op::GlobalGet(global) => read(graph, cx, inst, Place::Global(global), known),
        Op::Load { op, offset } => {
            let address = graph.args(inst)[0];
            read(graph, cx, inst, Place::Memory { address, offset, op }, known);
        }
        Op::GlobalSet(global) => {
            let fact = Known { place: Place::Global(global), value: graph.args(inst)[0] };
            if known.contains(&fact) && cx.decide("drop-store", graph[inst].site, Verdict::yes("already-there")) {
                graph.remove(inst);
            }
            forget_what_may_change(graph, inst, known);
            remember(known, fact);
        }
        Op::Store { op, offset } => {
            let args = graph.args(inst);
            forget_what_may_change(graph, inst, known);
            if let Some(op) = load_that_reads_back(op) {
                remember(known, Known { place: Place::Memory { address: args[0], offset, op }, value: args[1] });
            }
        }
        _ => forget_what_may_change(graph, inst, known),
    }
}

fn forget_what_may_change(graph: &Graph, inst: Inst, known: &mut Vec<Known>) {
    let effects = graph[inst].op.effects();
    if effects.may_change(Region::Everything) {
        known.retain(|fact| !effects.may_change(fact.place.region()) || stores_beside(graph, inst, fact.place));
    }
}

/// A load that is forwarded cannot have trapped: the access before it was to the same bytes.
fn read(graph: &mut Graph, cx: &mut Context, inst: Inst, place: Place, known: &mut Vec<Known>) {
    match known.iter().find(|fact| fact.place == place) {
        Some(&Known { value, .. }) => {
            if cx.decide("forward", graph[inst].site, Verdict::yes("value-known")) {
                graph.replace_inst(inst, value);
            }
        }
        None => remember(known, Known { place, value: graph.result(inst) }),
    }
}

fn remember(known: &mut Vec<Known>, fact: Known) {
    if known.len() == MOST_KNOWN {
        known.remove(0);
    }
    known.push(fact);
}

/// Two different addresses may still be equal when the program runs. Only offsets from one address can be told apart.
fn stores_beside(graph: &Graph, inst: Inst, place: Place) -> bool {
    let Op::Store { op: store, offset: stored_offset } = graph[inst].op else { return false };
    let Place::Memory { address, offset, op: load } = place else { return false };
    let loaded_end = u64::from(offset) + load.bytes() as u64;
    let stored_end = u64::from(stored_offset) + store.bytes() as u64;
    let apart = loaded_end <= u64::from(stored_offset) || stored_end <= u64::from(offset);
    apart && address == graph.args(inst)[0]
}

/// A narrow store drops bits, so no load gives its value back.
fn load_that_reads_back(store: StoreOp) -> Option<LoadOp> {
    match store {
        StoreOp::I32Store => Some(LoadOp::I32Load),
        StoreOp::I64Store => Some(LoadOp::I64Load),
        StoreOp::F32Store => Some(LoadOp::F32Load),
        StoreOp::F64Store => Some(LoadOp::F64Load),
        StoreOp::V128Store => Some(LoadOp::V128Load),
        _ => None,
    }
}
