//! Builds the IR of a body, and takes it through the passes.

use crate::build::{self, Registers};
use crate::context::{Context, Runs};
use crate::decision::Verdict;
use crate::graph::Graph;
use crate::method::Method;
use crate::passes::PASSES;
use crate::tidy::tidy;
use crate::verify::verify;
use reprise_abi::Site;
use reprise_bytecode::Bci;
use std::rc::Rc;

/// What the builder is called where a pass's name is expected.
pub const BUILD: &str = "build";

/// Fills a new graph, which is the caller's so that it can be found after a crash. Returns whether the back end is to
/// optimise it further.
///
/// `back_end` is the caller's verdict on running the back end's own optimiser. That is the first numbered rewrite,
/// so that `vm bisect` tries it apart from all of ours.
pub fn optimise(graph: &mut Graph, cx: &mut Context, back_end: Option<Verdict>) -> bool {
    cx.observer.before(BUILD);
    let input = cx.input;
    let root = Rc::new(Method::new(input.units[0].clone()));
    let registers = Registers::choose(&root, input.osr.unwrap_or(Bci::ENTRY), cx.options);

    cx.pass = "egraph";
    let verdict = match &registers {
        Registers::Frugal { objection, .. } => Some(objection.clone()),
        Registers::InValues(_) => back_end,
    };
    let optimise_further = verdict.is_some_and(|verdict| cx.decide("egraph", Site::FIRST, verdict));

    cx.pass = BUILD;
    let copy = build::body(graph, input, root, &registers);
    cx.observer.built(graph, &copy);
    finish_pass(graph, cx);

    let frugal = matches!(registers, Registers::Frugal { .. });
    for pass in PASSES {
        if cx.left_out.contains(pass.name) {
            continue;
        }
        cx.pass = pass.name;
        cx.observer.before(pass.name);
        let is_too_costly = frugal && pass.runs == Runs::InHotBodies;
        if pass.runs.at(input.level) && !is_too_costly {
            (pass.run)(graph, cx);
        }
        finish_pass(graph, cx);
    }
    optimise_further
}

/// Invalid IR is a bug in the compiler, so it ends as any other does: in a crash and a dump, which has the IR.
fn finish_pass(graph: &mut Graph, cx: &mut Context) {
    tidy(graph);
    cx.observer.after(cx.pass, graph);
    if cx.options.verify
        && let Err(problem) = verify(graph)
    {
        panic!("the IR is invalid after the pass `{}`: {problem}", cx.pass);
    }
}
