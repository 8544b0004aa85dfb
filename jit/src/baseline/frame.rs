//! The frame of a baseline body, and the home of each register of the bytecode.
//!
//! ```text
//!            | return address |          rdi             the context pointer
//!     rbp -> | caller's rbp   |          r11             the address of the method's counters
//!            | rbx, r12..r15  |          rax, rcx, rdx   scratch, within one instruction's template
//!            | slot of r1     |          rbx, r12..r15   homes that calls preserve
//!   slots -> | slot of r0     |          rsi, r8..r10    homes for values that no call comes between
//!            | (padding)      |
//!            | spare          |  for a float constant, or for where to go on after a tick
//!            | r11            |  \ to be loaded again
//!     rsp -> | rdi            |  / after each call
//! ```
//!
//! The caller's `rbx` and `r12..r15` are saved as far as they are homes here. They lie right under `rbp`, where an
//! exception that drops this frame finds them.
//!
//! The slots lie as in an interpreted frame, so a method changes between the two tiers by a plain copy. A register
//! whose home is a machine register is in its slot only then, and during a tick.

use super::liveness::Liveness;
use super::scope::is_float;
use crate::arch::assembler::Gpr::{self, *};
use crate::arch::assembler::Place;
use reprise_abi::arch::SavedRegisters;
use reprise_bytecode::{Reg, Verified};

pub const CONTEXT: Gpr = Rdi;
pub const COUNTERS: Gpr = R11;

/// Offsets from `rsp`.
pub const SAVED_CONTEXT: i32 = 0;
pub const SAVED_COUNTERS: i32 = 8;
pub const SPARE: i32 = 16;
const BYTES_AT_RSP: i32 = 24;

const WORD: i32 = 8;
/// In the order of [`SavedRegisters`].
const PRESERVED: [Gpr; 5] = [Rbx, R12, R13, R14, R15];
const OVERWRITTEN: [Gpr; 4] = [Rsi, R8, R9, R10];

/// A preserved register must be saved and restored, which fewer uses than this do not pay for.
const LEAST_WEIGHT: u64 = 4;

pub struct Frame {
    /// By register.
    homes: Vec<Place>,
    /// The registers that live in machine registers.
    pub residents: Vec<(Reg, Gpr)>,
    /// The caller's machine registers that those take, each with its place in the frame.
    pub saved: Vec<(Gpr, Place)>,
}

impl Frame {
    /// First come, first served, in order of use. Floats stay in their slots.
    pub fn new(code: &Verified, liveness: &Liveness) -> Frame {
        let count = code.regs.len();
        let homes = (0..count).map(|index| slot(count, Reg::new(index))).collect();
        let mut frame = Frame { homes, residents: Vec::new(), saved: Vec::new() };
        let mut overwritten = OVERWRITTEN.into_iter();
        let mut preserved = PRESERVED.into_iter();
        for &reg in &liveness.ranking {
            if is_float(code.regs[reg.index()]) {
                continue;
            }
            if !liveness.is_live_across_a_call(reg)
                && let Some(home) = overwritten.next()
            {
                frame.house(reg, home);
            } else if liveness.weights[reg.index()] >= LEAST_WEIGHT
                && let Some(home) = preserved.next()
            {
                frame.house(reg, home);
                frame.saved.push((home, Rbp.at(-saved_below_rbp(frame.saved.len()))));
            }
        }
        frame
    }

    fn house(&mut self, reg: Reg, home: Gpr) {
        self.homes[reg.index()] = home.into();
        self.residents.push((reg, home));
    }

    pub fn home(&self, reg: Reg) -> Place {
        self.homes[reg.index()]
    }

    pub fn slot(&self, reg: Reg) -> Place {
        slot(self.homes.len(), reg)
    }

    pub fn saved_registers(&self) -> SavedRegisters {
        let mut saved = SavedRegisters::default();
        for index in 0..self.saved.len() {
            saved.below_fp[index] = saved_below_rbp(index) as u8;
        }
        saved
    }

    /// From `rsp` to `rbp`. A call needs `rsp` to be a multiple of 16.
    pub fn bytes(&self) -> u32 {
        let words = (PRESERVED.len() + self.homes.len()) as i32;
        ((BYTES_AT_RSP + WORD * words) as u32).next_multiple_of(16)
    }
}

fn saved_below_rbp(index: usize) -> i32 {
    WORD * (index as i32 + 1)
}

fn slot(registers: usize, reg: Reg) -> Place {
    Rbp.at(-WORD * (PRESERVED.len() + registers - reg.index()) as i32)
}
