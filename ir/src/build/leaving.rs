//! The ways to leave a method other than `ret`: exceptions and tail calls.

use super::Builder;
use crate::entities::Inst;
use crate::graph::{Edge, FrameState, Values};
use crate::op::{ExitReason, Op, Probe};
use reprise_bytecode::{self as bytecode, Call, Callee, Operand};

impl Builder<'_> {
    /// Completes a call, a `throw` or a `catch`, which has become `inst`.
    pub(super) fn finish_throwing(&mut self, bytecode: &bytecode::Inst, inst: Inst) {
        let has_handler = bytecode.handler().is_some();
        if has_handler {
            self.branch_to_handler();
        }
        self.assign_results(bytecode.defs(), inst);
        if !bytecode.falls_through() {
            self.graph.end(self.block, Op::Unreachable, &[], self.site(), Vec::new());
        } else if has_handler {
            let edge = self.edge(0, self.method.flow.block_of(self.bci.next()), None);
            self.graph.end(self.block, Op::Jump, &[], self.site(), vec![edge]);
        }
    }

    /// Ends the block, before any result is assigned, and goes on in a new one for the case that nothing is thrown.
    fn branch_to_handler(&mut self) {
        let method = self.method;
        let mut ways = method.ways(method.flow.block_of(self.bci));
        let handler = ways.next().expect("the handler is the first way");
        let thrown = self.edge(0, handler.to, handler.counter);

        let counter = ways.next().and_then(|way| way.counter);
        let count = counter.map_or(0, |counter| method.counter(counter));
        let frequency = method.has_profile().then_some(count as f64 * self.scale);
        let onward = self.graph.add_block(frequency);
        let not_thrown = Edge { counter, ..Edge::new(onward, &[], frequency) };

        self.graph.end(self.block, Op::IfThrew, &[], self.site(), vec![thrown, not_thrown]);
        self.block = onward;
        self.blocks.push(onward);
    }

    pub(super) fn tail_call(&mut self, call: &Call, plain_op: Op, mut args: Values) {
        if self.caller.is_none() && self.graph.osr.is_some() {
            return self.leave_call_to_interpreter(&args);
        }
        if self.reports {
            let unit = &self.method.unit;
            self.emit(Op::Probe(Probe::Replaced { method: unit.method, traced: unit.traced }), &[]);
        }
        self.look_up(call.callee, &mut args);
        let tail_op = match call.callee {
            Callee::Direct(method) => Op::TailCall(method),
            Callee::Indirect { signature, .. } | Callee::Reference { signature, .. } => Op::TailCallRef(signature),
        };
        let Some(caller) = self.caller else { return self.end(tail_op, &args) };

        // An inlined method has no frame to give up. Its tail call is an ordinary call that its caller makes.
        let inst = self.graph.append(self.block, plain_op, &args, caller);
        self.graph[inst].state = self.outer;
        let results: Values = self.graph.results(inst).collect();
        self.graph.end(self.block, Op::Return, &results, caller, Vec::new());
    }

    /// Nothing is live at a tail call but its operands, so its frame state needs no analysis.
    fn leave_call_to_interpreter(&mut self, args: &Values) {
        let mut operands = Vec::new();
        self.method.unit.code.insts[self.bci.index()].for_each_operand(|operand| operands.push(operand));
        let mut live = Vec::new();
        for (operand, &value) in operands.into_iter().zip(args) {
            if let Operand::Reg(reg) = operand {
                live.push((reg, value));
            }
        }
        live.sort_unstable_by_key(|&(reg, _)| reg);
        live.dedup_by_key(|&mut (reg, _)| reg);

        let state = self.graph.add_state(FrameState { method: self.method.id(), bci: self.bci, live, outer: None });
        self.end(Op::Deopt { reason: ExitReason::TailCall, counter: None }, &[]);
        let deopt = self.graph.last(self.block);
        self.graph[deopt].state = Some(state);
    }
}
