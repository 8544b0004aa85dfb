//! Dumps as people read them.

mod code_diff;

pub use code_diff::code_diff;
