//! Mends the source locations after Cranelift's optimiser, which gives none to the instructions that it copies or makes.
//!
//! It puts only an equal value in place of an operand. So an instruction that has come through tells what its new
//! operands stand for:
//!
//! ```text
//!   before                          after
//!   @0003  v2 = imul v1, 8                 v7 = ishl v1, 3       stands for v2, and so is of @0003
//!   @0004  store v2, v0             @0004  store v7, v0
//! ```
//!
//! Where that leaves a doubt, an instruction stays without a location.

use crate::locations::site_of;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{DataFlowGraph, Function, Inst, InstructionData, Opcode, SourceLoc, Value};

const CONSTANTS: [Opcode; 5] = [Opcode::Iconst, Opcode::F32const, Opcode::F64const, Opcode::Vconst, Opcode::StackAddr];

/// How many instructions a rewrite may take out between a value and its user, as in `uextend (ireduce x)`.
const REWRITE_DEPTH: u32 = 2;

/// `before` is the function's graph as it was lowered. Instructions that are gone still have their locations.
pub fn relink(function: &mut Function, before: &DataFlowGraph) {
    // For a copy, the instruction that it was made from.
    let mut originals: SecondaryMap<Inst, Option<Inst>> = SecondaryMap::new();
    // Backwards, since a user comes after what it uses.
    let mut cursor = FuncCursor::new(function);
    while cursor.prev_block().is_some() {
        let mut next_site = None;
        while let Some(inst) = cursor.prev_inst() {
            let site = site_of(cursor.func, inst);
            if is_constant(&cursor.func.dfg, inst) {
                // Equal constants are merged and moved to a user, so the location may be that of another user.
                if site != next_site {
                    cursor.func.set_srcloc(inst, SourceLoc::default());
                }
                continue;
            }
            next_site = site;
            let original = if before.inst_is_valid(inst) { Some(inst) } else { originals[inst] };
            if let Some(original) = original {
                link_operands(cursor.func, inst, original, before, &mut originals);
            }
        }
    }
}

fn link_operands(
    function: &mut Function,
    inst: Inst,
    original: Inst,
    before: &DataFlowGraph,
    originals: &mut SecondaryMap<Inst, Option<Inst>>,
) {
    if function.dfg.inst_values(inst).count() != before.inst_values(original).count() {
        return;
    }
    let mut links = Vec::new();
    for (new, old) in function.dfg.inst_values(inst).zip(before.inst_values(original)) {
        let Some((new, old)) = producer(&function.dfg, new).zip(producer(before, old)) else { continue };
        if before.inst_is_valid(new) || is_constant(&function.dfg, new) || site_of(function, new).is_some() {
            continue;
        }
        if is_copy(&function.dfg, new, before, old) {
            originals[new] = Some(old);
            links.push((new, old));
        } else if is_rewrite(function.dfg.insts[new].opcode(), before, old) {
            links.push((new, old));
        }
    }
    for (new, old) in links {
        function.set_srcloc(new, function.srcloc(old));
    }
}

/// Whether two instructions of equal value have the same operation and the same constants.
fn is_copy(dfg: &DataFlowGraph, new: Inst, before: &DataFlowGraph, old: Inst) -> bool {
    let new_constants = dfg.inst_values(new).map(|value| constant(dfg, value));
    let old_constants = before.inst_values(old).map(|value| constant(before, value));
    dfg.insts[new].opcode() == before.insts[old].opcode() && new_constants.eq(old_constants)
}

/// Whether an instruction with this opcode does the work of `old`. Otherwise `old` may have been needless, and this the
/// copy of an earlier one: of one of its operands, or of what a load would have found.
fn is_rewrite(opcode: Opcode, before: &DataFlowGraph, old: Inst) -> bool {
    !before.insts[old].opcode().can_load() && !has_operand_from(opcode, before, old, REWRITE_DEPTH)
}

fn has_operand_from(opcode: Opcode, dfg: &DataFlowGraph, inst: Inst, depth: u32) -> bool {
    let mut operands = dfg.inst_values(inst).filter_map(|value| producer(dfg, value));
    depth > 0
        && operands
            .any(|operand| dfg.insts[operand].opcode() == opcode || has_operand_from(opcode, dfg, operand, depth - 1))
}

fn producer(dfg: &DataFlowGraph, value: Value) -> Option<Inst> {
    dfg.value_def(dfg.resolve_aliases(value)).inst()
}

fn is_constant(dfg: &DataFlowGraph, inst: Inst) -> bool {
    CONSTANTS.contains(&dfg.insts[inst].opcode())
}

fn constant(dfg: &DataFlowGraph, value: Value) -> Option<InstructionData> {
    let inst = producer(dfg, value)?;
    if is_constant(dfg, inst) { Some(dfg.insts[inst]) } else { None }
}
