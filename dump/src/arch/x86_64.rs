//! x86-64.

use libc::ucontext_t;

std::arch::global_asm!(
    ".pushsection .text.reprise_escapable, \"ax\", @progbits",
    ".globl reprise_escapable; .hidden reprise_escapable; .type reprise_escapable, @function",
    ".globl reprise_escaped; .hidden reprise_escaped",
    // rdi: data, rsi: function, rdx: escape.
    "reprise_escapable:",
    ".cfi_startproc",
    ".cfi_undefined rip",
    "    push rbp; push rbx; push r12; push r13; push r14; push r15",
    "    push rdx",
    "    mov [rdx], rsp",
    "    call rsi",
    "reprise_escaped:",
    "    pop rdx",
    "    mov qword ptr [rdx], 0",
    "    pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
    "    ret",
    ".cfi_endproc",
    ".popsection",
);

pub fn go_on_at(context: &mut ucontext_t, pc: u64, sp: u64) {
    const DIRECTION_FLAG: i64 = 1 << 10;
    let registers = &mut context.uc_mcontext.gregs;
    registers[libc::REG_EFL as usize] &= !DIRECTION_FLAG;
    registers[libc::REG_RSP as usize] = sp as i64;
    registers[libc::REG_RIP as usize] = pc as i64;
}
