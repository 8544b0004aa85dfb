//! The wrong rewrites. `Miscompile` says what each is for.

use crate::stack_maps::StackMaps;
use cranelift_codegen::ir::condcodes::CondCode;
use cranelift_codegen::ir::{Function, InstructionData, Opcode, SourceLoc};
use reprise_abi::Site;
use reprise_bytecode::{Bci, BinaryOp, MethodId, Type};
use reprise_ir::{Block, ExitReason, Graph, Inst, MethodCopy, Op, State, Value};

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

pub fn spoil_result(graph: &mut Graph, block: Block) {
    let end = graph.last(block);
    if graph[end].op == Op::Return {
        let mut results = graph.args(end);
        spoil_first_integer(graph, results.iter_mut(), end);
        graph.set_args(end, &results);
    }
}

/// Adds one to what an instruction gives. A copy for OSR may lack the instruction.
pub fn spoil_instruction(graph: &mut Graph, copy: &MethodCopy, bci: Bci) {
    let scope = &graph.scopes[copy.scope];
    let code = &scope.method.unit.code;
    let site = scope.first_site.plus(bci);
    let op = Op::of(code.inst(bci), code);
    let is_it = |&inst: &Inst| graph[inst].site == site && Some(graph[inst].op) == op;
    let Some(old) = copy.blocks.iter().flat_map(|&block| graph.insts_in(block)).find(is_it) else { return };
    let (add, one) = match graph.type_of(graph.result(old)) {
        Type::I32 => (BinaryOp::I32Add, graph.constant(1_i32)),
        Type::I64 => (BinaryOp::I64Add, graph.constant(1_i64)),
        Type::F32 => (BinaryOp::F32Add, graph.constant(1_f32)),
        Type::F64 => (BinaryOp::F64Add, graph.constant(1_f64)),
        Type::V128 | Type::Ref(_) => return,
    };
    // All uses of the old result become the sum, so the sum itself needs another.
    let right = graph.insert_before(old, graph[old].op, &graph.args(old));
    graph[right].state = graph[old].state;
    let sum = graph.insert_before(old, Op::Binary(add), &[graph.result(right), one]);
    graph.replace_inst(old, graph.result(sum));
}

pub fn swap_two_params(graph: &mut Graph, entry: Block) {
    let types: Vec<Type> = graph[entry].params.iter().map(|&param| graph.type_of(param)).collect();
    for second in 1..types.len() {
        if let Some(first) = types[..second].iter().position(|&ty| ty == types[second]) {
            graph[entry].params.swap(first, second);
            return;
        }
    }
}

/// If the block ends in a guard, makes it go on as if the guard had held.
pub fn drop_guard(graph: &mut Graph, block: Block) {
    let branch = graph.last(block);
    let Op::Branch { .. } = graph[branch].op else { return };
    let is_pruned = |edge: &reprise_ir::Edge| {
        matches!(graph[graph.last(edge.to)].op, Op::Deopt { reason: ExitReason::UnseenBlock, .. })
    };
    let (scope, bci) = graph.locate(graph[branch].site);
    let tests_a_target = matches!(scope.method.unit.code.insts[bci.index()], reprise_bytecode::Inst::Call(_));
    if tests_a_target {
        graph.keep_only_edge(block, 1);
    } else if let Some(pruned) = graph.edges(block).iter().position(is_pruned) {
        graph.keep_only_edge(block, 1 - pruned);
    }
}

/// A copy of the state, in which the first integer in each frame of these methods is one too high.
pub fn spoil_state(graph: &mut Graph, state: State, deopt: Inst, methods: &[MethodId]) -> State {
    let mut frame = graph[state].clone();
    frame.outer = frame.outer.map(|outer| spoil_state(graph, outer, deopt, methods));
    if methods.contains(&frame.method) {
        spoil_first_integer(graph, frame.live.iter_mut().map(|(_, value)| value), deopt);
    }
    graph.add_state(frame)
}

pub fn add_instead_of_multiplying(function: &mut Function, is_wanted_at: impl Fn(Site) -> bool) {
    let insts: Vec<_> = function.layout.blocks().flat_map(|block| function.layout.block_insts(block)).collect();
    for inst in insts {
        let location = function.srcloc(inst);
        let site = if location.is_default() { Site::FIRST } else { Site(location.bits()) };
        if let InstructionData::Binary { opcode: opcode @ Opcode::Imul, .. } = &mut function.dfg.insts[inst]
            && is_wanted_at(site)
        {
            *opcode = Opcode::Iadd;
        }
    }
}

/// Makes what `op` was lowered to at this site do something else. A probe before it may have the same site, so each
/// block is searched from its end.
pub fn change_operation(function: &mut Function, site: Site, op: BinaryOp) {
    let compares = op.is_comparison();
    let blocks: Vec<_> = function.layout.blocks().collect();
    for block in blocks {
        let insts = function.layout.block_insts(block).rev();
        let at_site: Vec<_> = insts.filter(|&inst| function.srcloc(inst) == SourceLoc::new(site.0)).collect();
        for inst in at_site {
            match &mut function.dfg.insts[inst] {
                InstructionData::IntCompare { cond, .. } if compares => *cond = cond.complement(),
                InstructionData::FloatCompare { cond, .. } if compares => *cond = cond.complement(),
                InstructionData::Binary { opcode, .. } if !compares => *opcode = mistaken_for(*opcode),
                _ => continue,
            }
            break;
        }
    }
}

/// Another operation on the same types.
fn mistaken_for(opcode: Opcode) -> Opcode {
    use Opcode::*;
    match opcode {
        Iadd => Isub,
        Isub | Imul => Iadd,
        Sdiv => Srem,
        Srem => Sdiv,
        Udiv => Urem,
        Urem => Udiv,
        Band | Bxor => Bor,
        Bor => Band,
        Ishl | Rotl => Ushr,
        Ushr | Sshr | Rotr => Ishl,
        Fadd => Fsub,
        Fsub | Fmul => Fadd,
        Fdiv | Fcopysign => Fmul,
        Fmin => Fmax,
        Fmax => Fmin,
        other => other,
    }
}

pub fn drop_barriers(graph: &mut Graph, block: Block) {
    let insts: Vec<Inst> = graph.insts_in(block).collect();
    for inst in insts {
        if let Op::Barrier(_) = graph[inst].op {
            graph.remove(inst);
        }
    }
}

/// Empties the map of each safepoint whose call `is_wanted_at`, by an offset within that. To drop a single slot would
/// often do no harm, since it may hold null or an object that seldom moves.
pub fn drop_live_slots(maps: &mut StackMaps, is_wanted_at: impl Fn(u32) -> bool) {
    for safepoint in &mut maps.safepoints {
        if is_wanted_at(safepoint.return_offset - 1) {
            safepoint.slots.clear();
        }
    }
}
