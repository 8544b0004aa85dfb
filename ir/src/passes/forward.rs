//! Replaces a read by the value that is known to be there, because it was stored or read before.
//!
//! Cranelift does this too, but any store makes it forget all that it knew of that kind of memory, and any call or
//! allocation all that it knew. We know more:
//!
//! - A store to one global leaves the others alone, and a store to `[p + 8]` leaves `[p]` alone.
//! - A store to a field leaves other fields alone, and those of other classes.
//! - Nothing changes a `const` field or global, or an array's length.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::dominators::{Dominators, Facts};
use crate::entities::{Block, Inst, Table, Value};
use crate::graph::{Graph, Values};
use crate::loops::{Loop, find_loops};
use crate::op::Op;
use reprise_bytecode::{LoadOp, ObjectOp, Region, Storage, StoreOp};

pub const PASS: Pass = Pass {
    name: "forward",
    summary: "Replaces a read of a global, a field or memory by the value that was last stored or read there.",
    runs: Runs::InHotBodies,
    run,
};

/// Of places that can change. Remembering more would cost time here, and registers in the body.
const MOST_KNOWN: usize = 24;

/// What a read is known by: its operation and its arguments.
type Place = (Op, Values);

/// Reading `place` would give `value`, until something changes `region`.
#[derive(Clone, PartialEq)]
struct Known {
    place: Place,
    region: Region,
    value: Value,
}

fn run(graph: &mut Graph, cx: &mut Context) {
    let predecessors = graph.predecessors();
    let dominators = Dominators::new(graph);
    let loops = find_loops(graph, &dominators);
    let mut loop_at = graph.by_block(None);
    for each in &loops {
        loop_at[each.header()] = Some(each);
    }
    let mut at_end: Table<Block, Vec<Known>> = graph.by_block(Vec::new());
    let mut unchanging = Facts::new(&dominators);
    for &block in dominators.preorder() {
        unchanging.enter(block);
        let mut known = known_at_start(&predecessors[block], loop_at[block], &at_end);
        for inst in Vec::from_iter(graph.insts_in(block)) {
            match place_read_by(graph, graph[inst].op, graph.args(inst)) {
                Some(place) => read(graph, cx, inst, place, &mut known, &mut unchanging),
                None => write(graph, cx, inst, &mut known),
            }
        }
        at_end[block] = known;
    }
}

/// What holds on every way in. The end of a loop has not been visited yet, but it keeps what the loop cannot change.
fn known_at_start(
    ways_in: &[(Block, usize)],
    own_loop: Option<&Loop>,
    at_end: &Table<Block, Vec<Known>>,
) -> Vec<Known> {
    let is_latch = |from: Block| own_loop.is_some_and(|own_loop| own_loop.contains(from));
    let mut from_outside = ways_in.iter().filter(|&&(from, _)| !is_latch(from)).map(|&(from, _)| &at_end[from]);
    let mut known = from_outside.next().cloned().unwrap_or_default();
    for other in from_outside {
        known.retain(|fact| other.contains(fact));
    }
    if let Some(own_loop) = own_loop {
        known.retain(|fact| !own_loop.may_change(fact.region));
    }
    known
}

/// A read that is forwarded cannot have trapped: the access before it was to the same place.
fn read(
    graph: &mut Graph,
    cx: &mut Context,
    inst: Inst,
    place: Place,
    known: &mut Vec<Known>,
    unchanging: &mut Facts<Place, Value>,
) {
    let region = graph.effects(inst).reads;
    let found = match region {
        Region::Nothing => unchanging.get(&place).or_else(|| made_with(graph, inst)),
        _ => known.iter().find(|fact| fact.place == place).map(|fact| fact.value),
    };
    let value = graph.result(inst);
    match found {
        Some(found) if cx.decide("forward", graph[inst].site, Verdict::yes("value-known")) => {
            graph.replace_inst(inst, found);
        }
        _ if region == Region::Nothing => unchanging.set(place, value),
        _ => remember(known, Known { place, region, value }),
    }
}

/// For any instruction that is no read.
fn write(graph: &mut Graph, cx: &mut Context, inst: Inst, known: &mut Vec<Known>) {
    let effects = graph.effects(inst);
    if !effects.may_change(Region::Everything) {
        return;
    }
    let stored = what_is_stored(graph, inst);
    if let (Op::GlobalSet(_), Some(fact)) = (graph[inst].op, &stored)
        && known.contains(fact)
        && cx.decide("drop-store", graph[inst].site, Verdict::yes("already-there"))
    {
        return graph.remove(inst);
    }
    known.retain(|fact| !effects.may_change(fact.region) || stores_beside(graph, inst, &fact.place));
    if let Some(fact) = stored {
        remember(known, fact);
    }
}

fn remember(known: &mut Vec<Known>, fact: Known) {
    if known.len() == MOST_KNOWN {
        known.remove(0);
    }
    known.push(fact);
}

/// A field is one place, whichever class it is read through. Arithmetic is left to Cranelift.
fn place_read_by(graph: &Graph, op: Op, args: Values) -> Option<Place> {
    let op = match op {
        Op::Object(get @ ObjectOp::StructGet { is_signed, .. }) => {
            let (class, field) = get.first_declaration(&graph.declarations)?;
            Op::Object(ObjectOp::StructGet { class, field, is_signed })
        }
        Op::Object(get @ ObjectOp::ArrayGet { .. }) | Op::InBounds(get @ ObjectOp::ArrayGet { .. }) => Op::Object(get),
        Op::GlobalGet(_) | Op::Load { .. } => op,
        Op::Object(ObjectOp::ArrayLen) | Op::GlobalConst(_) | Op::Ref(_) | Op::Callee => op,
        _ => return None,
    };
    Some((op, args))
}

/// A narrow store drops bits, so no read gives its value back.
fn what_is_stored(graph: &Graph, inst: Inst) -> Option<Known> {
    let read_back = match graph[inst].op {
        Op::GlobalSet(global) => Op::GlobalGet(global),
        Op::Store { op, offset } => Op::Load { op: load_that_reads_back(op)?, offset },
        Op::Object(op) | Op::InBounds(op) if op.field(&graph.declarations)?.storage.is_narrow() => return None,
        Op::Object(ObjectOp::StructSet { class, field }) => {
            Op::Object(ObjectOp::StructGet { class, field, is_signed: false })
        }
        Op::Object(ObjectOp::ArraySet(class)) | Op::InBounds(ObjectOp::ArraySet(class)) => {
            Op::Object(ObjectOp::ArrayGet { class, is_signed: false })
        }
        _ => return None,
    };
    let mut args = graph.args(inst);
    let value = args.pop()?;
    Some(Known { place: place_read_by(graph, read_back, args)?, region: graph.effects(inst).writes, value })
}

fn load_that_reads_back(store: StoreOp) -> Option<LoadOp> {
    let whole = Storage::Value(store.ty());
    (whole.store_op() == store).then(|| whole.load_op(false))
}

/// A `const` field or a length, of an object that this body has made.
fn made_with(graph: &Graph, read: Inst) -> Option<Value> {
    let Op::Object(op) = graph[read].op else { return None };
    let (Op::Object(new), operands) = graph.definition(graph.args(read)[0])? else { return None };
    match (op, new) {
        (ObjectOp::ArrayLen, ObjectOp::ArrayNew(_)) => Some(operands[1]),
        (ObjectOp::StructGet { class, field, .. }, ObjectOp::StructNew(made))
            if graph.declarations.fits(made.into(), class.into())
                && !op.field(&graph.declarations)?.storage.is_narrow() =>
        {
            Some(operands[field as usize])
        }
        _ => None,
    }
}

/// Two different addresses may still be equal when the program runs. Only offsets from one address can be told apart.
fn stores_beside(graph: &Graph, inst: Inst, (read, args): &Place) -> bool {
    let Op::Store { op: store, offset: stored_offset } = graph[inst].op else { return false };
    let &Op::Load { op: load, offset } = read else { return false };
    let loaded_end = u64::from(offset) + load.bytes() as u64;
    let stored_end = u64::from(stored_offset) + store.bytes() as u64;
    let apart = loaded_end <= u64::from(stored_offset) || stored_end <= u64::from(offset);
    apart && args[0] == graph.args(inst)[0]
}
