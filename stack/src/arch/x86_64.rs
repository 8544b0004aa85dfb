//! Linux on x86-64: the registers that a signal saves, the shape of a frame, and a read that may fault.
//! All of it may run in signal handlers.
#![expect(unsafe_code)]

use libc::ucontext_t;
use nix::sys::ptrace;
use nix::unistd::Pid;
use reprise_abi::{Ctx, Registers};

pub const ELF_MACHINE: u16 = libc::EM_X86_64;

/// The general registers, in the kernel's order.
pub const REGISTER_NAMES: [&str; 18] = [
    "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp",
    "rip", "eflags",
];

pub type GeneralRegisters = [u64; REGISTER_NAMES.len()];

/// The three that a walk starts from.
pub fn walk_registers(all: &GeneralRegisters) -> Registers {
    let value = |register: i32| all[register as usize];
    Registers { pc: value(libc::REG_RIP), sp: value(libc::REG_RSP), fp: value(libc::REG_RBP) }
}

/// `int3`
pub const BREAKPOINT: [u8; 1] = [0xcc];
/// After a breakpoint, the PC is this far past it.
pub const BREAKPOINT_BYTES: u64 = 1;

/// The frame of a body or a trampoline. It is built by `call`, `push rbp` and `mov rbp, rsp`, and `rbp` is restored
/// just before `ret`:
///
/// ```text
///        at offset 0, or at `ret`      at offset 1             anywhere else
///
///           | the caller's   |     | the caller's   |       | the caller's   |
///     sp -> | return address |     | return address |       | return address |
///                            sp -> | caller's fp    | fp -> | caller's fp    |
///                                                           | spills ...     |
///          fp is the caller's      fp is the caller's
/// ```
pub(crate) mod frame {
    use reprise_abi::{Registers, Span};

    const WORD: u64 = 8;
    const AFTER_PUSH: u64 = 1;
    const RET: [u8; 1] = [0xc3];
    /// `pop rbp; jmp r10`, with which a body ends in a tail call. At the jump, as at a `ret`, its frame is gone.
    const TAIL_CALL: [u8; 4] = [0x5d, 0x41, 0xff, 0xe2];
    const JUMP_IN_TAIL_CALL: u64 = 1;

    /// Whether the frame pointer is still the caller's, at this offset in a body or a trampoline.
    pub fn is_in_prologue(offset: u64) -> bool {
        offset <= AFTER_PUSH
    }

    /// Whether it is the caller's again, at this instruction of a body. `None` if the code cannot be read.
    pub fn is_past_epilogue(pc: u64, read: impl Fn(u64, &mut [u8]) -> bool) -> Option<bool> {
        let mut around = [0; TAIL_CALL.len()];
        if read(pc.wrapping_sub(JUMP_IN_TAIL_CALL), &mut around) && around == TAIL_CALL {
            return Some(true);
        }
        let mut opcode = [0; RET.len()];
        if read(pc, &mut opcode) { Some(opcode == RET) } else { None }
    }

    /// Likewise in `exit`. A core file leaves out the code of the executable, so its one return is known by its place.
    pub fn is_past_epilogue_of_exit(exit: Span, pc: u64) -> bool {
        exit.end().wrapping_sub(pc) == RET.len() as u64
    }

    /// Likewise where `exit` ends in a tail call, whose first instruction drops the frame.
    pub fn is_past_epilogue_of_exit_by_jump(exit_by_jump: Span, pc: u64) -> bool {
        pc != exit_by_jump.start
    }

    /// What the frame pointer was before the epilogue that has just ended.
    pub fn fp_before_epilogue(at: Registers) -> u64 {
        at.sp.wrapping_sub(WORD)
    }

    /// The return address of code that has no frame yet, or none any more, at this offset in it.
    pub fn return_address_without_frame(at: Registers, offset: u64, word: impl Fn(u64) -> Option<u64>) -> Option<u64> {
        let above_sp = if offset == AFTER_PUSH { WORD } else { 0 };
        word(at.sp.wrapping_add(above_sp))
    }
}

std::arch::global_asm!(
    ".pushsection .text.reprise_probe, \"ax\", @progbits",
    ".globl reprise_probe; .hidden reprise_probe; .type reprise_probe, @function",
    ".globl reprise_probe_failed; .hidden reprise_probe_failed",
    // rdi: to, rsi: from, rdx: length.
    "reprise_probe:",
    "    mov eax, 1",
    "    jmp 3f",
    // By words, so that a field that another thread stores is never torn.
    "2:  mov rcx, [rsi]",
    "    mov [rdi], rcx",
    "    add rsi, 8",
    "    add rdi, 8",
    "3:  sub rdx, 8",
    "    jae 2b",
    // Then the odd bytes.
    "    add rdx, 8",
    "    jz 5f",
    "4:  mov cl, [rsi + rdx - 1]",
    "    mov [rdi + rdx - 1], cl",
    "    dec rdx",
    "    jnz 4b",
    "5:  ret",
    "reprise_probe_failed:",
    "    xor eax, eax",
    "    ret",
    ".popsection",
);

unsafe extern "sysv64" {
    /// Copies bytes. If the source is not mapped, the signal handler makes it return false.
    #[link_name = "reprise_probe"]
    pub(crate) fn probe(to: *mut u8, from: u64, len: usize) -> bool;
    fn reprise_probe_failed();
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

/// As [`registers_of`], in another process. `word` reads at an offset in the `ucontext_t`.
pub fn registers_in_context(word: impl Fn(usize) -> Option<u64>) -> Option<Registers> {
    let first = std::mem::offset_of!(ucontext_t, uc_mcontext.gregs);
    let register = |index: i32| word(first + size_of::<libc::greg_t>() * index as usize);
    Some(Registers { pc: register(libc::REG_RIP)?, sp: register(libc::REG_RSP)?, fp: register(libc::REG_RBP)? })
}

/// The registers of a thread that we trace. The kernel shows them only once it has stopped.
pub fn traced_registers(thread: Pid) -> Option<GeneralRegisters> {
    user_registers(|offset| Some(ptrace::read_user(thread, offset as ptrace::AddressType).ok()? as u64))
}

pub fn general_registers(context: &ucontext_t) -> GeneralRegisters {
    std::array::from_fn(|register| get(context, register as i32))
}

/// Those of a thread of another process. `word` reads at an offset in the kernel's `user_regs_struct`.
pub fn user_registers(word: impl Fn(usize) -> Option<u64>) -> Option<GeneralRegisters> {
    macro_rules! words {
        ($($name:ident)*) => { [$(word(std::mem::offset_of!(libc::user_regs_struct, $name))?),*] };
    }
    Some(words!(r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip eflags))
}

/// If the fault is [`probe`]'s, makes that return false. Returns whether it was.
pub(crate) fn recover_probe(context: &mut ucontext_t) -> bool {
    let start = probe as *const () as u64;
    let failed = reprise_probe_failed as *const () as u64;
    let is_in_probe = (start..failed).contains(&registers_of(context).pc);
    if is_in_probe {
        set(context, libc::REG_RIP, failed);
    }
    is_in_probe
}

/// Makes the interrupted thread leave its guest frames.
pub(crate) fn unwind_guest(context: &mut ucontext_t, ctx: Ctx) {
    set(context, libc::REG_RDI, ctx.0 as u64);
    set(context, libc::REG_RIP, reprise_abi::arch::unwind as *const () as u64);
}

/// How a signal broke into a system call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SystemCall {
    /// The call with this number is made, or made again, when the handler returns.
    Next(i64),
    /// The call was waiting, and has failed because of the signal.
    Interrupted,
}

/// The system call that the interrupted thread was in. `code_at` reads the two bytes at an address.
pub(crate) fn system_call(context: &ucontext_t, code_at: impl Fn(u64) -> Option<[u8; 2]>) -> Option<SystemCall> {
    const SYSCALL: [u8; 2] = [0x0f, 0x05];
    let pc = get(context, libc::REG_RIP);
    let number_or_result = get(context, libc::REG_RAX) as i64;
    if code_at(pc) == Some(SYSCALL) {
        return Some(SystemCall::Next(number_or_result));
    }
    let previous = pc.wrapping_sub(SYSCALL.len() as u64);
    if number_or_result == -i64::from(libc::EINTR) && code_at(previous) == Some(SYSCALL) {
        return Some(SystemCall::Interrupted);
    }
    None
}
