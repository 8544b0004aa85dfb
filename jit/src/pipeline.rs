//! The one sequence of steps, traced or not.

use crate::arch::{TRIPLE, disassemble};
use crate::backend;
use crate::baseline::{self, is_baseline};
use crate::body::{Body, Exit};
use crate::error::Error;
use crate::explain::{self, Decision};
use crate::fault::{Miscompile, Place};
use crate::live_ranges;
use crate::locations::SunkLoads;
use crate::lower::Lowering;
use crate::phase::Phase;
use crate::planted::{self, Planted};
use crate::progress::{self, Compiling, Lent};
use crate::request::Request;
use crate::trace::{NoTrace, Stage, Trace, UNCHANGED};
use crate::tuning::OptLevel;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::TargetIsa;
use reprise_abi::Scope;
use reprise_bytecode::MethodId;
use reprise_bytecode::text::CodePrinter;
use reprise_ir::{Context, Graph, MethodCopy, Observer, Verdict};
use std::fmt::{Display, from_fn};

pub fn compile(request: &Request, trace: &mut dyn Trace) -> Result<Body, Error> {
    let _compiling = Compiling::begin(request);
    let root = request.root();
    trace.show(Stage::Bytecode, CodePrinter::new(&request.declarations, root.method, &root.code).numbered(0));
    let body = if is_baseline(request) {
        progress::enter(Phase::Baseline);
        Planted::new(request).in_baseline();
        baseline::compile(request)
    } else {
        compile_with_cranelift(request, trace)?
    };
    trace.show(Stage::Disassembly, from_fn(|f| lines(&disassemble(&body.code, &body.positions)).fmt(f)));
    Ok(body)
}

fn compile_with_cranelift(request: &Request, trace: &mut dyn Trace) -> Result<Body, Error> {
    let planted = Planted::new(request);
    let Optimised { graph, run_egraph, decisions, unrecorded } = optimise(request, planted, trace);
    show_reasons(request, &graph, &decisions, trace);

    progress::enter(Phase::Ilgen);
    let isa = backend::isa(request, trace.wants(Stage::AllocatorLog))?;
    let mut clif = Lent::clif();
    let exits = lower(request, &graph, &mut clif.func, planted);
    trace.show(Stage::Ilgen, clif.func.display());

    progress::enter(Phase::Optimize);
    progress::arm(planted.in_optimiser(&graph, run_egraph));
    optimise_clif(request, &graph, &mut clif, &*isa, run_egraph, planted, trace)?;

    progress::enter(Phase::Lower);
    progress::arm(planted.in_code_generator(&graph));
    planted.in_clif(Miscompile::Emit, &graph, &mut clif.func);
    let sunk_loads = SunkLoads::mark(&mut clif.func);
    let mut allocation = Lent::allocation();
    let code = Lent::code(backend::generate(&clif, &*isa, &mut allocation, trace)?);

    progress::enter(Phase::Install);
    planted.reach(Place::Install, &graph);
    let mut body = Body::pack(&code, request.osr, &sunk_loads)?;
    body.scopes = scopes(request, &graph);
    body.exits = exits;
    body.unrecorded = unrecorded;
    Ok(body)
}

/// What our own passes have made of a request.
struct Optimised {
    graph: Lent<Graph>,
    run_egraph: bool,
    decisions: Vec<reprise_ir::Decision>,
    /// By the ids that the running program knows them by.
    unrecorded: Vec<MethodId>,
}

fn optimise(request: &Request, planted: Planted, trace: &mut dyn Trace) -> Optimised {
    let options = &*request.options;
    let input = request.input();
    let mut watcher = Watcher { planted, trace, last_listing: String::new() };
    let mut cx = Context::new(&input, &options.left_out, &mut watcher);
    let egraph = (options.backend.opt_level != OptLevel::None).then(|| Verdict::yes("opt-level").option("opt-level"));
    let mut graph = Lent::graph(Graph::new(&input));
    let run_egraph = reprise_ir::optimise(&mut graph, &mut cx, egraph);
    planted.after_passes(&mut graph);
    if options.backend.count_operations {
        reprise_ir::count_operations(&mut graph);
    }
    let unrecorded = cx.unrecorded.iter().map(|&method| request.method_number(method)).collect();
    Optimised { graph, run_egraph, decisions: cx.decisions, unrecorded }
}

/// The one observer of the passes. It serves the crash report, the planted faults and the trace.
struct Watcher<'a> {
    planted: Planted<'a>,
    trace: &'a mut dyn Trace,
    last_listing: String,
}

impl Observer for Watcher<'_> {
    fn before(&mut self, pass: &'static str) {
        progress::enter(Phase::of_pass(pass));
    }

    fn built(&mut self, graph: &mut Graph, copy: &MethodCopy) {
        self.planted.built(graph, copy);
    }

    fn after(&mut self, pass: &'static str, graph: &mut Graph) {
        self.planted.after(pass, graph);
        if self.trace.wants(Stage::Ir(pass)) {
            let listing = graph.to_string();
            self.trace.show(Stage::Ir(pass), if listing == self.last_listing { UNCHANGED } else { &listing });
            self.last_listing = listing;
        }
    }
}

fn show_reasons(request: &Request, graph: &Graph, decisions: &[reprise_ir::Decision], trace: &mut dyn Trace) {
    if trace.wants(Stage::Profile) {
        let profiles = explain::profiles(request, graph);
        trace.show(Stage::Profile, from_fn(|f| profiles.iter().try_for_each(|profile| profile.fmt(f))));
        trace.record_profiles(&profiles);
    }
    if trace.wants(Stage::Plan) && !decisions.is_empty() {
        let decisions = explain::decisions(request, graph, decisions);
        trace.show(Stage::Plan, lines(&decisions));
        trace.record_decisions(&decisions);
    }
    if graph.scopes.len() > 1 {
        trace.show(Stage::Inlined, explain::inlined_listing(graph));
    }
}

fn lower(request: &Request, graph: &Graph, function: &mut Function, planted: Planted) -> Vec<Exit> {
    let blocks = graph.blocks();
    let mut lowering = Lowering::new(request, graph, function);
    for (index, &block) in blocks.iter().enumerate() {
        lowering.block(block);
        if index == blocks.len() / 2 {
            planted.reach(Place::Ilgen, graph);
        }
    }
    let exits = lowering.exits;
    planted.in_clif(Miscompile::Clif, graph, function);
    exits
}

/// Runs Cranelift's passes on `clif`, which is what `graph` was lowered to.
fn optimise_clif(
    request: &Request,
    graph: &Graph,
    clif: &mut cranelift_codegen::Context,
    isa: &dyn TargetIsa,
    run_egraph: bool,
    planted: Planted,
    trace: &mut dyn Trace,
) -> Result<(), Error> {
    if !run_egraph {
        return backend::optimise(clif, isa, false, trace);
    }
    planted.in_clif(Miscompile::Optimize, graph, &mut clif.func);
    backend::optimise(clif, isa, true, trace)?;
    if live_ranges::are_too_long(clif, request) {
        trace.show(Stage::Egraph, live_ranges::NOT_USED);
        clif.clear();
        lower(request, graph, &mut clif.func, planted);
        backend::optimise(clif, isa, false, &mut NoTrace)?;
    }
    Ok(())
}

fn scopes(request: &Request, graph: &Graph) -> Vec<Scope> {
    let publish = |scope: &reprise_ir::Scope| Scope {
        first_site: scope.first_site,
        method: request.method_number(scope.method.id()),
        caller: scope.caller.unwrap_or(0),
    };
    graph.scopes.iter().map(publish).collect()
}

fn lines<I: IntoIterator<Item: Display> + Clone>(items: I) -> impl Display {
    from_fn(move |f| items.clone().into_iter().try_for_each(|item| writeln!(f, "{item}")))
}

/// What our own passes make of a request.
pub struct Preview {
    /// It prints as the IR.
    pub graph: Graph,
    pub decisions: Vec<Decision>,
}

/// Runs our passes, without Cranelift and without the crashes that are planted in the compiler.
pub fn preview(request: &Request, trace: &mut dyn Trace) -> Preview {
    let _compiling = Compiling::begin(request);
    let Optimised { graph, decisions, .. } = optimise(request, Planted::without_crashes(request), trace);
    Preview { decisions: explain::decisions(request, &graph, &decisions), graph: graph.into_inner() }
}

/// The decisions that a compilation of `request` makes.
pub fn decisions(request: &Request) -> Vec<Decision> {
    if is_baseline(request) {
        return Vec::new();
    }
    preview(request, &mut NoTrace).decisions
}

/// Whether a compilation of `request` translates such an instruction, which it does not in code that it leaves out.
pub fn translates(request: &Request, mnemonic: &str) -> bool {
    planted::holds(&preview(request, &mut NoTrace).graph, mnemonic)
}

/// What a request is lowered to.
pub struct Clif {
    pub lowered: Function,
    /// After Cranelift's optimiser.
    pub optimised: Function,
    pub exits: Vec<Exit>,
}

/// Goes as far as the back end, without the crashes that are planted in the compiler.
pub fn preview_clif(request: &Request) -> Result<Clif, Error> {
    let _compiling = Compiling::begin(request);
    let planted = Planted::without_crashes(request);
    let Optimised { graph, run_egraph, .. } = optimise(request, planted, &mut NoTrace);
    let mut clif = cranelift_codegen::Context::new();
    let exits = lower(request, &graph, &mut clif.func, planted);
    let lowered = clif.func.clone();
    let isa = backend::isa(request, false)?;
    optimise_clif(request, &graph, &mut clif, &*isa, run_egraph, planted, &mut NoTrace)?;
    Ok(Clif { lowered, optimised: clif.func, exits })
}

/// The `set` and `target` lines of a test file for Cranelift's own tools.
pub fn clif_settings(request: &Request) -> String {
    let flags = backend::flags(&request.options).into_iter().map(|(name, value)| format!("set {name}={value}"));
    format!("{}target {TRIPLE} {}\n", lines(flags), request.target.features())
}

/// The request's CLIF before Cranelift's passes, as such a file.
pub fn export_clif(request: &Request) -> Result<String, Error> {
    backend::isa(request, false)?;
    let mut function = Function::new();
    lower(request, &preview(request, &mut NoTrace).graph, &mut function, Planted::without_crashes(request));
    Ok(format!("test compile\n{}\n{}", clif_settings(request), function.display()))
}
