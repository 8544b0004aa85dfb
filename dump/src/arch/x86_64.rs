//! A call that a signal handler can make its thread return from.
#![expect(unsafe_code)]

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

unsafe extern "C" {
    /// Calls `function(data)`. For as long as it runs, `escape` holds what [`escape_to`] needs, and otherwise zero.
    #[link_name = "reprise_escapable"]
    pub fn escapable(data: *mut (), function: unsafe extern "C" fn(*mut ()), escape: *mut u64);
    fn reprise_escaped();
}

/// Makes the interrupted thread return from an [`escapable`] call.
pub fn escape_to(context: &mut ucontext_t, escape: u64) {
    const DIRECTION_FLAG: i64 = 1 << 10;
    let registers = &mut context.uc_mcontext.gregs;
    registers[libc::REG_EFL as usize] &= !DIRECTION_FLAG;
    registers[libc::REG_RSP as usize] = escape as i64;
    registers[libc::REG_RIP as usize] = reprise_escaped as *const () as i64;
}
