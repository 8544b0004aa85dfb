//! Vectors. A `v128` is 16 bytes, and each operation says in which *lanes* it sees them:
//!
//! ```text
//!   byte     0               4               8               12
//!   i16x8    |   0   |   1   |   2   |   3   |   4   |   5   |   6   |   7   |
//!   f32x4    |       0       |       1       |       2       |       3       |
//!   words    |              low              |             high              |
//! ```
//!
//! Frames, calls and frame states hold 64-bit words, so in them a vector is two. A `Value` is too small for one:
//! the only vector that it can be is zero, and any other constant is made by an instruction.

mod meaning;
mod operation;
mod table;
mod value;

pub use meaning::VectorMeaning;
pub(crate) use meaning::each;
pub use operation::{Immediate, Shape, VectorOp};
pub(crate) use table::with_vector_table;
pub use value::V128;
