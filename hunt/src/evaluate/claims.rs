//! Notes the frame states that a run of the IR passes. Each is a *claim*: "the interpreter would have these frames now".

use super::machine::Machine;
use super::memory::Bits;
use super::state::State;
use reprise_bytecode::{Bci, Declarations, Effects, MethodId, Reg, Type};
use reprise_ir::{self as ir, Block, Edge, ExitReason, Graph, Inst, Op, Value};
use std::cell::RefCell;

/// So many members of an object tell it from others.
const TELLING_MEMBERS: usize = 8;

/// Which frame states are noted.
#[derive(Clone, Copy, PartialEq)]
pub enum Checked {
    /// Those of the guards, whether they fail or not.
    Guards,
    /// Also those that no guard has taken yet.
    AllStates,
}

pub struct Claims {
    checked: Checked,
    pub noted: RefCell<Vec<Claim>>,
}

pub struct Claim {
    /// Innermost first.
    pub frames: Vec<ClaimedFrame>,
    pub arrival: Arrival,
    /// For a guard that holds: the values that it has tested. A pass may have put into its state what those are if it fails.
    pub tested: Vec<Bits>,
}

pub struct ClaimedFrame {
    pub method: MethodId,
    pub bci: Bci,
    /// Each as [`comparable`] gives it.
    pub live: Vec<(Reg, Bits)>,
}

/// Where the interpreter is when the claim is made.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    /// Before the instruction that the state names.
    Before,
    /// At that instruction too, but the state is for when its call returns.
    InCall,
    /// At an instruction that could go there. So it is with a guard for a way that is never taken.
    OneWayOff,
}

/// What each value of the IR holds now.
type Values<'a> = &'a dyn Fn(Value) -> Bits;

impl Claims {
    pub fn new(checked: Checked) -> Claims {
        Claims { checked, noted: RefCell::default() }
    }

    pub fn at_block(&self, graph: &Graph, block: Block, values: Values, machine: &Machine) {
        if let (Checked::AllStates, Some(state)) = (self.checked, graph[block].state) {
            self.note(graph, state, Arrival::Before, values, machine);
        }
    }

    pub fn before(&self, graph: &Graph, inst: Inst, values: Values, machine: &Machine) {
        let op = graph[inst].op;
        if let Some(state) = graph[inst].state
            && (self.checked == Checked::AllStates || matches!(op, Op::Deopt { .. }))
        {
            let arrival = if matches!(op, Op::Call(_) | Op::CallRef(_)) { Arrival::InCall } else { Arrival::Before };
            self.note(graph, state, arrival, values, machine);
        }
    }

    /// The values are as if the guard at the end of this block had failed.
    pub fn at_guard(&self, graph: &Graph, block: Block, guard: &Guard, values: Values, machine: &Machine) {
        let mut tested = graph.args(graph.last(block));
        if let Some(test) = tested.first().and_then(|&condition| graph.producer(condition)) {
            tested.extend(graph.args(test));
        }
        self.note(graph, guard.state, guard.arrival, values, machine);
        let mut noted = self.noted.borrow_mut();
        let claim = noted.last_mut().expect("it has just been noted");
        for value in tested {
            claim.tested.push(comparable(graph.type_of(value), values(value), &graph.declarations, &machine.state));
        }
    }

    fn note(&self, graph: &Graph, state: ir::State, arrival: Arrival, values: Values, machine: &Machine) {
        let mut frames = Vec::new();
        for frame in graph.frames(state) {
            let mut live = Vec::new();
            for &(reg, value) in &frame.live {
                live.push((reg, comparable(graph.type_of(value), values(value), &graph.declarations, &machine.state)));
            }
            frames.push(ClaimedFrame { method: frame.method, bci: frame.bci, live });
        }
        self.noted.borrow_mut().push(Claim { frames, arrival, tested: Vec::new() });
    }
}

/// A way out of the body that control is not taking.
pub struct Guard<'a> {
    /// Its block only computes, and then leaves by the state.
    pub edge: &'a Edge,
    pub state: ir::State,
    pub arrival: Arrival,
}

/// The guard for a handler of this instruction, if it has one.
pub fn guard_before(graph: &Graph, inst: Inst) -> Option<Guard<'_>> {
    let edge = graph.handler(inst)?;
    let (_, state) = exit_of(graph, edge)?;
    Some(Guard { edge, state, arrival: Arrival::OneWayOff })
}

/// The guards that hold as control leaves the block by the edge with this index. One that fails is noted by its `Deopt`.
pub fn guards_after(graph: &Graph, block: Block, taken: usize) -> Vec<Guard<'_>> {
    let branch = graph.last(block);
    let edges = graph.edges(block);
    let has_failed = matches!(graph[graph.last(edges[taken].to)].op, Op::Deopt { .. });
    if has_failed || !matches!(graph[branch].op, Op::Branch { .. } | Op::Switch) {
        return Vec::new();
    }
    edges.iter().filter_map(|edge| guard_on(graph, branch, edge)).collect()
}

/// Why and how the body is left, if the edge leads to that with no effect on the way.
fn exit_of(graph: &Graph, edge: &Edge) -> Option<(ExitReason, ir::State)> {
    let last = graph.last(edge.to);
    let Op::Deopt { reason, .. } = graph[last].op else { return None };
    let only_computes = graph.insts_in(edge.to).all(|inst| inst == last || graph[inst].op.effects() == Effects::NONE);
    if only_computes { Some((reason, graph[last].state?)) } else { None }
}

/// There is none if the edge is no guard's. Nor is there if passes have taken away code that lay between the branch and
/// the state, since the interpreter would have to run that first.
fn guard_on<'a>(graph: &Graph, branch: Inst, edge: &'a Edge) -> Option<Guard<'a>> {
    let (reason, state) = exit_of(graph, edge)?;
    let site = graph[branch].site;
    let site_of_exit = graph[graph.last(edge.to)].site;
    let arrival = match reason {
        ExitReason::TailCall => None,
        // The guard is a branch of the bytecode, and its state is where that would go.
        ExitReason::UnseenBlock => {
            let (scope, bci) = graph.locate(site);
            let is_in_same_copy = scope.first_site == graph.locate(site_of_exit).0.first_site;
            let method = &scope.method;
            let is_a_branch_of_the_bytecode = !method.unit.code.inst(bci).targets().is_empty();
            let mut ways: Vec<_> = method.ways(method.flow.block_of(bci)).collect();
            if edge.counter.is_some() {
                ways.retain(|way| way.counter == edge.counter);
            }
            let leads_there = ways.iter().any(|way| method.flow.first(way.to) == graph[state].bci);
            (is_a_branch_of_the_bytecode && is_in_same_copy && leads_there).then_some(Arrival::OneWayOff)
        }
        // A pass has added the test together with the exit, and the state is where the interpreter is.
        ExitReason::UnseenCase | ExitReason::UnseenTarget | ExitReason::UnseenValue | ExitReason::Stress => {
            (edge.counter.is_none() && site == site_of_exit).then_some(Arrival::Before)
        }
    };
    Some(Guard { edge, state, arrival: arrival? })
}

/// A number as it is. An object's address changes if a pass saves an allocation, so an object is told by what it holds.
pub fn comparable(ty: Type, bits: Bits, declared: &Declarations, state: &State) -> Bits {
    if !ty.is_traced() {
        return bits;
    }
    let object = bits as u32;
    let Some(shape) = state.heap.shape(declared, object) else { return bits };
    let mut hash = Bits::from(state.heap.header(object).0) << 32;
    for member in shape.members(declared, object).take(TELLING_MEMBERS) {
        if !member.storage.ty().is_traced() {
            hash = hash.rotate_left(17) ^ state.heap.peek(member);
        }
    }
    hash
}
