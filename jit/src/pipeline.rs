//! The table of contents of the compiler: its phases, in the one order that they have, traced or not.

use crate::backend;
use crate::baseline;
use crate::body::Body;
use crate::error::Error;
use crate::live_ranges;
use crate::locations::SunkLoads;
use crate::lower::{Lowered, lower};
use crate::observer::Observer;
use crate::phase::Phase;
use crate::progress::Tracked;
use crate::relink::relink;
use crate::request::Request;
use crate::trace::{NoTrace, Stage, Trace};
use crate::tuning::OptLevel;
use cranelift_codegen::isa::TargetIsa;
use reprise_abi::{Scope, Site};
use reprise_bytecode::MethodId;
use reprise_ir::{Context, Graph, Verdict};

pub fn compile(request: &Request, trace: &mut dyn Trace) -> Result<Body, Error> {
    let observer = &mut Observer::new(request, trace);
    observer.begin();
    let mut body = if request.is_baseline() {
        observer.enter(Phase::Baseline);
        observer.slots_assigned(|| baseline::slot_contents(request));
        baseline::compile(request, observer.wants_barriers())
    } else {
        compile_with_cranelift(request, observer)?
    };
    observer.end(&mut body);
    Ok(body)
}

fn compile_with_cranelift(request: &Request, observer: &mut Observer) -> Result<Body, Error> {
    let ir = build_and_optimise(request, observer);
    observer.explain(&ir.graph, &ir.decisions);

    observer.enter(Phase::Ilgen);
    let isa = backend::isa(request, observer.trace.wants(Stage::AllocatorLog))?;
    let mut clif = Tracked::new(cranelift_codegen::Context::new(), |progress| &progress.clif);
    let Lowered { exits, reference_slots } = lower(request, &ir.graph, &mut clif.func, &*isa, observer);

    observer.enter(Phase::Optimize);
    let unoptimised = ir.run_egraph.then(|| clif.func.dfg.clone());
    optimise_clif(request, &ir, &mut clif, &*isa, observer)?;

    observer.enter(Phase::Lower);
    observer.clif_boundary(Phase::Lower, &mut clif.func);
    if let Some(unoptimised) = unoptimised {
        relink(&mut clif.func, &unoptimised);
    }
    let sunk_loads = SunkLoads::mark(&mut clif.func);
    let mut allocation = Tracked::new(regalloc2::Ctx::default(), |progress| &progress.allocation);
    let code = backend::generate(&clif, &*isa, &mut allocation, observer.trace)?;
    let code = Tracked::new(code, |progress| &progress.code);

    observer.enter(Phase::Install);
    let body = Body::pack(&code, request, &sunk_loads)?;
    let stack_maps = reference_slots.stack_maps(&code);
    Ok(Body { scopes: scopes(request, &ir.graph), exits, stack_maps, unrecorded: ir.unrecorded, ..body })
}

/// What our own passes have made of a request.
pub(crate) struct Optimised {
    pub graph: Tracked<Graph>,
    run_egraph: bool,
    pub decisions: Vec<reprise_ir::Decision>,
    /// By the ids that the running program knows them by.
    unrecorded: Vec<MethodId>,
}

pub(crate) fn build_and_optimise(request: &Request, observer: &mut Observer) -> Optimised {
    let options = &*request.options;
    let input = request.input();
    let mut cx = Context::new(&input, &options.left_out, observer);
    let egraph = (options.backend.opt_level != OptLevel::None).then(|| Verdict::yes("opt-level").option("opt-level"));
    let mut graph = Tracked::new(Graph::new(&input), |progress| &progress.graph);
    let run_egraph = reprise_ir::optimise(&mut graph, &mut cx, egraph);
    let Context { decisions, unrecorded, .. } = cx;
    observer.after_last_pass(&mut graph, run_egraph);
    if options.backend.count_operations || options.backend.body_counter.0.is_some() {
        reprise_ir::count_operations(&mut graph);
    }
    let unrecorded = unrecorded.into_iter().map(|method| request.method_number(method)).collect();
    Optimised { graph, run_egraph, decisions, unrecorded }
}

/// Runs Cranelift's passes on `clif`, which is what `ir` was lowered to.
pub(crate) fn optimise_clif(
    request: &Request,
    ir: &Optimised,
    clif: &mut cranelift_codegen::Context,
    isa: &dyn TargetIsa,
    observer: &mut Observer,
) -> Result<(), Error> {
    observer.trace.show(Stage::Ilgen, clif.func.display());
    if !ir.run_egraph {
        return backend::optimise(clif, isa, false, observer.trace);
    }
    observer.clif_boundary(Phase::Optimize, &mut clif.func);
    backend::optimise(clif, isa, true, observer.trace)?;
    if live_ranges::are_too_long(clif, request) {
        observer.trace.show(Stage::Egraph, live_ranges::NOT_USED);
        clif.clear();
        lower(request, &ir.graph, &mut clif.func, isa, observer);
        backend::optimise(clif, isa, false, &mut NoTrace)?;
    }
    Ok(())
}

fn scopes(request: &Request, graph: &Graph) -> Vec<Scope> {
    let publish = |scope: &reprise_ir::Scope| Scope {
        first_site: scope.first_site,
        method: request.method_number(scope.method.id()),
        caller: scope.caller.unwrap_or(Site::FIRST),
    };
    graph.scopes.iter().map(publish).collect()
}
