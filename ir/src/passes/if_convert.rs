//! Replaces a branch that goes both ways about equally by computing both sides and selecting.
//!
//! ```text
//!         br_if c, b1, b2
//!     b1: i2 = add i, 1                    i2 = add i, 1
//!         br b3(i2, j)            =>       j2 = add j, 1
//!     b2: j2 = add j, 1                    br b3(select c, i2, i;  select c, j, j2)
//!         br b3(i, j2)
//! ```
//!
//! Such a branch, as in a sort or a search, is often one that the CPU cannot predict, and each wrong guess costs as
//! much as dozens of instructions. A compiler without a profile cannot tell it from one that always goes one way.

use crate::context::{Context, Pass, Runs};
use crate::decision::Verdict;
use crate::entities::{Block, Inst, Table, Value};
use crate::graph::{Edge, Graph};
use crate::op::Op;
use crate::twins::Twins;
use reprise_bytecode::{Effects, Type};

pub const PASS: Pass = Pass {
    name: "if-convert",
    summary: "Replaces a branch that goes both ways about equally, and has little on each side, by selects.",
    runs: Runs::InHotBodies,
    run,
};

/// A longer block is not looked at, since many branches may lead to it.
const LONGEST_SIDE: usize = 32;

/// One way from the branch to the block where both meet.
struct Side {
    edge: Edge,
    /// What the block in between computes, if there is such a block.
    between: Option<Vec<Inst>>,
}

fn run(graph: &mut Graph, cx: &mut Context) {
    let mut is_passed = graph.by_block(false);
    for block in graph.blocks() {
        is_passed[block] = true;
        let branch = graph.last(block);
        let (Op::Branch { .. }, [first, second]) = (graph[branch].op, graph.edges(block)) else { continue };
        let (Some(taken), Some(not_taken)) = (first.frequency, second.frequency) else { continue };
        let Some((meeting, sides)) = find_sides(graph, first, second, &is_passed) else { continue };

        // The machine selects nothing but integers without a branch.
        let params = &graph[meeting].params;
        let has_only_integers = params.iter().all(|&param| matches!(graph.type_of(param), Type::I32 | Type::I64));
        let computed: usize = sides.iter().flat_map(|side| &side.between).map(Vec::len).sum();
        let size = computed + params.len();
        let rarer_share = 100.0 * taken.min(not_taken) / (taken + not_taken).max(1.0);
        let verdict = if rarer_share < f64::from(cx.options.select_share) {
            Verdict::no("mostly-one-way").option("select-share")
        } else if size > cx.options.select_size as usize {
            Verdict::no("too-large").option("select-size")
        } else if has_shared_profile(graph, branch) && size > cx.options.select_size as usize / 2 {
            Verdict::no("shared-profile").option("select-size")
        } else if !has_only_integers {
            Verdict::no("not-integers")
        } else {
            Verdict::yes("goes-both-ways").option("select-share")
        };
        let verdict = verdict.fact("size", size).runs("taken", taken).runs("not-taken", not_taken);
        if cx.decide_to_add(size, "select", graph[branch].site, verdict) {
            convert(graph, block, meeting, &sides);
        }
    }
}

/// Whether the branch runs once for each call of an inlined method, and other callers have made much of its profile. Each
/// caller may then always go its own way. The CPU learns that for each copy, so less may be risked.
fn has_shared_profile(graph: &Graph, branch: Inst) -> bool {
    let (scope, bci) = graph.locate(graph[branch].site);
    let method = &scope.method;
    scope.scale < 0.75 && method.count(method.flow.block_of(bci)) <= Some(method.calls())
}

/// The block where the two edges meet, if at most one harmless block lies on each way there.
fn find_sides(
    graph: &Graph,
    first: &Edge,
    second: &Edge,
    is_passed: &Table<Block, bool>,
) -> Option<(Block, [Side; 2])> {
    let after_first = harmless_jump(graph, first.to, is_passed);
    let after_second = harmless_jump(graph, second.to, is_passed);
    let meeting = if first.to == second.to || after_second == Some(first.to) {
        first.to
    } else if after_first == Some(second.to) || after_first == after_second {
        after_first?
    } else {
        return None;
    };
    let side = |edge: &Edge| {
        let insts = graph.insts_in(edge.to).filter(|&inst| inst != graph.last(edge.to));
        let between = if edge.to == meeting { None } else { Some(insts.collect()) };
        Side { edge: edge.clone(), between }
    };
    Some((meeting, [side(first), side(second)]))
}

/// Where the block jumps to, if running it for nothing can do no harm. A block that has been passed is a loop's
/// header, whose values may be used anywhere in that loop.
fn harmless_jump(graph: &Graph, block: Block, is_passed: &Table<Block, bool>) -> Option<Block> {
    let end = graph.last(block);
    if is_passed[block] || graph[end].op != Op::Jump || graph.insts_in(block).nth(LONGEST_SIDE).is_some() {
        return None;
    }
    let is_harmless = |inst: Inst| graph[inst].op.effects() == Effects::NONE;
    if graph.insts_in(block).all(is_harmless) { Some(graph.edges(block)[0].to) } else { None }
}

fn convert(graph: &mut Graph, block: Block, meeting: Block, [first, second]: &[Side; 2]) {
    let branch = graph.last(block);
    let condition = graph.args(branch)[0];
    let mut if_true = compute_before(graph, branch, first);
    let mut if_false = compute_before(graph, branch, second);
    if graph[branch].op == (Op::Branch { when: false }) {
        std::mem::swap(&mut if_true, &mut if_false);
    }
    let mut args = Vec::new();
    for (a, b) in if_true.into_iter().zip(if_false) {
        if a == b {
            args.push(a);
        } else {
            let select = graph.insert_before(branch, Op::Select(graph.type_of(a)), &[condition, a, b]);
            args.push(graph.result(select));
        }
    }
    graph.end_with_jump(block, meeting, &args, graph[branch].site);
}

/// Copies the side's instructions, since other branches may lead to them too. Returns its arguments for the meeting.
fn compute_before(graph: &mut Graph, branch: Inst, side: &Side) -> Vec<Value> {
    let Some(insts) = &side.between else {
        return side.edge.args.clone();
    };
    let mut twins = Twins::default();
    for (&param, &arg) in graph[side.edge.to].params.iter().zip(&side.edge.args) {
        twins.pair(param, arg);
    }
    for &inst in insts {
        let copy = graph.insert_before(branch, graph[inst].op, &twins.of(graph, &graph.args(inst)));
        graph[copy].site = graph[inst].site;
        twins.pair_results(graph, inst, copy);
    }
    twins.of(graph, &graph.edges(side.edge.to)[0].args)
}
