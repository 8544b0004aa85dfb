//! Arm.

use libc::user_regs_struct;
use reprise_abi::Registers;

pub const NAME: &str = "aarch64";
pub const NAME_IN_CRANELIFT: &str = "aarch64";
pub const OTHER_NAME: &str = "x86_64";

/// `stp fp, lr, [sp, -16]!`
pub const PROLOGUE: u32 = 0xa9bf_7bfd;
pub const PROLOGUE_IN_OBJDUMP: &str = "x29, x30, [sp, #-16]!";
/// The system call in which `pause` waits.
pub const SYS_PAUSE: i64 = libc::SYS_ppoll;

/// Text that names instructions as x86-64 does, in this CPU's words.
pub fn in_own_words(text: &str) -> String {
    let words = [
        ("push rbp", "stp x29, x30, [sp, #-0x10]!"),
        ("mov [rax], rax", "str ..."),
        ("mov [...], ...", "st..."),
        ("mov [", "str x"),
        ("jge", "b.ge"),
        ("... call ...", "... blr ..."),
        ("...  call ...", "...  blr ..."),
        ("..., 0x64", "..., #0x64"),
        ("  call r", "  blr x"),
        ("imul ", "mul "),
        ("idiv", "sdiv"),
        ("ud2", "udf ..."),
    ];
    words.iter().fold(text.into(), |text: String, (theirs, ours)| text.replace(theirs, ours))
}

pub fn walk_registers(all: &user_regs_struct) -> Registers {
    Registers { pc: all.pc, sp: all.sp, fp: all.regs[29], link: all.regs[30] }
}

pub fn set_pc(all: &mut user_regs_struct, pc: u64) {
    all.pc = pc;
}

pub fn set_sp_and_fp(all: &mut user_regs_struct, sp: u64, fp: u64) {
    (all.sp, all.regs[29]) = (sp, fp);
}

pub fn context_at_entry(all: &user_regs_struct) -> u64 {
    all.regs[2]
}

pub fn slot_at_exit(all: &user_regs_struct) -> u32 {
    all.regs[9] as u32
}

pub fn system_call(all: &user_regs_struct) -> i64 {
    all.regs[8] as i64
}

/// Eight bytes of code, with `brk` first.
pub fn with_breakpoint(code: i64) -> i64 {
    code & !0xffff_ffff | 0xd420_0000
}

/// `movz x0, distance; ldr w0, [x2, x0]`. The distance is a multiple of 64 KiB.
pub fn load_from_context(distance: u64) -> i64 {
    (0xb860_6840 << 32 | 0xd2a0_0000 | distance >> 16 << 5) as i64
}

/// Where the step from `before` to `at` is to return to, if it was a call.
pub fn return_address(before: Registers, _at: Registers, word: impl Fn(u64) -> u64) -> Option<u64> {
    let instruction = word(before.pc) as u32;
    let is_bl = instruction >> 26 == 0b10_0101;
    let is_blr = instruction & 0xffff_fc1f == 0xd63f_0000;
    (is_bl || is_blr).then_some(before.pc + 4)
}

/// Of a call that was made with the stack pointer at `sp`. That is where a callee without a frame has it, too.
pub fn has_returned(sp: u64, return_address: u64, at: Registers) -> bool {
    at.sp > sp || (at.sp == sp && at.pc == return_address)
}

/// Of a line from objdump.
pub fn calls_a_pointer(line: &str) -> bool {
    line.contains("\tblr\t")
}
