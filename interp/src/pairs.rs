//! Superinstructions: one handler for any two common uops in a row, which halves the number of indirect jumps.
//!
//! The second uop keeps its own handler and its operands, so a branch or a deoptimisation may still land on it.

use crate::machine::{Handler, Then, Uop, handler};
use crate::operands::{Acc, Imm, Slot};
use crate::uops::{Binary, Branch, Call, Enter, Get, Jump, Load, Move, Return, Select, Set, Store};
use reprise_bytecode::meaning::{
    F64Add, F64Mul, F64Sub, I32Add, I32And, I32Eq, I32GtU, I32LtS, I32LtU, I32Mul, I32Ne, I32Or, I32Shl, I32ShrU,
    I32Sub, I32Xor,
};
use std::any::TypeId;

/// The place of a uop in the list below.
#[derive(Clone, Copy)]
pub struct CommonUop(usize);

impl CommonUop {
    /// The handler that runs this uop and then `second`.
    pub fn paired_with(self, second: CommonUop) -> Option<Handler> {
        let row = PAIRS.get(self.0)?;
        Some(row[second.0])
    }
}

/// Uops under `last` do not fall through, so they can only end a pair.
macro_rules! common_uops {
    (@find $wanted:ident in $($uop:ty,)*) => {{
        let mut places = (0..).map(CommonUop);
        $(
            let place = places.next();
            if TypeId::of::<$wanted>() == TypeId::of::<$uop>() {
                return place;
            }
        )*
        None
    }};
    (anywhere: [$($uop:ty,)*] last: [$($last:ty,)*]) => {
        const COMMON: &[TypeId] = &[$(TypeId::of::<$uop>(),)* $(TypeId::of::<$last>(),)*];

        impl CommonUop {
            /// The Rust compiler works this out for each type, so it costs nothing when the VM runs.
            pub fn of<U: Uop>() -> Option<CommonUop> {
                common_uops!(@find U in $($uop,)* $($last,)*)
            }
        }

        /// A row for each first uop, and a column for each second one.
        static PAIRS: &[[Handler; COMMON.len()]] = &[$(row::<$uop>()),*];

        const fn row<First: Uop>() -> [Handler; COMMON.len()] {
            [$(handler::<First, Then<$uop>>,)* $(handler::<First, Then<$last>>,)*]
        }
    };
}

// What compiled C is mostly made of: addresses, loads and stores, tests and branches, and calls.
common_uops! {
    anywhere: [
        Move<Slot>, Move<Imm>, Move<Acc>,
        Binary<I32Add, Slot, Imm>, Binary<I32Add, Acc, Imm>, Binary<I32Add, Slot, Slot>, Binary<I32Add, Acc, Slot>,
        Binary<I32Sub, Slot, Slot>, Binary<I32Sub, Acc, Slot>, Binary<I32Sub, Slot, Acc>, Binary<I32Sub, Acc, Imm>,
        Binary<I32And, Slot, Imm>, Binary<I32And, Acc, Imm>, Binary<I32And, Acc, Slot>,
        Binary<I32Or, Acc, Slot>, Binary<I32Xor, Acc, Slot>, Binary<I32Mul, Acc, Imm>,
        Binary<I32Shl, Slot, Imm>, Binary<I32Shl, Acc, Imm>, Binary<I32ShrU, Slot, Imm>, Binary<I32ShrU, Acc, Imm>,
        Binary<I32Eq, Slot, Imm>, Binary<I32Eq, Acc, Imm>, Binary<I32Eq, Acc, Slot>,
        Binary<I32Ne, Slot, Imm>, Binary<I32Ne, Acc, Imm>, Binary<I32Ne, Acc, Slot>,
        Binary<I32LtU, Slot, Slot>, Binary<I32LtU, Acc, Slot>, Binary<I32GtU, Acc, Slot>,
        Binary<I32LtS, Slot<i32>, Slot<i32>>, Binary<I32LtS, Acc<i32>, Slot<i32>>, Binary<I32LtS, Acc<i32>, Imm<i32>>,
        Binary<F64Add, Acc<f64>, Slot<f64>>, Binary<F64Sub, Slot<f64>, Acc<f64>>,
        Binary<F64Mul, Acc<f64>, Slot<f64>>, Binary<F64Mul, Slot<f64>, Slot<f64>>,
        Load<u32, u32, Slot>, Load<u32, u32, Acc>, Load<u8, u32, Slot>, Load<u8, u32, Acc>,
        Load<u16, u32, Slot>, Load<u16, u32, Acc>, Load<u64, u64, Slot>, Load<u64, f64, Slot>, Load<u64, f64, Acc>,
        Store<u32, Slot, Slot>, Store<u32, Slot, Acc>, Store<u32, Acc, Slot>,
        Store<u8, Slot, Acc>, Store<u64, Slot, Acc<u64>>, Store<u64, Slot, Acc<f64>>,
        Select<Acc, Slot, Slot>, Get<u32>, Set<Acc>,
        Branch<true, Acc>, Branch<false, Acc>, Branch<true, Slot>, Branch<false, Slot>, Enter,
    ]
    last: [Jump, Call, Return<Slot>, Return<Acc>,]
}
