//! A small tiered JIT VM that replays its own crashes. This is the whole API for programs that embed it;
//! `docs/embedding.md` is the guide.
//!
//! ```
//! use reprise::{Program, Value, Vm};
//!
//! let program = Program::from_text("method square(n: i64) -> i64\n n = mul n, n\n ret n")?;
//! let mut vm = Vm::builder().build(&program)?;
//! assert_eq!(vm.call("square", &[Value::from(12_i64)])?, [Value::from(144_i64)]);
//! # Ok::<(), reprise::Error>(())
//! ```
//!
//! All that is public here is promised to keep working, so it is kept small. The crates below make no such promise.

mod dumps;
mod program;
mod vm;

pub use dumps::dump_agents;
pub use program::Program;
pub use reprise_dump::Allocator;
pub use reprise_vm::{Caller, Error, Held, HookSlot, Hooks, Tier, Type, Value};
pub use vm::{Builder, Vm};
