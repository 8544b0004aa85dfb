//! From a run that goes wrong to a small draft that does.
//!
//! ```text
//!   locate: a run -> one activation      window: -> a short stretch of it      lift: -> a program of its own
//! ```
//!
//! `source` runs the user's program in the evaluator, and `judge` tries each draft in a real VM.

mod judge;
mod lift;
mod live;
mod locate;
mod source;
mod window;

pub use judge::{Misdeed, WrongCode};
pub use locate::{Located, first_moment, locate, symptom};
pub use source::{STACK_BYTES, Source};
pub use window::Finder;
