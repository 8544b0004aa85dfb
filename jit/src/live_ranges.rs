//! Bounds the register allocator's work, which grows with the number of values times the blocks that each is live in.
//!
//! The IR's builder bounds that for the program's own registers. But Cranelift's optimiser makes values live longer, when
//! it keeps a result for a later use or hoists one out of a loop:
//!
//! ```text
//!   t = mul i, 3                                t = mul i, 3
//!   ... a thousand blocks ...         -->       ... in each of which t is now live ...
//!   u = mul i, 3                                u is t
//! ```
//!
//! So what the optimiser has made is measured against the same budget. If it is over, the body is made without it.

use crate::request::Request;
use cranelift_codegen::Context;
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Value, ValueDef};

/// What a trace says of such a body.
pub const NOT_USED: &str = "; not used: it keeps more values live than `frugal-live` allows\n";

/// Takes time in proportion to the budget, at most.
pub fn are_too_long(clif: &Context, request: &Request) -> bool {
    let function = &clif.func;
    let budget = request.options.passes.live_budget(&request.root().code);
    let most_possible = function.dfg.num_values() as u64 * function.dfg.num_blocks() as u64;
    if most_possible <= budget {
        return false;
    }

    // A value is live from each use back to its definition. Values come one after the other, so it is enough for a
    // block to remember the last one that was found live in it.
    let mut last_live: SecondaryMap<Block, Option<Value>> = SecondaryMap::new();
    let mut pending = Vec::new();
    let mut count = 0;
    for (value, user) in uses_in_other_blocks(function) {
        let home = home_of(function, value);
        pending.push(user);
        while let Some(block) = pending.pop() {
            if Some(block) == home || last_live[block] == Some(value) {
                continue;
            }
            last_live[block] = Some(value);
            pending.extend(clif.cfg.pred_iter(block).map(|predecessor| predecessor.block));
            count += 1;
        }
        if count > budget {
            return true;
        }
    }
    false
}

/// In order of value.
fn uses_in_other_blocks(function: &Function) -> Vec<(Value, Block)> {
    let mut uses = Vec::new();
    for block in function.layout.blocks() {
        let values = function.layout.block_insts(block).flat_map(|inst| function.dfg.inst_values(inst));
        for value in values {
            if home_of(function, value) != Some(block) {
                uses.push((value, block));
            }
        }
    }
    uses.sort_unstable();
    uses
}

fn home_of(function: &Function, value: Value) -> Option<Block> {
    match function.dfg.value_def(value) {
        ValueDef::Result(inst, _) => function.layout.inst_block(inst),
        ValueDef::Param(block, _) => Some(block),
        ValueDef::Union(..) => None,
    }
}
