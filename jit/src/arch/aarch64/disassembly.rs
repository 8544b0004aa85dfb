//! Machine code as text. Cranelift puts jump tables and constants among the instructions; they are shown as data.

use crate::arch::isa::{AsmLine, site_at};
use reprise_abi::Position;
use std::collections::BTreeSet;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Instruction, Opcode, Operand, SIMDSizeCode, SizeCode};

const WORD: usize = 4;
/// As the base of an address.
const SP: u16 = 31;

pub fn disassemble(code: &[u8], positions: &[Position]) -> Vec<AsmLine> {
    let mut lines = Vec::new();
    let mut data = DataFinder::default();
    for (offset, bytes) in (0..).step_by(WORD).zip(code.chunks(WORD)) {
        let mut site = site_at(positions, offset);
        let mut is_move = false;
        let text = if let Some(target) = data.table_entry(offset, bytes, code.len()) {
            format!(".case {target:#x}")
        } else if !data.is_constant(offset, bytes)
            && let Ok(instruction) = InstDecoder::default().decode(&mut U8Reader::new(bytes))
        {
            data.observe(&instruction, offset);
            is_move = moves_a_whole_register(&instruction);
            text_of(&instruction, offset)
        } else {
            site = None;
            format!(".bytes {bytes:02x?}")
        };
        lines.push(AsmLine { offset: offset as u32, len: bytes.len() as u32, site, text, is_move });
    }
    lines
}

/// The place in the code that an instruction at `offset` refers to.
fn target_of(instruction: &Instruction, offset: usize) -> Option<usize> {
    instruction.operands.iter().find_map(|operand| match *operand {
        Operand::PCOffset(distance) => offset.checked_add_signed(distance as isize),
        _ => None,
    })
}

/// The library writes such a place last, as a distance from `$`.
fn text_of(instruction: &Instruction, offset: usize) -> String {
    let text = instruction.to_string();
    match (text.split_once('$'), target_of(instruction, offset)) {
        (Some((before, _)), Some(target)) => format!("{before}{target:#x}"),
        _ => text,
    }
}

/// To or from another, or the stack.
fn moves_a_whole_register(instruction: &Instruction) -> bool {
    let [first, second, third, _] = instruction.operands;
    let is_whole = matches!(
        first,
        Operand::Register(SizeCode::X, _)
            | Operand::SIMDRegister(SIMDSizeCode::Q, _)
            | Operand::SIMDRegisterElements(..)
    );
    let is_move = match instruction.opcode {
        // A copy is an `orr` with zero, or of a vector with itself.
        Opcode::ORR => second == Operand::Register(SizeCode::X, 31) || second == third,
        Opcode::LDR | Opcode::LDUR | Opcode::STR | Opcode::STUR => matches!(second, Operand::RegPreIndex(SP, _, false)),
        _ => false,
    };
    is_whole && is_move && !matches!(third, Operand::Immediate(_) | Operand::Imm64(_))
}

/// Only a place in the code is a number without `#`.
pub fn without_address(instruction: &str) -> &str {
    instruction.split_once(" 0x").map_or(instruction, |(before, _)| before)
}

/// In VCode each is a letter and a number, after `%` if it is still virtual.
pub fn without_registers(inst: &str) -> String {
    let mut text = String::new();
    for piece in inst.split_inclusive(|c: char| !c.is_ascii_alphanumeric() && c != '%') {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let number = word.trim_start_matches('%').strip_prefix(['x', 'w', 'v', 'q', 'd', 's', 'h', 'b']);
        if number.is_some_and(|number| number.parse::<u32>().is_ok()) {
            text.push('%');
            text += &piece[word.len()..];
        } else {
            text += piece;
        }
    }
    text
}

/// Learns where the data is from the instructions that use it, which come first.
#[derive(Default)]
struct DataFinder {
    /// The offsets of their words.
    constants: BTreeSet<usize>,
    /// What the last `adr` has pointed at.
    last_address: Option<usize>,
    /// Where the jump table starts that is being read.
    table: Option<usize>,
}

impl DataFinder {
    fn observe(&mut self, instruction: &Instruction, offset: usize) {
        let target = target_of(instruction, offset);
        match (instruction.opcode, target) {
            (Opcode::ADR, _) => self.last_address = target,
            // A jump table follows its jump.
            (Opcode::BR, _) if self.last_address == Some(offset + WORD) => self.table = self.last_address,
            (Opcode::LDR, Some(start)) => {
                let words = match instruction.operands[0] {
                    Operand::SIMDRegister(SIMDSizeCode::Q, _) => 4,
                    Operand::SIMDRegister(SIMDSizeCode::D, _) | Operand::Register(SizeCode::X, _) => 2,
                    _ => 1,
                };
                self.constants.extend((start..).step_by(WORD).take(words));
            }
            _ => {}
        }
    }

    /// Or one of the zeroes that align them.
    fn is_constant(&self, offset: usize, bytes: &[u8]) -> bool {
        let is_padding = bytes == [0; WORD] && self.constants.last().is_some_and(|&last| last > offset);
        is_padding || self.constants.contains(&offset)
    }

    /// Where the entry leads. The table ends at the first word that leads to no instruction: read as a distance, any
    /// instruction is odd or far too large.
    fn table_entry(&mut self, offset: usize, bytes: &[u8], code_len: usize) -> Option<usize> {
        let table = self.table.take()?;
        let distance = i32::from_le_bytes(bytes.try_into().ok()?);
        let target = table.checked_add_signed(distance as isize)?;
        if distance == 0 || target >= code_len || !target.is_multiple_of(WORD) || self.constants.contains(&offset) {
            return None;
        }
        self.table = Some(table);
        Some(target)
    }
}
