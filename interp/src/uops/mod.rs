//! The uops: for each, a struct of operands and what its handler does. `machine` has the safety contract.
//!
//! A slow path is a function of its own, reached by a jump, so that the fast one saves no registers.
#![expect(unsafe_code, unsafe_op_in_unsafe_fn)]

mod branch;
mod call;
mod compute;
mod memory;
mod object;
mod profile;
mod tail_call;
mod tick;
mod vector;

pub use branch::*;
pub use call::*;
pub use compute::*;
pub use memory::*;
pub use object::*;
pub use profile::*;
pub use tail_call::*;
pub use vector::*;
