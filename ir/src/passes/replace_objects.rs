//! Scalar replacement: keeps a struct's fields in values for as long as it has not escaped, and makes it only there.
//!
//! ```text
//!         p = struct.new Point, 0, 0
//!         struct.set Point.x, p, a
//!         br_if rare, b1, b2                          br_if rare, b1, b2
//!     b1: deopt [p]                       =>      b1: p = struct.new Point, a, 0
//!                                                     deopt [p]
//!     b2: x = struct.get Point.x, p               b2: ret a
//!         ret x
//! ```
//!
//! `escapes` finds where that is. Each field becomes a [`Variable`], and so does the object once it is real.
//! An object that always escapes gains too: it is made with its final fields, which need no write barrier.

use super::{drop_casts, fold, forward, merge_objects};
use crate::context::{Context, Pass, Runs};
use crate::cursor::Cursor;
use crate::decision::Verdict;
use crate::entities::{Block, Inst, Value};
use crate::escapes::Life;
use crate::graph::{Graph, Predecessors};
use crate::op::Op;
use crate::uses::{Use, Uses};
use crate::variable::Variable;
use reprise_bytecode::{BinaryOp, ObjectOp, Storage, UnaryOp};
use rustc_hash::{FxHashMap, FxHashSet};

pub const PASS: Pass = Pass {
    name: "replace-objects",
    summary: "Keeps a new struct's fields in values, and makes the struct only where it escapes.",
    runs: Runs::InHotBodies,
    run,
};

/// An object that was stored in another may be free once that one is gone. Each round takes off one such layer.
const MOST_ROUNDS: usize = 5;

fn run(graph: &mut Graph, cx: &mut Context) {
    let mut budget = cx.options.live_budget(&graph.root().unit.code);
    for round in 0..MOST_ROUNDS {
        let lives = choose(graph, cx, round == 0, &mut budget);
        if lives.is_empty() {
            break;
        }
        rewrite(graph, lives);
        cx.run_again(graph, &[&merge_objects::PASS, &fold::PASS, &forward::PASS, &drop_casts::PASS]);
    }
}

/// No two that it chooses have an instruction in common. Later objects come first, since they hold the earlier ones.
fn choose(graph: &Graph, cx: &mut Context, is_first_round: bool, budget: &mut u64) -> Vec<Life> {
    let mut news = graph.insts();
    news.retain(|&inst| matches!(graph[inst].op, Op::Object(ObjectOp::StructNew(_))));
    if news.is_empty() {
        return Vec::new();
    }
    let predecessors = graph.predecessors();
    let uses = Uses::new(graph);
    let mut taken: FxHashSet<Inst> = FxHashSet::default();
    let mut lives = Vec::new();
    for &new in news.iter().rev() {
        let mut touched = vec![new];
        touched.extend(uses.of(graph.result(new)).iter().filter_map(|user| user.inst()));
        touched.retain(|&inst| !matches!(graph[inst].op, Op::Deopt { .. }));
        if touched.iter().any(|inst| taken.contains(inst)) {
            continue;
        }
        let Some(life) = Life::of(graph, &predecessors, &uses, new, budget) else { break };
        let verdict = judge(graph, cx, &life);
        let added = life.escapes.len() * graph.args(new).len();
        if (verdict.in_favour || is_first_round) && cx.decide_to_add(added, "replace", graph[new].site, verdict) {
            taken.extend(touched);
            lives.push(life);
        }
    }
    lives
}

fn judge(graph: &Graph, cx: &Context, life: &Life) -> Verdict {
    let runs_of = |user: &Use| match *user {
        Use::Inst(inst) => graph[graph.block_of(inst)].frequency,
        Use::Edge(block, index) => graph.edges(block)[index].frequency,
    };
    let made = runs_of(&Use::Inst(life.new));
    let escaped: Option<f64> = life.escapes.iter().map(runs_of).sum();
    let verdict = if life.escapes.is_empty() {
        Verdict::yes("never-escapes")
    } else if life.escapes.len() > cx.options.escape_sites as usize {
        Verdict::no("too-many-escapes").option("escape-sites")
    } else if escaped.zip(made).is_some_and(|(escaped, made)| escaped < 0.9 * made) {
        Verdict::yes("not-always-escapes")
    } else if !life.accesses.is_empty() {
        Verdict::yes("used-before-escape")
    } else {
        Verdict::no("escapes")
    };
    verdict.fact("escapes", life.escapes.len()).fact("accesses", life.accesses.len())
}

fn rewrite(graph: &mut Graph, mut lives: Vec<Life>) {
    let objects: FxHashSet<Value> = lives.iter().map(|life| graph.result(life.new)).collect();
    graph.drop_spare_states_with(|value| objects.contains(&value));

    // An edge has no room for an instruction, so it gets a block. Its uses are then that block's.
    let mut blocks_on_edges: FxHashMap<Use, Block> = FxHashMap::default();
    for &escape in lives.iter().flat_map(|life| &life.escapes) {
        if let Use::Edge(from, index) = escape {
            blocks_on_edges.entry(escape).or_insert_with(|| graph.split_edge(from, index));
        }
    }
    graph.reorder();
    let predecessors = graph.predecessors();
    for life in &mut lives {
        for user in life.escapes.iter_mut().chain(&mut life.real_uses) {
            if let Some(&block) = blocks_on_edges.get(user) {
                *user = Use::Inst(graph.last(block));
            }
        }
        let made = replace_fields(graph, &predecessors, life);
        use_the_real_one(graph, &predecessors, life, &made);
        graph.remove(life.new);
    }
}

/// Returns each block in which it is made after all, with the new object.
fn replace_fields(graph: &mut Graph, predecessors: &Predecessors, life: &Life) -> Vec<(Block, Value)> {
    let home = graph.block_of(life.new);
    let first_values = graph.args(life.new);
    let mut fields: Vec<Variable> = first_values.iter().map(|&value| Variable::new(graph.type_of(value))).collect();
    for (field, &value) in fields.iter_mut().zip(&first_values) {
        field.assign(home, value);
    }
    for &inst in &life.accesses {
        if let Op::Object(ObjectOp::StructSet { field, .. }) = graph[inst].op {
            fields[field as usize].assign(graph.block_of(inst), graph.args(inst)[1]);
        }
    }

    // Within a block, the latest store so far decides.
    let mut stored: FxHashMap<(Block, usize), Value> = FxHashMap::default();
    stored.extend(first_values.iter().enumerate().map(|(field, &value)| ((home, field), value)));
    for &inst in &life.accesses {
        let block = graph.block_of(inst);
        let args = graph.args(inst);
        match graph[inst].op {
            Op::Object(ObjectOp::StructSet { field, .. }) => _ = stored.insert((block, field as usize), args[1]),
            Op::Object(get @ ObjectOp::StructGet { field, .. }) => {
                let field = field as usize;
                let held = stored.get(&(block, field)).copied();
                let held = held.unwrap_or_else(|| fields[field].at_start(graph, predecessors, block));
                let read = as_it_is_read(graph, inst, get, held);
                graph.replace(graph.result(inst), read);
            }
            // No other reference can be to an object that has not escaped.
            Op::Object(ObjectOp::Eq) => {
                let answer = graph.constant(i32::from(args[0] == args[1]));
                graph.replace(graph.result(inst), answer);
            }
            _ => {}
        }
        graph.remove(inst);
    }

    let mut made = Vec::new();
    for escape in life.escapes.iter().filter_map(|escape| escape.inst()) {
        let block = graph.block_of(escape);
        let values: Vec<Value> = fields.iter_mut().map(|field| field.at_end(graph, predecessors, block)).collect();
        let new = graph.insert_before(escape, graph[life.new].op, &values);
        graph[new].site = graph[life.new].site;
        graph.name_after(graph.result(new), graph.result(life.new));
        made.push((block, graph.result(new)));
    }
    made
}

fn use_the_real_one(graph: &mut Graph, predecessors: &Predecessors, life: &Life, made: &[(Block, Value)]) {
    let object = graph.result(life.new);
    let mut real = Variable::in_place_of(graph, object);
    for &(block, value) in made {
        real.assign(block, value);
    }
    for &user in &life.real_uses {
        let real = real.at_end(graph, predecessors, user.block(graph));
        let change = &mut |_: &mut Graph, value: Value| if value == object { real } else { value };
        match user {
            Use::Inst(inst) => graph.change_uses(inst, change),
            Use::Edge(block, index) => graph.change_edge_args(block, index, change),
        }
    }
}

/// A narrow field has only the low bits of what was stored in it.
fn as_it_is_read(graph: &mut Graph, inst: Inst, get: ObjectOp, held: Value) -> Value {
    let is_signed = matches!(get, ObjectOp::StructGet { is_signed: true, .. });
    let (extend, mask) = match get.field(&graph.declarations).expect("it reads a field").storage {
        Storage::I8 => (UnaryOp::I32Extend8S, 0xff),
        Storage::I16 => (UnaryOp::I32Extend16S, 0xffff),
        Storage::Value(_) => return held,
    };
    let mut cursor = Cursor { graph, next: inst };
    if is_signed { cursor.unary(extend, held) } else { cursor.with_constant(BinaryOp::I32And, held, mask) }
}
