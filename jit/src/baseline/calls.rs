//! Both sides of the calling convention that `reprise_abi` describes.

use super::counting::counter;
use super::emitter::{Emitter, constant, transfer};
use super::frame::WORD;
use crate::assembler::Register::{A, B, Context};
use crate::assembler::{Address, Condition, FrameNeeds, IntegerOp, Label, Place, Register, Size, Word};
use reprise_abi::heap::Range;
use reprise_abi::{CALLS, Cell, Helper, REGISTER_ARGS, Slot, TableView, Trap, offset};
use reprise_bytecode::{Bci, Call, Callee, Operand, Reg, TableId};
use std::mem::offset_of;

impl Emitter<'_> {
    pub fn prologue(&mut self) {
        self.locate(self.bci);
        let needs = FrameNeeds {
            slot_bytes: self.frame.bytes(),
            preserved: self.frame.preserved.len() as u8,
            counters: cell(self.own_number().into()).plus(offset_of!(Cell, profile)),
        };
        match self.request.osr {
            Some(header) => self.take_over_frame(needs, header),
            None => self.take_arguments(needs),
        }
        self.unlink_from(0);
    }

    /// Parameters get their arguments, and all other registers start at zero.
    fn take_arguments(&mut self, needs: FrameNeeds) {
        let params = self.request.declarations.signature(self.request.root().method).params.len();
        self.asm.enter(needs, self.code.word_of(Reg::new(params)));
        for reg in self.needed_at(Bci::ENTRY) {
            if reg.index() < params {
                self.assign(reg, transfer(self.code.word_of(reg)));
            } else {
                self.assign(reg, constant(0));
            }
        }
        self.report(Helper::MethodEnter, &[]);
        self.planted_crash();
        self.asm.increment(counter(CALLS));
        self.tick_or_jump(CALLS, Bci::ENTRY);
    }

    /// The one argument is the address of the interpreter's slots.
    fn take_over_frame(&mut self, needs: FrameNeeds, header: Bci) {
        self.asm.enter(needs, 1);
        self.asm.copy(Size::Bits64, A.into(), transfer(0).into());
        for reg in self.needed_at(header) {
            self.assign(reg, A.at(self.frame.slot(reg).offset));
        }
        self.planted_crash();
        self.asm.jump(self.label(header));
    }

    /// The registers that may be read from `bci` on before they are written, by the code or by the collector.
    fn needed_at(&self, bci: Bci) -> Vec<Reg> {
        let mut needed = self.usage.ranking.clone();
        needed.retain(|&reg| self.usage.is_live_before(bci, reg));
        if !self.roots.are_exact() {
            needed.extend(&self.roots.candidates);
        }
        needed
    }

    pub fn ret(&mut self, values: &[Operand]) {
        let words = self.words(values);
        self.report(Helper::MethodExit, &words);
        if let Some((first, others)) = words.split_first() {
            self.write_words(transfer(1), others);
            self.asm.copy(first.size, A.into(), first.input);
        }
        self.asm.leave();
    }

    pub fn call(&mut self, call: &Call) {
        let entry = self.entry_of(call.callee);
        let words = self.words(&call.args);
        let in_registers = self.pass_in_transfer_slots(&words);
        let return_offset = self.asm.call(entry, in_registers);
        self.take_results(return_offset, &call.dsts);
    }

    /// An OSR body has an interpreted frame under it, which must go too. So it leaves the call to the interpreter.
    pub fn tail_call(&mut self, call: &Call) {
        if self.request.osr.is_some() {
            return self.leave_for_interpreter(constant(self.bci.0));
        }
        self.report(Helper::MethodReplaced, &[]);
        let entry = self.entry_of(call.callee);
        let words = self.words(&call.args);
        let in_registers = self.pass_in_transfer_slots(&words);
        self.asm.tail_call(entry, in_registers);
    }

    /// Returns the words that travel in registers instead.
    fn pass_in_transfer_slots<'w>(&mut self, words: &'w [Word]) -> &'w [Word] {
        let (in_registers, others) = words.split_at(words.len().min(REGISTER_ARGS));
        self.write_words(transfer(REGISTER_ARGS), others);
        in_registers
    }

    /// Puts them in a row.
    pub fn write_words(&mut self, first: Address, words: &[Word]) {
        for (index, word) in words.iter().enumerate() {
            self.asm.copy(word.size, first.plus(WORD * index).into(), word.input);
        }
    }

    /// The first word is in `A`, and the others are in their transfer slots.
    pub fn take_results(&mut self, return_offset: u32, dsts: &[Reg]) {
        self.add_stack_map(return_offset);
        let mut word = 0;
        for &dst in dsts {
            let words = self.code.words_of(dst).len();
            if word > 0 {
                self.assign(dst, transfer(word));
            } else if words == 1 {
                self.assign(dst, A);
            } else {
                self.asm.copy(Size::Bits64, transfer(0).into(), A.into());
                self.assign(dst, transfer(0));
            }
            word += words;
        }
        if self.add_landing_pad(return_offset) {
            self.count_edge(1);
        }
    }

    /// Unlike a method, a helper may be called while values are in volatile registers. They wait in their slots.
    /// Returns the offset that the call returns to.
    pub fn call_helper(&mut self, helper: Helper, args: &[Word]) -> u32 {
        for &reg in &self.frame.volatile {
            self.asm.copy(Size::Bits64, self.frame.slot(reg).into(), self.frame.home(reg).into());
        }
        let return_offset = self.asm.call(entry(helper.into()), args);
        for &reg in &self.frame.volatile {
            self.asm.copy(Size::Bits64, self.frame.home(reg), self.frame.slot(reg).into());
        }
        return_offset
    }

    fn entry_of(&mut self, callee: Callee) -> Place {
        match callee {
            Callee::Direct(method) => return entry(self.request.method_number(method).into()),
            Callee::Indirect { table, index, signature } => {
                self.read_table(table, index);
                self.asm.compare(Size::Bits32, A.into(), constant(0));
                self.trap_if(Condition::Eq, Trap::UninitializedElement);
                let mismatch = self.trap_label(Trap::SignatureMismatch);
                self.check_signature(self.request.signature_numbers(signature), mismatch);
            }
            Callee::Reference { method, .. } => {
                self.copy(A, method);
                self.asm.compare(Size::Bits32, A.into(), constant(0));
                self.trap_if(Condition::Eq, Trap::NullMethod);
            }
        }
        self.count_value(self.layout.callees(self.bci), A);
        let cell = self.cell_of(A);
        self.asm.copy(Size::Bits64, A.into(), cell.plus(offset_of!(Cell, entry)).into());
        A.into()
    }

    /// Leaves a reference in `A`.
    fn read_table(&mut self, table: TableId, index: Operand) {
        let view = Context.at(offset::table(self.request.table_number(table)));
        let index = self.in_register(index);
        self.asm.compare(Size::Bits64, index.into(), view.plus(offset_of!(TableView, len)).into());
        self.trap_if(Condition::GeU, Trap::UndefinedElement);
        self.asm.copy(Size::Bits64, B.into(), view.plus(offset_of!(TableView, entries)).into());
        self.asm.copy(Size::Bits32, A.into(), B.at(0).indexed(index, size_of::<u32>()).into());
    }

    /// Of the method that `A` refers to. It overwrites `B`.
    pub fn check_signature(&mut self, signatures: Range, otherwise: Label) {
        self.asm.copy(Size::Bits32, B.into(), A.into());
        let cell = self.cell_of(B);
        self.check_range(cell.plus(offset_of!(Cell, signature)), signatures, otherwise);
    }

    /// A reference is the index of a cell, counted from that of null. The register is overwritten.
    fn cell_of(&mut self, reference: Register) -> Address {
        const _: () = assert!(size_of::<Cell>().is_power_of_two());
        self.asm.integer(IntegerOp::Shl, Size::Bits64, reference, constant(size_of::<Cell>().ilog2()));
        cell(Slot::NULL).indexed(reference, 1)
    }
}

fn cell(slot: Slot) -> Address {
    Context.at(offset::cell(slot))
}

fn entry(slot: Slot) -> Place {
    cell(slot).plus(offset_of!(Cell, entry)).into()
}
