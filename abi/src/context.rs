//! The state that guest code reaches through its one pointer.
//!
//! ```text
//!   cells ->   bodies' counters   <- globals | Context | the program's memory ... inaccessible up to 8 GiB
//!                                                      ^ Ctx
//! ```
//!
//! The pointer is also the base of the memory, so that one register serves both. No offset depends on the program.

use crate::heap::HeapView;
use crate::{FramePosition, Slot};
use reprise_bytecode::limits;
use std::sync::atomic::AtomicU32;

/// Where a VM's pointer is if that part of the address space is free. It is low enough to fit the displacement of a
/// load or a store, with room to spare for the program's own offsets. Bodies then need no register for the pointer.
pub const FIXED_CONTEXT: u64 = 1 << 30;

/// How many words of arguments travel in registers.
pub const REGISTER_ARGS: usize = 5;

/// Room for the longest signature. A guard that would need more is not placed.
pub const TRANSFER_SLOTS: usize = 1024;

/// The shape of all that can be called.
pub type Native = unsafe extern "C" fn(Ctx, u64, u64, u64, u64, u64) -> u64;

/// Where the runtime keeps the entries of a table.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TableView {
    pub entries: *const u32,
    pub len: u64,
}

/// Why and where guest code was left. While `trap` is not zero, a walk starts here and not at the thread's registers.
/// `at` also holds the frame that [`crate::arch::land`] is on its way to.
#[derive(Clone, Copy, Debug, Default, zerocopy::FromBytes, zerocopy::IntoBytes)]
#[repr(C)]
pub struct Stop {
    pub at: FramePosition,
    pub trap: u64,
}

/// All zeroes is a valid value. Cores are read by offsets from the end, so a new field comes first.
#[repr(C)]
pub struct Context {
    pub heap: HeapView,
    /// How many operations have run, under `count-operations`.
    pub operations: u64,
    /// The arguments and results that do not travel in registers, each at its own index.
    pub transfer: [u64; TRANSFER_SLOTS],
    pub tables: [TableView; limits::TABLES],
    /// One for each slot of a helper, then the runtime's own.
    pub natives: [Option<Native>; Slot::NULL.0 as usize + 2],
    /// The runtime that owns this context.
    pub runtime: *const (),
    /// If not zero, the entry of a callee that is to take the place of the method which has just ended. All its
    /// arguments are in the transfer slots.
    pub tail_call: u64,
    pub stop: Stop,
    /// The stack pointer to go back to on a trap.
    pub host_stack: u64,
    /// An injected fault in a body strikes when this reaches zero, and stores to that address.
    pub fault_countdown: u64,
    pub fault_address: u64,
    /// Counts the chances to deoptimise under stress.
    pub stress: u64,
    /// Nonzero while hooks are attached.
    pub hooks: AtomicU32,
    /// Rust code is not entered with the stack pointer below this.
    pub stack_limit: u64,
    /// The first free byte of the value stack, while the interpreter is not on top.
    pub value_top: u64,
    /// No interpreted frame may end above this.
    pub value_limit: u64,
    pub memory_bytes: u64,
    /// The address of `exit`, for thunks.
    pub exit: u64,
    /// The head of the chain of [`crate::Record`]s.
    pub top: u64,
}

/// The pointer that guest code runs with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Ctx(pub *mut u8);
