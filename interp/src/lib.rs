//! The interpreter.
//!
//! [`Prepared::new`] turns a method into threaded code: each *step* is the address of its handler followed by its
//! operands. Three things make it fast:
//!
//! - A handler is specialised on where each operand is: in a frame slot, in the code, or still in the machine
//!   register that the step before left it in.
//! - Two common steps in a row run as one handler (`pairs`).
//! - Slots are untagged and unchecked, which `Verified` code allows.
//!
//! Every step also writes its result to the frame, so a frame is always exact and OSR can read it as it is.
//! Branches and calls count into the method's profile, and now and then *tick* to let the runtime act on the heat.

mod control;
mod frames;
mod machine;
mod numeric;
mod pairs;
mod prepare;
mod select;
mod steps;

pub use frames::{call, push_frame, resume};
pub use prepare::{Edge, Instrumentation, Prepared};
