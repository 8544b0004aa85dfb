//! The tools, one module for each. Each takes a plain value that says what to do, prints what it finds, and returns
//! an exit status. This crate knows no flags: a tool that starts runs asks for them through [`child::Subject`].

mod arch;
pub mod bisect;
mod bodies;
pub mod child;
pub mod compare;
pub mod core_file;
pub mod dump;
pub mod error;
mod evaluate;
pub mod explore;
mod files;
pub mod fuzz;
pub mod homework;
pub mod inspect;
mod output;
pub mod parallel;
mod patterns;
pub mod process;
pub mod publish;
mod recording;
pub mod reduce;
pub mod replay;
pub mod run;
pub mod serve;
mod terminal;
pub mod test;
pub mod view;
mod xml;
