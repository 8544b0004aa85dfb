//! Cranelift: its settings, its optimiser pass by pass, and its code generator.

use crate::backend_log;
use crate::error::Error;
use crate::request::Request;
use crate::trace::{Stage, Trace};
use crate::tuning::{Allocator, Options};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context};

/// Cranelift's settings, where they are not its defaults.
pub fn flags(options: &Options) -> Vec<(&'static str, String)> {
    let allocator = match options.backend.regalloc {
        Allocator::SinglePass => "single_pass",
        Allocator::Backtracking => "backtracking",
    };
    vec![
        ("opt_level", options.backend.opt_level.to_string()),
        ("regalloc_algorithm", allocator.into()),
        ("enable_licm", options.backend.licm.to_string()),
        ("enable_verifier", options.passes.verify.to_string()),
        ("preserve_frame_pointers", "true".into()),
        // It changes no code, and says where the prologue saves each register.
        ("unwind_info", "true".into()),
        // Bodies do not test the stack pointer. They run into a guard page, which a large frame must not step over.
        ("enable_probestack", "true".into()),
        ("probestack_strategy", "inline".into()),
    ]
}

pub fn isa(request: &Request, allocator_log: bool) -> Result<OwnedTargetIsa, Error> {
    fn refused(error: impl std::fmt::Display) -> Error {
        Error::Backend(error.to_string())
    }
    let mut shared = settings::builder();
    for (name, value) in flags(&request.options) {
        shared.set(name, &value).map_err(refused)?;
    }
    shared.set("regalloc_verbose_logs", &allocator_log.to_string()).map_err(refused)?;
    let mut builder = isa::lookup_by_name(request.target.architecture.isa().triple).map_err(refused)?;
    for feature in request.target.features.split_whitespace() {
        builder.enable(feature).map_err(refused)?;
    }
    builder.finish(settings::Flags::new(shared)).map_err(refused)
}

/// What `Context::optimize` does, pass by pass. Calling that and then `Context::compile` would optimise twice.
pub fn optimise(clif: &mut Context, isa: &dyn TargetIsa, run_egraph: bool, trace: &mut dyn Trace) -> Result<(), Error> {
    clif.verify_if(isa)?;
    clif.compute_cfg();
    clif.compute_domtree();
    clif.eliminate_unreachable_code(isa)?;
    trace.show(Stage::UnreachableCode, clif.func.display());
    clif.remove_constant_phis(isa)?;
    clif.func.dfg.resolve_all_aliases();
    trace.show(Stage::ConstantPhis, clif.func.display());
    if run_egraph {
        clif.egraph_pass(isa, &mut ControlPlane::default())?;
        trace.show(Stage::Egraph, clif.func.display());
    }
    Ok(())
}

/// Selects instructions, allocates registers and encodes the result.
pub fn generate(
    clif: &Context,
    isa: &dyn TargetIsa,
    allocation: &mut regalloc2::Ctx,
    trace: &mut dyn Trace,
) -> Result<CompiledCode, Error> {
    let want_vcode = trace.wants(Stage::Regalloc);
    let stencil = backend_log::listen(trace, || {
        isa.compile_function(&clif.func, &clif.domtree, allocation, want_vcode, &mut ControlPlane::default())
    });
    let code = stencil?.apply_params(&clif.func.params);
    trace.show(Stage::Regalloc, code.vcode.as_deref().unwrap_or_default());
    Ok(code)
}
