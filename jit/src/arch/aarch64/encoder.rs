//! The bits of Arm instructions. Each is one word, and most have their registers in the same places:
//!
//! ```text
//!    31   30 .......... 21   20 .. 16   15 .. 10   9 .. 5   4 .. 0
//!   | sf |     opcode      |    Rm    |  opcode  |   Rn   |   Rd   |      Rd = Rn op Rm.  sf: 64 bits
//! ```
//!
//! An immediate takes the place of `Rm` and the bits beside it, so it has 9, 12 or 16 bits. Whatever is larger takes
//! several instructions.

use crate::assembler::{Label, Size};

/// A general or a vector register, by its number in an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(pub u32);

pub const FP: Reg = Reg(29);
/// The last number means the stack pointer to an address, and to `add` with an immediate or an extension...
pub const SP: Reg = Reg(31);
/// ... and zero to all else.
pub const ZERO: Reg = Reg(31);

/// The opcodes of `Rd = Rn op Rm`.
pub mod opcode {
    pub const ADD: u32 = 0x0b00_0000;
    /// Its `Rn` may be the stack pointer.
    pub const ADD_EXTENDED: u32 = 0x0b20_6000;
    pub const SUB: u32 = 0x4b00_0000;
    /// It sets the flags.
    pub const SUBS: u32 = 0x6b00_0000;
    pub const AND: u32 = 0x0a00_0000;
    pub const ANDS: u32 = 0x6a00_0000;
    pub const ORR: u32 = 0x2a00_0000;
    pub const EOR: u32 = 0x4a00_0000;
    pub const MUL: u32 = 0x1b00_7c00;
    /// `Rd = Ra - Rn * Rm`, with `Ra` from bit 10 on.
    pub const MSUB: u32 = 0x1b00_8000;
    pub const UDIV: u32 = 0x1ac0_0800;
    pub const SDIV: u32 = 0x1ac0_0c00;
    pub const LSL: u32 = 0x1ac0_2000;
    pub const LSR: u32 = 0x1ac0_2400;
    pub const ASR: u32 = 0x1ac0_2800;
    pub const ROR: u32 = 0x1ac0_2c00;
    /// These two have a condition from bit 12 on. If it holds they give `Rn`, and else `Rm` or `Rm + 1`.
    pub const CSEL: u32 = 0x1a80_0000;
    pub const CSINC: u32 = 0x1a80_0400;

    // These have no `Rm`.
    pub const RBIT: u32 = 0x5ac0_0000;
    pub const CLZ: u32 = 0x5ac0_1000;

    // These have 12 bits of immediate, from bit 10 on.
    pub const ADD_IMMEDIATE: u32 = 0x1100_0000;
    pub const SUB_IMMEDIATE: u32 = 0x5100_0000;
    pub const SUBS_IMMEDIATE: u32 = 0x7100_0000;
}

pub const IMMEDIATE_LIMIT: u64 = 1 << 12;
const WIDE: u32 = 1 << 31;
/// The immediate of an `add` or a `sub` counts in units of [`IMMEDIATE_LIMIT`].
const SHIFTED: u32 = 1 << 22;
const INSTRUCTION_BYTES: u32 = 4;

/// What a load or a store does, by the bits that say so.
#[derive(Clone, Copy)]
pub enum Access {
    Store = 0,
    /// It clears the rest of the register.
    Load = 1 << 22,
    LoadSignedTo64 = 2 << 22,
    LoadSignedTo32 = 3 << 22,
    StoreFloat = 1 << 26,
    LoadFloat = 1 << 26 | 1 << 22,
}

/// The addresses that one load or store can name.
#[derive(Clone, Copy)]
pub enum Mode {
    /// The offset must [`fit`](offset_fits).
    Offset(Reg, i32),
    Sum(Reg, Reg),
}

/// There is room for a small offset of either sign, or for a larger one that counts in units of the size.
pub fn offset_fits(size: Size, offset: i32) -> bool {
    (-256..256).contains(&offset) || in_units(size, offset).is_some()
}

fn in_units(size: Size, offset: i32) -> Option<u32> {
    let offset = u32::try_from(offset).ok()?;
    let units = offset / size.bytes();
    let fits = offset.is_multiple_of(size.bytes()) && u64::from(units) < IMMEDIATE_LIMIT;
    if fits { Some(units) } else { None }
}

/// Code that is to hold the distance from `origin` to a label.
struct Reference {
    kind: ReferenceKind,
    offset: u32,
    origin: u32,
    label: Label,
}

enum ReferenceKind {
    /// `b`, which reaches 128 MiB.
    Jump,
    /// `adr`, which reaches 1 MiB, and an `add` or a `sub` for the rest. They reach as far as a body may be long.
    Address,
    TableEntry,
}

#[derive(Default)]
pub struct Encoder {
    words: Vec<u32>,
    /// By label: its offset, once it is bound.
    labels: Vec<Option<u32>>,
    references: Vec<Reference>,
}

impl Encoder {
    pub fn offset(&self) -> u32 {
        self.words.len() as u32 * INSTRUCTION_BYTES
    }

    pub fn word(&mut self, word: u32) {
        self.words.push(word);
    }

    /// The picture above. Writing 32 bits of a register clears the other 32.
    pub fn three(&mut self, opcode: u32, size: Size, to: Reg, a: Reg, b: Reg) {
        self.two(opcode | b.0 << 16, size, to, a);
    }

    /// Likewise, without `Rm`.
    pub fn two(&mut self, opcode: u32, size: Size, to: Reg, a: Reg) {
        let width = if size == Size::Bits64 { WIDE } else { 0 };
        self.word(width | opcode | a.0 << 5 | to.0);
    }

    /// `value` is below [`IMMEDIATE_LIMIT`].
    pub fn with_immediate(&mut self, opcode: u32, size: Size, to: Reg, a: Reg, value: u32) {
        self.two(opcode | value << 10, size, to, a);
    }

    pub fn copy(&mut self, size: Size, to: Reg, from: Reg) {
        self.three(opcode::ORR, size, to, ZERO, from);
    }

    /// 16 bits at a time. The first instruction makes all the others zeroes, or else ones.
    pub fn load_constant(&mut self, to: Reg, bits: u64) {
        const MOVN: u32 = 0x9280_0000;
        const MOVZ: u32 = 0xd280_0000;
        const MOVK: u32 = 0xf280_0000;
        let part = |index: u32| (bits >> (16 * index)) as u16;
        let instruction = |opcode: u32, index: u32, part: u16| opcode | index << 21 | u32::from(part) << 5 | to.0;
        let background = if part(3) == u16::MAX { u16::MAX } else { 0 };
        let mut others = (0..4).filter(|&index| part(index) != background);
        let first = others.next().unwrap_or(0);
        if background == 0 {
            self.word(instruction(MOVZ, first, part(first)));
        } else {
            self.word(instruction(MOVN, first, !part(first)));
        }
        for index in others {
            self.word(instruction(MOVK, index, part(index)));
        }
    }

    /// `to = from + amount`, in 64 bits, where either register may be the stack pointer. It may overwrite `spare`.
    pub fn add_constant(&mut self, to: Reg, from: Reg, amount: i64, spare: Reg) {
        let opcode = if amount < 0 { opcode::SUB_IMMEDIATE } else { opcode::ADD_IMMEDIATE };
        let high = amount.unsigned_abs() / IMMEDIATE_LIMIT;
        let low = amount.unsigned_abs() % IMMEDIATE_LIMIT;
        if high >= IMMEDIATE_LIMIT {
            self.load_constant(spare, amount as u64);
            self.three(opcode::ADD_EXTENDED, Size::Bits64, to, from, spare);
        } else if high == 0 {
            self.with_immediate(opcode, Size::Bits64, to, from, low as u32);
        } else {
            self.with_immediate(opcode | SHIFTED, Size::Bits64, to, from, high as u32);
            if low != 0 {
                self.with_immediate(opcode, Size::Bits64, to, to, low as u32);
            }
        }
    }

    /// Takes the lowest `bits` of `from`, and fills the rest with their sign or with zeroes.
    pub fn extend(&mut self, is_signed: bool, size: Size, to: Reg, from: Reg, bits: u32) {
        const SBFM: u32 = 0x1300_0000;
        const UBFM: u32 = 0x5300_0000;
        let opcode = if is_signed { SBFM } else { UBFM };
        let width = if size == Size::Bits64 { 1 << 22 } else { 0 };
        self.two(opcode | width | (bits - 1) << 10, size, to, from);
    }

    /// A load or a store.
    pub fn access(&mut self, access: Access, size: Size, value: Reg, mode: Mode) {
        let size_bits = if size == Size::Bits128 { 1 << 23 } else { size.bytes().ilog2() << 30 };
        let (base, form) = match mode {
            Mode::Sum(base, index) => (base, 0x3820_6800 | index.0 << 16),
            Mode::Offset(base, offset) => match in_units(size, offset) {
                Some(units) => (base, 0x3900_0000 | units << 10),
                None => (base, 0x3800_0000 | (offset as u32 & 0x1ff) << 12),
            },
        };
        self.word(size_bits | access as u32 | form | base.0 << 5 | value.0);
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = Some(self.offset());
    }

    pub fn jump(&mut self, label: Label) {
        self.refer(ReferenceKind::Jump, label, self.offset());
        self.word(0x1400_0000); // b
    }

    pub fn load_label(&mut self, to: Reg, label: Label) {
        self.refer(ReferenceKind::Address, label, self.offset());
        self.word(0x1000_0000 | to.0); // adr
        self.two(SHIFTED, Size::Bits64, to, to);
    }

    /// A word that will hold the distance from the offset `table` to the label.
    pub fn table_entry(&mut self, label: Label, table: u32) {
        self.refer(ReferenceKind::TableEntry, label, table);
        self.word(0);
    }

    fn refer(&mut self, kind: ReferenceKind, label: Label, origin: u32) {
        self.references.push(Reference { kind, offset: self.offset(), origin, label });
    }

    /// Makes the conditional branch that ends at `start` go to the next instruction.
    pub fn end_short_jump(&mut self, start: u32) {
        let branch = (start / INSTRUCTION_BYTES) as usize - 1;
        let distance = (self.words.len() - branch) as u32;
        self.words[branch] |= distance << 5;
    }

    pub fn finish(mut self) -> Vec<u8> {
        for Reference { kind, offset, origin, label } in self.references {
            let target = self.labels[label.0 as usize].expect("a label that is used is bound");
            let distance = target.wrapping_sub(origin) as i32;
            let code = &mut self.words[(offset / INSTRUCTION_BYTES) as usize..];
            match kind {
                ReferenceKind::Jump => code[0] |= in_instructions(distance, 26),
                ReferenceKind::TableEntry => code[0] = distance as u32,
                ReferenceKind::Address => {
                    let near = distance % (1 << 20);
                    let far = (distance - near).unsigned_abs() / IMMEDIATE_LIMIT as u32;
                    let opcode = if distance < near { opcode::SUB_IMMEDIATE } else { opcode::ADD_IMMEDIATE };
                    code[0] |= in_instructions(near, 19) << 5;
                    code[1] |= opcode | far << 10;
                }
            }
        }
        self.words.into_iter().flat_map(u32::to_le_bytes).collect()
    }
}

/// A distance as a field of so many bits.
fn in_instructions(bytes: i32, bits: u32) -> u32 {
    (bytes / INSTRUCTION_BYTES as i32) as u32 & ((1 << bits) - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(code: &[u8]) -> Vec<String> {
        super::super::disassembly::disassemble(code, &[]).into_iter().map(|line| line.text).collect()
    }

    #[test]
    fn what_does_not_fit_one_instruction_reads_back_as_it_was_meant() {
        let mut code = Encoder::default();
        code.load_constant(Reg(1), 0x1_0000_0002);
        code.load_constant(Reg(1), -0x1_0001_i64 as u64);
        code.add_constant(Reg(16), SP, 0x1008, Reg(0));
        code.add_constant(Reg(16), SP, -0x300_0000, Reg(0));
        code.access(Access::Load, Size::Bits64, Reg(2), Mode::Offset(SP, 32760));
        code.access(Access::StoreFloat, Size::Bits128, Reg(2), Mode::Offset(SP, 8));
        let expected = [
            "mov x1, #0x2",
            "movk x1, #0x1, lsl #32",
            "mov x1, #0xfffffffffffeffff",
            "add x16, sp, #0x1, lsl #12",
            "add x16, x16, #0x8",
            "mov x0, #0xffffffffffff0000",
            "movk x0, #0xfd00, lsl #16",
            "add x16, sp, x0",
            "ldr x2, [sp, #0x7ff8]",
            "stur q2, [sp, #0x8]",
        ];
        assert_eq!(texts(&code.finish()), expected);
    }

    #[test]
    fn labels_are_reached_beyond_a_megabyte() {
        let mut code = Encoder::default();
        let (start, end) = (code.label(), code.label());
        code.bind(start);
        code.load_label(Reg(1), end);
        code.jump(end);
        code.words.resize(0x30_0010 / 4, 0);
        code.bind(end);
        code.load_label(Reg(1), start);
        let code = code.finish();
        assert_eq!(texts(&code[..12]), ["adr x1, 0x10", "add x1, x1, #0x300, lsl #12", "b 0x300010"]);
        assert_eq!(texts(&code[0x30_0000..])[4..], ["adr x1, 0x0", "sub x1, x1, #0x300, lsl #12"]);
    }
}
