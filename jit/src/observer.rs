//! The one observer of a compilation. It is told of each boundary between passes and phases, and serves the crash
//! report, the trace and fault injection, so that the compiler itself need know none of them.

use crate::body::Body;
use crate::explain;
use crate::fault::Injector;
use crate::phase::Phase;
use crate::progress::{self, Progress};
use crate::request::Request;
use crate::trace::{Stage, Trace, UNCHANGED, lines};
use cranelift_codegen::ir::Function;
use reprise_bytecode::text::CodePrinter;
use reprise_ir::{Decision, Graph, MethodCopy};
use std::fmt::{Display, from_fn};

pub struct Observer<'a> {
    request: &'a Request,
    pub trace: &'a mut dyn Trace,
    injector: Injector<'a>,
    last_listing: String,
    /// What each slot of the stack maps is for, if the trace wants those.
    slot_contents: Vec<String>,
}

impl<'a> Observer<'a> {
    /// The thread counts as compiling until the observer is dropped.
    pub fn new(request: &'a Request, trace: &'a mut dyn Trace) -> Observer<'a> {
        progress::begin(request);
        Observer {
            request,
            trace,
            injector: request.injector(),
            last_listing: String::new(),
            slot_contents: Vec::new(),
        }
    }

    /// For a tool that wants to see the code of a request, even of one that is meant to crash the compiler.
    pub fn without_crashes(mut self) -> Observer<'a> {
        self.injector.spare_the_compiler();
        self
    }

    pub fn begin(&mut self) {
        let root = self.request.root();
        let bytecode = CodePrinter::new(&self.request.declarations, root.method, &root.code);
        self.trace.show(Stage::Bytecode, bytecode.numbered(0));
    }

    pub fn enter(&mut self, phase: Phase) {
        progress::enter(phase);
        self.injector.enter(phase);
    }

    pub fn after_last_pass(&mut self, graph: &mut Graph, run_egraph: bool) {
        self.injector.after_last_pass(graph, run_egraph);
    }

    /// Shows why the IR has become what it is.
    pub fn explain(&mut self, graph: &Graph, decisions: &[Decision]) {
        if self.trace.wants(Stage::Profile) {
            let profiles = explain::profiles(graph);
            self.trace.show(Stage::Profile, from_fn(|f| profiles.iter().try_for_each(|profile| profile.fmt(f))));
            self.trace.record_profiles(&profiles);
        }
        if self.trace.wants_decisions() {
            let decisions = explain::decisions(self.request, graph, decisions);
            if !decisions.is_empty() {
                self.trace.show(Stage::Plan, lines(&decisions));
            }
            self.trace.record_decisions(&decisions);
        }
        if graph.scopes.len() > 1 {
            self.trace.show(Stage::Inlined, explain::inlined_listing(graph));
        }
    }

    pub fn block_lowered(&mut self, index: usize, blocks: usize) {
        self.injector.block_lowered(index, blocks);
    }

    /// The function has just been lowered, or Cranelift is about to rewrite it or to make machine code of it.
    pub fn clif_boundary(&mut self, phase: Phase, function: &mut Function) {
        self.injector.spoil_clif(phase, function);
    }

    /// For the baseline compiler, which has no IR that a fault could be planted in afterwards.
    pub fn wants_barriers(&self) -> bool {
        !self.injector.drops_barriers(self.request.root().method)
    }

    /// `contents` names what each slot of the stack maps holds, in their order.
    pub fn slots_assigned(&mut self, contents: impl FnOnce() -> Vec<String>) {
        if self.trace.wants(Stage::StackMaps) {
            self.slot_contents = contents();
        }
    }

    pub fn end(&mut self, body: &mut Body) {
        let mut maps = std::mem::take(&mut body.stack_maps);
        self.injector.spoil_stack_maps(&mut maps, |method, offset| {
            body.methods_at(offset).iter().any(|&(active, _)| active == self.request.method_number(method))
        });
        body.stack_maps = maps;
        if self.trace.wants(Stage::Disassembly) {
            let listing = body.listing(&body.code, self.request);
            self.trace.show(Stage::Disassembly, lines(&listing));
        }
        if !body.stack_maps.slots.is_empty() {
            let listing = body.stack_maps.listing(&self.slot_contents, |offset| body.site_at(offset));
            self.trace.show(Stage::StackMaps, listing);
        }
    }
}

impl Drop for Observer<'_> {
    fn drop(&mut self) {
        Progress::reset();
    }
}

impl reprise_ir::Observer for Observer<'_> {
    fn before(&mut self, pass: &'static str) {
        self.enter(Phase::of_pass(pass));
    }

    fn built(&mut self, graph: &mut Graph, copy: &MethodCopy) {
        self.injector.built(graph, copy);
    }

    fn after(&mut self, pass: &'static str, graph: &mut Graph) {
        self.injector.after_pass(pass, graph);
        if self.trace.wants(Stage::Ir(pass)) {
            let listing = graph.to_string();
            self.trace.show(Stage::Ir(pass), if listing == self.last_listing { UNCHANGED } else { &listing });
            self.last_listing = listing;
        }
    }
}
