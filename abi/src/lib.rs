//! What the interpreter, compiled code and the stack walker agree on: plain `repr(C)` data and one calling convention.
//!
//! # The calling convention
//!
//! Everything that can be called (a compiled body, an interpreted method, a host function, a helper) has a [`Cell`]
//! and one native shape, [`Native`]: the context and five 64-bit words in, one word out. Floats travel as their bits.
//! Arguments and results that do not fit go through [`Context::transfer`], each at its own index. So no signature
//! needs an adapter, and compiled code, which reaches everything through the context, needs no relocation.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("Reprise runs on Linux on x86-64 only");

mod context;
mod image;
mod profile;
mod record;
mod trap;
pub mod x86_64;

pub use context::{Cell, Context, Ctx, Helper, Native, REGISTER_ARGS, Slot, Stop, TRANSFER_SLOTS, TableView, offset};
pub use image::{BodyRecord, Image, Level, MethodRecord, Plain, Position, Scope, Site, Span, TrapSite};
pub use profile::{CALLS, ProfileLayout, TARGET_WAYS};
pub use record::{InterpretedFrame, Record, RecordKind, Registers};
pub use trap::Trap;

/// Changes whenever anything in this crate, or the root descriptor of `reprise-dump`, is laid out differently.
pub const LAYOUT_VERSION: u32 = 1;
