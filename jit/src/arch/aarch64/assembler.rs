//! The portable assembler, on Arm.
//!
//! ```text
//!             | return address |          x27, x28           Context and Counters
//!       fp -> | caller's fp    |          x2, x1             A and B
//!             | x28, x27       |          x19..x26           Preserved
//!             | x19..x26       |          x8..x15            Volatile
//!             | (padding)      |          x3..x7             the arguments of a call
//!             | last slot      |          x0, x16, x17,
//!    sp and   | ...            |          v0, v1             the assembler's own
//!    Slots -> | first slot     |
//! ```
//!
//! The caller's `x19..x26` are saved as far as the body uses them. They lie close under `fp`, where an exception that
//! drops this frame finds them.
//!
//! Only loads and stores touch memory, so any other operand in memory goes by way of a register of the assembler's own.

use super::encoder::{Access, Encoder, FP, IMMEDIATE_LIMIT, Mode, Reg, SP, ZERO, offset_fits, opcode};
use super::floats;
use crate::assembler::Size::*;
use crate::assembler::*;
use reprise_abi::arch::SavedRegisters;
use reprise_abi::{REGISTER_ARGS, Trap, TrapSite, offset};
use reprise_bytecode::VectorOp;

/// It also holds the context pointer in a call, and the result after it.
const A: Reg = Reg(2);
/// It also holds the entry in a call, as in Cranelift's tail calls.
const B: Reg = Reg(1);
const ARGUMENTS: [Reg; REGISTER_ARGS] = [Reg(3), Reg(4), Reg(5), Reg(6), Reg(7)];
const FIRST_VOLATILE: Reg = Reg(8);
/// The first in the order of [`SavedRegisters`].
const FIRST_PRESERVED: Reg = Reg(19);
const CONTEXT: Reg = Reg(27);
const COUNTERS: Reg = Reg(28);

/// The assembler's own, for the two operands of an instruction and for an address.
const LEFT: Reg = Reg(0);
const RIGHT: Reg = Reg(17);
const ADDRESS: Reg = Reg(16);
const V0: Reg = Reg(0);
const V1: Reg = Reg(1);

const WORD: u32 = 8;
const SMALLEST_PAGE: u32 = reprise_abi::arch::SMALLEST_PAGE as u32;

const BRANCH_IF: u32 = 0x5400_0000;
const BR: u32 = 0xd61f_0000;
const BLR: u32 = 0xd63f_0000;

#[derive(Default)]
pub struct ArmAssembler {
    code: Encoder,
    traps: Vec<TrapSite>,
    /// The preserved registers that the body uses, from `fp` downwards.
    saved: Vec<Reg>,
    frame_bytes: u32,
}

impl Assembler for ArmAssembler {
    fn preserved_registers(&self) -> u8 {
        (CONTEXT.0 - FIRST_PRESERVED.0) as u8
    }

    fn volatile_registers(&self) -> u8 {
        (ADDRESS.0 - FIRST_VOLATILE.0) as u8
    }

    fn offset(&self) -> u32 {
        self.code.offset()
    }

    fn finish(self: Box<Self>) -> Assembled {
        let mut saved_registers = SavedRegisters::default();
        for (index, register) in self.saved.iter().enumerate() {
            saved_registers.below_fp[(register.0 - FIRST_PRESERVED.0) as usize] = saved_below_fp(index) as u8;
        }
        Assembled { code: self.code.finish(), traps: self.traps, saved_registers }
    }

    fn copy(&mut self, size: Size, to: Place, from: Input) {
        match to {
            Place::Register(to) => self.fetch(size, reg(to), from),
            Place::Memory(to) if size == Bits128 => {
                self.fetch_float(size, V0, from);
                self.access(Access::StoreFloat, size, V0, to);
            }
            Place::Memory(to) => {
                let value = self.in_register(size, from, RIGHT);
                self.access(Access::Store, size, value, to);
            }
        }
    }

    fn copy_if(&mut self, condition: Condition, size: Size, to: Register, from: Input) {
        let from = self.in_register(size, from, RIGHT);
        self.code.three(opcode::CSEL | code_of(condition) << 12, size, reg(to), from, reg(to));
    }

    fn extend(&mut self, sign: Sign, size: Size, to: Register, from_size: Size, from: Input) {
        let to = reg(to);
        let is_signed = sign == Sign::Signed && from_size < size;
        if let Input::Place(Place::Memory(from)) = from {
            let load = match (is_signed, size) {
                (true, Bits64) => Access::LoadSignedTo64,
                (true, _) => Access::LoadSignedTo32,
                (false, _) => Access::Load,
            };
            return self.access(load, from_size, to, from);
        }
        let from = self.in_register(Bits64, from, RIGHT);
        if is_signed || from_size < Bits32 {
            self.code.extend(is_signed, size, to, from, 8 * from_size.bytes());
        } else {
            self.code.copy(from_size, to, from);
        }
    }

    fn take_address(&mut self, to: Register, of: Address) {
        let base = self.base_and_index(of);
        self.code.add_constant(reg(to), base, of.offset.into(), LEFT);
    }

    fn take_label(&mut self, to: Register, label: Label) {
        self.code.load_label(reg(to), label);
    }

    fn integer(&mut self, op: IntegerOp, size: Size, to: Register, b: Input) {
        let to = reg(to);
        match (op, immediate(b)) {
            (IntegerOp::Add, Some(b)) => return self.code.with_immediate(opcode::ADD_IMMEDIATE, size, to, to, b),
            (IntegerOp::Sub, Some(b)) => return self.code.with_immediate(opcode::SUB_IMMEDIATE, size, to, to, b),
            _ => {}
        }
        let mut b = self.in_register(size, b, RIGHT);
        let opcode = match op {
            IntegerOp::Add => opcode::ADD,
            IntegerOp::Sub => opcode::SUB,
            IntegerOp::Mul => opcode::MUL,
            IntegerOp::And => opcode::AND,
            IntegerOp::Or => opcode::ORR,
            IntegerOp::Xor => opcode::EOR,
            IntegerOp::Shl => opcode::LSL,
            IntegerOp::ShrS => opcode::ASR,
            IntegerOp::ShrU => opcode::LSR,
            IntegerOp::Rotr => opcode::ROR,
            // The machine rotates only to the right.
            IntegerOp::Rotl => {
                self.code.three(opcode::SUB, size, RIGHT, ZERO, b);
                b = RIGHT;
                opcode::ROR
            }
        };
        self.code.three(opcode, size, to, to, b);
    }

    /// The machine has no remainder, which is `A - quotient * B`.
    fn divide(&mut self, division: Division, sign: Sign, size: Size) {
        let divide = if sign == Sign::Signed { opcode::SDIV } else { opcode::UDIV };
        match division {
            Division::Quotient => self.code.three(divide, size, A, A, B),
            Division::Remainder => {
                self.code.three(divide, size, LEFT, A, B);
                self.code.three(opcode::MSUB | A.0 << 10, size, A, LEFT, B);
            }
        }
    }

    /// The trailing zeros are the leading ones when the bits are reversed.
    fn count_zeros(&mut self, zeros: Zeros, size: Size, to: Register, of: Input) {
        let of = self.in_register(size, of, RIGHT);
        match zeros {
            Zeros::Leading => self.code.two(opcode::CLZ, size, reg(to), of),
            Zeros::Trailing => {
                self.code.two(opcode::RBIT, size, RIGHT, of);
                self.code.two(opcode::CLZ, size, reg(to), RIGHT);
            }
        }
    }

    fn increment(&mut self, counter: Address) {
        let counter = self.mode(Bits32, counter);
        self.code.access(Access::Load, Bits32, RIGHT, counter);
        self.code.with_immediate(opcode::ADD_IMMEDIATE, Bits32, RIGHT, RIGHT, 1);
        self.code.access(Access::Store, Bits32, RIGHT, counter);
    }

    /// To compare is to subtract, and to keep only the flags.
    fn compare(&mut self, size: Size, a: Place, b: Input) {
        if let Some(b) = immediate(b) {
            let a = self.in_register(size, a.into(), LEFT);
            return self.code.with_immediate(opcode::SUBS_IMMEDIATE, size, ZERO, a, b);
        }
        let b = self.in_register(size, b, RIGHT);
        let a = self.in_register(size, a.into(), LEFT);
        self.code.three(opcode::SUBS, size, ZERO, a, b);
    }

    fn test(&mut self, bits: Address, mask: u32) {
        self.fetch(Bits32, LEFT, bits.into());
        self.code.load_constant(RIGHT, mask.into());
        self.code.three(opcode::ANDS, Bits32, ZERO, LEFT, RIGHT);
    }

    /// It adds one to zero, unless the opposite holds.
    fn set_if(&mut self, condition: Condition, to: Register) {
        self.code.three(opcode::CSINC | code_of(condition.negated()) << 12, Bits32, reg(to), ZERO, ZERO);
    }

    fn float(&mut self, op: FloatOp, size: Size, to: Address, a: Input, b: Input) {
        self.combine_floats(floats::arithmetic(op) | floats::precision(size), size, a, b);
        self.access(Access::StoreFloat, size, V0, to);
    }

    fn square_root(&mut self, size: Size, to: Address, a: Input) {
        self.change_float(floats::FSQRT | floats::precision(size), size, a);
        self.access(Access::StoreFloat, size, V0, to);
    }

    fn convert_float(&mut self, size: Size, to: Address, a: Input) {
        let (opcode, new_size) =
            if size == Bits64 { (floats::FCVT_TO_32, Bits32) } else { (floats::FCVT_TO_64, Bits64) };
        self.change_float(opcode, size, a);
        self.access(Access::StoreFloat, new_size, V0, to);
    }

    /// For a NaN, the flags are those of an unsigned "greater". So only "not equal" holds.
    fn compare_floats(&mut self, test: FloatTest, size: Size, to: Register, a: Input, b: Input) {
        self.combine_floats(floats::FCMP | floats::precision(size), size, a, b);
        let condition = match test {
            FloatTest::Equal => Condition::Eq,
            FloatTest::NotEqual => Condition::Ne,
            FloatTest::Less => Condition::LtU,
            FloatTest::LessOrEqual => Condition::LeU,
        };
        self.set_if(condition, to);
    }

    fn integer_to_float(&mut self, size: Size, to: Address, from: Register) {
        self.code.two(floats::SCVTF | floats::precision(size), Bits64, V0, reg(from));
        self.access(Access::StoreFloat, size, V0, to);
    }

    fn vector(&mut self, op: VectorOp, to: Address, a: Address, b: Input) -> bool {
        if let Some(opcode) = floats::vector(op) {
            self.combine_floats(opcode, Bits128, a.into(), b);
        } else if let Input::Constant(count) = b
            && let Some(opcode) = floats::vector_shift(op, count as u32)
        {
            self.change_float(opcode, Bits128, a.into());
        } else {
            return false;
        }
        self.access(Access::StoreFloat, Bits128, V0, to);
        true
    }

    fn label(&mut self) -> Label {
        self.code.label()
    }

    fn bind(&mut self, label: Label) {
        self.code.bind(label);
    }

    fn jump(&mut self, to: Label) {
        self.code.jump(to);
    }

    /// A conditional branch reaches only 1 MiB, so it merely skips a jump.
    fn jump_if(&mut self, condition: Condition, to: Label) {
        let skip = self.skip_if(condition.negated());
        self.jump(to);
        self.end_skip(skip);
    }

    fn jump_through(&mut self, address: Place) {
        let address = self.in_register(Bits64, address.into(), RIGHT);
        self.code.word(BR | address.0 << 5);
    }

    /// The table follows the jump, and holds each label's distance from the table's start.
    fn jump_by_table(&mut self, labels: &[Label]) {
        self.code.word(0x1000_0080 | A.0); // adr A, the word after these four
        self.code.word(0xb8a0_5800 | B.0 << 16 | A.0 << 5 | B.0); // ldrsw B, [A, B, uxtw 2]
        self.code.three(opcode::ADD, Bits64, A, A, B);
        self.jump_through(Register::A.into());

        let table = self.offset();
        for &label in labels {
            self.code.table_entry(label, table);
        }
    }

    fn skip_if(&mut self, condition: Condition) -> Skip {
        self.code.word(BRANCH_IF | code_of(condition));
        Skip(self.offset())
    }

    fn end_skip(&mut self, Skip(start): Skip) {
        self.code.end_short_jump(start);
    }

    fn fault(&mut self, trap: Option<Trap>) {
        if let Some(trap) = trap {
            self.traps.push(TrapSite::new(self.offset(), trap));
        }
        self.code.word(0x0000_c11f); // udf, with the number that Cranelift gives it
    }

    fn breakpoint(&mut self) {
        self.code.word(0xd420_0000); // brk
    }

    fn enter(&mut self, needs: FrameNeeds, words: usize) {
        self.saved = vec![COUNTERS, CONTEXT];
        self.saved.extend((0..needs.preserved).map(|index| reg(Register::Preserved(index))));
        // The machine needs `sp` to be a multiple of 16.
        self.frame_bytes = (WORD * self.saved.len() as u32 + needs.slot_bytes).next_multiple_of(16);

        self.code.word(0xa9bf_7bfd); // stp fp, lr, [sp, -16]!
        self.code.add_constant(FP, SP, 0, LEFT);
        // Nothing tests the stack pointer. It runs into a guard page, which a large frame must not step over.
        for _ in 0..self.frame_bytes / SMALLEST_PAGE {
            self.code.add_constant(SP, SP, -i64::from(SMALLEST_PAGE), LEFT);
            self.code.access(Access::Store, Bits64, ZERO, Mode::Offset(SP, 0));
        }
        self.code.add_constant(SP, SP, -i64::from(self.frame_bytes % SMALLEST_PAGE), LEFT);

        self.access_saved(Access::Store);
        self.code.copy(Bits64, CONTEXT, A);
        self.fetch(Bits64, COUNTERS, needs.counters.into());
        for (index, &register) in ARGUMENTS.iter().enumerate().take(words) {
            self.access(Access::Store, Bits64, register, Register::Context.at(offset::transfer(index)));
        }
    }

    fn slots_below_frame_pointer(&self) -> u32 {
        self.frame_bytes
    }

    fn leave(&mut self) {
        self.drop_frame();
        self.code.word(0xd65f_03c0); // ret
    }

    fn call(&mut self, entry: Place, args: &[Word]) -> u32 {
        self.prepare_call(entry, args);
        self.code.word(BLR | B.0 << 5);
        self.offset()
    }

    /// It ends as Cranelift's tail calls do, which is how the stack walker knows that the frame is gone.
    fn tail_call(&mut self, entry: Place, args: &[Word]) {
        self.prepare_call(entry, args);
        self.drop_frame();
        self.code.word(BR | B.0 << 5);
    }

    /// The context and the counters are in preserved registers, so there is nothing to load again.
    fn land(&mut self) {}
}

impl ArmAssembler {
    /// A load or a store, which is noted if it may trap. It may overwrite [`LEFT`] before it runs.
    fn access(&mut self, access: Access, size: Size, value: Reg, address: Address) {
        let mode = self.mode(size, address);
        if address.may_trap {
            self.traps.push(TrapSite::new(self.offset(), Trap::MemoryOutOfBounds));
        }
        self.code.access(access, size, value, mode);
    }

    /// Works out as much of the address as one instruction cannot name. It may overwrite [`LEFT`].
    fn mode(&mut self, size: Size, address: Address) -> Mode {
        if let Address { base, index: Some(index), scale: 1, offset: 0, .. } = address {
            return Mode::Sum(reg(base), reg(index));
        }
        let base = self.base_and_index(address);
        if offset_fits(size, address.offset) {
            return Mode::Offset(base, address.offset);
        }
        let low_bits = address.offset.rem_euclid(IMMEDIATE_LIMIT as i32);
        let rest = if offset_fits(size, low_bits) { low_bits } else { 0 };
        self.code.add_constant(ADDRESS, base, (address.offset - rest).into(), LEFT);
        Mode::Offset(ADDRESS, rest)
    }

    /// A register that holds all of the address but its offset.
    fn base_and_index(&mut self, address: Address) -> Reg {
        let Some(index) = address.index else { return reg(address.base) };
        let shift = address.scale.trailing_zeros();
        self.code.three(opcode::ADD_EXTENDED | shift << 10, Bits64, ADDRESS, reg(address.base), reg(index));
        ADDRESS
    }

    /// Its own register, or else `spare`.
    fn in_register(&mut self, size: Size, input: Input, spare: Reg) -> Reg {
        match input {
            Input::Place(Place::Register(register)) => reg(register),
            Input::Constant(0) => ZERO,
            Input::Constant(_) | Input::Place(Place::Memory(_)) => {
                self.fetch(size, spare, input);
                spare
            }
        }
    }

    fn fetch(&mut self, size: Size, to: Reg, from: Input) {
        match from {
            Input::Constant(bits) => self.code.load_constant(to, bits),
            Input::Place(Place::Register(from)) if reg(from) == to => {}
            Input::Place(Place::Register(from)) => self.code.copy(size, to, reg(from)),
            Input::Place(Place::Memory(from)) => self.access(Access::Load, size, to, from),
        }
    }

    /// A constant has 64 bits at most, and any others become zero.
    fn fetch_float(&mut self, size: Size, to: Reg, from: Input) {
        if let Input::Place(Place::Memory(from)) = from {
            return self.access(Access::LoadFloat, size, to, from);
        }
        let from = self.in_register(Bits64, from, RIGHT);
        self.code.two(floats::FMOV_FROM_GENERAL, Bits64, to, from);
    }

    /// `v0 = op a`
    fn change_float(&mut self, opcode: u32, size: Size, a: Input) {
        self.fetch_float(size, V0, a);
        self.code.word(opcode | V0.0 << 5 | V0.0);
    }

    /// `v0 = a op b`
    fn combine_floats(&mut self, opcode: u32, size: Size, a: Input, b: Input) {
        self.fetch_float(size, V1, b);
        self.change_float(opcode | V1.0 << 16, size, a);
    }

    /// `A` is written last, since the entry or an argument may be there.
    fn prepare_call(&mut self, entry: Place, args: &[Word]) {
        for (&register, arg) in ARGUMENTS.iter().zip(args) {
            self.fetch(arg.size, register, arg.input);
        }
        self.fetch(Bits64, B, entry.into());
        self.code.copy(Bits64, A, CONTEXT);
    }

    /// Stores or loads the caller's values of the preserved registers.
    fn access_saved(&mut self, access: Access) {
        for (index, &register) in self.saved.iter().enumerate() {
            self.code.access(access, Bits64, register, Mode::Offset(FP, -saved_below_fp(index)));
        }
    }

    fn drop_frame(&mut self) {
        self.access_saved(Access::Load);
        self.code.add_constant(SP, FP, 0, LEFT);
        self.code.word(0xa8c1_7bfd); // ldp fp, lr, [sp], 16
    }
}

fn reg(register: Register) -> Reg {
    match register {
        Register::Context => CONTEXT,
        Register::Counters => COUNTERS,
        Register::Slots => SP,
        Register::A => A,
        Register::B => B,
        Register::Preserved(index) => Reg(FIRST_PRESERVED.0 + u32::from(index)),
        Register::Volatile(index) => Reg(FIRST_VOLATILE.0 + u32::from(index)),
    }
}

fn saved_below_fp(index: usize) -> i32 {
    WORD as i32 * (index as i32 + 1)
}

/// A constant that fits into an `add`, a `sub` or a comparison.
fn immediate(input: Input) -> Option<u32> {
    match input {
        Input::Constant(bits) if bits < IMMEDIATE_LIMIT => Some(bits as u32),
        _ => None,
    }
}

fn code_of(condition: Condition) -> u32 {
    match condition {
        Condition::Eq => 0x0,
        Condition::Ne => 0x1,
        Condition::GeU => 0x2,
        Condition::LtU => 0x3,
        Condition::GtU => 0x8,
        Condition::LeU => 0x9,
        Condition::GeS => 0xa,
        Condition::LtS => 0xb,
        Condition::GtS => 0xc,
        Condition::LeS => 0xd,
    }
}
