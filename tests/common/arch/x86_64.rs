//! x86-64.

use libc::user_regs_struct;
use reprise_abi::Registers;

pub const NAME: &str = "x86_64";
pub const NAME_IN_CRANELIFT: &str = "x64";
pub const OTHER_NAME: &str = "aarch64";

/// `push rbp; mov rbp, rsp`
pub const PROLOGUE: u32 = 0xe589_4855;
pub const PROLOGUE_IN_OBJDUMP: &str = "push   %rbp";
/// The system call in which `pause` waits.
pub const SYS_PAUSE: i64 = libc::SYS_pause;

/// Text that names instructions as x86-64 does, in this CPU's words.
pub fn in_own_words(text: &str) -> String {
    text.into()
}

pub fn walk_registers(all: &user_regs_struct) -> Registers {
    Registers { pc: all.rip, sp: all.rsp, fp: all.rbp, link: 0 }
}

pub fn set_pc(all: &mut user_regs_struct, pc: u64) {
    all.rip = pc;
}

pub fn set_sp_and_fp(all: &mut user_regs_struct, sp: u64, fp: u64) {
    (all.rsp, all.rbp) = (sp, fp);
}

pub fn context_at_entry(all: &user_regs_struct) -> u64 {
    all.rdi
}

pub fn slot_at_exit(all: &user_regs_struct) -> u32 {
    all.rax as u32
}

pub fn system_call(all: &user_regs_struct) -> i64 {
    all.orig_rax as i64
}

/// Eight bytes of code, with `int3` first.
pub fn with_breakpoint(code: i64) -> i64 {
    code & !0xff | 0xcc
}

/// `mov eax, [rdi + distance]`
pub fn load_from_context(distance: u64) -> i64 {
    (distance << 16 | 0x878b) as i64
}

/// Where the step from `before` to `at` is to return to, if it was a call.
pub fn return_address(before: Registers, at: Registers, word: impl Fn(u64) -> u64) -> Option<u64> {
    const LONGEST_INSTRUCTION: u64 = 15;
    if at.sp + 8 != before.sp {
        return None;
    }
    let pushed = word(at.sp);
    (pushed != at.pc && (1..=LONGEST_INSTRUCTION).contains(&pushed.wrapping_sub(before.pc))).then_some(pushed)
}

/// Of a call that was made with the stack pointer at `sp`.
pub fn has_returned(sp: u64, _return_address: u64, at: Registers) -> bool {
    at.sp >= sp
}

/// Of a line from objdump. Calls of named functions go through the global offset table.
pub fn calls_a_pointer(line: &str) -> bool {
    line.contains("\tcall   *") && !line.contains("(%rip)")
}
