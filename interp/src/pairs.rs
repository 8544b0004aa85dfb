//! Superinstructions: one handler for any two common steps in a row, which halves the number of indirect jumps.
//!
//! The second step keeps its own handler and its operands, so a branch or a deoptimisation may still land on it.

use crate::control::{Branch, Call, Enter, Jump, Return};
use crate::machine::{Acc, Dispatch, Handler, Imm, Key, Slot, Step, Then, handler};
use crate::numeric::*;
use crate::steps::{Binary, Get, Load, Move, Select, Set, Store};

/// A step that has been chosen for an instruction.
#[derive(Clone, Copy)]
pub struct Chosen {
    pub handler: Handler,
    /// Its place among the common steps.
    common: Option<u8>,
}

impl Chosen {
    pub fn of<S: Step>() -> Chosen {
        Chosen { handler: handler::<S, Dispatch>, common: const { position(S::KEY) } }
    }

    /// The handler that runs this step and then `next`.
    pub fn paired_with(self, next: Chosen) -> Option<Handler> {
        Some(PAIRS.get(usize::from(self.common?))?[usize::from(next.common?)])
    }
}

const fn position(key: Key) -> Option<u8> {
    const fn packed([a, b, c, d, e]: Key) -> u64 {
        u64::from_le_bytes([a, b, c, d, e, 0, 0, 0])
    }
    let mut index = 0;
    while index < KEYS.len() {
        if packed(KEYS[index]) == packed(key) {
            return Some(index as u8);
        }
        index += 1;
    }
    None
}

/// Steps under `last` do not fall through, so they can only end a pair.
macro_rules! common_steps {
    (anywhere: [$($step:ty,)*] last: [$($last:ty,)*]) => {
        const KEYS: &[Key] = &[$(<$step>::KEY,)* $(<$last>::KEY,)*];
        static PAIRS: [[Handler; KEYS.len()]; [$(<$step>::KEY),*].len()] = [$(row::<$step>()),*];

        const fn row<First: Step>() -> [Handler; KEYS.len()] {
            [$(handler::<First, Then<$step>>,)* $(handler::<First, Then<$last>>,)*]
        }
    };
}

// What compiled C is mostly made of: addresses, loads and stores, tests and branches, and calls.
common_steps! {
    anywhere: [
        Move<u32, Slot>, Move<u32, Imm>, Move<u32, Acc>,
        Binary<I32Add, Slot, Imm>, Binary<I32Add, Acc, Imm>, Binary<I32Add, Slot, Slot>, Binary<I32Add, Acc, Slot>,
        Binary<I32Sub, Slot, Slot>, Binary<I32Sub, Acc, Slot>, Binary<I32Sub, Slot, Acc>, Binary<I32Sub, Acc, Imm>,
        Binary<I32And, Slot, Imm>, Binary<I32And, Acc, Imm>, Binary<I32And, Acc, Slot>,
        Binary<I32Or, Acc, Slot>, Binary<I32Xor, Acc, Slot>, Binary<I32Mul, Acc, Imm>,
        Binary<I32Shl, Slot, Imm>, Binary<I32Shl, Acc, Imm>, Binary<I32ShrU, Slot, Imm>, Binary<I32ShrU, Acc, Imm>,
        Binary<I32Eq, Slot, Imm>, Binary<I32Eq, Acc, Imm>, Binary<I32Eq, Acc, Slot>,
        Binary<I32Ne, Slot, Imm>, Binary<I32Ne, Acc, Imm>, Binary<I32Ne, Acc, Slot>,
        Binary<I32LtU, Slot, Slot>, Binary<I32LtU, Acc, Slot>, Binary<I32GtU, Acc, Slot>,
        Binary<I32LtS, Slot, Slot>, Binary<I32LtS, Acc, Slot>, Binary<I32LtS, Acc, Imm>,
        Binary<F64Add, Acc, Slot>, Binary<F64Mul, Acc, Slot>, Binary<F64Mul, Slot, Slot>, Binary<F64Sub, Slot, Acc>,
        Load<I32Load, Slot>, Load<I32Load, Acc>, Load<I32Load8U, Slot>, Load<I32Load8U, Acc>,
        Load<I32Load16U, Slot>, Load<I32Load16U, Acc>, Load<I64Load, Slot>, Load<F64Load, Slot>, Load<F64Load, Acc>,
        Store<I32Store, Slot, Slot>, Store<I32Store, Slot, Acc>, Store<I32Store, Acc, Slot>,
        Store<I32Store8, Slot, Acc>, Store<I64Store, Slot, Acc>, Store<F64Store, Slot, Acc>,
        Select<u32, Acc, Slot, Slot>, Get<u32>, Set<u32, Acc>,
        Branch<true, Acc>, Branch<false, Acc>, Branch<true, Slot>, Branch<false, Slot>, Enter,
    ]
    last: [Jump, Call, Return<u32, Slot>, Return<u32, Acc>,]
}
