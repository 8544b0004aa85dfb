//! Puts a loop that works on vectors before one that works on single elements of arrays in memory.
//!
//! ```text
//!     preheader:   will there be a whole round?           no --.
//!                  does each array end within the memory?  no --|
//!                  is each stored array apart from the rest?  no --|
//!     vector loop: rounds of 2, 4, 8 or 16 elements              |
//!                  advance the counters, add up the lanes        |
//!     old loop:    the elements that are left   <-----------------'
//! ```
//!
//! The old loop always makes the last trip, so what follows it sees no difference. And the new one cannot trap, so
//! every trap comes from the old one, in the right trip. `lanes` finds what is done to an element, and `widen` writes
//! that for a vector.

use crate::context::{Context, Pass, Runs};
use crate::counters::{Counters, Test};
use crate::cursor::Cursor;
use crate::decision::Verdict;
use crate::dominators::Dominators;
use crate::entities::{Block, Inst, Value};
use crate::graph::{Edge, Graph};
use crate::lanes::{Obstacle, Pattern};
use crate::loops::{Loop, find_loops};
use crate::op::Op;
use crate::twins::Twins;
use crate::widen::{LaneWidth, Widener};
use reprise_bytecode::BinaryOp::{I32Add, I32DivU, I32GeU, I32Mul, I32Ne, I32Or, I64Add, I64LeU, I64Mul};
use reprise_bytecode::UnaryOp::I64ExtendI32U;
use reprise_bytecode::{Builtin, Type, limits};
use std::collections::BTreeMap;

pub const PASS: Pass = Pass {
    name: "vectorise",
    summary: "Lets a counted loop over arrays in memory handle several elements at a time.",
    runs: Runs::InHotBodies,
    run,
};

/// No larger loop is looked at.
const LARGEST: usize = 200;
/// The most elements in one round of the vector loop.
const LONGEST_ROUND: u32 = 48;

struct Plan {
    counters: Counters,
    test: Test,
    pattern: Pattern,
    width: LaneWidth,
    /// In elements. It is a whole number of vectors, and of the old loop's trips.
    round: u32,
}

fn run(graph: &mut Graph, cx: &mut Context) {
    let dominators = Dominators::new(graph);
    let mut chosen = Vec::new();
    for each in find_loops(graph, &dominators) {
        let Some(trips) = each.trips(graph) else { continue };
        let branches = each.blocks.iter().filter(|&&block| graph[graph.last(block)].op != Op::Jump).count();
        let size = each.insts(graph).len();
        if branches != 1 || size > LARGEST {
            continue;
        }
        let Some(counters) = Counters::of(graph, &each) else { continue };
        let Some(test) = counters.test(graph, &each, &dominators) else { continue };
        let site = graph[graph.last(test.block)].site;
        let plan = plan(graph, &each, counters, test);
        let verdict = match &plan {
            Err(objection) => objection.clone(),
            Ok(plan) => judge(cx, plan, trips),
        };
        if let (true, Ok(plan)) = (cx.decide_to_add(3 * size, "vectorise", site, verdict), plan) {
            chosen.push((each, plan));
        }
    }
    for (mut each, plan) in chosen {
        rewrite(graph, &mut each, &plan);
    }
}

fn plan(graph: &Graph, the_loop: &Loop, counters: Counters, test: Test) -> Result<Plan, Verdict> {
    let pattern = Pattern::find(graph, the_loop, &counters).map_err(|obstacle| match obstacle {
        Obstacle::OtherWork => Verdict::no("not-over-arrays"),
        Obstacle::Dependence => Verdict::no("needs-earlier-trip"),
        Obstacle::ElementsDiffer => Verdict::no("elements-differ"),
    })?;
    let width = LaneWidth::for_pattern(graph, &pattern, |value| the_loop.is_invariant(graph, value));
    let width = width.ok_or(Verdict::no("no-vector-operation"))?;
    let is_whole = |round: &u32| round.is_multiple_of(width.lanes()) && round.is_multiple_of(pattern.elements_per_trip);
    let round = (1..=LONGEST_ROUND).find(is_whole).ok_or(Verdict::no("not-over-arrays"))?;
    Ok(Plan { counters, test, pattern, width, round })
}

fn judge(cx: &Context, plan: &Plan, trips: f64) -> Verdict {
    let elements = trips * f64::from(plan.pattern.elements_per_trip);
    let is_long = elements >= f64::from(cx.options.vector_elements);
    let verdict = if is_long { Verdict::yes("same-for-each-element") } else { Verdict::no("few-elements") };
    verdict.option("vector-elements").fact("lanes", plan.width.lanes()).runs("elements", elements)
}

fn rewrite(graph: &mut Graph, old: &mut Loop, plan: &Plan) {
    let first_values = old.first_values(graph);
    let entrance = old.entrance(graph);
    let header = old.header();
    let params = graph[header].params.clone();
    let skip = old.bypass_to(graph, header, None);

    let cursor = &mut Cursor { graph, next: entrance };
    let sure_trips = plan.test.emit_sure_trips(cursor, &first_values);
    let trips_per_round = (plan.round / plan.pattern.elements_per_trip) as i32;
    let rounds = cursor.with_constant(I32DivU, sure_trips, trips_per_round);
    cursor.branch(rounds, false, skip.clone());
    let starts = check_arrays(cursor, plan, &first_values, rounds, &skip);
    let trips = cursor.with_constant(I32Mul, rounds, trips_per_round);
    let elements = cursor.with_constant(I32Mul, rounds, plan.round as i32);

    // The vector loop goes between two halves of the preheader.
    let before = graph.block_of(entrance);
    let after = graph.split_before(entrance);
    let totals = add_vector_loop(graph, plan, &starts, elements, [before, after], header);

    let cursor = &mut Cursor { graph, next: entrance };
    let mut advanced = Twins::default();
    for (&counter, &step) in &plan.counters.steps {
        let moved = cursor.with_constant(I32Mul, trips, step);
        advanced.pair(counter, cursor.binary(I32Add, first_values.value(counter), moved));
    }
    for (reduction, total) in plan.pattern.reductions.iter().zip(totals) {
        let first = first_values.value(reduction.param);
        advanced.pair(reduction.param, plan.width.reduce(cursor, reduction.op, first, total));
    }
    graph.edges_mut(after)[0].args = advanced.of(graph, &params);
    old.cut_trips(graph, f64::from(trips_per_round).min(2.0));
}

/// Returns the first address of each access. The sums are in 64 bits, so they do not wrap round.
fn check_arrays(cursor: &mut Cursor, plan: &Plan, first: &Twins, rounds: Value, skip: &Edge) -> BTreeMap<Inst, Value> {
    let pages = cursor.compute(Op::Builtin { op: Builtin::MemorySize, items: [0; 2] }, &[]);
    let pages = cursor.unary(I64ExtendI32U, pages);
    let memory_end = cursor.with_constant(I64Mul, pages, limits::PAGE_BYTES as i64);
    let rounds = cursor.unary(I64ExtendI32U, rounds);

    let mut starts = BTreeMap::new();
    let mut ranges: BTreeMap<Inst, [Value; 2]> = BTreeMap::new();
    for (&access, stream) in &plan.pattern.streams {
        let start = stream.address.emit(cursor, first);
        if stream.least_address > 0 {
            let has_not_wrapped = cursor.with_constant(I32GeU, start, stream.least_address as i32);
            cursor.branch(has_not_wrapped, false, skip.clone());
        }
        let bytes = match stream.moves {
            true => cursor.with_constant(I64Mul, rounds, i64::from(plan.round * stream.bytes)),
            false => cursor.constant(i64::from(stream.bytes)),
        };
        let wide_start = cursor.unary(I64ExtendI32U, start);
        let end = cursor.binary(I64Add, wide_start, bytes);
        let is_within = cursor.binary(I64LeU, end, memory_end);
        cursor.branch(is_within, false, skip.clone());
        starts.insert(access, start);
        ranges.insert(access, [wide_start, end]);
    }
    for (store, other) in plan.pattern.pairs_to_keep_apart() {
        let [stored_start, stored_end] = ranges[&store];
        let [other_start, other_end] = ranges[&other];
        let is_below = cursor.binary(I64LeU, stored_end, other_start);
        let is_above = cursor.binary(I64LeU, other_end, stored_start);
        let is_apart = cursor.binary(I32Or, is_below, is_above);
        cursor.branch(is_apart, false, skip.clone());
    }
    starts
}

/// Ends `before` with a jump to the new loop, which leads to `after`. Returns the last vector of each reduction.
fn add_vector_loop(
    graph: &mut Graph,
    plan: &Plan,
    starts: &BTreeMap<Inst, Value>,
    elements: Value,
    [before, after]: [Block; 2],
    old_header: Block,
) -> Vec<Value> {
    let Plan { pattern, width, round, .. } = plan;
    let site = graph[graph.first(old_header)].site;
    let runs =
        graph[old_header].frequency.map(|trips| trips * f64::from(pattern.elements_per_trip) / f64::from(*round));
    let block = graph.add_block(runs);
    let done = graph.add_param(block, Type::I32);
    let mut totals: Vec<Value> = pattern.reductions.iter().map(|_| graph.add_param(block, Type::V128)).collect();
    let mut zeroes = vec![graph.zero(Type::V128); totals.len()];
    zeroes.insert(0, graph.constant(0));
    graph.end_with_jump(before, block, &zeroes, site);
    let end = graph.end(block, Op::Unreachable, &[], site, Vec::new());

    let cursor = &mut Cursor { graph, next: end };
    let mut addresses = starts.clone();
    for (access, stream) in pattern.streams.iter().filter(|(_, stream)| stream.moves) {
        let distance = cursor.with_constant(I32Mul, done, stream.bytes as i32);
        addresses.insert(*access, cursor.binary(I32Add, starts[access], distance));
    }
    for first_element in (0..*round).step_by(width.lanes() as usize) {
        Widener::new(cursor, *width).widen(pattern, &addresses, first_element, &mut totals);
    }
    let done = cursor.with_constant(I32Add, done, *round as i32);
    let has_more = cursor.binary(I32Ne, done, elements);

    let exits = graph[after].frequency;
    let repeats = runs.zip(exits).map(|(runs, exits)| f64::max(runs - exits, 0.0));
    let edges = vec![Edge::new(block, &[&[done], &totals[..]].concat(), repeats), Edge::new(after, &[], exits)];
    graph.end(block, Op::Branch { when: true }, &[has_more], site, edges);
    totals
}
