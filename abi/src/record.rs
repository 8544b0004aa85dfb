//! The chain of records that makes a guest stack walkable, though Rust code keeps no frame pointers.
//!
//! [`crate::Context::top`] heads the chain. A record is complete before one store publishes it.
//!
//! ```text
//!  top -> Exit ............ in the frame of `exit`: a host function, a helper or the interpreter is running
//!           |   compiled frames, linked by their frame pointers
//!         Entry ........... in the frame of `enter`
//!           |
//!         Interpreted ..... on the value stack, followed by its registers
//!           |
//!         Interpreted -> Exit -> Entry -> null
//! ```

use reprise_bytecode::Bci;
use zerocopy::{FromBytes, IntoBytes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u32)]
pub enum RecordKind {
    Interpreted = 1,
    /// Rust called out through `enter`. While this is on top, the PC is in a body, a thunk or a trampoline.
    Entry,
    /// As `Entry`, into an OSR body that has taken over the interpreted frame below.
    OsrEntry,
    /// The anchor of a call into Rust. The frame that holds it leads to the caller.
    Exit,
    /// An `Exit` to the deoptimiser that has handed its caller's frames to the interpreter.
    Deoptimised,
}

impl RecordKind {
    pub fn is_entry(self) -> bool {
        matches!(self, RecordKind::Entry | RecordKind::OsrEntry)
    }
}

#[derive(Clone, Copy, Debug, FromBytes, IntoBytes)]
#[repr(C)]
pub struct Record {
    pub previous: u64,
    /// A [`RecordKind`].
    pub kind: u32,
    /// The method of an interpreted frame, or the [`crate::Slot`] that an exit calls.
    pub callee: u32,
}

impl Record {
    pub const SIZE: u64 = size_of::<Record>() as u64;
}

#[derive(Clone, Copy, Debug, FromBytes, IntoBytes)]
#[repr(C)]
pub struct InterpretedFrame {
    pub record: Record,
    /// The last call, trap or tick. Between those the interpreter does not say where it is.
    pub bci: Bci,
    /// In bytes, with the registers.
    pub size: u32,
    /// Where the interpreter goes on when this frame is on top again.
    pub resume: u64,
}

/// What a walk needs of a thread's registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    pub pc: u64,
    pub sp: u64,
    pub fp: u64,
    /// The return address of the last call, on a CPU whose calls put that in a register. Otherwise zero.
    pub link: u64,
}

/// Where a native frame is whose return address is on the stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes)]
#[repr(C)]
pub struct FramePosition {
    pub pc: u64,
    pub sp: u64,
    pub fp: u64,
}

impl From<FramePosition> for Registers {
    fn from(FramePosition { pc, sp, fp }: FramePosition) -> Registers {
        Registers { pc, sp, fp, link: 0 }
    }
}

const _: () = assert!(Record::SIZE == 16, "the trampolines push a record as two words");
