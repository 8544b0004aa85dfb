//! The portable assembler, on x86-64.
//!
//! ```text
//!            | return address |          rdi             Context
//!     rbp -> | caller's rbp   |          r11             Counters
//!            | rbx, r12..r15  |          rax, rdx        A and B
//!            | last slot      |          rbx, r12..r15   Preserved
//!   Slots -> | first slot     |          rsi, r8..r10    Volatile
//!            | (padding)      |          rcx, xmm0, xmm1 the assembler's own
//!            | r11            |  \ to be loaded again
//!     rsp -> | rdi            |  / after each call
//! ```
//!
//! The caller's `rbx` and `r12..r15` are saved as far as the body uses them. They lie right under `rbp`, where an
//! exception that drops this frame finds them.

use super::encoder::Gpr::{self, *};
use super::encoder::{Alu, Encoder, Rm};
use crate::assembler::Size::*;
use crate::assembler::*;
use reprise_abi::arch::SavedRegisters;
use reprise_abi::{REGISTER_ARGS, Trap, TrapSite, offset};
use reprise_bytecode::{Shape, VectorOp};

const ARGUMENTS: [Gpr; REGISTER_ARGS] = [Rsi, Rdx, Rcx, R8, R9];
/// In the order of [`SavedRegisters`].
pub const PRESERVED: [Gpr; 5] = [Rbx, R12, R13, R14, R15];
const VOLATILE: [Gpr; 4] = [Rsi, R8, R9, R10];
const XMM0: u8 = 0;
const XMM1: u8 = 1;

const WORD: i32 = 8;
const PAGE_BYTES: i32 = 4096;
/// Offsets from `rsp`.
const SAVED_CONTEXT: i32 = 0;
const SAVED_COUNTERS: i32 = WORD;

/// The opcodes of `movss`, `movsd` and `movups`.
const SSE_LOAD: u8 = 0x10;
const SSE_STORE: u8 = 0x11;

#[derive(Default)]
pub struct X86Assembler {
    code: Encoder,
    traps: Vec<TrapSite>,
    /// How many preserved registers the body uses.
    preserved: usize,
    slots_below_rbp: i32,
}

impl Assembler for X86Assembler {
    fn preserved_registers(&self) -> u8 {
        PRESERVED.len() as u8
    }

    fn volatile_registers(&self) -> u8 {
        VOLATILE.len() as u8
    }

    fn offset(&self) -> u32 {
        self.code.offset()
    }

    fn finish(self: Box<Self>) -> Assembled {
        let mut saved_registers = SavedRegisters::default();
        for index in 0..self.preserved {
            saved_registers.below_fp[index] = saved_below_rbp(index) as u8;
        }
        Assembled { code: self.code.finish(), traps: self.traps, saved_registers }
    }

    fn copy(&mut self, size: Size, to: Place, from: Input) {
        match to {
            Place::Register(to) => self.fetch(size, gpr(to), from),
            Place::Memory(to) if size == Bits128 => {
                self.fetch_float(size, XMM0, from);
                self.store_float(size, to);
            }
            Place::Memory(_) => self.store(size, to, from),
        }
    }

    fn copy_if(&mut self, condition: Condition, size: Size, to: Register, from: Input) {
        let from = self.readable(from);
        self.code.encode(size, [0x0f, 0x40 | code_of(condition)], gpr(to) as u8, from); // cmov
    }

    fn extend(&mut self, sign: Sign, size: Size, to: Register, from_size: Size, from: Input) {
        let from = self.readable(from);
        let to = gpr(to);
        // `Bits8` gives 32 bits too, and lets `from` be the low byte of any register.
        let size_from_byte = if size == Bits64 { Bits64 } else { Bits8 };
        match (sign, from_size) {
            (Sign::Unsigned, Bits8) => self.code.encode(Bits8, [0x0f, 0xb6], to as u8, from), // movzx
            (Sign::Unsigned, Bits16) => self.code.encode(Bits32, [0x0f, 0xb7], to as u8, from),
            (Sign::Signed, Bits8) => self.code.encode(size_from_byte, [0x0f, 0xbe], to as u8, from), // movsx
            (Sign::Signed, Bits16) => self.code.encode(size, [0x0f, 0xbf], to as u8, from),
            (Sign::Signed, Bits32) => self.code.encode(size, [0x63], to as u8, from),
            (Sign::Unsigned, Bits32) | (_, Bits64 | Bits128) => self.code.load(from_size, to, from),
        }
    }

    fn take_address(&mut self, to: Register, of: Address) {
        let of = self.rm(of.into());
        self.code.encode(Bits64, [0x8d], gpr(to) as u8, of); // lea
    }

    fn take_label(&mut self, to: Register, label: Label) {
        self.code.load_label(gpr(to), label);
    }

    fn integer(&mut self, op: IntegerOp, size: Size, to: Register, b: Input) {
        let to = gpr(to);
        match op {
            IntegerOp::Add => self.alu(Alu::Add, size, to, b),
            IntegerOp::Sub => self.alu(Alu::Sub, size, to, b),
            IntegerOp::And => self.alu(Alu::And, size, to, b),
            IntegerOp::Or => self.alu(Alu::Or, size, to, b),
            IntegerOp::Xor => self.alu(Alu::Xor, size, to, b),
            IntegerOp::Rotl => self.shift(0, size, to, b),
            IntegerOp::Rotr => self.shift(1, size, to, b),
            IntegerOp::Shl => self.shift(4, size, to, b),
            IntegerOp::ShrU => self.shift(5, size, to, b),
            IntegerOp::ShrS => self.shift(7, size, to, b),
            IntegerOp::Mul => {
                let b = self.readable(b);
                self.code.encode(size, [0x0f, 0xaf], to as u8, b); // imul
            }
        }
    }

    /// The machine divides `rdx:rax`. It leaves the quotient in `rax`, and the remainder in `rdx`.
    fn divide(&mut self, division: Division, sign: Sign, size: Size) {
        self.code.load(size, Rcx, Rdx.into());
        match (sign, size) {
            (Sign::Signed, Bits64) => self.code.bytes([0x48, 0x99]), // cqo
            (Sign::Signed, _) => self.code.bytes([0x99]),            // cdq
            (Sign::Unsigned, _) => self.code.load_constant(Rdx, 0),
        }
        self.code.encode(size, [0xf7], if sign == Sign::Signed { 7 } else { 6 }, Rcx.into()); // idiv or div
        if division == Division::Remainder {
            self.code.load(size, Rax, Rdx.into());
        }
    }

    /// `bsr` and `bsf` give the number of the highest or the lowest bit that is set. If none is, they say "equal".
    fn count_zeros(&mut self, zeros: Zeros, size: Size, to: Register, of: Input) {
        let bits = if size == Bits64 { 64 } else { 32 };
        let of = self.readable(of);
        match zeros {
            // For a bit's number n, `n ^ (bits - 1)` is `bits - 1 - n`.
            Zeros::Leading => {
                self.code.encode(size, [0x0f, 0xbd], gpr(to) as u8, of);
                self.copy_if(Condition::Eq, Bits32, to, Input::Constant(2 * bits - 1));
                self.alu(Alu::Xor, size, gpr(to), Input::Constant(bits - 1));
            }
            Zeros::Trailing => {
                self.code.encode(size, [0x0f, 0xbc], gpr(to) as u8, of);
                self.copy_if(Condition::Eq, Bits32, to, Input::Constant(bits));
            }
        }
    }

    fn increment(&mut self, counter: Address) {
        let counter = self.rm(counter.into());
        self.code.encode(Bits32, [0xff], 0, counter); // inc
    }

    fn compare(&mut self, size: Size, a: Place, b: Input) {
        if let Place::Register(a) = a {
            return self.alu(Alu::Cmp, size, gpr(a), b);
        }
        let a = self.rm(a);
        if let Some(value) = immediate(size, b) {
            return self.code.with_immediate(Alu::Cmp, size, a, value);
        }
        let b = self.in_register(size, b);
        self.code.encode(size, [0x39], b as u8, a); // cmp a, b
    }

    fn test(&mut self, bits: Address, mask: u32) {
        let bits = self.rm(bits.into());
        self.code.encode(Bits32, [0xf7], 0, bits);
        self.code.bytes(mask.to_le_bytes());
    }

    fn set_if(&mut self, condition: Condition, to: Register) {
        self.code.encode(Bits8, [0x0f, 0x90 | code_of(condition)], 0, Rcx.into()); // setcc
        self.code.encode(Bits32, [0x0f, 0xb6], gpr(to) as u8, Rcx.into()); // movzx
    }

    fn float(&mut self, op: FloatOp, size: Size, to: Address, a: Input, b: Input) {
        let opcode = match op {
            FloatOp::Add => 0x58,
            FloatOp::Mul => 0x59,
            FloatOp::Sub => 0x5c,
            FloatOp::Div => 0x5e,
        };
        self.combine_floats(opcode, size, a, b);
        self.store_float(size, to);
    }

    fn square_root(&mut self, size: Size, to: Address, a: Input) {
        self.combine_floats(0x51, size, a, a);
        self.store_float(size, to);
    }

    fn convert_float(&mut self, size: Size, to: Address, a: Input) {
        self.combine_floats(0x5a, size, a, a);
        self.store_float(if size == Bits64 { Bits32 } else { Bits64 }, to);
    }

    /// `cmpss` and `cmpsd` set all bits of the float if the test holds, and else none.
    fn compare_floats(&mut self, test: FloatTest, size: Size, to: Register, a: Input, b: Input) {
        self.combine_floats(0xc2, size, a, b);
        self.code.bytes(match test {
            FloatTest::Equal => [0],
            FloatTest::Less => [1],
            FloatTest::LessOrEqual => [2],
            FloatTest::NotEqual => [4],
        });
        self.code.sse(Some(0x66), 0x7e, XMM0, gpr(to).into()); // movd
        self.code.with_immediate(Alu::And, Bits32, gpr(to).into(), 1);
    }

    /// The `xorps` keeps it from waiting for what was in the register.
    fn integer_to_float(&mut self, size: Size, to: Address, from: Register) {
        self.code.sse(None, 0x57, XMM0, Rm::Register(XMM0));
        self.code.bytes([if size == Bits64 { 0xf2 } else { 0xf3 }]);
        self.code.encode(Bits64, [0x0f, 0x2a], XMM0, gpr(from).into()); // cvtsi2sd or cvtsi2ss
        self.store_float(size, to);
    }

    fn vector(&mut self, op: VectorOp, to: Address, a: Address, b: Input) -> bool {
        let Some((prefix, opcode)) = sse2_instruction(op) else {
            return false;
        };
        // Only a move may read a vector from memory that is not aligned.
        self.fetch_float(Bits128, XMM0, a.into());
        self.fetch_float(Bits128, XMM1, b);
        self.code.sse(prefix, opcode, XMM0, Rm::Register(XMM1));
        self.store_float(Bits128, to);
        true
    }

    fn label(&mut self) -> Label {
        self.code.label()
    }

    fn bind(&mut self, label: Label) {
        self.code.bind(label);
    }

    fn jump(&mut self, to: Label) {
        self.code.bytes([0xe9]);
        self.code.distance_to(to, self.offset() + 4);
    }

    fn jump_if(&mut self, condition: Condition, to: Label) {
        self.code.bytes([0x0f, 0x80 | code_of(condition)]);
        self.code.distance_to(to, self.offset() + 4);
    }

    fn jump_through(&mut self, address: Place) {
        let address = self.rm(address);
        self.code.encode(Bits32, [0xff], 4, address);
    }

    /// The table follows the jump, and holds each label's distance from the table's start.
    fn jump_by_table(&mut self, labels: &[Label]) {
        let table = self.label();
        self.take_label(Register::A, table);
        let entry = Register::A.at(0).indexed(Register::B, size_of::<i32>());
        self.extend(Sign::Signed, Bits64, Register::B, Bits32, entry.into());
        self.code.alu(Alu::Add, Bits64, Rax, Rdx.into());
        self.jump_through(Register::A.into());

        self.bind(table);
        let origin = self.offset();
        for &label in labels {
            self.code.distance_to(label, origin);
        }
    }

    fn skip_if(&mut self, condition: Condition) -> Skip {
        self.code.bytes([0x70 | code_of(condition), 0]);
        Skip(self.offset())
    }

    fn end_skip(&mut self, Skip(start): Skip) {
        self.code.end_short_jump(start);
    }

    fn fault(&mut self, trap: Option<Trap>) {
        if let Some(trap) = trap {
            self.traps.push(TrapSite::new(self.offset(), trap));
        }
        self.code.bytes([0x0f, 0x0b]); // ud2
    }

    fn breakpoint(&mut self) {
        self.code.bytes([0xcc]); // int3
    }

    fn enter(&mut self, needs: FrameNeeds, words: usize) {
        self.preserved = needs.preserved.into();
        self.slots_below_rbp = WORD * self.preserved as i32 + needs.slot_bytes as i32;
        // A call needs `rsp` to be a multiple of 16.
        let bytes = ((self.slots_below_rbp + 2 * WORD) as u32).next_multiple_of(16) as i32;

        self.code.bytes([0x55, 0x48, 0x89, 0xe5]); // push rbp; mov rbp, rsp
        // Nothing tests the stack pointer. It runs into a guard page, which a large frame must not step over.
        for _ in 0..bytes / PAGE_BYTES {
            self.code.with_immediate(Alu::Sub, Bits64, Rsp.into(), PAGE_BYTES);
            self.code.store(Bits64, Rsp.at(0), Rax);
        }
        self.code.with_immediate(Alu::Sub, Bits64, Rsp.into(), bytes % PAGE_BYTES);

        self.fetch(Bits64, R11, needs.counters.into());
        self.code.store(Bits64, Rsp.at(SAVED_CONTEXT), Rdi);
        self.code.store(Bits64, Rsp.at(SAVED_COUNTERS), R11);
        for (index, &register) in PRESERVED[..self.preserved].iter().enumerate() {
            self.code.store(Bits64, Rbp.at(-saved_below_rbp(index)), register);
        }
        for (index, &register) in ARGUMENTS.iter().enumerate().take(words) {
            self.code.store(Bits64, Rdi.at(offset::transfer(index)), register);
        }
    }

    fn slots_below_frame_pointer(&self) -> u32 {
        self.slots_below_rbp as u32
    }

    fn leave(&mut self) {
        self.restore_preserved();
        self.code.bytes([0xc9, 0xc3]); // leave; ret
    }

    fn call(&mut self, entry: Place, args: &[Word]) -> u32 {
        self.pass_arguments(args);
        let entry = self.rm(entry);
        self.code.encode(Bits32, [0xff], 2, entry);
        let return_offset = self.offset();
        self.land();
        return_offset
    }

    /// It ends as Cranelift's tail calls do, which is how the stack walker knows that the frame is gone.
    fn tail_call(&mut self, entry: Place, args: &[Word]) {
        self.pass_arguments(args);
        self.fetch(Bits64, R10, entry.into());
        self.restore_preserved();
        self.code.load(Bits64, Rsp, Rbp.into());
        self.code.bytes([0x5d, 0x41, 0xff, 0xe2]); // pop rbp; jmp r10
    }

    fn land(&mut self) {
        self.code.load(Bits64, Rdi, Rsp.at(SAVED_CONTEXT));
        self.code.load(Bits64, R11, Rsp.at(SAVED_COUNTERS));
    }
}

impl X86Assembler {
    /// The operand for the next instruction, which is noted if it may trap.
    #[inline(always)]
    fn rm(&mut self, place: Place) -> Rm {
        let address = match place {
            Place::Register(register) => return gpr(register).into(),
            Place::Memory(address) => address,
        };
        if address.may_trap {
            self.traps.push(TrapSite::new(self.offset(), Trap::MemoryOutOfBounds));
        }
        let mut displacement = address.offset;
        if address.base == Register::Slots {
            displacement -= self.slots_below_rbp;
        }
        let shift = address.scale.trailing_zeros() as u8;
        Rm::Memory { base: gpr(address.base), index: address.index.map(gpr), shift, displacement }
    }

    /// Likewise. A constant goes by way of `rcx`.
    fn readable(&mut self, input: Input) -> Rm {
        match input {
            Input::Place(place) => self.rm(place),
            Input::Constant(_) => self.in_register(Bits64, input).into(),
        }
    }

    /// Its own register, or else `rcx`.
    fn in_register(&mut self, size: Size, input: Input) -> Gpr {
        if let Input::Place(Place::Register(register)) = input {
            return gpr(register);
        }
        self.fetch(size, Rcx, input);
        Rcx
    }

    fn fetch(&mut self, size: Size, to: Gpr, from: Input) {
        match from {
            Input::Constant(bits) => self.code.load_constant(to, bits),
            Input::Place(Place::Register(register)) if gpr(register) == to => {}
            Input::Place(place) => {
                let from = self.rm(place);
                self.code.load(size.max(Bits32), to, from);
            }
        }
    }

    fn store(&mut self, size: Size, to: Place, from: Input) {
        if let Some(value) = immediate(size, from) {
            let to = self.rm(to);
            self.code.encode(size, [0xc7], 0, to);
            self.code.bytes(value.to_le_bytes());
        } else {
            let from = self.in_register(size, from);
            let to = self.rm(to);
            self.code.store(size, to, from);
        }
    }

    fn alu(&mut self, op: Alu, size: Size, to: Gpr, b: Input) {
        if let Some(value) = immediate(size, b) {
            self.code.with_immediate(op, size, to.into(), value);
        } else {
            let b = self.readable(b);
            self.code.alu(op, size, to, b);
        }
    }

    /// `kind` is the bits that select the shift or the rotation.
    fn shift(&mut self, kind: u8, size: Size, register: Gpr, count: Input) {
        if let Input::Constant(count) = count {
            self.code.encode(size, [0xc1], kind, register.into());
            self.code.bytes([count as u8]);
        } else {
            self.fetch(Bits32, Rcx, count);
            self.code.encode(size, [0xd3], kind, register.into());
        }
    }

    /// A constant has 64 bits at most, and any others become zero.
    fn fetch_float(&mut self, size: Size, xmm: u8, from: Input) {
        let rm = self.readable(from);
        if let Rm::Register(_) = rm {
            self.code.bytes([0x66]);
            self.code.encode(Bits64, [0x0f, 0x6e], xmm, rm); // movq
        } else {
            self.code.sse(float_prefix(size), SSE_LOAD, xmm, rm);
        }
    }

    /// From `xmm0`.
    fn store_float(&mut self, size: Size, to: Address) {
        let to = self.rm(to.into());
        self.code.sse(float_prefix(size), SSE_STORE, XMM0, to);
    }

    /// `xmm0 = a op b`
    fn combine_floats(&mut self, opcode: u8, size: Size, a: Input, b: Input) {
        self.fetch_float(size, XMM0, a);
        self.fetch_float(size, XMM1, b);
        self.code.sse(float_prefix(size), opcode, XMM0, Rm::Register(XMM1));
    }

    /// It leaves `rax` alone. Some registers for arguments are volatile ones, which must be read before they are written.
    /// So the last two go by way of their transfer slots, and the first comes after the two that hold no input.
    fn pass_arguments(&mut self, args: &[Word]) {
        const DIRECT: usize = 3;
        let transfer = |index: usize| Place::Memory(Register::Context.at(offset::transfer(index)));
        for (index, arg) in args.iter().enumerate().skip(DIRECT) {
            self.copy(arg.size, transfer(index), arg.input);
        }
        for (&register, arg) in ARGUMENTS[..DIRECT].iter().zip(args).rev() {
            self.fetch(arg.size, register, arg.input);
        }
        for (index, (&register, arg)) in ARGUMENTS.iter().zip(args).enumerate().skip(DIRECT) {
            self.fetch(arg.size, register, transfer(index).into());
        }
    }

    fn restore_preserved(&mut self) {
        for (index, &register) in PRESERVED[..self.preserved].iter().enumerate() {
            self.code.load(Bits64, register, Rbp.at(-saved_below_rbp(index)));
        }
    }
}

fn gpr(register: Register) -> Gpr {
    match register {
        Register::Context => Rdi,
        Register::Counters => R11,
        Register::Slots => Rbp,
        Register::A => Rax,
        Register::B => Rdx,
        Register::Preserved(index) => PRESERVED[usize::from(index)],
        Register::Volatile(index) => VOLATILE[usize::from(index)],
    }
}

fn saved_below_rbp(index: usize) -> i32 {
    WORD * (index as i32 + 1)
}

/// A constant that fits into an instruction of 32 or 64 bits, which extends its sign.
fn immediate(size: Size, input: Input) -> Option<i32> {
    match (input, size) {
        (Input::Constant(bits), Bits32) => Some(bits as i32),
        (Input::Constant(bits), Bits64) => i32::try_from(bits as i64).ok(),
        _ => None,
    }
}

fn code_of(condition: Condition) -> u8 {
    match condition {
        Condition::LtU => 0x2,
        Condition::GeU => 0x3,
        Condition::Eq => 0x4,
        Condition::Ne => 0x5,
        Condition::LeU => 0x6,
        Condition::GtU => 0x7,
        Condition::LtS => 0xc,
        Condition::GeS => 0xd,
        Condition::LeS => 0xe,
        Condition::GtS => 0xf,
    }
}

fn float_prefix(size: Size) -> Option<u8> {
    match size {
        Bits128 => None,
        Bits64 => Some(0xf2),
        Bits32 | Bits16 | Bits8 => Some(0xf3),
    }
}

/// The prefix and the opcode, for the common operations that every x86-64 CPU has.
#[rustfmt::skip]
fn sse2_instruction(op: VectorOp) -> Option<(Option<u8>, u8)> {
    use VectorOp::*;
    let opcode = match op {
        V128And => 0xdb,   V128Or => 0xeb,    V128Xor => 0xef,
        I8x16Add => 0xfc,  I16x8Add => 0xfd,  I32x4Add => 0xfe,  I64x2Add => 0xd4,
        I8x16Sub => 0xf8,  I16x8Sub => 0xf9,  I32x4Sub => 0xfa,  I64x2Sub => 0xfb,
        I8x16Eq => 0x74,   I16x8Eq => 0x75,   I32x4Eq => 0x76,
        I8x16GtS => 0x64,  I16x8GtS => 0x65,  I32x4GtS => 0x66,
        I16x8Shl => 0xf1,  I16x8ShrS => 0xe1, I16x8ShrU => 0xd1,
        I32x4Shl => 0xf2,  I32x4ShrS => 0xe2, I32x4ShrU => 0xd2,
        F32x4Add | F64x2Add => 0x58,          F32x4Mul | F64x2Mul => 0x59,
        F32x4Sub | F64x2Sub => 0x5c,          F32x4Div | F64x2Div => 0x5e,
        _ => return None,
    };
    let prefix = if op.result() == Shape::F32x4 { None } else { Some(0x66) };
    Some((prefix, opcode))
}
