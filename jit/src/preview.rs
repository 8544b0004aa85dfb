//! The first phases of a compilation alone, for the tools. No injected fault crashes these.

use crate::backend;
use crate::body::Exit;
use crate::error::Error;
use crate::explain::{self, Decision};
use crate::lower::lower;
use crate::observer::Observer;
use crate::pipeline::{build_and_optimise, optimise_clif};
use crate::request::Request;
use crate::trace::{NoTrace, Trace, lines};
use cranelift_codegen::ir::{Function, InstructionData, MemFlagsData};
use reprise_ir::Graph;

/// What our own passes make of a request.
pub struct Preview {
    /// It prints as the IR.
    pub graph: Graph,
    pub decisions: Vec<Decision>,
}

pub fn preview(request: &Request, trace: &mut dyn Trace) -> Preview {
    let observer = &mut Observer::new(request, trace).without_crashes();
    let ir = build_and_optimise(request, observer);
    Preview { decisions: explain::decisions(request, &ir.graph, &ir.decisions), graph: ir.graph.clone() }
}

/// The decisions that a compilation of `request` makes.
pub fn decisions(request: &Request) -> Vec<Decision> {
    if request.is_baseline() {
        return Vec::new();
    }
    preview(request, &mut NoTrace).decisions
}

/// What a request is lowered to.
pub struct Clif {
    pub lowered: Function,
    /// After Cranelift's optimiser.
    pub optimised: Function,
    /// Likewise, if that is promised nothing about which accesses are apart, or what never changes.
    pub optimised_warily: Function,
    pub exits: Vec<Exit>,
}

pub fn preview_clif(request: &Request) -> Result<Clif, Error> {
    let trace = &mut NoTrace;
    let observer = &mut Observer::new(request, trace).without_crashes();
    let ir = build_and_optimise(request, observer);
    let isa = backend::isa(request, false)?;
    let mut clif = cranelift_codegen::Context::new();
    let exits = lower(request, &ir.graph, &mut clif.func, &*isa, observer).exits;
    let lowered = clif.func.clone();
    optimise_clif(request, &ir, &mut clif, &*isa, observer)?;
    let mut wary = cranelift_codegen::Context::for_function(without_promises(&lowered));
    optimise_clif(request, &ir, &mut wary, &*isa, observer)?;
    Ok(Clif { lowered, optimised: clif.func, optimised_warily: wary.func, exits })
}

/// Every access is to the same alias region, and keeps only its trap code.
fn without_promises(lowered: &Function) -> Function {
    let mut function = lowered.clone();
    let dfg = &mut function.dfg;
    let region = dfg.alias_regions.iter().next().map(|(region, _)| region);
    for inst in lowered.layout.blocks().flat_map(|block| lowered.layout.block_insts(block)) {
        if !matches!(dfg.insts[inst], InstructionData::Load { .. } | InstructionData::Store { .. }) {
            continue;
        }
        let plain =
            MemFlagsData::new().with_alias_region(region).with_trap_code(dfg.insts[inst].memflags_trap_code(dfg));
        let plain = dfg.mem_flags.insert_unchecked(plain);
        *dfg.insts[inst].memflags_mut().expect("it is an access") = plain;
    }
    function
}

/// The `set` and `target` lines of a test file for Cranelift's own tools.
pub fn clif_settings(request: &Request) -> String {
    let flags = backend::flags(&request.options).into_iter().map(|(name, value)| format!("set {name}={value}"));
    let triple = request.target.architecture.isa().triple;
    format!("{}target {triple} {}\n", lines(flags), request.target.features)
}

/// The request's CLIF before Cranelift's passes, as such a file.
pub fn export_clif(request: &Request) -> Result<String, Error> {
    let isa = backend::isa(request, false)?;
    let trace = &mut NoTrace;
    let observer = &mut Observer::new(request, trace).without_crashes();
    let ir = build_and_optimise(request, observer);
    let mut function = Function::new();
    lower(request, &ir.graph, &mut function, &*isa, observer);
    Ok(format!("test compile\n{}\n{}", clif_settings(request), function.display()))
}
