//! Where an instruction came from: a line of a `.bc` or `.wat` file, or what a module's DWARF says.
//!
//! Nothing here is needed to run a program, and nothing is read until a line is asked for.

mod dwarf;
mod line;

pub use dwarf::DebugInfo;
pub use line::{Md5, SourceLine};
