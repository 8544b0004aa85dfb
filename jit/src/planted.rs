//! The faults of `--crash-in` and `--miscompile-in` that belong to the compiler.
//!
//! No pass knows of them. They attach at the boundaries of passes and phases, where a miscompile is simply a wrong
//! pass. They come from the request's marks, so a replay meets them too.

use crate::fault::{Kind, Miscompile, Place};
use crate::request::{Marks, Request};
use cranelift_codegen::ir::{Function, InstructionData, Opcode};
use cranelift_codegen::timing;
use reprise_bytecode::{BinaryOp, MethodId, Type};
use reprise_ir::passes::{guard_targets, inline, prune};
use reprise_ir::{Block, ExitReason, Graph, Inst, MethodCopy, Op, Probe, State, Value, tidy};

#[derive(Clone, Copy)]
pub struct Planted<'a> {
    request: &'a Request,
    /// Whether the compiler itself may be crashed.
    crashes: bool,
    miscompiles: bool,
}

impl<'a> Planted<'a> {
    pub fn new(request: &'a Request) -> Planted<'a> {
        let miscompiles = request.units.iter().any(|unit| unit.marks.miscompile.is_some());
        Planted { request, crashes: true, miscompiles }
    }

    pub fn without_crashes(request: &'a Request) -> Planted<'a> {
        Planted { crashes: false, ..Planted::new(request) }
    }

    fn marks(self, method: MethodId) -> &'a Marks {
        &self.request.unit(method).expect("a scope is made from a unit").marks
    }

    fn miscompiles(self, method: MethodId, how: Miscompile) -> bool {
        let name = &self.request.declarations.method(method).name;
        self.miscompiles && self.marks(method).miscompile.and_then(|marked| marked.in_method(name)) == Some(how)
    }

    /// The crash that is due in the compiled method at this place.
    fn due(self, place: Place, graph: &Graph) -> Option<Kind> {
        let mut faults = self.request.root().marks.faults.iter().filter(|fault| self.crashes && fault.place == place);
        let due = faults.find(|fault| fault.instruction.as_ref().is_none_or(|mnemonic| holds(graph, mnemonic)));
        due.map(|fault| fault.kind)
    }

    pub fn reach(self, place: Place, graph: &Graph) {
        if let Some(kind) = self.due(place, graph) {
            kind.strike();
        }
    }

    /// The crash that is to wait for a pass of Cranelift's optimiser.
    pub fn in_optimiser(self, graph: &Graph, run_egraph: bool) -> Option<(timing::Pass, Kind)> {
        let pass = if run_egraph { timing::Pass::egraph } else { timing::Pass::unreachable_code };
        Some((pass, self.due(Place::Optimize, graph)?))
    }

    pub fn in_code_generator(self, graph: &Graph) -> Option<(timing::Pass, Kind)> {
        let passes = [
            (Place::Lower, timing::Pass::vcode_lower),
            (Place::Regalloc, timing::Pass::regalloc),
            (Place::Emit, timing::Pass::vcode_emit),
        ];
        passes.into_iter().find_map(|(place, pass)| Some((pass, self.due(place, graph)?)))
    }

    pub fn in_baseline(self) {
        self.crash_for(self.request.root().method, &Place::Baseline);
    }

    /// The builder has made a copy of a method.
    pub fn built(self, graph: &mut Graph, copy: &MethodCopy) {
        let method = graph.scopes[copy.scope].method.id();
        let is_inlined = copy.scope > 0;
        if is_inlined {
            self.crash_for(method, &Place::Inline);
        }
        let takes_over = !is_inlined && graph.osr.is_some();
        let mut faults = self.marks(method).faults.iter();
        if let Some(fault) =
            faults.find(|fault| fault.place == Place::Body || (fault.place == Place::Osr && takes_over))
        {
            graph.insert_before(graph.last(copy.entry), Op::Probe(Probe::Crash(fault.kind as u8)), &[]);
        }
        if is_inlined && self.miscompiles(method, Miscompile::Inline) {
            swap_two_params(graph, copy.entry);
        }
        if self.miscompiles(method, Miscompile::Ilgen) {
            for &block in &copy.blocks {
                spoil_result(graph, block);
            }
        }
    }

    /// A pass has ended.
    pub fn after(self, pass: &str, graph: &mut Graph) {
        if self.request.units.iter().any(|unit| !unit.marks.faults.is_empty()) {
            self.crash_pass(pass);
        }
        if self.miscompiles && [guard_targets::PASS.name, inline::PASS.name, prune::PASS.name].contains(&pass) {
            for block in graph.blocks() {
                let method = graph.locate(graph[graph.last(block)].site).0.method.id();
                if self.miscompiles(method, Miscompile::Guard) {
                    drop_guard(graph, block);
                }
            }
            tidy(graph);
        }
    }

    pub fn after_passes(self, graph: &mut Graph) {
        if !self.miscompiles {
            return;
        }
        for block in graph.blocks() {
            let end = graph.last(block);
            if let (Op::Deopt { .. }, Some(state)) = (graph[end].op, graph[end].state) {
                graph[end].state = Some(self.spoil_state(graph, state, end));
            }
        }
    }

    /// The CLIF is about to leave our hands, or one of Cranelift's.
    pub fn in_clif(self, how: Miscompile, graph: &Graph, function: &mut Function) {
        if !self.miscompiles {
            return;
        }
        let insts: Vec<_> = function.layout.blocks().flat_map(|block| function.layout.block_insts(block)).collect();
        for inst in insts {
            let location = function.srcloc(inst);
            let site = if location.is_default() { 0 } else { location.bits() };
            if let InstructionData::Binary { opcode: opcode @ Opcode::Imul, .. } = &mut function.dfg.insts[inst]
                && self.miscompiles(graph.locate(site).0.method.id(), how)
            {
                *opcode = Opcode::Iadd;
            }
        }
    }

    fn crash_pass(self, name: &str) {
        let place = Place::Pass(name.into());
        if place.pass().is_some_and(|pass| !pass.runs.at(self.request.level)) {
            return;
        }
        if name == inline::PASS.name {
            self.crash_for(self.request.root().method, &Place::Inline);
        }
        for unit in &self.request.units {
            self.crash_for(unit.method, &place);
        }
    }

    /// Crashes if the method has a fault at this place, and its bytecode has any instruction that the fault waits for.
    fn crash_for(self, method: MethodId, place: &Place) {
        let unit = self.request.unit(method).expect("a scope is made from a unit");
        for fault in &unit.marks.faults {
            let has = |mnemonic: &String| unit.code.insts.iter().any(|inst| inst.mnemonic() == mnemonic);
            if self.crashes && fault.place == *place && fault.instruction.as_ref().is_none_or(has) {
                fault.kind.strike();
            }
        }
    }

    /// A copy of the state, in which the first integer of each marked frame is one too high.
    fn spoil_state(self, graph: &mut Graph, state: State, deopt: Inst) -> State {
        let mut frame = graph[state].clone();
        frame.outer = frame.outer.map(|outer| self.spoil_state(graph, outer, deopt));
        if self.miscompiles(frame.method, Miscompile::Deopt) {
            spoil_first_integer(graph, frame.live.iter_mut().map(|(_, value)| value), deopt);
        }
        graph.add_state(frame)
    }
}

/// Whether the graph has code from a block of the bytecode that holds such an instruction.
pub fn holds(graph: &Graph, mnemonic: &str) -> bool {
    let mut asked = None;
    graph.insts().into_iter().filter(|&inst| !matches!(graph[inst].op, Op::Deopt { .. })).any(|inst| {
        let (scope, bci) = graph.locate(graph[inst].site);
        let method = &scope.method;
        let block = method.flow.block_of(bci);
        let is_new = asked.replace((scope.first_site, block)) != Some((scope.first_site, block));
        is_new && method.flow.insts(&method.unit.code, block).iter().any(|inst| inst.mnemonic() == mnemonic)
    })
}

fn spoil_first_integer<'v>(graph: &mut Graph, values: impl Iterator<Item = &'v mut Value>, user: Inst) {
    for value in values {
        let (add, one) = match graph.type_of(*value) {
            Type::I32 => (BinaryOp::I32Add, graph.constant(1_i32)),
            Type::I64 => (BinaryOp::I64Add, graph.constant(1_i64)),
            _ => continue,
        };
        let sum = graph.insert_before(user, Op::Binary(add), &[*value, one]);
        *value = graph.result(sum);
        return;
    }
}

fn spoil_result(graph: &mut Graph, block: Block) {
    let end = graph.last(block);
    if graph[end].op == Op::Return {
        let mut results = graph.args(end);
        spoil_first_integer(graph, results.iter_mut(), end);
        graph.set_args(end, &results);
    }
}

fn swap_two_params(graph: &mut Graph, entry: Block) {
    let types: Vec<Type> = graph[entry].params.iter().map(|&param| graph.type_of(param)).collect();
    for second in 1..types.len() {
        if let Some(first) = types[..second].iter().position(|&ty| ty == types[second]) {
            graph[entry].params.swap(first, second);
            return;
        }
    }
}

/// If the block ends in a guard, makes it go on as if the guard had held.
fn drop_guard(graph: &mut Graph, block: Block) {
    let branch = graph.last(block);
    let Op::Branch { .. } = graph[branch].op else { return };
    let is_pruned = |edge: &reprise_ir::Edge| {
        matches!(graph[graph.last(edge.to)].op, Op::Deopt { reason: ExitReason::UnseenBlock, .. })
    };
    let (scope, bci) = graph.locate(graph[branch].site);
    let tests_a_target = matches!(scope.method.unit.code.insts[bci as usize], reprise_bytecode::Inst::Call(_));
    if tests_a_target {
        graph.keep_only_edge(block, 1);
    } else if let Some(pruned) = graph.edges(block).iter().position(is_pruned) {
        graph.keep_only_edge(block, 1 - pruned);
    }
}
