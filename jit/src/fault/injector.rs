//! Which of a request's faults is due at which boundary of its compilation.

use super::spec::{Fault, Kind, Place};
use super::wrong_code::Miscompile;
use super::{crash, miscompile};
use crate::phase::Phase;
use crate::stack_maps::StackMaps;
use cranelift_codegen::ir::Function;
use cranelift_codegen::timing;
use reprise_abi::{Level, Site};
use reprise_bytecode::{BinaryOp, Inst, MethodId, Verified};
use reprise_ir::passes::{guard_targets, inline, prune};
use reprise_ir::{Graph, MethodCopy, Op, Probe, Scope, tidy};

/// In an ordinary compilation both lists are empty, and it does nothing.
pub struct Injector<'a> {
    root: MethodId,
    level: Level,
    crashes: Vec<Crash<'a>>,
    miscompiles: Vec<(Miscompile, MethodId)>,
    /// The first site of each scope, and its method. These three are known once our passes have ended.
    scopes: Vec<(Site, MethodId)>,
    wrong_operations: Vec<WrongOperation>,
    run_egraph: bool,
}

struct Crash<'a> {
    method: MethodId,
    fault: &'a Fault,
    /// Whether the instruction that the fault waits for is there, or it waits for none.
    is_due: bool,
}

/// One copy of an instruction that is to go wrong in the CLIF.
struct WrongOperation {
    phase: Phase,
    site: Site,
    op: BinaryOp,
}

impl<'a> Injector<'a> {
    pub fn new(root: MethodId, level: Level) -> Injector<'a> {
        Injector {
            root,
            level,
            crashes: Vec::new(),
            miscompiles: Vec::new(),
            scopes: Vec::new(),
            wrong_operations: Vec::new(),
            run_egraph: false,
        }
    }

    pub fn add_crash(&mut self, fault: &'a Fault, method: MethodId, code: &Verified) {
        let is_in_code = |mnemonic: &String| code.insts.iter().any(|inst| inst.mnemonic() == mnemonic);
        self.crashes.push(Crash { method, fault, is_due: fault.instruction.as_ref().is_none_or(is_in_code) });
    }

    pub fn add_miscompile(&mut self, how: Miscompile, method: MethodId, name: &str, code: &Verified) {
        self.miscompiles.extend(how.in_method(name, code).map(|how| (how, method)));
    }

    /// Keeps only the faults that change the code.
    pub fn spare_the_compiler(&mut self) {
        self.crashes.retain(|crash| crash.fault.place.is_in_code());
    }

    /// The builder has made a copy of a method.
    pub fn built(&self, graph: &mut Graph, copy: &MethodCopy) {
        let method = graph.scopes[copy.scope].method.id();
        let is_inlined = copy.scope > 0;
        if is_inlined {
            self.reach(&Place::Inline, method);
        }
        let mut on_entry = self.due(&Place::Body, method);
        if !is_inlined && graph.osr.is_some() {
            on_entry = on_entry.or(self.due(&Place::Osr, method));
        }
        if let Some(kind) = on_entry {
            graph.insert_before(graph.last(copy.entry), Op::Probe(Probe::Crash(kind as u8)), &[]);
        }
        if is_inlined && self.miscompiled(Miscompile::Inline).contains(&method) {
            miscompile::swap_two_params(graph, copy.entry);
        }
        if self.miscompiled(Miscompile::Ilgen).contains(&method) {
            for &block in &copy.blocks {
                miscompile::spoil_result(graph, block);
            }
        }
        if let Some(Miscompile::IlgenAt(bci)) = self.miscompile_of(method) {
            miscompile::spoil_instruction(graph, copy, bci);
        }
        if self.drops_barriers(method) {
            for &block in &copy.blocks {
                miscompile::drop_barriers(graph, block);
            }
        }
    }

    pub fn drops_barriers(&self, method: MethodId) -> bool {
        self.miscompiled(Miscompile::Barrier).contains(&method)
    }

    pub fn after_pass(&self, pass: &str, graph: &mut Graph) {
        for crash in &self.crashes {
            let place = &crash.fault.place;
            let is_here = match place {
                Place::Pass(name) => name == pass,
                Place::Inline => pass == inline::PASS.name && crash.method == self.root,
                _ => false,
            };
            if is_here && place.pass().is_none_or(|pass| pass.runs.at(self.level)) {
                self.reach(place, crash.method);
            }
        }
        let unguarded = self.miscompiled(Miscompile::Guard);
        if !unguarded.is_empty() && [guard_targets::PASS.name, inline::PASS.name, prune::PASS.name].contains(&pass) {
            for block in graph.blocks() {
                let (scope, _) = graph.locate(graph[graph.last(block)].site);
                if unguarded.contains(&scope.method.id()) {
                    miscompile::drop_guard(graph, block);
                }
            }
            tidy(graph);
        }
    }

    pub fn after_last_pass(&mut self, graph: &mut Graph, run_egraph: bool) {
        self.run_egraph = run_egraph;
        // From here on, a fault waits for an instruction of the whole body.
        for crash in &mut self.crashes {
            crash.is_due = crash.fault.instruction.as_ref().is_none_or(|mnemonic| has_instruction(graph, mnemonic));
        }
        if self.miscompiles.is_empty() {
            return;
        }
        self.scopes = graph.scopes.iter().map(|scope| (scope.first_site, scope.method.id())).collect();
        self.wrong_operations = graph.scopes.iter().filter_map(|scope| self.wrong_operation_in(scope)).collect();
        let methods = self.miscompiled(Miscompile::Deopt);
        for block in graph.blocks() {
            let end = graph.last(block);
            if let (Op::Deopt { .. }, Some(state)) = (graph[end].op, graph[end].state) {
                graph[end].state = Some(miscompile::spoil_state(graph, state, end, &methods));
            }
        }
    }

    fn wrong_operation_in(&self, scope: &Scope) -> Option<WrongOperation> {
        let (phase, bci) = match self.miscompile_of(scope.method.id())? {
            Miscompile::ClifAt(bci) => (Phase::Ilgen, bci),
            Miscompile::OptimizeAt(bci) => (Phase::Optimize, bci),
            _ => return None,
        };
        let &Inst::Binary { op, .. } = scope.method.unit.code.inst(bci) else { return None };
        Some(WrongOperation { phase, site: scope.first_site.plus(bci), op })
    }

    pub fn enter(&self, phase: Phase) {
        match phase {
            Phase::Baseline => self.reach(&Place::Baseline, self.root),
            Phase::Optimize if self.run_egraph => self.arm(&Place::Optimize, timing::Pass::egraph),
            Phase::Optimize => self.arm(&Place::Optimize, timing::Pass::unreachable_code),
            // One can be armed at a time, so the earliest comes last.
            Phase::Lower => {
                self.arm(&Place::Emit, timing::Pass::vcode_emit);
                self.arm(&Place::Regalloc, timing::Pass::regalloc);
                self.arm(&Place::Lower, timing::Pass::vcode_lower);
            }
            Phase::Install => self.reach(&Place::Install, self.root),
            Phase::Build | Phase::Pass(_) | Phase::OtherPass(_) | Phase::Ilgen | Phase::Regalloc | Phase::Emit => {}
        }
    }

    pub fn block_lowered(&self, index: usize, blocks: usize) {
        if index == blocks / 2 {
            self.reach(&Place::Ilgen, self.root);
        }
    }

    /// Goes wrong as if this phase had done it.
    pub fn spoil_clif(&self, phase: Phase, function: &mut Function) {
        for wrong in self.wrong_operations.iter().filter(|wrong| wrong.phase == phase) {
            miscompile::change_operation(function, wrong.site, wrong.op);
        }
        let methods = match phase {
            Phase::Ilgen => self.miscompiled(Miscompile::Clif),
            Phase::Optimize => self.miscompiled(Miscompile::Optimize),
            Phase::Lower => self.miscompiled(Miscompile::Emit),
            _ => return,
        };
        if methods.is_empty() {
            return;
        }
        miscompile::add_instead_of_multiplying(function, |site| {
            let scope = self.scopes.iter().rfind(|(first_site, _)| *first_site <= site);
            scope.is_some_and(|(_, method)| methods.contains(method))
        });
    }

    /// `is_active` says whether an offset in the code is within a method, or within what that has inlined.
    pub fn spoil_stack_maps(&self, maps: &mut StackMaps, is_active: impl Fn(MethodId, u32) -> bool) {
        for method in self.miscompiled(Miscompile::StackMap) {
            miscompile::drop_live_slots(maps, |offset| is_active(method, offset));
            if method == self.root {
                maps.always.clear();
            }
        }
    }

    /// A method has one at most.
    fn miscompile_of(&self, method: MethodId) -> Option<Miscompile> {
        self.miscompiles.iter().find(|(_, marked)| *marked == method).map(|&(how, _)| how)
    }

    fn miscompiled(&self, how: Miscompile) -> Vec<MethodId> {
        self.miscompiles.iter().filter(|(marked, _)| *marked == how).map(|&(_, method)| method).collect()
    }

    fn due(&self, place: &Place, method: MethodId) -> Option<Kind> {
        let is_due = |crash: &&Crash| crash.is_due && crash.method == method && crash.fault.place == *place;
        self.crashes.iter().find(is_due).map(|crash| crash.fault.kind)
    }

    fn reach(&self, place: &Place, method: MethodId) {
        if let Some(kind) = self.due(place, method) {
            kind.strike();
        }
    }

    fn arm(&self, place: &Place, pass: timing::Pass) {
        if let Some(kind) = self.due(place, self.root) {
            crash::arm(pass, kind);
        }
    }
}

/// Whether the graph has code from a block of the bytecode that holds such an instruction.
pub fn has_instruction(graph: &Graph, mnemonic: &str) -> bool {
    let mut asked = None;
    graph.insts().into_iter().filter(|&inst| !matches!(graph[inst].op, Op::Deopt { .. })).any(|inst| {
        let (scope, bci) = graph.locate(graph[inst].site);
        let method = &scope.method;
        let block = method.flow.block_of(bci);
        let is_new = asked.replace((scope.first_site, block)) != Some((scope.first_site, block));
        is_new && method.flow.insts(&method.unit.code, block).iter().any(|inst| inst.mnemonic() == mnemonic)
    })
}
