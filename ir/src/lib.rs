//! The compiler's own IR, and the passes that decide what a body is like. This crate knows no Cranelift and no machine.
//!
//! ```text
//!  Input --- build ---> Graph --- each of PASSES ---> Graph
//! ```
//!
//! The IR is SSA with block parameters. It reads like `.bc`, and holds what a speculating JIT adds to that: each
//! instruction's *site* in the bytecode, each block's *frequency*, and the *frame states* that a failed guard hands
//! to the interpreter.
//!
//! Read `op` and `graph` for the data, `build` for how it is made, `pipeline` for what runs when, and then `passes`.

mod build;
mod condition;
mod context;
mod copier;
mod count_operations;
mod counters;
mod cursor;
mod decision;
mod dominators;
mod entities;
mod escapes;
mod graph;
mod guard;
mod input;
mod lanes;
mod loops;
mod method;
mod op;
mod options;
mod order;
pub mod passes;
mod pipeline;
mod print;
mod safepoints;
pub mod settings;
mod stopped;
mod tidy;
mod twins;
mod uses;
mod variable;
mod verify;
mod widen;

pub use build::MethodCopy;
pub use condition::Condition;
pub use context::{Context, Observer, Pass, Runs};
pub use copier::Copier;
pub use count_operations::count_operations;
pub use counters::{Counters, Sum};
pub use cursor::Cursor;
pub use decision::{Decision, Fact, Verdict};
pub use dominators::{Dominators, Facts};
pub use entities::{Block, Inst, State, Table, Value};
pub use graph::{BlockData, Edge, FrameState, Graph, InstData, Origin, Scope};
pub use input::{Input, Oversized, Unit, least_size};
pub use loops::{Loop, find_loops};
pub use method::Method;
pub use op::{ExitReason, Op, Probe};
pub use options::Options;
pub use passes::PASSES;
pub use pipeline::{BUILD, optimise};
pub use print::value as show_value;
pub use safepoints::{LiveReference, Safepoints};
pub use stopped::StoppedGraph;
pub use tidy::tidy;
pub use uses::{Use, Uses};
pub use variable::Variable;
pub use verify::verify;

/// A typed number. In this crate a [`Value`] is a name in SSA form, which may stand for one of these.
pub type Constant = reprise_bytecode::Value;

/// Of this crate's sources. It is part of the name of the compiler's build.
pub const SOURCE_HASH: &str = env!("REPRISE_SOURCE_HASH");
