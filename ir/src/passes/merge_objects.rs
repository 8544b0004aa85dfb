//! Where each way into a block brings a struct that it has just made, makes the struct in the block instead.
//!
//! ```text
//!     b1: a = struct.new Point, 0, 0              b1: br b3(0, 0)
//!         br b3(a)
//!     b2: b = struct.new Point, x, y      =>      b2: br b3(x, y)
//!         br b3(b)
//!     b3(p): ...                                  b3(px, py): p = struct.new Point, px, py
//! ```
//!
//! To be a block's argument is to escape. After this it is none, and `replace-objects` may get rid of it: as of the sum
//! in `for (v in vectors) sum = sum + v`.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::entities::{Block, Inst, Value};
use crate::graph::Graph;
use crate::op::Op;
use crate::uses::{Use, Uses};
use reprise_bytecode::ObjectOp;
use rustc_hash::FxHashSet;

pub const PASS: Pass = Pass {
    name: "merge-objects",
    summary: "Makes a struct where ways meet, in place of one on each way.",
    runs: Runs::InHotBodies,
    run,
};

fn run(graph: &mut Graph, cx: &mut Context) {
    if !graph.has_references() {
        return;
    }
    let predecessors = graph.predecessors();
    let uses = Uses::new(graph);
    let mut gone: FxHashSet<Value> = FxHashSet::default();
    for block in graph.blocks() {
        let ways_in = &predecessors[block];
        for (index, param) in graph[block].params.clone().into_iter().enumerate() {
            let news = ways_in.iter().map(|&(from, edge)| made_for(graph, &uses, from, edge, index));
            let Some(news) = news.collect::<Option<Vec<Inst>>>() else { continue };
            let Some(&first) = news.first() else { continue };
            let verdict = if news.iter().all(|&new| graph[new].op == graph[first].op) {
                Verdict::yes("new-on-every-way")
            } else {
                Verdict::no("classes-differ")
            };
            if cx.decide("merge-objects", graph[first].site, verdict.fact("ways", news.len())) {
                gone.extend(news.iter().map(|&new| graph.result(new)));
                gone.insert(merge(graph, block, param, ways_in, &news));
            }
        }
        graph.drop_replaced_params(block, ways_in);
    }
    if !gone.is_empty() {
        graph.drop_spare_states_with(|value| gone.contains(&value));
    }
}

/// The `struct.new` that gives an edge's argument, if it is in the same block and nothing else uses its result.
fn made_for(graph: &Graph, uses: &Uses, from: Block, edge: usize, index: usize) -> Option<Inst> {
    let args = &graph.edges(from)[edge].args;
    let object = args[index];
    let new = graph.producer(object)?;
    let Op::Object(ObjectOp::StructNew(_)) = graph[new].op else { return None };
    let is_used_once =
        uses.of(object) == [Use::Edge(from, edge)] && args.iter().filter(|&&arg| arg == object).count() == 1;
    // Nothing may be allocated while an exception is in flight.
    let is_near = graph.block_of(new) == from && graph.thrower_in(from).is_none();
    (is_used_once && is_near).then_some(new)
}

/// Returns the one object.
fn merge(graph: &mut Graph, block: Block, param: Value, ways_in: &[(Block, usize)], news: &[Inst]) -> Value {
    let mut fields = Vec::new();
    for field in graph.args(news[0]) {
        fields.push(graph.add_param(block, graph.type_of(field)));
    }
    for (&(from, edge), &new) in ways_in.iter().zip(news) {
        let args = graph.args(new);
        graph.edges_mut(from)[edge].args.extend(args);
        graph.remove(new);
    }
    let merged = graph.insert_before(graph.first(block), graph[news[0]].op, &fields);
    graph[merged].site = graph[news[0]].site;
    let object = graph.result(merged);
    graph.name_after(object, param);
    graph.replace(param, object);
    object
}
