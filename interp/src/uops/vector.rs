//! The one uop for all vector operations. It calls the row's meaning, so it is slower than a uop of its own would
//! be: vector code is in loops that are soon compiled.

use crate::machine::{Machine, Next, Paused, Uop};
use reprise_bytecode::{V128, VectorMeaning};

/// A slot of the frame, or a constant. A plain number is read with the word that follows it, which is then ignored.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct VectorInput {
    /// Zero for a constant.
    pub slot: u32,
    pub constant: V128,
}

impl VectorInput {
    #[inline(always)]
    unsafe fn read(&self, frame: *const u8) -> &V128 {
        if self.slot == 0 { &self.constant } else { &*frame.add(self.slot as usize).cast() }
    }
}

/// `dst = meaning(inputs)`, where the result has `WORDS` words. It leaves the accumulators alone.
#[repr(C, packed(4))]
pub struct Vector<const WORDS: usize> {
    pub meaning: VectorMeaning,
    pub inputs: [VectorInput; 3],
    pub dst: u32,
}

impl<const WORDS: usize> Uop for Vector<WORDS> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        self.apply(machine.frame.cast());
        N::go(machine.past(self))
    }
}

impl<const WORDS: usize> Vector<WORDS> {
    /// Kept out of the handler, which could not end in a jump if it lent out a variable of its own.
    #[inline(never)]
    unsafe fn apply(&self, frame: *mut u8) {
        let [a, b, c] = &self.inputs;
        let result = (self.meaning)(a.read(frame), b.read(frame), c.read(frame));
        frame.add(self.dst as usize).copy_from_nonoverlapping(result.0.as_ptr(), WORDS * size_of::<u64>());
    }
}
