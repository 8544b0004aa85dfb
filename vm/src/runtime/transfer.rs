//! Values as the calling convention passes them: the first words in registers, and the rest in the context's transfer
//! slots, each at its own index. A `v128` is two words.

use crate::space::Space;
use reprise_abi::REGISTER_ARGS;
use reprise_bytecode::{Type, Value, word_types};
use std::sync::Arc;

/// A VM's transfer slots. Only its application thread may have this.
#[derive(Clone)]
pub struct Transfer {
    space: Arc<Space>,
}

impl Transfer {
    pub fn new(space: Arc<Space>) -> Transfer {
        Transfer { space }
    }

    pub fn word(&self, index: usize) -> u64 {
        // SAFETY: the context is live, and only this thread uses the transfer slots.
        unsafe { (*self.space.ctx().context()).transfer[index] }
    }

    /// The words of values of these types, of which the first are `in_registers`.
    pub fn read(&self, in_registers: &[u64], types: &[Type]) -> Vec<u64> {
        let mut words = Vec::with_capacity(types.len());
        for (index, ty) in word_types(types).enumerate() {
            let word = if index < in_registers.len() { in_registers[index] } else { self.word(index) };
            words.push(Value::from_bits(ty, word).bits());
        }
        words
    }

    pub fn set_word(&self, index: usize, word: u64) {
        // SAFETY: as for `word`.
        unsafe { (*self.space.ctx().context()).transfer[index] = word };
    }

    /// The first words, which a call passes in registers.
    pub fn for_registers(&self) -> [u64; REGISTER_ARGS] {
        std::array::from_fn(|index| self.word(index))
    }

    /// Puts every word in its slot, and returns the first ones for the registers.
    pub fn write(&self, words: &[u64]) -> [u64; REGISTER_ARGS] {
        for (index, &word) in words.iter().enumerate() {
            self.set_word(index, word);
        }
        self.for_registers()
    }
}
