//! The tools that work on programs, dumps and cores. This crate knows no flags.

pub mod core_file;
pub mod view;
