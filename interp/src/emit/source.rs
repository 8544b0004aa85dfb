//! From values that the emitter knows to the types that handlers are specialised on.

/// Where an operand is when its uop runs.
#[derive(Clone, Copy)]
pub enum Source {
    /// At this offset in the frame.
    Slot(u32),
    Acc,
    /// In the code, as this word.
    Imm(u64),
}

/// `specialise!(a: T, b: U => expression)` takes variables of type [`Source`]. In the expression, `a` is a `Slot<T>`,
/// an `Acc<T>` or an `Imm<T>`, whichever it said. So the expression is compiled once for each combination.
macro_rules! specialise {
    (=> $expression:expr) => {
        $expression
    };
    ($source:ident: $ty:ty $(, $others:ident: $other_types:ty)* => $expression:expr) => {
        match $source {
            $crate::emit::source::Source::Slot(offset) => {
                let $source = $crate::operands::Slot::<$ty>::at(offset);
                specialise!($($others: $other_types),* => $expression)
            }
            $crate::emit::source::Source::Acc => {
                let $source = $crate::operands::Acc::<$ty>(std::marker::PhantomData);
                specialise!($($others: $other_types),* => $expression)
            }
            $crate::emit::source::Source::Imm(word) => {
                let $source = $crate::operands::Imm(<$ty as reprise_bytecode::meaning::Scalar>::from_word(word));
                specialise!($($others: $other_types),* => $expression)
            }
        }
    };
}

/// The Rust type that carries a value when only its bits matter. An `f64` has its own, to stay in `float_acc`.
/// Of a vector it carries the low word.
#[rustfmt::skip]
macro_rules! carrier {
    (I32) => { u32 };
    (F32) => { u32 };
    (I64) => { u64 };
    (F64) => { f64 };
    (V128) => { u64 };
}

/// `with_carrier!(T = ty => expression)` evaluates the expression with `T` as the [`carrier`] of the type `ty`.
macro_rules! with_carrier {
    ($carrier:ident = $ty:expr => $expression:expr) => {
        match $ty {
            reprise_bytecode::Type::I32 | reprise_bytecode::Type::F32 | reprise_bytecode::Type::Ref(_) => {
                type $carrier = u32;
                $expression
            }
            reprise_bytecode::Type::I64 | reprise_bytecode::Type::V128 => {
                type $carrier = u64;
                $expression
            }
            reprise_bytecode::Type::F64 => {
                type $carrier = f64;
                $expression
            }
        }
    };
}

pub(super) use {carrier, specialise, with_carrier};
