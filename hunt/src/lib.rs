//! The tools that hunt bugs of the compiler: `fuzz` finds one, `bisect` names it, and `reduce` makes a small test of it.

pub mod bisect;
mod evaluate;
pub mod fuzz;
pub mod homework;
pub mod reduce;
