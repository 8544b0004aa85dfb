//! The compiler. A compilation is a pure function of a value:
//!
//! ```text
//! compile(&Request, &mut dyn Trace) -> Result<Body>
//! ```
//!
//! It reads no clock, live counter, address or hash order, so the same request gives the same bytes on any thread
//! and in any process, traced or not. This crate knows no running VM.
//!
//! `plan` decides what to inline and what to leave to guards, `ilgen` writes Cranelift IR to that plan, `pipeline`
//! takes the IR through Cranelift's passes, and `body` packs the result.

mod backend_log;
mod body;
mod disassembly;
pub mod fault;
mod ilgen;
mod pipeline;
mod plan;
mod progress;
mod request;
mod snapshot;
mod target;
mod trace;
pub mod tuning;

pub use body::{Body, Exit, ExitReason, FrameState, code_hash};
pub use disassembly::{AsmLine, disassemble};
pub use pipeline::{Error, compile, export_clif};
pub use plan::{Decision, decisions, translates};
pub use progress::{Phase, Progress, Remains};
pub use request::{Marks, Numbering, Request, Unit};
pub use snapshot::Snapshot;
pub use target::Target;
pub use trace::{Detail, NoTrace, Pass, Trace};

/// Names this compiler. Two builds with one name make the same code from the same request.
pub fn build() -> String {
    format!("{}+{} cranelift-{}", env!("CARGO_PKG_VERSION"), env!("REPRISE_SOURCE_HASH"), cranelift_codegen::VERSION)
}
