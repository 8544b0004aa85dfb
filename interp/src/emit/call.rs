//! Emits calls, and the beginning and the ends of a method.

use super::source::{Source, specialise, with_carrier};
use super::vector::HIGH;
use super::{Emitter, constant};
use crate::frames::slot_offset;
use crate::operands::Slot;
use crate::prepared::{Accumulated, ReturnPoint};
use crate::uops::{
    ByReference, Call, CallIndirect, CallSite, Enter, InTable, Lookup, Return, TailCall, TailCallIndirect,
};
use reprise_abi::heap::Range;
use reprise_abi::{CALLS, Helper, REGISTER_ARGS, offset};
use reprise_bytecode::{Builtin, CallKind, Callee, Operand, Reg, Type, meaning, shared_registers};

impl Emitter<'_> {
    pub(super) fn prologue(&mut self, params: usize) {
        // A register that is not shared between blocks is written before it is read, so it need not be cleared.
        // One that is traced always is: in an interpreted frame it holds a valid reference all the time.
        let mut shared = shared_registers(self.bytecode, self.flow);
        shared.extend(self.bytecode.traced_registers().iter().map(|reg| reg.index()));
        let first_to_clear = shared.ones().find(|&reg| reg >= params).unwrap_or(self.bytecode.regs.len());
        let end_to_clear = shared.maximum().map_or(0, |last| last + 1);
        let first_to_clear = self.bytecode.word_of(Reg::new(first_to_clear));
        let end_to_clear = self.bytecode.word_of(Reg::new(end_to_clear));
        self.code.push(Enter {
            frame_size: self.frame_size,
            method: self.method,
            first_to_clear: Slot::at(slot_offset(first_to_clear)),
            pairs_to_clear: end_to_clear.saturating_sub(first_to_clear).div_ceil(2) as u32,
            calls: self.counter(CALLS),
            tick_mask: self.instrumentation.tick_mask,
        });
        self.edges[CALLS as usize].weight = self.flow.range(0).len() as u32;

        if self.instrumentation.events {
            let params: Vec<Operand> = (0..params).map(|index| Operand::Reg(Reg::new(index))).collect();
            self.report(Helper::MethodEnter, &params);
        }
        if self.instrumentation.fault {
            self.call_helper(Helper::InterpFault, &[constant(self.method.0)]);
        }
    }

    pub(super) fn ret(&mut self, values: &[Operand]) {
        if self.instrumentation.events {
            self.report(Helper::MethodExit, values);
        }
        if let Some((&first, others)) = values.split_first() {
            if let Some(high) = self.high_word(first) {
                self.set_uop::<u64>(offset::transfer(1), high);
            }
            self.transfer_from(self.words(first), others);
        }
        // Without a result, whatever is in the accumulator will do.
        let ty = values.first().map_or(Type::I32, |&first| self.bytecode.type_of(first));
        let first_result = values.first().map_or(Source::Acc, |&first| self.source(first));
        with_carrier!(T = ty => specialise!(first_result: T => self.code.push(Return { first_result })));
        self.stack_was_checked();
    }

    pub(super) fn call(&mut self, call: &reprise_bytecode::Call) {
        if call.is_tail() && self.instrumentation.events {
            self.report(Helper::MethodReplaced, &[]);
        }
        let site = self.pass_arguments(0, &call.args);
        self.call_uop(call.callee, site, call.is_tail());
        self.after_call();
        self.return_points.push(ReturnPoint { bci: self.bci, offset: self.code.end() });
        self.take_results(&call.dsts);
        if let CallKind::Handled(_) = call.kind {
            self.count_no_exception();
        }
    }

    fn call_uop(&mut self, callee: Callee, site: CallSite, is_tail: bool) {
        match callee {
            Callee::Direct(method) => {
                let call = Call { cell: offset::cell(method.into()), site };
                if is_tail {
                    self.code.push(TailCall(call))
                } else {
                    self.code.push(call)
                };
            }
            Callee::Indirect { table, index, signature } => {
                let index = self.source(index);
                let table = offset::table(table);
                let signatures = Range::of(self.declared.signature_tree.subtypes(signature.0));
                specialise!(index: u32 => self.indirect_call_uop(InTable { index, table, signatures }, site, is_tail));
            }
            Callee::Reference { method, .. } => {
                let method = self.source(method);
                specialise!(method: u32 => self.indirect_call_uop(ByReference(method), site, is_tail));
            }
        }
    }

    fn indirect_call_uop(&mut self, lookup: impl Lookup, site: CallSite, is_tail: bool) {
        let call = CallIndirect { lookup, callees: self.buckets(self.layout.callees(self.bci)), site };
        if is_tail {
            self.code.push(TailCallIndirect(call));
        } else {
            self.code.push(call);
        }
    }

    /// The items that a builtin names are its last two arguments in registers.
    pub(super) fn builtin(&mut self, op: Builtin, items: [u32; 2], dst: Option<Reg>, args: &[Operand]) {
        let first_item = REGISTER_ARGS - items.len();
        for (index, &item) in items[..op.names().len()].iter().enumerate() {
            self.pass_argument(first_item + index, constant(item));
        }
        self.call_helper(Helper::Builtin(op), args);
        self.take_results(dst.as_slice());
    }

    /// Reports the method's entry with its arguments, or its exit with its results.
    fn report(&mut self, event: Helper, values: &[Operand]) {
        self.transfer_from(0, values);
        self.call_helper(event, &[constant(self.method.0)]);
    }

    /// Puts the values in the transfer slots, from the one with the index `word` on.
    pub(super) fn transfer_from(&mut self, mut word: usize, values: &[Operand]) {
        for &value in values {
            self.set(offset::transfer(word), value);
            word += self.words(value);
        }
    }

    fn words(&self, value: Operand) -> usize {
        self.bytecode.type_of(value).words().len()
    }

    pub(super) fn call_helper(&mut self, helper: Helper, args: &[Operand]) {
        self.call_helper_from(0, helper, args);
    }

    /// The words before `first` have been passed already.
    pub(super) fn call_helper_from(&mut self, first: usize, helper: Helper, args: &[Operand]) {
        let site = self.pass_arguments(first, args);
        self.code.push(Call { cell: offset::cell(helper.into()), site });
        self.after_call();
    }

    fn pass_arguments(&mut self, mut word: usize, args: &[Operand]) -> CallSite {
        for &arg in args {
            self.pass_argument(word, arg);
            word += self.words(arg);
        }
        CallSite { bci: self.bci, argument_words: word as u32, frame_size: self.frame_size }
    }

    fn pass_argument(&mut self, word: usize, arg: Operand) {
        self.copy(self.argument_slot(word), arg);
    }

    /// It is in the callee's frame, which lies just above this one.
    pub(super) fn argument_slot(&self, word: usize) -> u32 {
        self.frame_size + slot_offset(word)
    }

    fn after_call(&mut self) {
        self.accumulated = Accumulated::NOTHING;
        self.stack_was_checked();
    }

    pub(super) fn take_results(&mut self, dsts: &[Reg]) {
        let Some(&first) = dsts.first() else { return };
        // The first result is in `acc` whatever its type, so an `f64` has to change accumulators.
        match self.bytecode.regs[first.index()] {
            Type::I32 | Type::F32 | Type::Ref(_) => self.move_uop::<u32>(self.slot(first), Source::Acc),
            Type::I64 => self.move_uop::<u64>(self.slot(first), Source::Acc),
            Type::F64 => self.unary_uop(meaning::F64ReinterpretI64, first, Source::Acc),
            Type::V128 => {
                self.move_uop::<u64>(self.slot(first), Source::Acc);
                self.get_uop::<u64>(self.slot(first) + HIGH, offset::transfer(1));
            }
        }
        let mut word = self.words(Operand::Reg(first));
        for &dst in &dsts[1..] {
            self.get(dst, offset::transfer(word));
            word += self.words(Operand::Reg(dst));
        }
    }
}
