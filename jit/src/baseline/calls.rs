//! Both sides of the calling convention that `reprise_abi` describes.

use super::branches::counter;
use super::emitter::{Emitter, constant};
use super::frame::{CONTEXT, COUNTERS, SAVED_CONTEXT, SAVED_COUNTERS};
use crate::arch::assembler::Gpr::{self, *};
use crate::arch::assembler::{Arithmetic, Condition, Place, Shift, Size};
use reprise_abi::{CALLS, Cell, Helper, MISSED, REGISTER_ARGS, Slot, TARGET_WAYS, TableView, Trap, offset};
use reprise_bytecode::{Bci, Builtin, Call, Callee, Operand, Reg, SignatureId, TableId, Value, limits};
use std::mem::offset_of;

const ARGUMENTS: [Gpr; REGISTER_ARGS] = [Rsi, Rdx, Rcx, R8, R9];

const PAGE_BYTES: u32 = 4096;

fn transfer(index: usize) -> Place {
    CONTEXT.at(offset::transfer(index))
}

impl Emitter<'_> {
    pub fn prologue(&mut self) {
        self.locate(self.bci);
        self.asm.begin_frame();
        // Nothing tests the stack pointer. It runs into a guard page, which a large frame must not step over.
        for _ in 0..self.frame.bytes() / PAGE_BYTES {
            self.asm.arithmetic_immediate(Arithmetic::Sub, Size::Bits64, Rsp, PAGE_BYTES as i32);
            self.asm.store(Size::Bits64, Rsp.at(0), Rax);
        }
        self.asm.arithmetic_immediate(Arithmetic::Sub, Size::Bits64, Rsp, (self.frame.bytes() % PAGE_BYTES) as i32);

        let own_cell = offset::cell(self.own_number().into());
        self.asm.load(Size::Bits64, COUNTERS, CONTEXT.at(own_cell + offset_of!(Cell, profile) as i32));
        self.asm.store(Size::Bits64, Rsp.at(SAVED_CONTEXT), CONTEXT);
        self.asm.store(Size::Bits64, Rsp.at(SAVED_COUNTERS), COUNTERS);
        for &(register, place) in &self.frame.saved {
            self.asm.store(Size::Bits64, place, register);
        }
        match self.request.osr {
            Some(header) => self.take_over_frame(header),
            None => self.take_arguments(),
        }
    }

    /// The registers that may be read from `bci` on before they are written.
    fn needed_at(&self, bci: Bci) -> Vec<Reg> {
        let mut needed = self.liveness.ranking.clone();
        needed.retain(|&reg| self.liveness.is_live_before(bci, reg));
        needed
    }

    /// Parameters get their arguments, and all other registers start at zero.
    fn take_arguments(&mut self) {
        let params = self.request.declarations.signature(self.request.root().method).params.len();
        // Arguments go by way of their slots, since one may have come in the home of another.
        for (index, &register) in ARGUMENTS.iter().enumerate().take(params) {
            self.asm.store(Size::Bits64, self.frame.slot(Reg::new(index)), register);
        }
        for reg in self.needed_at(0) {
            if reg.index() >= params {
                let zero = Value::from_bits(self.code.regs[reg.index()], 0);
                self.copy(self.frame.home(reg), Operand::Const(zero));
            } else if reg.index() >= REGISTER_ARGS {
                self.assign(reg, transfer(reg.index()));
            } else {
                self.assign(reg, self.frame.slot(reg));
            }
        }
        self.count(CALLS);
        self.tick_or_jump(CALLS, 0);
    }

    /// The one argument is the address of the interpreter's slots.
    fn take_over_frame(&mut self, header: Bci) {
        self.asm.load(Size::Bits64, Rdx, ARGUMENTS[0]);
        for reg in self.needed_at(header) {
            self.assign(reg, Rdx.at((size_of::<u64>() * reg.index()) as i32));
        }
        self.asm.jump(self.label(header));
    }

    pub fn ret(&mut self, values: &[Operand]) {
        for (index, &value) in values.iter().enumerate() {
            self.copy(if index == 0 { Rax.into() } else { transfer(index) }, value);
        }
        self.epilogue();
    }

    pub fn epilogue(&mut self) {
        for &(register, place) in &self.frame.saved {
            self.asm.load(Size::Bits64, register, place);
        }
        self.asm.end_frame();
    }

    pub fn call(&mut self, call: &Call) {
        match call.callee {
            Callee::Direct(method) => {
                self.pass_arguments(&call.args);
                self.call_cell(self.request.method_number(method).into());
            }
            Callee::Indirect { table, index, signature } => {
                self.find_callee(table, index, signature);
                self.pass_arguments(&call.args);
                self.call_through(Rax.into());
            }
        }
        for (index, &dst) in call.dsts.iter().enumerate() {
            self.assign(dst, if index == 0 { Rax.into() } else { transfer(index) });
        }
    }

    /// The runtime carries these out. The items that one names go in the last two registers.
    pub fn builtin(&mut self, op: Builtin, items: [u32; 2], dst: Option<Reg>, operands: &[Operand]) {
        if let (Builtin::MemorySize, Some(dst)) = (op, dst) {
            self.asm.load(Size::Bits64, Rax, CONTEXT.at(offset::MEMORY_BYTES));
            self.asm.shift(Shift::Shr, Size::Bits64, Rax, limits::PAGE_BYTES.ilog2() as u8);
            return self.assign(dst, Rax);
        }
        let mut args = operands.to_vec();
        for (index, &space) in op.names().iter().enumerate() {
            let item = constant(self.request.item_number(space, items[index]));
            args.resize(REGISTER_ARGS - items.len() + index + 1, item);
        }
        self.call_helper(Helper::Builtin(op), &args, dst);
    }

    pub fn call_helper(&mut self, helper: Helper, args: &[Operand], dst: Option<Reg>) {
        self.pass_arguments(args);
        self.call_cell(helper.into());
        if let Some(dst) = dst {
            self.assign(dst, Rax);
        }
    }

    /// It leaves `rax` alone. Some of the registers for arguments are homes, which must be read before they are written.
    /// So the last two go by way of their transfer slots, and the first comes after the two that are no homes.
    fn pass_arguments(&mut self, args: &[Operand]) {
        const DIRECT: usize = 3;
        for (index, &arg) in args.iter().enumerate().skip(DIRECT) {
            self.copy(transfer(index), arg);
        }
        for (&register, &arg) in ARGUMENTS[..DIRECT].iter().zip(args).rev() {
            self.fetch(register, arg);
        }
        for (index, (&register, &arg)) in ARGUMENTS.iter().zip(args).enumerate().skip(DIRECT) {
            self.asm.load(self.size(arg), register, transfer(index));
        }
    }

    pub fn call_cell(&mut self, slot: Slot) {
        self.call_through(CONTEXT.at(offset::cell(slot) + offset_of!(Cell, entry) as i32));
    }

    fn call_through(&mut self, entry: Place) {
        self.asm.call_through(entry);
        self.asm.load(Size::Bits64, CONTEXT, Rsp.at(SAVED_CONTEXT));
        self.asm.load(Size::Bits64, COUNTERS, Rsp.at(SAVED_COUNTERS));
    }

    /// Leaves the callee's entry in `rax`.
    fn find_callee(&mut self, table: TableId, index: Operand, signature: SignatureId) {
        let view = offset::table(self.request.table_number(table));
        let index = self.in_register(index, Rax);
        self.asm.arithmetic(Arithmetic::Cmp, Size::Bits64, index, CONTEXT.at(view + offset_of!(TableView, len) as i32));
        self.trap_if(Condition::AboveOrEqual, Trap::UndefinedElement);
        self.asm.load(Size::Bits64, Rcx, CONTEXT.at(view + offset_of!(TableView, entries) as i32));
        self.asm.load(Size::Bits32, Rax, Rcx.element(index, size_of::<u32>(), 0));
        self.asm.arithmetic_immediate(Arithmetic::Cmp, Size::Bits32, Rax, 0);
        self.trap_if(Condition::Equal, Trap::UninitializedElement);

        // A reference is the index of its method's cell, counted from the cell of the null reference.
        const _: () = assert!(size_of::<Cell>().is_power_of_two());
        self.asm.load(Size::Bits32, Rcx, Rax);
        self.asm.shift(Shift::Shl, Size::Bits64, Rcx, size_of::<Cell>().ilog2() as u8);
        let field = |offset: usize| CONTEXT.element(Rcx, 1, offset::cell(Slot::NULL) + offset as i32);
        let expected = self.request.signature_number(signature) as i32;
        self.asm.arithmetic_immediate(Arithmetic::Cmp, Size::Bits32, field(offset_of!(Cell, signature)), expected);
        self.trap_if(Condition::NotEqual, Trap::SignatureMismatch);
        self.count_target();
        self.asm.load(Size::Bits64, Rax, field(offset_of!(Cell, entry)));
    }

    /// Counts the reference in `rax`. `reprise_abi::ProfileLayout` has the picture.
    fn count_target(&mut self) {
        const _: () = assert!(TARGET_WAYS.is_power_of_two());
        let first = self.layout.targets(self.bci).start as u32;
        let of_way = |index: u32| COUNTERS.element(Rdx, size_of::<[u32; 2]>(), size_of::<u32>() as i32 * index as i32);
        let holder = of_way(first);
        self.asm.load(Size::Bits32, Rdx, Rax);
        self.asm.arithmetic_immediate(Arithmetic::And, Size::Bits32, Rdx, TARGET_WAYS as i32 - 1);

        self.asm.arithmetic(Arithmetic::Cmp, Size::Bits32, Rax, holder);
        let if_same = self.asm.skip_if(Condition::Equal);
        self.asm.arithmetic_immediate(Arithmetic::Cmp, Size::Bits32, holder, 0);
        let if_free = self.asm.skip_if(Condition::Equal);
        self.asm.increment(Size::Bits32, counter(first + MISSED));
        self.asm.end_skip(if_free);
        self.asm.store(Size::Bits32, holder, Rax);
        self.asm.end_skip(if_same);
        self.asm.increment(Size::Bits32, of_way(first + 1));
    }
}
