//! What crash handling needs of the machine.
#![expect(unsafe_code)]

use libc::ucontext_t;
use reprise_abi::{Ctx, Registers};

/// The general registers, in the kernel's order.
pub const REGISTER_NAMES: [&str; 18] = [
    "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp",
    "rip", "eflags",
];

std::arch::global_asm!(
    ".pushsection .text.reprise_crash, \"ax\", @progbits",
    ".macro reprise_crash_label name",
    ".globl \\name; .hidden \\name; .type \\name, @function; \\name:",
    ".endm",
    "reprise_crash_label reprise_probe",
    // By words, so that a field that another thread stores is never torn, and then the odd bytes.
    "mov eax, 1",
    "jmp 3f",
    "2: mov rcx, [rsi]; mov [rdi], rcx; add rsi, 8; add rdi, 8",
    "3: sub rdx, 8; jae 2b",
    "add rdx, 8; jz 5f",
    "4: mov cl, [rsi + rdx - 1]; mov [rdi + rdx - 1], cl; dec rdx; jnz 4b",
    "5: ret",
    "reprise_crash_label reprise_probe_failed",
    "xor eax, eax",
    "ret",
    //
    "reprise_crash_label reprise_escapable",
    ".cfi_startproc",
    ".cfi_undefined rip",
    "push rbp; push rbx; push r12; push r13; push r14; push r15; push rdx",
    "mov [rdx], rsp",
    "call rsi",
    "reprise_crash_label reprise_escaped",
    "pop rdx; mov qword ptr [rdx], 0",
    "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
    "ret",
    ".cfi_endproc",
    ".purgem reprise_crash_label",
    ".popsection",
);

unsafe extern "sysv64" {
    /// Copies bytes, or returns false if the source is not mapped.
    #[link_name = "reprise_probe"]
    pub fn probe(to: *mut u8, from: u64, len: usize) -> bool;
    fn reprise_probe_failed();

    /// Calls `function(data)`. For as long as it runs, `escape` holds what [`escape_to`] needs, and otherwise zero.
    #[link_name = "reprise_escapable"]
    pub fn escapable(data: *mut (), function: unsafe extern "sysv64" fn(*mut ()), escape: *mut u64);
    fn reprise_escaped();
}

fn get(context: &ucontext_t, register: i32) -> u64 {
    context.uc_mcontext.gregs[register as usize] as u64
}

fn set(context: &mut ucontext_t, register: i32, value: u64) {
    context.uc_mcontext.gregs[register as usize] = value as i64;
}

pub fn registers_of(context: &ucontext_t) -> Registers {
    Registers { pc: get(context, libc::REG_RIP), sp: get(context, libc::REG_RSP), fp: get(context, libc::REG_RBP) }
}

pub fn general_registers(context: &ucontext_t) -> [u64; REGISTER_NAMES.len()] {
    std::array::from_fn(|register| get(context, register as i32))
}

/// If the fault is [`probe`]'s, makes that return false.
pub fn recover_probe(context: &mut ucontext_t) -> bool {
    let failed = reprise_probe_failed as *const () as u64;
    let ours = (probe as *const () as u64..failed).contains(&registers_of(context).pc);
    if ours {
        set(context, libc::REG_RIP, failed);
    }
    ours
}

/// Makes the interrupted thread return from an [`escapable`] call.
pub fn escape_to(context: &mut ucontext_t, escape: u64) {
    const DIRECTION_FLAG: u64 = 1 << 10;
    set(context, libc::REG_EFL, get(context, libc::REG_EFL) & !DIRECTION_FLAG);
    set(context, libc::REG_RSP, escape);
    set(context, libc::REG_RIP, reprise_escaped as *const () as u64);
}

/// Makes the interrupted thread leave its guest frames.
pub fn unwind_guest(context: &mut ucontext_t, ctx: Ctx) {
    set(context, libc::REG_RDI, ctx.0 as u64);
    set(context, libc::REG_RIP, reprise_abi::x86_64::unwind as *const () as u64);
}
