//! The log of the JIT's events, as a dump or a core reader finds it. Every bit pattern is a valid value here too.
//!
//! ```text
//!   Image --> LogHeader --> records    | 1024 | 1025 |  2  |  3  | ... | 1023 |     event N is at N % records.len
//!     |                 '-> first_runs
//!     '-----> LogHeader --> records    of collections
//! ```
//!
//! Collections come by the thousand, so they have a ring of their own, where they push out no event of the JIT's.

use crate::image::Span;
use zerocopy::{FromBytes, Immutable, IntoBytes};

#[derive(Clone, Copy, Debug, FromBytes, IntoBytes)]
#[repr(C)]
pub struct LogHeader {
    /// A ring of [`LogRecord`]s. It is empty until the first event, and its length is set last.
    pub records: Span,
    /// A `u64` for each method: the time of its first call in the interpreter, or zero.
    pub first_runs: Span,
    /// How many records have been begun.
    pub begun: u64,
}

/// Times are in nanoseconds since the VM was made.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct LogRecord {
    /// Its number plus one. It is zero while the rest is being written, so read it before the rest and after.
    pub stamp: u64,
    pub time: u64,
    /// An event that repeats is counted in a recent record, and does not get one each time.
    pub last_time: u64,
    pub count: u64,
    pub event: JitEvent,
}

impl LogRecord {
    /// What a record in the ring of collections has in the place of its `event`. Its `time` is when the pause ended.
    pub fn collection(&self) -> CollectionEvent {
        zerocopy::transmute!(self.event)
    }
}

/// Sizes are of all objects, dead ones too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct CollectionEvent {
    pub is_full: u64,
    pub pause_nanoseconds: u64,
    pub bytes_before: u64,
    pub bytes_after: u64,
}

/// What has happened. [`JitEventKind`] says which fields count, and the others are [`JitEvent::NONE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct JitEvent {
    pub kind: u32,
    /// The kernel's number for the compile thread that it happened on.
    pub thread: u32,
    pub method: u32,
    /// For all but a failed guard, the loop header of an OSR body.
    pub bci: u32,
    pub body: u32,
    pub site: u32,
    pub variety: u32,
    pub number: u32,
}

impl JitEvent {
    pub const NONE: u32 = u32::MAX;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::FromRepr)]
#[strum(serialize_all = "kebab-case")]
#[repr(u32)]
pub enum JitEventKind {
    /// The method is first called. This has no record, and is read from [`LogHeader::first_runs`].
    Interpreted,
    Queued,
    /// The compilation with this `number` begins, at the [`crate::Level`] in `variety`.
    Compiling,
    /// The `body` is in the code cache, and has this `number` of guards.
    Installed,
    /// The `body` gives way to the one with this `number`.
    Replaced,
    /// The method will not be compiled again, for the [`RefusalReason`] in `variety`.
    Refused,
    /// The interpreter goes on in the `body`.
    OsrEntry,
    /// The guard at this `site` of the `body` has failed, for the [`GuardReason`] in `variety`. The interpreter goes on
    /// at `method` and `bci`. `number` is what the guard met: the index of a case, or the method that was to be called.
    GuardFailed,
    /// The `body` has failed this `number` of guards, which is too many.
    Invalidated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::FromRepr)]
#[strum(serialize_all = "kebab-case")]
#[repr(u32)]
pub enum GuardReason {
    UnseenBlock,
    UnseenCase,
    UnseenTarget,
    UnseenValue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::FromRepr)]
#[strum(serialize_all = "kebab-case")]
#[repr(u32)]
pub enum RefusalReason {
    CompilerError,
    TooLarge,
    NoThread,
    CodeCache,
    OverLimit,
    Excluded,
    Ended,
    Crashed,
}
