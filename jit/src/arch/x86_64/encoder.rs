//! The bytes of x86-64 instructions. Nearly all have one shape:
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

use crate::assembler::{Label, Size};

/// A general register, by its number in an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Gpr { Rax, Rcx, Rdx, Rbx, Rsp, Rbp, Rsi, Rdi, R8, R9, R10, R11, R12, R13, R14, R15 }

/// What `rm` stands for.
#[derive(Clone, Copy)]
pub enum Rm {
    /// A general or a vector register, by its number.
    Register(u8),
    /// At `base + (index << shift) + displacement`.
    Memory { base: Gpr, index: Option<Gpr>, shift: u8, displacement: i32 },
}

impl From<Gpr> for Rm {
    fn from(register: Gpr) -> Rm {
        Rm::Register(register as u8)
    }
}

impl Gpr {
    pub fn at(self, displacement: i32) -> Rm {
        Rm::Memory { base: self, index: None, shift: 0, displacement }
    }
}

/// Four bytes that are to hold the distance from `origin` to a label.
struct Reference {
    offset: u32,
    origin: u32,
    label: Label,
}

#[derive(Default)]
pub struct Encoder {
    code: Vec<u8>,
    /// By label: its offset, once it is bound.
    labels: Vec<Option<u32>>,
    references: Vec<Reference>,
}

impl Encoder {
    pub fn offset(&self) -> u32 {
        self.code.len() as u32
    }

    #[inline]
    pub fn bytes<const N: usize>(&mut self, bytes: [u8; N]) {
        self.code.extend_from_slice(&bytes);
    }

    /// All of the picture above but the immediate.
    pub fn encode<const N: usize>(&mut self, size: Size, opcode: [u8; N], reg: u8, rm: Rm) {
        let (base, index) = match rm {
            Rm::Register(number) => (number, 0),
            Rm::Memory { base, index, .. } => (base as u8, index.map_or(0, |index| index as u8)),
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

        let Rm::Memory { index, shift, displacement, .. } = rm else {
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

    /// `mov to, from`. Writing 32 bits of a register clears the other 32.
    pub fn load(&mut self, size: Size, to: Gpr, from: Rm) {
        self.encode(size, [0x8b], to as u8, from);
    }

    pub fn store(&mut self, size: Size, to: Rm, from: Gpr) {
        let opcode = if size == Size::Bits8 { 0x88 } else { 0x89 };
        self.encode(size, [opcode], from as u8, to);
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

    /// `lea to, [rip + distance]`
    pub fn load_label(&mut self, to: Gpr, label: Label) {
        self.bytes([0x48 | (to as u8 >> 3 << 2), 0x8d, fields(0, to as u8, 5)]);
        self.distance_to(label, self.offset() + 4);
    }

    /// `op to, value`, with a value whose sign is extended.
    pub fn with_immediate(&mut self, op: Alu, size: Size, to: Rm, value: i32) {
        if let Ok(byte) = i8::try_from(value) {
            self.encode(size, [0x83], op as u8, to);
            self.bytes(byte.to_le_bytes());
        } else {
            self.encode(size, [0x81], op as u8, to);
            self.bytes(value.to_le_bytes());
        }
    }

    /// `op to, from`
    pub fn alu(&mut self, op: Alu, size: Size, to: Gpr, from: Rm) {
        self.encode(size, [(op as u8) << 3 | 3], to as u8, from);
    }

    /// An SSE instruction. Its prefix, if any, says what it works on.
    pub fn sse(&mut self, prefix: Option<u8>, opcode: u8, xmm: u8, rm: Rm) {
        self.code.extend(prefix);
        self.encode(Size::Bits32, [0x0f, opcode], xmm, rm);
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = Some(self.offset());
    }

    /// Four bytes that will hold the distance from the offset `origin` to the label.
    pub fn distance_to(&mut self, label: Label, origin: u32) {
        self.references.push(Reference { offset: self.offset(), origin, label });
        self.bytes([0; 4]);
    }

    /// Makes the short jump that ends at `start` go to the next instruction.
    pub fn end_short_jump(&mut self, start: u32) {
        let distance = i8::try_from(self.offset() - start).expect("only a few instructions are skipped");
        self.code[start as usize - 1] = distance as u8;
    }

    pub fn finish(mut self) -> Vec<u8> {
        for Reference { offset, origin, label } in self.references {
            let target = self.labels[label.0 as usize].expect("a label that is used is bound");
            let distance = target.wrapping_sub(origin);
            self.code[offset as usize..][..4].copy_from_slice(&distance.to_le_bytes());
        }
        self.code
    }
}

/// The operations that share one encoding, by the bits that select them.
#[derive(Clone, Copy)]
#[rustfmt::skip]
pub enum Alu { Add = 0, Or = 1, And = 4, Sub = 5, Xor = 6, Cmp = 7 }

/// A ModRM or a SIB.
fn fields(high: u8, middle: u8, low: u8) -> u8 {
    high << 6 | (middle & 7) << 3 | (low & 7)
}

#[test]
fn the_registers_with_special_numbers_read_back_as_they_were_meant() {
    use Gpr::*;
    let indexed = |index, shift, displacement| Rm::Memory { base: Rdi, index: Some(index), shift, displacement };
    let mut code = Encoder::default();
    code.load(Size::Bits64, R9, Rsp.at(8));
    code.load(Size::Bits32, Rax, R12.at(-129));
    code.load(Size::Bits32, Rax, R13.at(1));
    code.store(Size::Bits8, indexed(R12, 2, 1), Rsi);
    code.store(Size::Bits16, indexed(Rax, 0, 2), R15);
    code.load_constant(R10, 1 << 32);
    let texts: Vec<String> =
        super::disassembly::disassemble(&code.finish(), &[]).into_iter().map(|line| line.text).collect();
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
