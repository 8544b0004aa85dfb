//! Code that is not the program's: profile counters, method events, and planted faults.

use super::{Generator, INJECTED};
use crate::fault::{Kind, Miscompile, Place};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, SourceLoc, TrapCode, Value, types};
use reprise_abi::{CALLS, Cell, Helper, Level, TARGET_WAYS, offset};
use std::mem::offset_of;

impl Generator<'_> {
    fn method_number(&mut self) -> Value {
        self.int32(self.request.method_number(self.frame.analysis.unit.method).0)
    }

    pub(super) fn load_counters(&mut self) {
        if self.request.level == Level::Profiling {
            let cell = offset::cell(self.request.method_number(self.frame.analysis.unit.method).into());
            self.frame.counters = Some(self.read_state(types::I64, cell + offset_of!(Cell, profile) as i32));
        }
    }

    fn increment(&mut self, base: Value, counter: u32) -> Value {
        let count = self.builder.ins().load(types::I32, self.regions.state, base, 4 * counter as i32);
        let count = self.builder.ins().iadd_imm_u(count, 1);
        self.builder.ins().store(self.regions.state, count, base, 4 * counter as i32);
        count
    }

    pub(super) fn count_call(&mut self) {
        self.load_counters();
        let Some(counters) = self.frame.counters else { return };
        let calls = self.increment(counters, CALLS);
        let phase = self.builder.ins().urem_imm_u(calls, i64::from(self.request.options.profiling_period.max(1)));
        let due = self.builder.ins().icmp_imm_u(IntCC::Equal, phase, 0);
        self.rarely(due, |this| {
            let args = [this.method_number(), this.int32(CALLS)];
            this.call_helper(Helper::Tick, &args, None);
            true
        });
    }

    /// Counts in the current instruction's first counter, or in the one `index` further on.
    pub(super) fn count(&mut self, index: Option<Value>) {
        let Some(counters) = self.frame.counters else { return };
        let base = index.map_or(counters, |index| self.element(counters, index, size_of::<u32>()));
        self.increment(base, self.frame.analysis.layout.first(self.frame.bci));
    }

    pub(super) fn count_target(&mut self, reference: Value) {
        let Some(counters) = self.frame.counters else { return };
        let way = self.builder.ins().urem_imm_u(reference, i64::from(TARGET_WAYS));
        let (way, first) =
            (self.element(counters, way, size_of::<[u32; 2]>()), self.frame.analysis.layout.first(self.frame.bci));
        self.builder.ins().store(self.regions.state, reference, way, 4 * first as i32);
        self.increment(way, first + 1);
    }

    /// Reports an entry or an exit: always if the method is traced, and otherwise while hooks are attached.
    pub(super) fn event(&mut self, helper: Helper, values: &[Value]) {
        let report = |this: &mut Self| {
            this.hand_over(values, 0);
            let method = this.method_number();
            this.call_helper(helper, &[method], None);
            true
        };
        if self.frame.analysis.unit.marks.traced {
            report(self);
        } else if self.request.hooks {
            let attached = self.read_state(types::I32, offset::HOOKS);
            self.rarely(attached, report);
        }
    }

    pub(super) fn plant_fault(&mut self) {
        let faults = &self.frame.analysis.unit.marks.faults;
        let takes_over = self.request.osr.is_some() && self.callers.is_empty();
        let here = faults.iter().find(|fault| fault.place == Place::Body || fault.place == Place::Osr && takes_over);
        let Some(kind) = here.map(|fault| fault.kind) else { return };
        let countdown = self.read_state(types::I64, offset::FAULT_COUNTDOWN);
        let countdown = self.builder.ins().iadd_imm_s(countdown, -1);
        self.write_state(offset::FAULT_COUNTDOWN, countdown);
        let due = self.builder.ins().icmp_imm_u(IntCC::Equal, countdown, 0);
        self.rarely(due, |this| this.strike(kind));
    }

    /// Returns whether the block is still open.
    fn strike(&mut self, kind: Kind) -> bool {
        let address = self.read_state(types::I64, offset::FAULT_ADDRESS);
        match kind {
            Kind::Segv | Kind::Bus => _ = self.builder.ins().store(self.regions.state, address, address, 0),
            Kind::Trap => _ = self.builder.ins().debugtrap(),
            // No trap of the program has this code.
            Kind::Ill => _ = self.builder.ins().trap(TrapCode::unwrap_user(200)),
            Kind::Fpe => {
                // The address is positive, which the optimiser cannot know. So this is the least integer over -1.
                let negative = self.builder.ins().ineg(address);
                let minus_one = self.builder.ins().sshr_imm_u(negative, 63);
                let least = self.builder.ins().ishl_imm_u(minus_one, 63);
                self.builder.set_srcloc(SourceLoc::new(self.builder.srcloc().bits() | INJECTED));
                self.builder.ins().sdiv(least, minus_one);
                self.locate(self.frame.bci);
            }
            Kind::Abort | Kind::Panic | Kind::StackOverflow | Kind::Heap | Kind::Hang => {
                let kind = self.int32(kind as u32);
                self.call_helper(Helper::Strike, &[kind], None);
            }
        }
        kind != Kind::Ill
    }

    pub(super) fn miscompiles(&self, how: Miscompile) -> bool {
        self.frame.analysis.unit.marks.miscompile == Some(how)
    }

    pub(super) fn spoil_first_integer(&mut self, values: &mut [Value]) {
        if let Some(value) = values.iter_mut().find(|value| self.type_of(**value).is_int()) {
            *value = self.builder.ins().iadd_imm_u(*value, 1);
        }
    }

    pub(super) fn swap_two_alike(&self, values: &mut [Value]) {
        let mut pairs = (0..values.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        if let Some((first, second)) =
            pairs.find(|&(first, second)| self.type_of(values[first]) == self.type_of(values[second]))
        {
            values.swap(first, second);
        }
    }
}
