//! The instructions that end a block.

use super::Lowering;
use crate::body::{Exit, ExitFrame};
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, InstructionData, JumpTableData, Opcode};
use reprise_abi::{Helper, Site};
use reprise_ir::{Edge, ExitReason, Inst, Value};

impl<'a> Lowering<'a> {
    pub(super) fn edges(&self, end: Inst) -> &'a [Edge] {
        self.graph.edges(self.graph.block_of(end))
    }

    fn edge_args(&mut self, edge: &Edge) -> Vec<BlockArg> {
        edge.args.iter().map(|&arg| self.value(arg).into()).collect()
    }

    pub(super) fn jump(&mut self, edge: &Edge) {
        let args = self.edge_args(edge);
        let to = self.label(edge.to);
        self.builder.ins().jump(to, &args);
    }

    /// Cranelift lays out a branch's second target straight after it, as our IR asks.
    pub(super) fn branch(&mut self, end: Inst, when: bool, condition: clif::Value) {
        let [away, onward] = self.edges(end) else { unreachable!("a branch has two edges") };
        let condition = self.condition(condition);
        let goes_away = if when { condition } else { self.negated(condition) };
        let away_args = self.edge_args(away);
        let onward_args = self.edge_args(onward);
        let away = self.label(away.to);
        let onward = self.label(onward.to);
        self.builder.ins().brif(goes_away, away, &away_args, onward, &onward_args);
    }

    /// A value that is only tested against zero. A comparison is taken as it is, not widened.
    pub(super) fn condition(&mut self, value: clif::Value) -> clif::Value {
        match self.producer(value) {
            Some(InstructionData::Unary { opcode: Opcode::Uextend, arg }) => arg,
            _ => value,
        }
    }

    fn negated(&mut self, condition: clif::Value) -> clif::Value {
        match self.producer(condition) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => {
                self.builder.ins().icmp(cond.complement(), a, b)
            }
            Some(InstructionData::FloatCompare { cond, args: [a, b], .. }) => {
                self.builder.ins().fcmp(cond.complement(), a, b)
            }
            _ => self.builder.ins().icmp_imm_u(IntCC::Equal, condition, 0),
        }
    }

    pub(super) fn switch(&mut self, end: Inst, index: clif::Value) {
        let mut cases = Vec::new();
        for edge in self.edges(end) {
            let args = self.edge_args(edge);
            let to = self.label(edge.to);
            cases.push(self.builder.func.dfg.block_call(to, &args));
        }
        let default = cases.pop().expect("a switch has an edge");
        let table = self.builder.create_jump_table(JumpTableData::new(default, &cases));
        self.builder.ins().br_table(index, table);
    }

    pub(super) fn ret(&mut self, results: &[clif::Value]) {
        let in_register = self.hand_over(results, 1);
        self.builder.ins().return_(&in_register);
    }

    /// Puts the live values in the transfer slots, outermost frame first, and calls the runtime. That lets the
    /// interpreter run those frames to their end, and this body returns what they give.
    pub(super) fn deoptimise(&mut self, end: Inst, reason: ExitReason, counter: Option<u32>) {
        let graph = self.graph;
        let state = graph[end].state.expect("a deopt has a frame state");
        let mut frames = Vec::new();
        let mut values: Vec<Value> = Vec::new();
        for frame in Vec::from_iter(graph.frames(state)).into_iter().rev() {
            let live = frame.live.iter().map(|&(reg, _)| reg).collect();
            frames.push(ExitFrame { method: self.request.method_number(frame.method), bci: frame.bci, live });
            values.extend(frame.live.iter().map(|&(_, value)| value));
        }
        let values = self.values(&values);
        self.hand_over(&values, 0);

        let outermost_site = Site::in_root(frames[0].bci);
        let index = self.int32(self.exits.len() as u32);
        self.exits.push(Exit { reason, frames, counter });
        let result_type = self.builder.func.signature.returns.first().map(|result| result.value_type);
        let result = self.call_helper(Helper::Deopt, &[index], result_type);
        // By now the inlined methods have returned.
        self.locate(outermost_site);
        self.return_from_interpreter(result);
    }
}
