//! Arm.

use libc::ucontext_t;

std::arch::global_asm!(
    ".pushsection .text.reprise_escapable, \"ax\", @progbits",
    ".globl reprise_escapable; .hidden reprise_escapable; .type reprise_escapable, @function",
    ".globl reprise_escaped; .hidden reprise_escaped",
    ".p2align 2",
    // x0: data, x1: function, x2: escape.
    "reprise_escapable:",
    ".cfi_startproc",
    ".cfi_undefined lr",
    "    stp fp, lr, [sp, -176]!",
    "    stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]; stp x23, x24, [sp, 48]",
    "    stp x25, x26, [sp, 64]; stp x27, x28, [sp, 80]",
    "    stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]",
    "    str x2, [sp, 160]",
    "    mov x3, sp",
    "    str x3, [x2]",
    "    blr x1",
    "reprise_escaped:",
    "    ldr x2, [sp, 160]",
    "    str xzr, [x2]",
    "    ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48]",
    "    ldp x25, x26, [sp, 64]; ldp x27, x28, [sp, 80]",
    "    ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]; ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]",
    "    ldp fp, lr, [sp], 176",
    "    ret",
    ".cfi_endproc",
    ".popsection",
);

pub fn go_on_at(context: &mut ucontext_t, pc: u64, sp: u64) {
    // It says that the instruction is the target of an indirect branch, which a kernel may hold it to.
    const BRANCH_TYPE: u64 = 0b11 << 10;
    context.uc_mcontext.pstate &= !BRANCH_TYPE;
    context.uc_mcontext.sp = sp;
    context.uc_mcontext.pc = pc;
}
