//! What acts on a thread of this machine: a read that may fault, and what a signal handler does with the registers.
#![expect(unsafe_code)]

cfg_select! {
    target_arch = "x86_64" => {
        mod x86_64;
        use x86_64 as this;
    }
    target_arch = "aarch64" => {
        mod aarch64;
        use aarch64 as this;
    }
}

pub(crate) use this::{call_that_overflowed, is_stack_probe};

use super::cpu::{Cpu, GeneralRegisters};
use libc::{ucontext_t, user_regs_struct};
use nix::sys::ptrace;
use nix::unistd::Pid;
use reprise_abi::Ctx;

const _: () = assert!(Cpu::HOST.first_in_context == this::FIRST_IN_CONTEXT);

unsafe extern "C" {
    /// Copies bytes. If the source is not mapped, the signal handler makes it return false. No later read comes before
    /// it, so what it has seen published is there to be read.
    #[link_name = "reprise_probe"]
    pub(crate) fn probe(to: *mut u8, from: u64, len: usize) -> bool;
    fn reprise_probe_failed();
}

pub fn general_registers(context: &ucontext_t) -> GeneralRegisters {
    // SAFETY: the offsets are those of the context's registers.
    let word = |offset| Some(unsafe { std::ptr::from_ref(context).byte_add(offset).cast::<u64>().read() });
    GeneralRegisters::in_context(Cpu::HOST, word).expect("every word can be read")
}

/// The registers of a thread that we trace. The kernel shows them only once it has stopped.
pub fn traced_registers(thread: Pid) -> Option<GeneralRegisters> {
    const WORD: usize = size_of::<u64>();
    let all = ptrace::getregs(thread).ok()?;
    // SAFETY: all its fields are words.
    let words: [u64; size_of::<user_regs_struct>() / WORD] = unsafe { std::mem::transmute(all) };
    GeneralRegisters::in_user_regs(Cpu::HOST, |offset| words.get(offset / WORD).copied())
}

/// If the fault is [`probe`]'s, makes that return false. Returns whether it was.
pub(crate) fn recover_probe(context: &mut ucontext_t) -> bool {
    let start = probe as *const () as u64;
    let failed = reprise_probe_failed as *const () as u64;
    let is_in_probe = (start..failed).contains(&this::pc(context));
    if is_in_probe {
        this::set_pc(context, failed);
    }
    is_in_probe
}

/// Makes the interrupted thread leave its guest frames.
pub(crate) fn unwind_guest(context: &mut ucontext_t, ctx: Ctx) {
    this::set_first_argument(context, ctx.0 as u64);
    this::set_pc(context, reprise_abi::arch::unwind as *const () as u64);
}

/// How a signal broke into a system call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SystemCall {
    /// The call with this number is made, or made again, when the handler returns.
    Next(i64),
    /// The call was waiting, and has failed because of the signal.
    Interrupted,
}

/// The system call that the interrupted thread was in. `code_at` reads the bytes at an address.
pub(crate) fn system_call(
    context: &ucontext_t,
    code_at: impl Fn(u64) -> Option<[u8; this::SYSTEM_CALL.len()]>,
) -> Option<SystemCall> {
    let pc = this::pc(context);
    if code_at(pc) == Some(this::SYSTEM_CALL) {
        return Some(SystemCall::Next(this::number_of_system_call(context)));
    }
    let previous = pc.wrapping_sub(this::SYSTEM_CALL.len() as u64);
    let has_failed = this::result_of_system_call(context) == -i64::from(libc::EINTR);
    if has_failed && code_at(previous) == Some(this::SYSTEM_CALL) {
        return Some(SystemCall::Interrupted);
    }
    None
}
