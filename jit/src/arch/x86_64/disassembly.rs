//! Machine code as text. Cranelift puts jump tables and constants among the instructions; they are shown as data.

use crate::arch::isa::{AsmLine, site_at};
use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, Mnemonic, OpKind, Register};
use reprise_abi::Position;

pub fn disassemble(code: &[u8], positions: &[Position]) -> Vec<AsmLine> {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_space_after_operand_separator(true);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);

    let mut lines: Vec<AsmLine> = Vec::new();
    let mut layout = DataFinder { constants: code.len(), immediate: 0, table: 0..0 };
    let mut offset = 0;
    while offset < code.len() {
        let rest = &code[offset..];
        let mut text = String::new();
        let mut is_move = false;
        // The constants, or the zeroes that align them.
        let is_data = layout.constants < code.len()
            && rest.iter().take(layout.constants.saturating_sub(offset)).all(|&byte| byte == 0);
        let len = match rest.first_chunk() {
            Some(&entry) if layout.table.contains(&offset) => {
                text = format!(".case {:#x}", layout.table.start as i64 + i64::from(i32::from_le_bytes(entry)));
                4
            }
            _ if is_data => {
                let len = rest.len().min(8 - offset % 8);
                text = format!(".bytes {:02x?}", &rest[..len]);
                len
            }
            _ => {
                let before_constants = &code[offset..layout.constants];
                let instruction = Decoder::with_ip(64, before_constants, offset as u64, DecoderOptions::NONE).decode();
                layout.observe(&instruction, code);
                formatter.format(&instruction, &mut text);
                is_move = moves_a_whole_register(&instruction);
                instruction.len().max(1)
            }
        };
        let site = if is_data { None } else { site_at(positions, offset) };
        lines.push(AsmLine { offset: offset as u32, len: len as u32, site, text, is_move });
        offset += len;
    }
    lines
}

/// To or from another, or the stack.
fn moves_a_whole_register(instruction: &Instruction) -> bool {
    const MOVES: [Mnemonic; 5] =
        [Mnemonic::Mov, Mnemonic::Movdqa, Mnemonic::Movdqu, Mnemonic::Vmovdqa, Mnemonic::Vmovdqu];
    let is_whole = |register: Register| register.is_gpr64() || register.is_xmm();
    let is_home = |operand: u32| match instruction.op_kind(operand) {
        OpKind::Register => is_whole(instruction.op_register(operand)),
        OpKind::Memory => instruction.memory_base() == Register::RSP,
        _ => false,
    };
    MOVES.contains(&instruction.mnemonic()) && is_home(0) && is_home(1)
}

pub fn without_address(instruction: &str) -> &str {
    let is_branch = instruction.starts_with('j') || instruction.starts_with(".case");
    let end = if is_branch { instruction.find(" 0x") } else { instruction.find("[0x") };
    &instruction[..end.unwrap_or(instruction.len())]
}

/// In VCode each begins with `%`.
pub fn without_registers(inst: &str) -> String {
    let mut parts = inst.split('%');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        text.push('%');
        text += part.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    }
    text
}

/// Learns where the data is from the instructions that use it, which come first.
struct DataFinder {
    /// Constants follow all the code.
    constants: usize,
    /// The last constant moved to a register. Before a table jump, that is the index of the last entry.
    immediate: usize,
    table: std::ops::Range<usize>,
}

impl DataFinder {
    fn observe(&mut self, instruction: &Instruction, code: &[u8]) {
        let target = instruction.ip_rel_memory_address() as usize;
        match instruction.mnemonic() {
            _ if instruction.is_ip_rel_memory_operand() && target < instruction.next_ip() as usize => {}
            Mnemonic::Lea if instruction.is_ip_rel_memory_operand() && leads_to_a_jump(instruction, code) => {
                self.table = target..target;
            }
            _ if instruction.is_ip_rel_memory_operand() => self.constants = self.constants.min(target),
            Mnemonic::Mov if instruction.op1_kind() == OpKind::Immediate32 => {
                self.immediate = instruction.immediate32() as usize
            }
            Mnemonic::Jmp
                if instruction.next_ip() as usize == self.table.start && instruction.op0_kind() == OpKind::Register =>
            {
                self.table.end += 4 * (self.immediate + 1);
            }
            _ => {}
        }
    }
}

/// A jump table's address is taken just before the jump. Any other is of constants, such as a vector shift's masks.
fn leads_to_a_jump(lea: &Instruction, code: &[u8]) -> bool {
    let after = lea.next_ip();
    let mut next = Decoder::with_ip(64, &code[after as usize..], after, DecoderOptions::NONE).into_iter().take(3);
    next.any(|jump| jump.mnemonic() == Mnemonic::Jmp && jump.next_ip() == lea.ip_rel_memory_address())
}
