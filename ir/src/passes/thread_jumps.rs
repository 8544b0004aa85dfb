//! Leads an edge past a branch that it has decided, through a copy of what lies between.
//!
//! ```text
//!     b1: br b3(1)                            b1: br b4
//!     b2: br b3(c)                  =>        b2: br_if c, b4, b5
//!     b3(x): br_if x, b4, b5
//! ```
//!
//! That is the shape of `a || b`, of an inlined method that returns null or a new object, and of a state machine that
//! sets its next state and goes round to a switch.

use crate::Constant;
use crate::context::{Context, Pass, Runs};
use crate::copier::Copier;
use crate::decision::Verdict;
use crate::entities::{Block, Inst, Value};
use crate::graph::{Edge, Graph};
use crate::op::Op;
use reprise_bytecode::{ObjectOp, RefType};
use rustc_hash::{FxHashMap, FxHashSet};

pub const PASS: Pass = Pass {
    name: "thread-jumps",
    summary: "Leads an edge that brings a constant past the branch which tests that constant.",
    runs: Runs::InHotBodies,
    run,
};

#[derive(Clone, Copy)]
enum Known {
    Constant(Constant),
    NewObject,
}

/// The blocks that control must pass after an edge, each with the index of the edge that it leaves by.
#[derive(Default)]
struct Path {
    steps: Vec<(Block, usize)>,
    size: usize,
}

fn run(graph: &mut Graph, cx: &mut Context) {
    let mut barred = barred_blocks(graph);
    let mut copier = Copier::default();
    for block in graph.blocks() {
        for index in 0..graph.edges(block).len() {
            let edge = &graph.edges(block)[index];
            if !edge.args.iter().any(|&arg| known_anywhere(graph, arg).is_some()) {
                continue;
            }
            let path = follow(graph, block, edge, &barred, cx.options.thread_size as usize);
            let Some(&(decided, _)) = path.steps.last() else { continue };
            let verdict = Verdict::yes("edge-decides").option("thread-size").fact("size", path.size);
            if cx.decide_to_add(path.size, "thread", graph[graph.last(decided)].site, verdict) {
                thread(graph, &mut copier, block, index, &path);
                // Until the repair, what follows a copy still names the values of the original.
                barred.insert(graph.edges(block)[index].to);
            }
        }
    }
    copier.repair(graph);
}

/// To go past a loop's header would give the loop a second way in. But a loop round a switch is a state machine, whose
/// real loops show only once the switch is gone.
fn barred_blocks(graph: &Graph) -> FxHashSet<Block> {
    let mut is_passed = graph.by_block(false);
    let mut barred = FxHashSet::default();
    for block in graph.blocks() {
        is_passed[block] = true;
        for edge in graph.edges(block) {
            if is_passed[edge.to] && graph[graph.last(edge.to)].op != Op::Switch {
                barred.insert(edge.to);
            }
        }
    }
    barred
}

/// Runs the blocks after an edge on what it brings. The path ends at the last branch that this decides.
fn follow<'a>(graph: &'a Graph, from: Block, mut edge: &'a Edge, barred: &FxHashSet<Block>, most: usize) -> Path {
    let mut values = Values::default();
    let mut steps: Vec<(Block, usize)> = Vec::new();
    let mut size = 0;
    let mut best = Path::default();
    loop {
        let block = edge.to;
        size += graph.insts_in(block).take(most + 1).count();
        let has_come_round = block == from || steps.iter().any(|&(passed, _)| passed == block);
        if size > most || has_come_round || barred.contains(&block) {
            return best;
        }
        let brought: Vec<Option<Known>> = edge.args.iter().map(|&arg| values.of(graph, arg)).collect();
        values.0.extend(graph[block].params.iter().copied().zip(brought));
        for inst in graph.insts_in(block) {
            if graph[inst].op.effects().may_call {
                return best;
            }
            values.evaluate(graph, inst);
        }
        let end = graph.last(block);
        if graph[end].op == Op::Jump {
            steps.push((block, 0));
        } else if let Some(condition) = graph.args(end).first().and_then(|&arg| values.constant(graph, arg))
            && let Some(taken) = graph.edge_taken(block, condition)
        {
            steps.push((block, taken));
            best = Path { steps: steps.clone(), size };
        } else {
            return best;
        }
        edge = &graph.edges(block)[steps[steps.len() - 1].1];
    }
}

fn known_anywhere(graph: &Graph, value: Value) -> Option<Known> {
    match graph.producer(value).map(|inst| graph[inst].op) {
        Some(op) if op.allocates() => Some(Known::NewObject),
        _ => graph.as_constant(value).map(Known::Constant),
    }
}

/// What is known on one path.
#[derive(Default)]
struct Values(FxHashMap<Value, Option<Known>>);

impl Values {
    fn of(&self, graph: &Graph, value: Value) -> Option<Known> {
        self.0.get(&value).copied().unwrap_or_else(|| known_anywhere(graph, value))
    }

    fn constant(&self, graph: &Graph, value: Value) -> Option<Constant> {
        if let Some(Known::Constant(constant)) = self.of(graph, value) { Some(constant) } else { None }
    }

    fn evaluate(&mut self, graph: &Graph, inst: Inst) {
        let args: Vec<Option<Known>> = graph.args(inst).iter().map(|&arg| self.of(graph, arg)).collect();
        let result = match (graph[inst].op, &args[..]) {
            (Op::Unary(op), &[Some(Known::Constant(a))]) => op.evaluate(a).ok(),
            (Op::Binary(op), &[Some(Known::Constant(a)), Some(Known::Constant(b))]) => op.evaluate(a, b).ok(),
            (Op::Object(ObjectOp::Test { or_null, .. }), &[Some(Known::Constant(null))]) if null.bits() == 0 => {
                Some(i32::from(or_null).into())
            }
            (Op::Object(test), [Some(Known::NewObject)]) if test == ObjectOp::is_null(RefType::Any) => Some(0.into()),
            _ => None,
        };
        if let Some(result) = result
            && !result.is_nan()
        {
            self.0.insert(graph.result(inst), Some(Known::Constant(result)));
        }
    }
}

fn thread(graph: &mut Graph, copier: &mut Copier, mut from: Block, mut index: usize, path: &Path) {
    let runs = graph.edges(from)[index].frequency;
    for &(block, taken) in &path.steps {
        let copy = copier.copy_one_way(graph, block, taken);
        graph.edges_mut(from)[index].to = copy;

        // The runs that came by the edge are now the copy's.
        let less_those = |all: Option<f64>| Some(f64::max(all? - runs.unwrap_or(0.0), 0.0));
        graph[copy].frequency = runs;
        graph.edges_mut(copy)[0].frequency = runs;
        graph[block].frequency = less_those(graph[block].frequency);
        graph.edges_mut(block)[taken].frequency = less_those(graph.edges(block)[taken].frequency);
        from = copy;
        index = 0;
    }
}
