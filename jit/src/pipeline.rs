//! The one sequence of passes, traced or not.

use crate::body::{Body, SunkLoads};
use crate::fault::Kind;
use crate::ilgen;
use crate::plan::Plan;
use crate::progress::{self, Lent, Phase};
use crate::{Pass, Request, Trace, backend_log, disassemble, target};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{CodegenError, Context, timing};
use reprise_bytecode::text::CodePrinter;
use std::fmt::{Write, from_fn};

/// Why a method has to stay as it is. A crash is not an error: it goes to the dump agent.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the method has too many blocks and registers")]
    TooLarge,
    #[error("this CPU needs a library call for one of the instructions")]
    NeedsLibrary,
    #[error("Cranelift refused: {0}")]
    Backend(String),
}

impl From<CodegenError> for Error {
    fn from(error: CodegenError) -> Error {
        match error {
            CodegenError::Verifier(errors) => panic!("the IR is invalid: {errors}"),
            other => Error::Backend(other.to_string()),
        }
    }
}

pub fn compile(request: &Request, trace: &mut dyn Trace) -> Result<Body, Error> {
    let _compiling = progress::Scope::begin(request);
    request.check_size()?;
    progress::enter(Phase::Inline);
    let (declared, root) = (&request.declarations, request.root());
    trace.show(Pass::Bytecode, CodePrinter::new(declared, root.method, &root.code).numbered(0));
    let plan = Plan::new(request);
    if !plan.decisions.is_empty() {
        trace.show(Pass::Profile, plan.profile_listing(request));
        trace.show(
            Pass::Plan,
            from_fn(|f| plan.decisions.iter().try_for_each(|d| writeln!(f, "{}", d.display(declared)))),
        );
    }
    if plan.scopes.len() > 1 {
        trace.show(Pass::Inlined, plan.inlined_listing(request));
    }

    progress::enter(Phase::Ilgen);
    let isa = request.target.isa(&request.options, trace.wants(Pass::AllocatorLog))?;
    let mut context = Context::new();
    let _il = Lent::new(|progress| &progress.il, &raw const context.func);
    let exits = ilgen::generate(request, &plan, &*isa, &mut context.func);
    trace.show(Pass::Ilgen, context.func.display());
    let fault = |phase: Phase| fault_in(phase, request, &plan);

    progress::enter(Phase::Optimize);
    let first_pass = if plan.optimise { timing::Pass::egraph } else { timing::Pass::unreachable_code };
    progress::arm(fault(Phase::Optimize).map(|kind| (first_pass, kind)));
    optimise(&mut context, &*isa, plan.optimise, trace)?;

    progress::enter(Phase::Lower);
    let passes = [
        (Phase::Lower, timing::Pass::vcode_lower),
        (Phase::Regalloc, timing::Pass::regalloc),
        (Phase::Emit, timing::Pass::vcode_emit),
    ];
    progress::arm(passes.into_iter().find_map(|(phase, pass)| Some((pass, fault(phase)?))));
    let sunk_loads = SunkLoads::mark(&mut context.func);
    let mut allocation = regalloc2::Ctx::default();
    let _allocation = Lent::new(|progress| &progress.allocation, &raw const allocation);
    let want_vcode = trace.wants(Pass::Regalloc);
    let stencil = backend_log::listen(trace, || {
        isa.compile_function(&context.func, &context.domtree, &mut allocation, want_vcode, &mut ControlPlane::default())
    });
    let code = stencil?.apply_params(&context.func.params);
    trace.show(Pass::Regalloc, code.vcode.as_deref().unwrap_or_default());

    let _code = Lent::new(|progress| &progress.code, &raw const code);
    progress::enter(Phase::Install);
    if let Some(kind) = fault(Phase::Install) {
        kind.strike();
    }
    let body = Body::pack(&code, request.osr, &sunk_loads, plan.published_scopes(request), exits)?;
    let listing = |f: &mut std::fmt::Formatter| {
        disassemble(&body.code, &body.positions).iter().try_for_each(|line| writeln!(f, "{line}"))
    };
    trace.show(Pass::Disassembly, from_fn(listing));
    Ok(body)
}

/// What `Context::optimize` does, step by step.
fn optimise(context: &mut Context, isa: &dyn TargetIsa, egraph: bool, trace: &mut dyn Trace) -> Result<(), Error> {
    context.verify_if(isa)?;
    context.compute_cfg();
    context.compute_domtree();
    context.eliminate_unreachable_code(isa)?;
    trace.show(Pass::UnreachableCode, context.func.display());
    context.remove_constant_phis(isa)?;
    context.func.dfg.resolve_all_aliases();
    trace.show(Pass::ConstantPhis, context.func.display());
    if egraph {
        context.egraph_pass(isa, &mut ControlPlane::default())?;
        trace.show(Pass::Egraph, context.func.display());
    }
    Ok(())
}

fn fault_in(phase: Phase, request: &Request, plan: &Plan) -> Option<Kind> {
    let mut faults = request.root().marks.faults.iter().filter(|fault| fault.place == phase.place());
    faults.find(|fault| fault.instruction.as_deref().is_none_or(|on| plan.translates(on))).map(|fault| fault.kind)
}

/// The request's unoptimised IR as a test file for Cranelift's own tools, with the flags and the target.
pub fn export_clif(request: &Request) -> Result<String, Error> {
    let mut request = request.clone();
    request.units.iter_mut().for_each(|unit| unit.marks.faults.retain(|fault| !fault.place.is_in_compiler()));
    request.check_size()?;
    let (isa, mut context) = (request.target.isa(&request.options, false)?, Context::new());
    ilgen::generate(&request, &Plan::new(&request), &*isa, &mut context.func);
    let mut file = String::from("test compile\n");
    for (name, value) in target::flags(&request.options) {
        let _ = writeln!(file, "set {name}={value}");
    }
    Ok(format!("{file}target {} {}\n\n{}", target::TRIPLE, request.target.features(), context.func.display()))
}
