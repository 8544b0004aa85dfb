//! Code that is not the program's: reports of entry and exit, stress, counts of operations, and injected crashes.

use super::Lowering;
use crate::fault::Kind;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use reprise_abi::{Helper, offset};
use reprise_bytecode::MethodId;
use reprise_ir::Probe;

impl Lowering<'_> {
    /// Returns its result, if it has one.
    pub(super) fn probe(&mut self, probe: Probe, args: &[clif::Value]) -> Option<clif::Value> {
        match probe {
            Probe::Enter { method, traced } => self.report(Helper::MethodEnter, method, traced, args),
            Probe::Exit { method, traced } => self.report(Helper::MethodExit, method, traced, args),
            Probe::Replaced { method, traced } => self.report(Helper::MethodReplaced, method, traced, args),
            Probe::CountOperations(count) => self.count_operations(count),
            Probe::StressDue { period } => {
                let chances = self.add_to_context(offset::STRESS, 1);
                let rest = self.builder.ins().urem_imm_u(chances, i64::from(period));
                let due = self.builder.ins().icmp_imm_u(IntCC::Equal, rest, 0);
                return Some(self.builder.ins().uextend(types::I32, due));
            }
            Probe::Crash(kind) => {
                let countdown = self.add_to_context(offset::FAULT_COUNTDOWN, -1);
                let due = self.builder.ins().icmp_imm_u(IntCC::Equal, countdown, 0);
                self.rarely(due, |this| this.crash(Kind::from_repr(kind).expect("it was made from a kind")));
            }
        }
        None
    }

    fn count_operations(&mut self, count: u32) {
        let options = self.request.options;
        if options.backend.count_operations {
            self.add_to_context(offset::OPERATIONS, count.into());
        }
        if let Some(counter) = options.backend.body_counter.0 {
            self.add_to_context(offset::body_counter(counter), count.into());
        }
    }

    /// Runs what `rare` generates, out of line, if `condition` is not zero.
    fn rarely(&mut self, condition: clif::Value, rare: impl FnOnce(&mut Self)) {
        let was_cold = self.is_cold();
        let aside = self.builder.create_block();
        let onward = self.builder.create_block();
        self.builder.ins().brif(condition, aside, &[], onward, &[]);
        self.begin(aside, true);
        rare(self);
        self.builder.ins().jump(onward, &[]);
        self.begin(onward, was_cold);
    }

    /// Returns the new value.
    fn add_to_context(&mut self, offset: i32, amount: i64) -> clif::Value {
        let old = self.read_context(types::I64, offset);
        let new = self.builder.ins().iadd_imm_s(old, amount);
        self.write_context(offset, new);
        new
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

    fn crash(&mut self, kind: Kind) {
        let address = self.read_context(types::I64, offset::FAULT_ADDRESS);
        let needs_runtime = kind == Kind::Fpe && !self.request.target.architecture.isa().division_faults;
        if needs_runtime || !kind.emit(&mut self.builder, address, self.regions.state) {
            let kind = self.int32(kind as u32);
            self.call_helper(Helper::Strike, &[kind], None);
        }
    }
}
