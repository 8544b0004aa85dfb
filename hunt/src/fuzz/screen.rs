//! Tries a mutant without any VM: the evaluator runs it as bytecode, and as the IR that the passes make of it.
//!
//! That takes a small part of the time, and shows most bugs of a pass. It proves nothing, so a mutant that fails here
//! goes on to the VMs, which have the last word.

use super::specimen::Specimen;
use crate::evaluate::{Checked, GraphBody, Machine, Returned, State, Stop, compare_frame_states};
use reprise_abi::{Level, arch};
use reprise_ir::{Graph, Op};
use reprise_jit::{Request, Snapshot, Target, stated_request};
use reprise_vm::config::Config;
use std::mem::take;
use std::sync::LazyLock;

/// For all of a mutant's calls.
const FUEL: u64 = 100_000;
const STACK_BYTES: u64 = 1 << 20;

static THIS_MACHINE: LazyLock<Target> = LazyLock::new(Target::host);

/// As a VM makes it for `m0` in the tier `hot`.
pub fn request(Specimen { program, .. }: &Specimen, config: &Config) -> Request {
    let root = program.find_method("m0").expect("every mutant has it");
    let options = config.options(program.declarations(), root, Level::Hot, 1);
    stated_request(program, root, Level::Hot, Snapshot::of(&options), THIS_MACHINE.clone())
}

/// If the IR does all that the bytecode does, gives how many frame states were compared.
pub fn passes(specimen: &Specimen, graph: Graph) -> Option<u64> {
    let new_machine = || {
        let mut machine = Machine::new(&specimen.program, State::new(&specimen.program), FUEL);
        machine.stack_floor = Some(arch::stack_pointer() - STACK_BYTES);
        machine.start().ok().map(|()| machine)
    };
    reprise_ir::verify(&graph).ok()?;
    let body = GraphBody { graph: &graph, claims: None };
    let mut plain = new_machine()?;
    let mut compiled = new_machine()?;
    compiled.bodies.push(&body);
    for args in &specimen.calls {
        let expected = plain.call(specimen.entry, args.clone());
        let found = compiled.call(specimen.entry, args.clone());
        let traps_alike = take(&mut compiled.trap_stack) == take(&mut plain.trap_stack);
        let does_alike = compiled.output == plain.output && compiled.state == plain.state;
        if !(end_alike(&found, &expected) && traps_alike && does_alike) {
            return None;
        }
    }
    if !graph.insts().into_iter().any(|inst| matches!(graph[inst].op, Op::Deopt { .. })) {
        return Some(0);
    }
    let graphs = std::slice::from_ref(&graph);
    compare_frame_states(&specimen.program, graphs, Checked::Guards, &specimen.all_calls(), FUEL).ok()
}

fn end_alike(found: &Returned, expected: &Returned) -> bool {
    match (found, expected) {
        (Ok(_), Ok(_)) | (Err(Stop::Thrown), Err(Stop::Thrown)) => true,
        (Err(Stop::Trap(found)), Err(Stop::Trap(expected))) => found == expected,
        _ => false,
    }
}
