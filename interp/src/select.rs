//! Chooses the step that is specialised for an operation and for where its operands are.

use crate::control::{Branch, Return, Switch};
use crate::machine::{Acc, Imm, Slot};
use crate::numeric::{self, Binary as _, Unary as _};
use crate::pairs::Chosen;
use crate::steps::{Binary, Get, Load, Move, Select, Set, Store, Unary};
use reprise_bytecode::{BinaryOp, LoadOp, StoreOp, Type, UnaryOp, Value};

/// An operand as a step reads it.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// The offset of a slot in the frame.
    Slot(u32),
    Acc,
    Imm(Value),
}

/// `specialised!(Step[Fixed], a, b)` is `Step<Fixed, A, B>` for the modes of the sources `a` and `b`.
macro_rules! specialised {
    ($step:ident[$($fixed:tt),*]) => { Chosen::of::<$step<$($fixed),*>>() };
    ($step:ident[$($fixed:tt),*], $source:expr $(, $rest:expr)*) => {
        match $source {
            Source::Slot(_) => specialised!($step[$($fixed,)* Slot] $(, $rest)*),
            Source::Acc => specialised!($step[$($fixed,)* Acc] $(, $rest)*),
            Source::Imm(_) => specialised!($step[$($fixed,)* Imm] $(, $rest)*),
        }
    };
}

/// The same, for a step that only carries values of type `ty`.
macro_rules! carrying {
    ($ty:expr, $step:ident $(, $source:expr)*) => {
        match $ty {
            Type::I32 | Type::F32 => specialised!($step[u32] $(, $source)*),
            Type::I64 => specialised!($step[u64] $(, $source)*),
            Type::F64 => specialised!($step[f64] $(, $source)*),
        }
    };
}

macro_rules! selectors {
    (
        unary { $($unary:ident $_1:literal $_2:ident -> $_3:ident;)* }
        binary { $($binary:ident $_4:literal $_5:ident -> $_6:ident;)* }
        load { $($load:ident $_7:literal $_8:ident -> $_9:ident;)* }
        store { $($store:ident $_10:literal $_11:ident -> $_12:ident;)* }
        builtin $_13:tt
    ) => {
        use numeric::{$($unary,)* $($binary,)* $($load,)* $($store,)*};

        /// The step, and whether it can trap.
        pub fn unary(op: UnaryOp, a: Source) -> (Chosen, bool) {
            match op { $(UnaryOp::$unary => (specialised!(Unary[$unary], a), $unary::TRAPS),)* }
        }

        /// The step, and whether it can trap.
        pub fn binary(op: BinaryOp, a: Source, b: Source) -> (Chosen, bool) {
            match op { $(BinaryOp::$binary => (specialised!(Binary[$binary], a, b), $binary::TRAPS),)* }
        }

        pub fn load(op: LoadOp, address: Source) -> Chosen {
            match op { $(LoadOp::$load => specialised!(Load[$load], address),)* }
        }

        pub fn store(op: StoreOp, address: Source, value: Source) -> Chosen {
            match op { $(StoreOp::$store => specialised!(Store[$store], address, value),)* }
        }
    };
}

reprise_bytecode::with_instruction_table!(selectors);

pub fn copy(ty: Type, a: Source) -> Chosen {
    carrying!(ty, Move, a)
}

pub fn select(ty: Type, [cond, a, b]: [Source; 3]) -> Chosen {
    carrying!(ty, Select, cond, a, b)
}

pub fn get(ty: Type) -> Chosen {
    carrying!(ty, Get)
}

pub fn set(ty: Type, value: Source) -> Chosen {
    carrying!(ty, Set, value)
}

pub fn ret(ty: Type, value: Source) -> Chosen {
    carrying!(ty, Return, value)
}

pub fn branch(when: bool, cond: Source) -> Chosen {
    if when { specialised!(Branch[true], cond) } else { specialised!(Branch[false], cond) }
}

pub fn switch(index: Source) -> Chosen {
    specialised!(Switch[], index)
}

/// The operation that gives the same result with its operands exchanged. Preferring one order makes common steps
/// more common.
pub fn mirrored(op: BinaryOp) -> Option<BinaryOp> {
    use BinaryOp::*;
    match op {
        I32Add | I32Mul | I32And | I32Or | I32Xor | I32Eq | I32Ne | F64Add | F64Mul => Some(op),
        I32LtU => Some(I32GtU),
        I32GtU => Some(I32LtU),
        I32GtS => Some(I32LtS),
        _ => None,
    }
}
