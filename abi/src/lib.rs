//! What the interpreter, compiled code and the stack walker agree on: plain `repr(C)` data and one calling convention.
//!
//! # The calling convention
//!
//! Everything that can be called (a compiled body, an interpreted method, a host function, a helper) has a [`Cell`]
//! and one native shape, [`Native`]: the context and five 64-bit words in, one word out. Floats travel as their bits.
//! Arguments and results that do not fit go through [`Context::transfer`], each at its own index. So no signature
//! needs an adapter, and compiled code, which reaches everything through the context, needs no relocation.
//!
//! A tail call from one body to another is a jump through the callee's cell. Rust code cannot jump, so it leaves the
//! call in [`Context::tail_call`] and returns.
//!
//! To throw is to call a helper, which walks the records and frames until it finds a handler. A body lists a *landing
//! pad* for each call that has one, by the call's return address. It also says where it saves the registers that
//! it must preserve, so that they can be restored when its frame is dropped. A call that returns pays nothing for this.

mod access;
pub mod arch;
mod cell;
mod context;
pub mod heap;
mod image;
mod log;
pub mod offset;
mod profile;
mod record;
mod trap;

pub use cell::{ANY_TAG, ArrayHelper, Cell, Helper, STAY, Slot};
pub use context::{Context, Ctx, FIXED_CONTEXT, Native, REGISTER_ARGS, Stop, TRANSFER_SLOTS, TableView};
pub use image::{BodyOrigin, BodyRecord, Image, Level, MethodRecord, Position, Scope, Site, Span, TrapSite};
pub use log::{CollectionEvent, GuardReason, JitEvent, JitEventKind, LogHeader, LogRecord, RefusalReason};
pub use profile::{CALLS, ProfileLayout, ValueSite};
pub use record::{FramePosition, InterpretedFrame, Record, RecordKind, Registers};
pub use trap::Trap;

/// Changes whenever anything in this crate, or the root descriptor or the archive of `reprise-stack`, is laid out
/// differently. `stack/src/layout.rs` keeps the cores of earlier versions readable.
pub const LAYOUT_VERSION: u32 = 6;

/// Of this crate's sources. It is part of the name of the compiler's build.
pub const SOURCE_HASH: &str = env!("REPRISE_SOURCE_HASH");
