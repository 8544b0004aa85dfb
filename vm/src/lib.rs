//! The VM: it wires the interpreter, the compiler and the dump agent together.
//!
//! Read it from the top: [`runtime`] is what the application thread runs, and it tells [`engine`] what happens. The
//! engine decides what to compile, and has that done on compile threads, by a JIT [`server`], or not at all if the
//! [`aot`] cache has the code. [`injection`] is no part of that, and can be skipped.

pub mod aot;
mod arch;
pub mod config;
mod digest;
pub mod engine;
mod entrance;
mod error;
mod handles;
mod hooks;
pub mod hosts;
pub mod injection;
mod locks;
mod mappings;
pub mod moment;
pub mod program;
pub mod runtime;
pub mod server;
mod space;
mod state;
pub mod tables;
mod tier;
pub mod tuning;
mod value;

pub use arch::prepare_for_new_code;
pub use error::Error;
pub use handles::Held;
pub use hooks::{HookSlot, Hooks};
pub use hosts::Caller;
pub use program::Program;
pub use state::StateDigest;
pub use tier::Tier;
pub use value::{Type, Value};
