//! What it takes to read a thread of some CPU: where the kernel keeps its registers, and the shape of its frames.

use reprise_abi::{Registers, Span};
use reprise_jit::Architecture;

const WORD: usize = size_of::<u64>();
const MOST_REGISTERS: usize = 34;

/// Fills the bytes from an address on, or returns false.
pub type Read<'a> = &'a dyn Fn(u64, &mut [u8]) -> bool;

pub struct Cpu {
    pub architecture: Architecture,
    pub elf_machine: u16,
    /// The general registers, in the order in which a signal saves them.
    pub register_names: &'static [&'static str],
    /// The offset of the first of them in a `ucontext_t`.
    pub(super) first_in_context: usize,
    /// Which word of the kernel's `user_regs_struct` the register with an index is.
    pub(super) in_user_regs: fn(usize) -> usize,
    pub(super) for_walk: fn(&[u64]) -> Registers,
    /// The instruction that a thread has already passed when it reports a breakpoint. Empty if it stays in front.
    pub passed_breakpoint: &'static [u8],
    pub(crate) frame: FrameShape,
}

impl Cpu {
    /// Whether a body has dropped its frame, at this instruction.
    pub fn is_past_epilogue(&self, pc: u64, read: Read) -> bool {
        (self.frame.is_past_epilogue)(pc, read) == Some(true)
    }
}

/// How a body or a trampoline builds its frame and drops it. Each CPU's file has a picture.
pub(crate) struct FrameShape {
    /// In the frame of `enter`.
    pub entry_record_below_fp: u64,
    /// The offset of the instruction that sets the frame pointer. Up to there, that is the caller's.
    pub sets_fp_at: u64,
    /// The length of the instruction that returns.
    pub return_bytes: u64,
    /// How far the epilogue leaves the stack pointer above the frame pointer that it has dropped.
    pub popped_by_epilogue: u64,
    /// Whether the frame pointer is the caller's again, at this instruction of a body. `None` if it cannot be read.
    pub is_past_epilogue: fn(u64, Read) -> Option<bool>,
    /// The return address of code that has no frame yet, or none any more, at this offset in it.
    pub return_address_without_frame: fn(Registers, u64, Read) -> Option<u64>,
}

impl FrameShape {
    /// A core file leaves out the code of the executable, so the one return of `exit` is known by its place.
    pub fn is_past_epilogue_of_exit(&self, exit: Span, pc: u64) -> bool {
        exit.end().wrapping_sub(pc) == self.return_bytes
    }

    /// Likewise where `exit` ends in a tail call, whose first instruction drops the frame.
    pub fn is_past_epilogue_of_exit_by_jump(&self, exit_by_jump: Span, pc: u64) -> bool {
        pc != exit_by_jump.start
    }
}

/// Those of one thread.
#[derive(Clone, Copy)]
pub struct GeneralRegisters {
    cpu: &'static Cpu,
    values: [u64; MOST_REGISTERS],
}

impl GeneralRegisters {
    /// From a row of them, in the order of their names. `word` reads at an offset in that, as it does below.
    pub fn in_a_row(cpu: &'static Cpu, word: impl Fn(usize) -> Option<u64>) -> Option<GeneralRegisters> {
        let mut values = [0; MOST_REGISTERS];
        for (index, value) in values[..cpu.register_names.len()].iter_mut().enumerate() {
            *value = word(WORD * index)?;
        }
        Some(GeneralRegisters { cpu, values })
    }

    /// From the `ucontext_t` of a signal.
    pub fn in_context(cpu: &'static Cpu, word: impl Fn(usize) -> Option<u64>) -> Option<GeneralRegisters> {
        GeneralRegisters::in_a_row(cpu, |offset| word(cpu.first_in_context + offset))
    }

    /// From the `user_regs_struct` that a core holds, and that a tracer gets.
    pub fn in_user_regs(cpu: &'static Cpu, word: impl Fn(usize) -> Option<u64>) -> Option<GeneralRegisters> {
        GeneralRegisters::in_a_row(cpu, |offset| word(WORD * (cpu.in_user_regs)(offset / WORD)))
    }

    pub fn values(&self) -> &[u64] {
        &self.values[..self.cpu.register_names.len()]
    }

    pub fn named(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        self.cpu.register_names.iter().copied().zip(self.values)
    }

    /// Those that a walk starts from.
    pub fn for_walk(&self) -> Registers {
        (self.cpu.for_walk)(&self.values)
    }
}

pub(super) fn bytes_at<const N: usize>(address: u64, read: Read) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    if read(address, &mut bytes) { Some(bytes) } else { None }
}
