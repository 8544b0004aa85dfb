//! The VM: it wires the interpreter, the compiler and the dump agent together, and has the command line.
//!
//! `runtime` is what the application thread runs. `engine` is what it shares with the compile threads.

mod aot;
mod api;
pub mod cli;
mod config;
mod engine;
mod error;
mod hooks;
mod hosts;
mod injection;
mod runtime;
mod server;
mod space;

pub use api::{Builder, Program, Vm, dump_agents};
pub use config::Tier;
pub use error::Error;
pub use hooks::{HookSlot, Hooks};
pub use hosts::Caller;
pub use reprise_bytecode::{Type, Value};
pub use reprise_dump::Allocator;
