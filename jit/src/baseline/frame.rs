//! The frame of a baseline body, and the home of each register of the bytecode.
//!
//! ```text
//!            | spare          |  \ two words, for use within
//!            | spare          |  / one template
//!            | slot of r1     |
//!   Slots -> | slot of r0     |
//! ```
//!
//! The slots lie as in an interpreted frame, so a method changes between the two tiers by a plain copy. A register
//! whose home is a machine register is in its slot only then, and while the runtime is called.

use super::usage::Usage;
use crate::assembler::{Address, Assembler, Place, Register};
use reprise_bytecode::{Reg, Type, Verified};

pub const WORD: usize = size_of::<u64>();
const SPARE_WORDS: usize = 2;

/// A preserved register must be saved and restored, which fewer uses than this do not pay for.
const LEAST_WEIGHT: u64 = 4;

pub struct FrameLayout<'a> {
    code: &'a Verified,
    /// By register.
    homes: Vec<Option<Register>>,
    /// The registers that live in machine registers which a call preserves, and in those which it overwrites.
    pub preserved: Vec<Reg>,
    pub volatile: Vec<Reg>,
}

impl<'a> FrameLayout<'a> {
    /// First come, first served, in order of use. Floats and vectors stay in their slots, and so do references, for the collector to find.
    pub fn new(code: &'a Verified, usage: &Usage, asm: &dyn Assembler) -> FrameLayout<'a> {
        let mut frame =
            FrameLayout { code, homes: vec![None; code.regs.len()], preserved: Vec::new(), volatile: Vec::new() };
        for &reg in &usage.ranking {
            if !matches!(code.regs[reg.index()], Type::I32 | Type::I64) {
                continue;
            }
            let next_volatile = frame.volatile.len() as u8;
            let next_preserved = frame.preserved.len() as u8;
            if next_volatile < asm.volatile_registers() && !usage.is_live_across_a_call(reg) {
                frame.homes[reg.index()] = Some(Register::Volatile(next_volatile));
                frame.volatile.push(reg);
            } else if next_preserved < asm.preserved_registers() && usage.weights[reg.index()] >= LEAST_WEIGHT {
                frame.homes[reg.index()] = Some(Register::Preserved(next_preserved));
                frame.preserved.push(reg);
            }
        }
        frame
    }

    pub fn home(&self, reg: Reg) -> Place {
        match self.homes[reg.index()] {
            Some(register) => register.into(),
            None => self.slot(reg).into(),
        }
    }

    pub fn slot(&self, reg: Reg) -> Address {
        Register::Slots.at(0).plus(WORD * self.code.word_of(reg))
    }

    pub fn spare(&self, index: usize) -> Address {
        self.slot(Reg::new(self.homes.len())).plus(WORD * index)
    }

    pub fn bytes(&self) -> u32 {
        self.spare(SPARE_WORDS).offset as u32
    }
}
