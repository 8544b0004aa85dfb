//! The everyday tools, one module for each: they run, test and compare programs, and make and replay dumps.

mod arch;
pub mod bodies;
pub mod code_diff;
pub mod compare;
pub mod core_file;
pub mod dump;
pub mod inspect;
mod junit;
pub mod patterns;
pub mod publish;
pub mod recording;
pub mod replay;
pub mod run;
pub mod serve;
pub mod test;
mod xml;
