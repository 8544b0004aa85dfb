//! The instructions that end a block.

use super::{Frame, Generator};
use crate::ExitReason;
use crate::fault::Miscompile;
use crate::plan::Fate;
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, Value};
use reprise_abi::Helper;
use reprise_bytecode::{Bci, Block, Operand};

impl Generator<'_> {
    pub(super) fn jump(&mut self, block: Block) {
        let label = self.label(block);
        self.builder.ins().jump(label, &[]);
    }

    pub(super) fn branch(&mut self, cond: Operand, when: bool, target: Bci) {
        let flow = &self.frame.analysis.flow;
        let (cond, mut ways) = (self.condition(cond), [flow.block_of(target), flow.block_of(self.frame.bci + 1)]);
        if self.frame.counters.is_some() {
            let not_taken = self.builder.ins().icmp_imm_u(if when { IntCC::Equal } else { IntCC::NotEqual }, cond, 0);
            self.count(Some(not_taken));
        }
        let pruned = |way: &Block| matches!(self.frame.scope.fates[*way], Fate::Pruned(_));
        if let Some(guard) = ways.iter().position(pruned).filter(|_| self.miscompiles(Miscompile::Guard)) {
            ways[guard] = ways[1 - guard];
        }
        // Cranelift lays out a branch's second target straight after it.
        let follows_taken = self.request.options.order_blocks && self.frame.analysis.is_mostly_taken(self.frame.bci);
        let [taken, not_taken] = ways.map(|way| self.label(way));
        let (away, onward) = if follows_taken { (not_taken, taken) } else { (taken, not_taken) };
        let cond = if when == follows_taken { self.negated(cond) } else { cond };
        self.builder.ins().brif(cond, away, &[], onward, &[]);
    }

    fn negated(&mut self, cond: Value) -> Value {
        let dfg = &self.builder.func.dfg;
        match dfg.value_def(cond).inst().map(|inst| dfg.insts[inst]) {
            Some(ir::InstructionData::IntCompare { cond, args: [a, b], .. }) => {
                self.builder.ins().icmp(cond.complement(), a, b)
            }
            Some(ir::InstructionData::FloatCompare { cond, args: [a, b], .. }) => {
                self.builder.ins().fcmp(cond.complement(), a, b)
            }
            _ => self.builder.ins().icmp_imm_u(IntCC::Equal, cond, 0),
        }
    }

    pub(super) fn switch(&mut self, index: Operand, targets: &[Bci]) {
        let Frame { scope, analysis, bci, .. } = self.frame;
        let index = self.value(index);
        if self.frame.counters.is_some() {
            let last = self.int32(targets.len() as u32 - 1);
            let entry = self.builder.ins().umin(index, last);
            self.count(Some(entry));
        }
        let guard = scope.pruned_cases.contains(&bci).then(|| self.builder.create_block());
        let mut cases: Vec<ir::BlockCall> = Vec::with_capacity(targets.len());
        for block in targets.iter().map(|&target| analysis.flow.block_of(target)) {
            let label = guard.filter(|_| analysis.counts[block] == 0).unwrap_or_else(|| self.label(block));
            cases.push(self.builder.func.dfg.block_call(label, &[]));
        }
        let default = cases.pop().expect("the verifier demands a target");
        let table = self.builder.create_jump_table(ir::JumpTableData::new(default, &cases));
        self.builder.ins().br_table(index, table);
        if let Some(guard) = guard {
            self.begin_cold(guard);
            self.deoptimise(ExitReason::UnseenCase, None);
        }
    }

    pub(super) fn ret(&mut self, operands: &[Operand]) {
        let mut values = self.values(operands);
        if self.miscompiles(Miscompile::Ilgen) {
            self.spoil_first_integer(&mut values);
        }
        self.event(Helper::MethodExit, &values);
        match self.frame.continuation {
            Some(continuation) => self.jump_with(continuation, &values),
            None => {
                let first = self.hand_over(&values, 1);
                self.builder.ins().return_(&first);
            }
        }
    }
}
