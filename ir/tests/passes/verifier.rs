//! The verifier finds what a pass can get wrong, and the pipeline names the pass.

use reprise_abi::Level;
use reprise_bytecode::{BinaryOp, MethodId, text};
use reprise_ir::{Context, Graph, Input, Observer, Op, Options, Unit};
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

const LARGER: &str = "
method larger(a: i64, b: i64) -> i64
    less = lt a, b
    br_unless less, done
    a = add b, 1
done:
    ret a
";

/// Damages the graph at the end of the pass `fold`.
struct Vandal(fn(&mut Graph));

impl Observer for Vandal {
    fn after(&mut self, pass: &'static str, graph: &mut Graph) {
        if pass == "fold" {
            self.0(graph);
        }
    }
}

#[track_caller]
fn complaint(damage: fn(&mut Graph)) -> String {
    let program = text::parse(LARGER).unwrap();
    let method = MethodId(0);
    let unit = Unit { method, code: program.code(method).unwrap().clone(), profile: Vec::new().into(), traced: false };
    let input = Input {
        declarations: program.declarations(),
        units: vec![unit],
        oversized: &[],
        level: Level::Hot,
        osr: None,
        hooks: false,
        options: &Options { verify: true, ..Options::default() },
    };
    let mut graph = Graph::new(&input);
    let compile =
        || reprise_ir::optimise(&mut graph, &mut Context::new(&input, &BTreeSet::new(), &mut Vandal(damage)), None);
    let message: String = *catch_unwind(AssertUnwindSafe(compile)).unwrap_err().downcast().unwrap();
    let problem = message.strip_prefix("the IR is invalid after the pass `fold`: ").unwrap();
    assert_eq!(reprise_ir::StoppedGraph::of(&graph).unwrap().problem().unwrap(), problem);
    problem.into()
}

fn find(graph: &Graph, op: Op) -> reprise_ir::Inst {
    graph.insts().into_iter().find(|&inst| graph[inst].op == op).unwrap()
}

const ADD: Op = Op::Binary(BinaryOp::I64Add);

#[test]
fn an_argument_of_the_wrong_type() {
    let found = complaint(|graph| {
        let narrow = graph.constant(1_i32);
        graph.set_args(find(graph, ADD), &[narrow, narrow]);
    });
    assert!(found.ends_with("expected i64, but 1 is i32"), "{found}");
}

#[test]
fn a_value_from_only_one_way() {
    let found = complaint(|graph| graph.set_args(find(graph, Op::Return), &[graph.result(find(graph, ADD))]));
    assert!(found.ends_with("is not defined on every way to here"), "{found}");
}

#[test]
fn a_value_whose_instruction_is_gone() {
    let found = complaint(|graph| graph.remove(find(graph, ADD)));
    assert!(found.contains("the edge to") && found.ends_with("is not defined on every way to here"), "{found}");
}

#[test]
fn a_value_that_only_a_frame_state_misses() {
    let found = complaint(|graph| {
        let add = find(graph, ADD);
        let state = graph[graph.block_of(add)].state.unwrap();
        graph[state].live[0].1 = graph.result(add);
    });
    assert!(found.contains("the frame state at 2"), "{found}");
}

#[test]
fn an_edge_without_its_argument() {
    let found = complaint(|graph| graph.edges_mut(graph.block_of(find(graph, ADD)))[0].args.clear());
    assert!(found.ends_with("expected 1 values, found 0"), "{found}");
}

#[test]
fn a_block_without_an_end() {
    let found = complaint(|graph| graph.remove(find(graph, Op::Return)));
    assert!(found.ends_with("it does not end in a branch, a return or the like"), "{found}");
}
