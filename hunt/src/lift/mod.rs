//! From a run that goes wrong to a small test case that does.
//!
//! ```text
//!   locate: a run -> one activation      window: -> a short stretch of it      extract: -> a program of its own
//! ```
//!
//! `recording` runs the user's program in the evaluator, and `judge` tries each case in a real VM. A case
//! with objects begins by `building` them, and ends by `showing` them.

mod building;
mod extract;
mod judge;
mod locate;
mod main_method;
mod recording;
mod showing;
mod window;

pub use judge::{Mismatch, WrongCode};
pub use locate::{Lifter, Located, WrongRun};
