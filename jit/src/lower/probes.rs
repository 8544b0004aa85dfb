//! Code that is not the program's: counters, reports of entry and exit, and injected crashes.

use super::Lowering;
use crate::fault::Kind;
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use reprise_abi::{CALLS, Cell, Helper, MISSED, TARGET_WAYS, offset};
use reprise_bytecode::MethodId;
use reprise_ir::Probe;
use std::mem::offset_of;

impl Lowering<'_> {
    /// Returns its result, if it has one.
    pub(super) fn probe(&mut self, probe: Probe, args: &[clif::Value]) -> Option<clif::Value> {
        match probe {
            Probe::Enter { method, traced } => self.report(Helper::MethodEnter, method, traced, args),
            Probe::Exit { method, traced } => self.report(Helper::MethodExit, method, traced, args),
            Probe::Replaced { method, traced } => self.report(Helper::MethodReplaced, method, traced, args),
            Probe::CountCall { period } => self.count_call(period),
            Probe::CountEdge { first } => {
                let counters = self.counters();
                let shifted = self.element(counters, args[0], size_of::<u32>());
                self.increment(shifted, first);
            }
            Probe::CountTarget { first } => self.count_target(first, args[0]),
            Probe::CountOperations(count) => _ = self.add_to_context(offset::OPERATIONS, count.into()),
            Probe::StressDue { period } => {
                let chances = self.add_to_context(offset::STRESS, 1);
                let due = self.is_multiple(chances, period);
                return Some(self.cursor.ins().uextend(types::I32, due));
            }
            Probe::Crash(kind) => {
                let countdown = self.add_to_context(offset::FAULT_COUNTDOWN, -1);
                let due = self.cursor.ins().icmp_imm_u(IntCC::Equal, countdown, 0);
                self.rarely(due, |this| this.crash(Kind::from_repr(kind).expect("it was made from a kind")));
            }
        }
        None
    }

    /// Runs what `rare` generates, out of line, if `condition` is not zero.
    fn rarely(&mut self, condition: clif::Value, rare: impl FnOnce(&mut Self)) {
        let was_cold = self.cursor.current_block().is_some_and(|block| self.cursor.func.layout.is_cold(block));
        let aside = self.cursor.func.dfg.make_block();
        let onward = self.cursor.func.dfg.make_block();
        self.cursor.ins().brif(condition, aside, &[], onward, &[]);
        self.begin(aside, true);
        rare(self);
        self.cursor.ins().jump(onward, &[]);
        self.begin(onward, was_cold);
    }

    /// Returns the new value.
    fn add_to_context(&mut self, offset: i32, amount: i64) -> clif::Value {
        let old = self.read_context(types::I64, offset);
        let new = self.cursor.ins().iadd_imm_s(old, amount);
        self.write_context(offset, new);
        new
    }

    fn is_multiple(&mut self, count: clif::Value, period: u32) -> clif::Value {
        let rest = self.cursor.ins().urem_imm_u(count, i64::from(period));
        self.cursor.ins().icmp_imm_u(IntCC::Equal, rest, 0)
    }

    fn report(&mut self, helper: Helper, method: MethodId, traced: bool, values: &[clif::Value]) {
        let report = |this: &mut Self| {
            this.hand_over(values, 0);
            let method = this.int32(this.request.method_number(method).0);
            this.call_helper(helper, &[method], None);
        };
        if traced {
            report(self);
        } else {
            let hooks_are_attached = self.read_context(types::I32, offset::HOOKS);
            self.rarely(hooks_are_attached, report);
        }
    }

    fn own_number(&self) -> MethodId {
        self.request.method_number(self.request.root().method)
    }

    /// The address of the compiled method's profile.
    fn counters(&mut self) -> clif::Value {
        let field = offset::cell(self.own_number().into()) + offset_of!(Cell, profile) as i32;
        let ctx = self.ctx();
        self.cursor.ins().load(types::I64, self.regions.links, ctx, field)
    }

    fn read_counter(&mut self, counters: clif::Value, index: u32) -> clif::Value {
        self.cursor.ins().load(types::I32, self.regions.state, counters, 4 * index as i32)
    }

    fn write_counter(&mut self, counters: clif::Value, index: u32, value: clif::Value) {
        self.cursor.ins().store(self.regions.state, value, counters, 4 * index as i32);
    }

    /// Returns the new count.
    fn increment(&mut self, counters: clif::Value, index: u32) -> clif::Value {
        let old = self.read_counter(counters, index);
        let new = self.cursor.ins().iadd_imm_u(old, 1);
        self.write_counter(counters, index, new);
        new
    }

    fn count_call(&mut self, period: u32) {
        let counters = self.counters();
        let calls = self.increment(counters, CALLS);
        let due = self.is_multiple(calls, period);
        self.rarely(due, |this| {
            let method = this.int32(this.own_number().0);
            let counter = this.int32(CALLS);
            this.call_helper(Helper::Tick, &[method, counter], None);
        });
    }

    /// As the interpreter does it. `reprise_abi::ProfileLayout` has the picture.
    fn count_target(&mut self, first: u32, reference: clif::Value) {
        let counters = self.counters();
        let way = self.cursor.ins().urem_imm_u(reference, i64::from(TARGET_WAYS));
        let way = self.element(counters, way, size_of::<[u32; 2]>());
        let holder = self.read_counter(way, first);
        self.write_counter(way, first, reference);
        self.increment(way, first + 1);

        let was_held = self.cursor.ins().icmp_imm_u(IntCC::NotEqual, holder, 0);
        let by_another = self.cursor.ins().icmp(IntCC::NotEqual, holder, reference);
        let missed = self.cursor.ins().band(was_held, by_another);
        let missed = self.cursor.ins().uextend(types::I32, missed);
        let before = self.read_counter(counters, first + MISSED);
        let after = self.cursor.ins().iadd(before, missed);
        self.write_counter(counters, first + MISSED, after);
    }

    fn crash(&mut self, kind: Kind) {
        let address = self.read_context(types::I64, offset::FAULT_ADDRESS);
        if !kind.emit(&mut self.cursor, address, self.regions.state) {
            let kind = self.int32(kind as u32);
            self.call_helper(Helper::Strike, &[kind], None);
        }
    }
}
