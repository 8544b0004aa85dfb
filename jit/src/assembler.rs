//! The portable assembler: a small imaginary machine, which the baseline compiler writes its templates for. Each CPU
//! implements it in `arch`, and only there does a register have a name, or a frame a layout.
//!
//! ```text
//!   the template asks for                       x86-64 makes            Arm makes
//!
//!   copy(Bits32, Preserved(0), slot)            mov ebx, [rbp-16]       ldr w19, [sp, #8]
//!   integer(Add, Bits32, Preserved(0), 1)       add ebx, 1              add w19, w19, #1
//! ```
//!
//! The machine has *flags*, which [`Assembler::compare`] sets and the operations with a [`Condition`] read. Copies leave
//! them alone. In a register, the upper half of a 32-bit value is always zero.

use reprise_abi::arch::SavedRegisters;
use reprise_abi::{Trap, TrapSite};
use reprise_bytecode::VectorOp;

/// The registers, by what they are for. An assembler keeps others to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    /// The context pointer.
    Context,
    /// The address of the method's counters.
    Counters,
    /// Stands for the address of the frame's first slot, and serves only as the base of an [`Address`].
    Slots,
    /// Scratch, within one template. It also holds the result of a call.
    A,
    /// More scratch.
    B,
    /// One of those that a call preserves.
    Preserved(u8),
    /// One of those that a call overwrites.
    Volatile(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    Bits8,
    Bits16,
    Bits32,
    Bits64,
    /// No register is this wide, so it is only for copies within memory.
    Bits128,
}

impl Size {
    pub const ALL: [Size; 5] = [Size::Bits8, Size::Bits16, Size::Bits32, Size::Bits64, Size::Bits128];

    pub fn bytes(self) -> u32 {
        1 << self as u32
    }
}

/// `base + index * scale + offset`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Register,
    pub index: Option<Register>,
    /// 1, 2, 4 or 8.
    pub scale: u8,
    pub offset: i32,
    /// Whether it is in the program's memory, where an access that faults is the trap "out of bounds".
    pub may_trap: bool,
}

impl Register {
    pub fn at(self, offset: i32) -> Address {
        Address { base: self, index: None, scale: 1, offset, may_trap: false }
    }
}

impl Address {
    pub fn plus(self, bytes: usize) -> Address {
        Address { offset: self.offset + bytes as i32, ..self }
    }

    pub fn indexed(self, index: Register, scale: usize) -> Address {
        Address { index: Some(index), scale: scale as u8, ..self }
    }
}

/// What an operation can write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Register),
    Memory(Address),
}

/// What an operation can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Place(Place),
    Constant(u64),
}

impl From<Register> for Place {
    fn from(register: Register) -> Place {
        Place::Register(register)
    }
}

impl From<Address> for Place {
    fn from(address: Address) -> Place {
        Place::Memory(address)
    }
}

impl<T: Into<Place>> From<T> for Input {
    fn from(place: T) -> Input {
        Input::Place(place.into())
    }
}

/// An argument of a call.
#[derive(Clone, Copy)]
pub struct Word {
    pub size: Size,
    pub input: Input,
}

impl Word {
    pub fn of(size: Size, input: impl Into<Input>) -> Word {
        Word { size, input: input.into() }
    }
}

impl From<u32> for Word {
    fn from(constant: u32) -> Word {
        Word::of(Size::Bits32, Input::Constant(constant.into()))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

/// Shifts and rotations take their count modulo the size.
#[derive(Clone, Copy)]
#[rustfmt::skip]
pub enum IntegerOp { Add, Sub, Mul, And, Or, Xor, Shl, ShrS, ShrU, Rotl, Rotr }

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Division {
    Quotient,
    Remainder,
}

#[derive(Clone, Copy)]
pub enum Zeros {
    Leading,
    Trailing,
}

#[derive(Clone, Copy)]
#[rustfmt::skip]
pub enum FloatOp { Add, Sub, Mul, Div }

#[derive(Clone, Copy)]
#[rustfmt::skip]
pub enum FloatTest { Equal, NotEqual, Less, LessOrEqual }

/// `S` is for signed numbers, and `U` for unsigned ones.
#[derive(Clone, Copy)]
#[rustfmt::skip]
pub enum Condition { Eq, Ne, LtS, LtU, LeS, LeU, GtS, GtU, GeS, GeU }

impl Condition {
    pub fn negated(self) -> Condition {
        match self {
            Condition::Eq => Condition::Ne,
            Condition::Ne => Condition::Eq,
            Condition::LtS => Condition::GeS,
            Condition::LtU => Condition::GeU,
            Condition::LeS => Condition::GtS,
            Condition::LeU => Condition::GtU,
            Condition::GtS => Condition::LeS,
            Condition::GtU => Condition::LeU,
            Condition::GeS => Condition::LtS,
            Condition::GeU => Condition::LtU,
        }
    }
}

/// A place in the code, which may be used before it is bound.
#[derive(Clone, Copy)]
pub struct Label(pub u32);

/// A jump over the next few operations, which start at this offset.
#[must_use]
pub struct Skip(pub u32);

/// What a body needs of its frame.
pub struct FrameNeeds {
    pub slot_bytes: u32,
    /// It uses this many preserved registers, from the first on.
    pub preserved: u8,
    /// The word that holds the value for [`Register::Counters`].
    pub counters: Address,
}

pub struct Assembled {
    pub code: Vec<u8>,
    pub traps: Vec<TrapSite>,
    pub saved_registers: SavedRegisters,
}

pub trait Assembler {
    fn preserved_registers(&self) -> u8;
    fn volatile_registers(&self) -> u8;
    /// Where the next instruction will be.
    fn offset(&self) -> u32;
    fn finish(self: Box<Self>) -> Assembled;

    // Copies.

    /// A size below 32 bits is only for a copy to memory.
    fn copy(&mut self, size: Size, to: Place, from: Input);
    fn copy_if(&mut self, condition: Condition, size: Size, to: Register, from: Input);
    /// Reads `from_size` bits, and widens them to `size`.
    fn extend(&mut self, sign: Sign, size: Size, to: Register, from_size: Size, from: Input);
    fn take_address(&mut self, to: Register, of: Address);
    fn take_label(&mut self, to: Register, label: Label);

    // Integers, of 32 or 64 bits.

    /// `to = to op b`
    fn integer(&mut self, op: IntegerOp, size: Size, to: Register, b: Input);
    /// `A = A / B`, or its remainder. It overwrites `B`, which is not zero. The quotient must fit.
    fn divide(&mut self, division: Division, sign: Sign, size: Size);
    fn count_zeros(&mut self, zeros: Zeros, size: Size, to: Register, of: Input);
    /// Adds one to 32 bits.
    fn increment(&mut self, counter: Address);
    fn compare(&mut self, size: Size, a: Place, b: Input);
    /// Compares `bits & mask` with zero.
    fn test(&mut self, bits: Address, mask: u32);
    /// 1 if the condition holds, and else 0.
    fn set_if(&mut self, condition: Condition, to: Register);

    // Floats and vectors, which are never in a `Register`. `size` is that of the inputs.

    fn float(&mut self, op: FloatOp, size: Size, to: Address, a: Input, b: Input);
    fn square_root(&mut self, size: Size, to: Address, a: Input);
    /// To the other size of float.
    fn convert_float(&mut self, size: Size, to: Address, a: Input);
    /// 1 if the test holds, and else 0.
    fn compare_floats(&mut self, test: FloatTest, size: Size, to: Register, a: Input, b: Input);
    /// From a signed integer of 64 bits, to a float of `size`.
    fn integer_to_float(&mut self, size: Size, to: Address, from: Register);
    /// Returns false, and makes no code, if the CPU has no one instruction for it. A shift's count is a constant, in range.
    fn vector(&mut self, op: VectorOp, to: Address, a: Address, b: Input) -> bool;

    // Control.

    fn label(&mut self) -> Label;
    fn bind(&mut self, label: Label);
    fn jump(&mut self, to: Label);
    fn jump_if(&mut self, condition: Condition, to: Label);
    fn jump_through(&mut self, address: Place);
    /// To the label whose index is in `B`. It overwrites `A`.
    fn jump_by_table(&mut self, labels: &[Label]);
    fn skip_if(&mut self, condition: Condition) -> Skip;
    fn end_skip(&mut self, skip: Skip);
    /// Faults. That is the trap, or without one a crash.
    fn fault(&mut self, trap: Option<Trap>);
    fn breakpoint(&mut self);

    // The calling convention. No word of a call's arguments may be read from `B`.

    /// Begins a body, and puts the first `words` of its arguments in their transfer slots.
    fn enter(&mut self, needs: FrameNeeds, words: usize);
    /// After `enter`: how far [`Register::Slots`] is below the frame pointer.
    fn slots_below_frame_pointer(&self) -> u32;
    /// Returns `A`.
    fn leave(&mut self);
    /// Returns the offset that the call returns to. `entry` may be in `A`, and the first word of the result will be.
    fn call(&mut self, entry: Place, args: &[Word]) -> u32;
    fn tail_call(&mut self, entry: Place, args: &[Word]);
    /// Begins a landing pad, where an exception comes out of a call.
    fn land(&mut self);
}
