//! Which registers the collector must look at, wherever a method may be when it runs.
//!
//! Such a place is a *safepoint*: a call or an allocation. Its *roots* are the registers of traced types that are live
//! across it. A dead one is left out, since it would keep garbage alive.
//!
//! ```text
//!                                       roots
//!     a = struct.new Node, 1, null      none: `a` has no value yet
//!     b = struct.new Node, 2, a         `a`, which is stored only after the allocation
//!     call show(a)                      `b`. Now it is up to `show` to keep `a`
//!     ret b
//! ```
//!
//! The interpreter and the baseline compiler go by this. A hot body has values instead of registers, and its own analysis.

use crate::{Bci, Block, Inst, Liveness, Reg, Verified, registers_live_across};
use fixedbitset::FixedBitSet;
use std::collections::HashMap;

/// What the analysis may spend on each instruction, in words of sets and in entries of lists.
const BUDGET_PER_INSTRUCTION: usize = 200;

pub struct Roots {
    /// Every register that is a root anywhere, or live from one block to another. In order.
    pub candidates: Vec<Reg>,
    /// It is missing if it would cost too much. Then every candidate is a root everywhere.
    exact: Option<Exact>,
}

struct Exact {
    liveness: Liveness,
    at_safepoints: HashMap<Bci, Vec<Reg>>,
}

impl Roots {
    pub fn new(code: &Verified) -> Roots {
        if code.traced_registers().is_empty() {
            return Roots { candidates: Vec::new(), exact: None };
        }
        let flow = code.flow();
        let mut crossing = registers_live_across(code, flow, |bci| code.inst(bci).effects().may_collect);
        for inst in code.insts.iter().filter(|inst| inst.keeps_operands()) {
            inst.for_each_use(|reg| crossing.insert(reg.index()));
        }
        let mut candidates = code.traced_registers().to_vec();
        candidates.retain(|reg| crossing.contains(reg.index()));
        Roots { exact: Exact::new(code, &candidates), candidates }
    }

    /// If not, each candidate must hold a valid reference all the time.
    pub fn are_exact(&self) -> bool {
        self.exact.is_some()
    }

    /// In order.
    pub fn at(&self, safepoint: Bci) -> &[Reg] {
        match &self.exact {
            Some(exact) => exact.at_safepoints.get(&safepoint).map_or(&[], Vec::as_slice),
            None => &self.candidates,
        }
    }

    /// The traced registers that hold a value just before any instruction, in order.
    pub fn before(&self, code: &Verified, wanted: Bci) -> Vec<Reg> {
        let mut live = self.candidates.clone();
        if let Some(Exact { liveness, .. }) = &self.exact {
            let flow = code.flow();
            liveness.walk(code, flow, flow.block_of(wanted), |bci, _, across| {
                if bci == wanted {
                    live = list(across, &self.candidates);
                }
            });
        }
        add_operands(code, code.inst(wanted), &mut live);
        live
    }
}

impl Exact {
    fn new(code: &Verified, candidates: &[Reg]) -> Option<Exact> {
        let flow = code.flow();
        let mut budget = BUDGET_PER_INSTRUCTION * code.weight();
        let cost_of_round = code.weight() * (1 + candidates.len() / 512);
        budget = budget.checked_sub(flow.blocks().len() * candidates.len().div_ceil(64))?;
        let blocks: Vec<Block> = flow.blocks().collect();
        let liveness: Liveness = Liveness::new(code, flow, &blocks, candidates, budget / cost_of_round)?;

        let mut at_safepoints = HashMap::new();
        for block in blocks {
            liveness.walk(code, flow, block, |bci, inst, across| {
                if inst.effects().may_collect && budget > 0 {
                    let mut roots = list(across, candidates);
                    if inst.keeps_operands() {
                        add_operands(code, inst, &mut roots);
                    }
                    budget = budget.saturating_sub(roots.len());
                    at_safepoints.insert(bci, roots);
                }
            });
        }
        if budget > 0 { Some(Exact { liveness, at_safepoints }) } else { None }
    }
}

fn list(set: &FixedBitSet, candidates: &[Reg]) -> Vec<Reg> {
    set.ones().map(|bit| candidates[bit]).collect()
}

fn add_operands(code: &Verified, inst: &Inst, roots: &mut Vec<Reg>) {
    inst.for_each_use(|reg| {
        if code.regs[reg.index()].is_traced() {
            roots.push(reg);
        }
    });
    roots.sort_unstable();
    roots.dedup();
}
