//! Encodes the few x86-64 instructions that the baseline compiler needs. Nearly all have one shape:
//!
//! ```text
//!   [prefix] [REX] opcode ModRM [SIB] [displacement] [immediate]
//!
//!   REX    0100 W R X B       W: 64 bits.  R, X, B: the fourth bits of reg, index, and rm or base
//!   ModRM  mod:2 reg:3 rm:3   mod 3: rm is a register.  mod 1, 2: memory, with a displacement of 1 or 4 bytes
//!   SIB    scale:2 index:3 base:3
//! ```
//!
//! `reg` is a register, or else more bits of the opcode.

/// A general register, by its number in an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Gpr { Rax, Rcx, Rdx, Rbx, Rsp, Rbp, Rsi, Rdi, R8, R9, R10, R11, R12, R13, R14, R15 }

/// The one register that floats are worked on in.
const XMM0: u8 = 0;

/// An operation on 32 bits of a register clears the other 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Bits8,
    Bits16,
    Bits32,
    Bits64,
}

/// What an instruction can read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Gpr),
    /// At `base + (index << shift) + displacement`.
    Memory {
        base: Gpr,
        index: Option<Gpr>,
        shift: u8,
        displacement: i32,
    },
}

impl From<Gpr> for Place {
    fn from(register: Gpr) -> Place {
        Place::Register(register)
    }
}

impl Gpr {
    /// `[self + displacement]`
    pub fn at(self, displacement: i32) -> Place {
        Place::Memory { base: self, index: None, shift: 0, displacement }
    }

    /// `[self + index * size + displacement]`, for a size of 1, 2, 4 or 8.
    pub fn element(self, index: Gpr, size: usize, displacement: i32) -> Place {
        Place::Memory { base: self, index: Some(index), shift: size.ilog2() as u8, displacement }
    }
}

/// Each of these enums gives its variants the bits that select them in an instruction.
#[derive(Clone, Copy)]
pub enum Arithmetic {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

#[derive(Clone, Copy)]
pub enum Shift {
    Rol = 0,
    Ror = 1,
    Shl = 4,
    Shr = 5,
    Sar = 7,
}

#[derive(Clone, Copy)]
pub enum FloatOp {
    Load = 0x10,
    Store = 0x11,
    Sqrt = 0x51,
    Add = 0x58,
    Mul = 0x59,
    /// To the other size.
    Convert = 0x5a,
    Sub = 0x5c,
    Div = 0x5e,
}

#[derive(Clone, Copy)]
pub enum FloatTest {
    Equal = 0,
    Less = 1,
    LessOrEqual = 2,
    NotEqual = 4,
}

/// Below and above are for unsigned numbers, less and greater for signed ones.
#[derive(Clone, Copy)]
pub enum Condition {
    Below = 0x2,
    AboveOrEqual = 0x3,
    Equal = 0x4,
    NotEqual = 0x5,
    BelowOrEqual = 0x6,
    Above = 0x7,
    /// After [`Assembler::test_for_nan`], it was none.
    NoParity = 0xb,
    Parity = 0xa,
    Less = 0xc,
    GreaterOrEqual = 0xd,
    LessOrEqual = 0xe,
    Greater = 0xf,
}

impl Condition {
    pub fn negated(self) -> Condition {
        match self {
            Condition::Below => Condition::AboveOrEqual,
            Condition::AboveOrEqual => Condition::Below,
            Condition::Equal => Condition::NotEqual,
            Condition::NotEqual => Condition::Equal,
            Condition::BelowOrEqual => Condition::Above,
            Condition::Above => Condition::BelowOrEqual,
            Condition::NoParity => Condition::Parity,
            Condition::Parity => Condition::NoParity,
            Condition::Less => Condition::GreaterOrEqual,
            Condition::GreaterOrEqual => Condition::Less,
            Condition::LessOrEqual => Condition::Greater,
            Condition::Greater => Condition::LessOrEqual,
        }
    }
}

/// A place in the code, which may be used before it is bound.
#[derive(Clone, Copy)]
pub struct Label(u32);

/// Four bytes that are to hold the distance from `origin` to a label.
struct Reference {
    offset: u32,
    origin: u32,
    label: Label,
}

/// A jump over the next few instructions. It knows where they start.
#[must_use]
pub struct Skip(usize);

#[derive(Default)]
pub struct Assembler {
    code: Vec<u8>,
    /// By label: its offset, once it is bound.
    labels: Vec<Option<u32>>,
    references: Vec<Reference>,
}

impl Assembler {
    pub fn offset(&self) -> u32 {
        self.code.len() as u32
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = Some(self.offset());
    }

    pub fn finish(mut self) -> Vec<u8> {
        for Reference { offset, origin, label } in self.references {
            let target = self.labels[label.0 as usize].expect("a label that is used is bound");
            let distance = target.wrapping_sub(origin);
            self.code[offset as usize..][..4].copy_from_slice(&distance.to_le_bytes());
        }
        self.code
    }

    #[inline]
    fn bytes<const N: usize>(&mut self, bytes: [u8; N]) {
        self.code.extend_from_slice(&bytes);
    }

    /// All of the picture above but the immediate.
    fn encode<const N: usize>(&mut self, size: Size, opcode: [u8; N], reg: u8, rm: Place) {
        let (base, index) = match rm {
            Place::Register(register) => (register as u8, 0),
            Place::Memory { base, index, .. } => (base as u8, index.map_or(0, |index| index as u8)),
        };
        if size == Size::Bits16 {
            self.bytes([0x66]);
        }
        let rex = (u8::from(size == Size::Bits64) << 3) | (reg >> 3 << 2) | (index >> 3 << 1) | (base >> 3);
        // Without a REX, the number of `sil` means `dh`.
        if rex != 0 || size == Size::Bits8 {
            self.bytes([0x40 | rex]);
        }
        self.bytes(opcode);

        let Place::Memory { index, shift, displacement, .. } = rm else {
            return self.bytes([fields(3, reg, base)]);
        };
        let short_displacement = i8::try_from(displacement);
        let mode = if short_displacement.is_ok() { 1 } else { 2 };
        // As `rm` the number of `rsp` says that a SIB follows, and as `index` that there is none.
        const ESCAPE: u8 = Gpr::Rsp as u8;
        match index {
            Some(index) => self.bytes([fields(mode, reg, ESCAPE), fields(shift, index as u8, base)]),
            None if base & 7 == ESCAPE => self.bytes([fields(mode, reg, ESCAPE), fields(0, ESCAPE, base)]),
            None => self.bytes([fields(mode, reg, base)]),
        }
        match short_displacement {
            Ok(byte) => self.bytes(byte.to_le_bytes()),
            Err(_) => self.bytes(displacement.to_le_bytes()),
        }
    }

    // Moves. None changes the flags.

    /// Of 32 or 64 bits.
    pub fn load(&mut self, size: Size, to: Gpr, from: impl Into<Place>) {
        self.encode(size, [0x8b], to as u8, from.into());
    }

    /// `movzx`, or what does as well.
    pub fn load_unsigned(&mut self, to: Gpr, from_size: Size, from: Place) {
        match from_size {
            Size::Bits8 => self.encode(Size::Bits32, [0x0f, 0xb6], to as u8, from),
            Size::Bits16 => self.encode(Size::Bits32, [0x0f, 0xb7], to as u8, from),
            Size::Bits32 | Size::Bits64 => self.load(from_size, to, from),
        }
    }

    /// `movsx`
    pub fn load_signed(&mut self, size: Size, to: Gpr, from_size: Size, from: Place) {
        match from_size {
            Size::Bits8 => self.encode(size, [0x0f, 0xbe], to as u8, from),
            Size::Bits16 => self.encode(size, [0x0f, 0xbf], to as u8, from),
            Size::Bits32 => self.encode(size, [0x63], to as u8, from),
            Size::Bits64 => self.load(size, to, from),
        }
    }

    pub fn load_constant(&mut self, to: Gpr, bits: u64) {
        let rex = 0x40 | (to as u8 >> 3);
        let opcode = 0xb8 | (to as u8 & 7);
        if let Ok(low_half) = u32::try_from(bits) {
            if rex != 0x40 {
                self.bytes([rex]);
            }
            self.bytes([opcode]);
            self.bytes(low_half.to_le_bytes());
        } else {
            self.bytes([rex | 8, opcode]);
            self.bytes(bits.to_le_bytes());
        }
    }

    /// `lea`
    pub fn load_address(&mut self, size: Size, to: Gpr, of: Place) {
        self.encode(size, [0x8d], to as u8, of);
    }

    /// `lea rax, [rip + distance]`
    pub fn load_label_to_rax(&mut self, label: Label) {
        self.bytes([0x48, 0x8d, 0x05]);
        self.distance_to(label, self.offset() + 4);
    }

    /// `cmov`
    pub fn load_if(&mut self, condition: Condition, size: Size, to: Gpr, from: Place) {
        self.encode(size, [0x0f, 0x40 | condition as u8], to as u8, from);
    }

    /// `setcc`, of the low byte.
    pub fn set_if(&mut self, condition: Condition, to: Gpr) {
        self.encode(Size::Bits8, [0x0f, 0x90 | condition as u8], 0, to.into());
    }

    pub fn store(&mut self, size: Size, to: Place, from: Gpr) {
        let opcode = if size == Size::Bits8 { 0x88 } else { 0x89 };
        self.encode(size, [opcode], from as u8, to);
    }

    /// Of 32 or 64 bits.
    pub fn store_immediate(&mut self, size: Size, to: Place, value: i32) {
        self.encode(size, [0xc7], 0, to);
        self.bytes(value.to_le_bytes());
    }

    // Integers, of 32 or 64 bits.

    pub fn arithmetic(&mut self, op: Arithmetic, size: Size, to: Gpr, from: impl Into<Place>) {
        self.encode(size, [(op as u8) << 3 | 3], to as u8, from.into());
    }

    pub fn arithmetic_immediate(&mut self, op: Arithmetic, size: Size, to: impl Into<Place>, value: i32) {
        if let Ok(byte) = i8::try_from(value) {
            self.encode(size, [0x83], op as u8, to.into());
            self.bytes(byte.to_le_bytes());
        } else {
            self.encode(size, [0x81], op as u8, to.into());
            self.bytes(value.to_le_bytes());
        }
    }

    pub fn increment(&mut self, size: Size, place: Place) {
        self.encode(size, [0xff], 0, place);
    }

    /// Sets the flags by `place & mask`.
    pub fn test(&mut self, size: Size, place: Place, mask: i32) {
        self.encode(size, [0xf7], 0, place);
        self.bytes(mask.to_le_bytes());
    }

    pub fn multiply(&mut self, size: Size, to: Gpr, by: Place) {
        self.encode(size, [0x0f, 0xaf], to as u8, by);
    }

    /// Divides `rax`. The quotient is left there, and the remainder in `rdx`.
    pub fn divide(&mut self, size: Size, is_signed: bool, by: Gpr) {
        self.encode(size, [0xf7], if is_signed { 7 } else { 6 }, by.into());
    }

    /// `cdq` or `cqo`: fills `rdx` with the sign of `rax`.
    pub fn spread_sign(&mut self, size: Size) {
        if size == Size::Bits64 {
            self.bytes([0x48]);
        }
        self.bytes([0x99]);
    }

    pub fn shift(&mut self, op: Shift, size: Size, register: Gpr, count: u8) {
        self.encode(size, [0xc1], op as u8, register.into());
        self.bytes([count]);
    }

    pub fn shift_by_rcx(&mut self, op: Shift, size: Size, register: Gpr) {
        self.encode(size, [0xd3], op as u8, register.into());
    }

    /// `bsf`. If no bit is set, the flags say "equal" and `to` is undefined.
    pub fn lowest_bit(&mut self, size: Size, to: Gpr, of: Place) {
        self.encode(size, [0x0f, 0xbc], to as u8, of);
    }

    /// `bsr`, likewise.
    pub fn highest_bit(&mut self, size: Size, to: Gpr, of: Place) {
        self.encode(size, [0x0f, 0xbd], to as u8, of);
    }

    // Floats, of 32 or 64 bits, in `xmm0`.

    fn float_prefix(&mut self, size: Size) {
        self.bytes([if size == Size::Bits64 { 0xf2 } else { 0xf3 }]);
    }

    pub fn float(&mut self, op: FloatOp, size: Size, memory: Place) {
        self.float_prefix(size);
        self.encode(Size::Bits32, [0x0f, op as u8], XMM0, memory);
    }

    /// Sets all bits of the float if the test holds, and else none.
    pub fn test_floats(&mut self, test: FloatTest, size: Size, memory: Place) {
        self.float_prefix(size);
        self.encode(Size::Bits32, [0x0f, 0xc2], XMM0, memory);
        self.bytes([test as u8]);
    }

    /// `ucomiss` or `ucomisd` of the float with itself.
    pub fn test_for_nan(&mut self, size: Size) {
        if size == Size::Bits64 {
            self.bytes([0x66]);
        }
        self.bytes([0x0f, 0x2e, fields(3, XMM0, XMM0)]);
    }

    /// `movd`
    pub fn low_bits_of_float(&mut self, to: Gpr) {
        self.bytes([0x66]);
        self.encode(Size::Bits32, [0x0f, 0x7e], XMM0, to.into());
    }

    /// From a signed integer of 64 bits. The `xorps` keeps it from waiting for what was in the register.
    pub fn integer_to_float(&mut self, size: Size, from: Gpr) {
        self.bytes([0x0f, 0x57, fields(3, XMM0, XMM0)]);
        self.float_prefix(size);
        self.encode(Size::Bits64, [0x0f, 0x2a], XMM0, from.into());
    }

    // Control.

    /// Four bytes that will hold the distance from the offset `origin` to the label.
    pub fn distance_to(&mut self, label: Label, origin: u32) {
        self.references.push(Reference { offset: self.offset(), origin, label });
        self.bytes([0; 4]);
    }

    pub fn jump(&mut self, to: Label) {
        self.bytes([0xe9]);
        self.distance_to(to, self.offset() + 4);
    }

    pub fn jump_if(&mut self, condition: Condition, to: Label) {
        self.bytes([0x0f, 0x80 | condition as u8]);
        self.distance_to(to, self.offset() + 4);
    }

    pub fn jump_through(&mut self, address: impl Into<Place>) {
        self.encode(Size::Bits32, [0xff], 4, address.into());
    }

    pub fn skip_if(&mut self, condition: Condition) -> Skip {
        self.bytes([0x70 | condition as u8, 0]);
        Skip(self.code.len())
    }

    pub fn end_skip(&mut self, Skip(start): Skip) {
        let distance = i8::try_from(self.code.len() - start).expect("only a few instructions are skipped");
        self.code[start - 1] = distance as u8;
    }

    pub fn call_through(&mut self, address: impl Into<Place>) {
        self.encode(Size::Bits32, [0xff], 2, address.into());
    }

    /// `push rbp; mov rbp, rsp`
    pub fn begin_frame(&mut self) {
        self.bytes([0x55, 0x48, 0x89, 0xe5]);
    }

    /// `leave; ret`
    pub fn end_frame(&mut self) {
        self.bytes([0xc9, 0xc3]);
    }

    /// `ud2`
    pub fn fault(&mut self) {
        self.bytes([0x0f, 0x0b]);
    }
}

/// A ModRM or a SIB.
fn fields(high: u8, middle: u8, low: u8) -> u8 {
    high << 6 | (middle & 7) << 3 | (low & 7)
}

#[cfg(test)]
mod tests {
    use super::Gpr::*;
    use super::*;
    use crate::arch::x86_64::disassembly::disassemble;

    #[test]
    fn the_registers_with_special_numbers_read_back_as_they_were_meant() {
        let mut asm = Assembler::default();
        asm.load(Size::Bits64, R9, Rsp.at(8));
        asm.load(Size::Bits32, Rax, R12.at(-129));
        asm.load(Size::Bits32, Rax, R13.at(1));
        asm.store(Size::Bits8, Rdi.element(R12, 4, 1), Rsi);
        asm.store(Size::Bits16, Rdi.element(Rax, 1, 2), R15);
        asm.load_constant(R10, 1 << 32);
        let texts: Vec<String> = disassemble(&asm.finish(), &[]).into_iter().map(|line| line.text).collect();
        let expected = [
            "mov r9, [rsp+8]",
            "mov eax, [r12-0x81]",
            "mov eax, [r13+1]",
            "mov [rdi+r12*4+1], sil",
            "mov [rdi+rax+2], r15w",
            "mov r10, 0x100000000",
        ];
        assert_eq!(texts, expected);
    }
}
