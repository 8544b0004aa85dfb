//! The interpreter.
//!
//! [`Prepared::new`] turns a method into *threaded code*, a row of micro-operations or *uops*. A uop is the address of
//! its *handler*, followed by a struct of operands. The handler does the work, and jumps to the next uop's handler.
//!
//! ```text
//!   x = add y, 1          | handler   | a: slot of y | b: 1 | dst: slot of x |    Binary<I32Add, Slot, Imm>
//!   z = mul x, y          | handler   | b: slot of y | dst: slot of z |           Binary<I32Mul, Acc, Slot>
//! ```
//!
//! To follow one `add`, read `binary` in `emit/compute.rs`, which writes the struct, and `Binary` in
//! `uops/compute.rs`, which runs it. The sum itself is a line of [`reprise_bytecode::meaning`].
//!
//! Three things make it fast:
//!
//! - A handler is specialised on where each operand is: in a slot of the frame, in the code, or still in the machine
//!   register that the uop before left it in (`operands`).
//! - Two common uops in a row run as one handler (`pairs`).
//! - Slots are untagged and unchecked, which `Verified` code allows.
//!
//! Every uop also writes its result to the frame, so a frame is always exact and OSR can read it as it is.
//! Branches and calls count into the method's profile, and now and then *tick* to let the runtime act on the heat.

mod code;
mod emit;
mod frames;
mod machine;
mod operands;
mod pairs;
mod prepared;
mod run;
#[cfg(test)]
mod tests;
mod uops;

pub use frames::{FrameWriter, Position, unwind_to};
pub use prepared::{Edge, Instrumentation, Prepared};
pub use run::{Methods, call, resume};
