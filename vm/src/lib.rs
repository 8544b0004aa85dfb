//! The VM: it wires the interpreter, the compiler and the dump agent together.
//!
//! `runtime` is what the application thread runs. `engine` is what it shares with the compile threads.

pub mod aot;
pub mod config;
pub mod engine;
mod error;
mod hooks;
pub mod hosts;
pub mod injection;
pub mod program;
pub mod runtime;
pub mod server;
mod space;
pub mod tuning;

pub use config::Tier;
pub use error::Error;
pub use hooks::{HookSlot, Hooks};
pub use hosts::Caller;
pub use program::Program;
