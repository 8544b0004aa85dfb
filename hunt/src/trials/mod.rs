//! What every hunt stands on: `runs` of the user's program that are judged by the interpreter's, the `limits` that make
//! such a run right or wrong, and the search for the boundary between those.

mod limits;
mod progress;
mod runs;

pub use limits::{Limits, boundary, boundary_above_zero};
pub use progress::Progress;
pub use runs::{
    Dumped, INTERPRETER, RARE_COLLECTIONS, SECOND_CHANCE, SLOWDOWN, Trial, Trials, command, no_dumps, write_command,
};
