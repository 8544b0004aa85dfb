//! The vector operations, and what the table says of each.

use super::table::with_vector_table;
use super::value::V128;
use crate::Type;

/// How an operation sees an input or its result: as lanes, as 128 bits, or as a plain number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Shape {
    I8x16, I16x8, I32x4, I64x2, F32x4, F64x2,
    V128,
    I32, I64, F32, F64,
}

impl Shape {
    pub fn ty(self) -> Type {
        match self {
            Shape::I8x16 | Shape::I16x8 | Shape::I32x4 | Shape::I64x2 => Type::V128,
            Shape::F32x4 | Shape::F64x2 | Shape::V128 => Type::V128,
            Shape::I32 => Type::I32,
            Shape::I64 => Type::I64,
            Shape::F32 => Type::F32,
            Shape::F64 => Type::F64,
        }
    }

    pub fn lanes(self) -> usize {
        match self {
            Shape::I8x16 => 16,
            Shape::I16x8 => 8,
            Shape::I32x4 | Shape::F32x4 => 4,
            Shape::I64x2 | Shape::F64x2 => 2,
            Shape::V128 | Shape::I32 | Shape::I64 | Shape::F32 | Shape::F64 => 1,
        }
    }
}

/// The operands that follow an operation's inputs. They must be constants, since the machine's instruction holds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    None,
    /// An `i32`: the number of a lane of the first input.
    Lane,
    /// Two `i64`s: the halves of a vector.
    Literal,
}

macro_rules! define_vector_operations {
    ($($name:ident $mnemonic:literal ($($input:ident)*) $($immediate:ident)? -> $result:ident;)*) => {
        crate::ops::operations! {
            VectorOp { $($name $mnemonic)* }
            fn inputs() -> &'static [Shape] { $(&[$(Shape::$input),*]),* }
            fn immediate() -> Immediate { $([$(Immediate::$immediate,)? Immediate::None][0]),* }
            fn result() -> Shape { $(Shape::$result),* }
        }
    };
}

with_vector_table!(define_vector_operations);

impl VectorOp {
    /// Of the inputs, and then of the immediate.
    pub fn operand_types(self) -> impl Iterator<Item = Type> {
        let immediate: &[Type] = match self.immediate() {
            Immediate::None => &[],
            Immediate::Lane => &[Type::I32],
            Immediate::Literal => &[Type::I64, Type::I64],
        };
        self.inputs().iter().map(|input| input.ty()).chain(immediate.iter().copied())
    }

    /// Whether the immediate names only lanes that there are.
    pub(crate) fn accepts(self, immediate: V128) -> bool {
        match self.immediate() {
            Immediate::Lane => immediate.words()[0] < self.inputs()[0].lanes() as u64,
            Immediate::Literal if self == VectorOp::I8x16Shuffle => immediate.0.iter().all(|&byte| byte < 32),
            Immediate::Literal | Immediate::None => true,
        }
    }
}
