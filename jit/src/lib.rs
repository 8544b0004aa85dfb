//! The compiler. A compilation is a pure function of a value:
//!
//! ```text
//! compile(&Request, &mut dyn Trace) -> Result<Body>
//! ```
//!
//! It reads no clock, live counter, address or hash order, so the same request gives the same bytes on any thread
//! and in any process, traced or not. This crate knows no running VM.
//!
//! ```text
//!   Request --reprise_ir--> Graph --lower--> CLIF --backend--> machine code --body--> Body
//! ```
//!
//! Begin with `pipeline`. All that is decided about a body is decided by the passes of `reprise_ir`.
//! Profiling bodies take a short cut instead: `baseline` goes from bytecode straight to machine code.
//!
//! A *pass* rewrites an IR, ours or Cranelift's. A [`Phase`] is a stretch of time that a crash is put down to: one of our
//! passes, or a part of what follows them. A [`Stage`] is a listing in a trace.

mod arch;
mod assembler;
mod backend;
mod backend_log;
mod baseline;
mod body;
mod build_name;
mod error;
mod explain;
pub mod fault;
mod gather;
mod live_ranges;
mod locations;
mod lower;
mod observer;
mod phase;
mod pipeline;
mod preview;
mod progress;
mod relink;
mod request;
mod snapshot;
mod stack_maps;
mod stopped;
mod trace;
pub mod tuning;

pub use arch::{Architecture, AsmLine, Target};
pub use backend_log::claim_logger;
pub use body::{Body, Exit, ExitFrame, code_hash};
pub use build_name::{build, sources};
pub use error::Error;
pub use explain::{Decision, Profile, SiteCount};
pub use gather::{gather, stated_request};
pub use locations::trap_of;
pub use phase::Phase;
pub use pipeline::compile;
pub use preview::{Clif, Preview, clif_settings, decisions, export_clif, preview, preview_clif};
pub use progress::Progress;
pub use reprise_ir::{ExitReason, Oversized, PASSES, Runs, settings};
pub use request::{Marks, Numbering, Request, Unit};
pub use snapshot::Snapshot;
pub use stack_maps::{Safepoint, StackMaps};
pub use stopped::StoppedCompilation;
pub use trace::{Detail, NoTrace, Stage, Trace, UNCHANGED};
