//! The tools that hunt bugs of the compiler: `fuzz` finds one, `bisect` names it, and `reduce` makes a small test of it.
//!
//! | They share | Which |
//! | --- | --- |
//! | `blame` | Names the guilty step of the compiler |
//! | `lift` | Makes a test case of one moment of a run |
//! | `shrink` | Makes a test case smaller, for as long as a judge keeps it |
//! | `edit` | Is a test case that can be edited |
//! | `evaluate` | Runs bytecode, our IR or CLIF, slowly and in the open |
//! | `trials` | Judges runs of the user's program by the interpreter's |

pub mod bisect;
mod blame;
mod edit;
mod evaluate;
pub mod fuzz;
pub mod homework;
mod lift;
pub mod reduce;
mod shrink;
mod trials;

pub use blame::check_guards;
