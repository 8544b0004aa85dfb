//! The state that guest code reaches through its one pointer.
//!
//! ```text
//!   cells ->       <- globals | Context | the program's memory ... inaccessible up to 8 GiB
//!                                       ^ Ctx
//! ```
//!
//! The pointer is also the base of the memory, so that one register serves both. No offset depends on the program.
#![expect(unsafe_code)]

use crate::{Record, Registers, Trap};
use reprise_bytecode::{Builtin, MethodId, limits};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering, compiler_fence};

pub const REGISTER_ARGS: usize = 5;

/// Room for the longest signature. A guard that would need more is not placed.
pub const TRANSFER_SLOTS: usize = 1024;

pub type Native = unsafe extern "sysv64" fn(Ctx, u64, u64, u64, u64, u64) -> u64;

/// The services of the runtime. Each is called like a method, through its own cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Helper {
    /// `(operands.., items..)`, the items in the last two registers.
    Builtin(Builtin),
    /// `(method, counter) -> OSR entry or 0`: a counter of the profile has come round.
    Tick,
    /// `(exit) -> result`: a guard failed. The live values are in `transfer`.
    Deopt,
    /// `(method)`, with the arguments in `transfer`.
    MethodEnter,
    /// `(method)`, with the results in `transfer`.
    MethodExit,
    /// `(method)`: an injected fault's place in the interpreter was reached.
    InterpFault,
    /// `(kind)`: carries out an injected fault that no single machine instruction makes.
    Strike,
}

impl Helper {
    const OTHERS: [Helper; 6] =
        [Helper::Tick, Helper::Deopt, Helper::MethodEnter, Helper::MethodExit, Helper::InterpFault, Helper::Strike];

    pub fn all() -> impl Iterator<Item = Helper> {
        Builtin::ALL.iter().copied().map(Helper::Builtin).chain(Helper::OTHERS)
    }

    pub fn name(self) -> &'static str {
        match self {
            Helper::Builtin(op) => op.mnemonic(),
            Helper::Tick => "vm.tick",
            Helper::Deopt => "vm.deopt",
            Helper::MethodEnter => "vm.method_enter",
            Helper::MethodExit => "vm.method_exit",
            Helper::InterpFault | Helper::Strike => "vm.fault",
        }
    }
}

/// The index of a cell: the helpers, then one that no signature matches for the null reference, then the methods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub u32);

impl Slot {
    pub const NULL: Slot = Slot((Builtin::ALL.len() + Helper::OTHERS.len()) as u32);

    pub fn helper(self) -> Option<Helper> {
        Helper::all().nth(self.0 as usize)
    }

    pub fn method(self) -> Option<MethodId> {
        MethodId::from_reference(self.0.checked_sub(Slot::NULL.0)?)
    }
}

impl From<MethodId> for Slot {
    fn from(method: MethodId) -> Slot {
        Slot(Slot::NULL.0 + method.reference())
    }
}

impl From<Helper> for Slot {
    fn from(helper: Helper) -> Slot {
        Slot(Helper::all().position(|other| other == helper).expect("`all` lists every helper") as u32)
    }
}

#[repr(C)]
pub struct Cell {
    /// What a call jumps to: a body, or else a thunk that leads to `exit`.
    pub entry: AtomicU64,
    /// The prepared code, while the method is interpreted. It lets the interpreter call without leaving itself.
    pub interpreted: AtomicU64,
    /// The counters of the profile.
    pub profile: AtomicU64,
    pub signature: u32,
    /// Which of [`Context::natives`] `exit` calls.
    pub native: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct TableView {
    pub entries: *const u32,
    pub len: u64,
}

/// Why and where guest code was left. While `trap` is not zero, a walk starts here and not at the thread's registers.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Stop {
    pub at: Registers,
    pub trap: u64,
}

crate::plain!(Stop);

/// All zeroes is a valid value.
#[repr(C)]
pub struct Context {
    pub transfer: [u64; TRANSFER_SLOTS],
    pub tables: [TableView; limits::TABLES],
    /// One for each helper, then the runtime's own.
    pub natives: [Option<Native>; Slot::NULL.0 as usize + 2],
    /// The runtime that owns this context.
    pub runtime: *const (),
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
    /// The first free byte of the value stack, while the interpreter is not on top, and its last usable one.
    pub value_top: u64,
    pub value_limit: u64,
    pub memory_bytes: u64,
    /// The address of `exit`, for thunks.
    pub exit: u64,
    pub top: u64,
}

/// Offsets from a [`Ctx`].
pub mod offset {
    use super::{Cell, Context, Slot, TableView};
    use reprise_bytecode::{GlobalId, TableId};
    use std::mem::offset_of;

    macro_rules! fields {
        ($($name:ident = $field:ident,)*) => {
            $(pub const $name: i32 = CONTEXT + offset_of!(Context, $field) as i32;)*
        };
    }

    fields! {
        TRANSFER = transfer, TABLES = tables, NATIVES = natives, STOP = stop, HOST_STACK = host_stack,
        FAULT_COUNTDOWN = fault_countdown, FAULT_ADDRESS = fault_address, STRESS = stress, HOOKS = hooks,
        STACK_LIMIT = stack_limit, MEMORY_BYTES = memory_bytes, EXIT = exit, TOP = top,
    }

    pub const CONTEXT: i32 = -(size_of::<Context>() as i32);
    /// The lowest offset. It leaves room for the most cells and globals that a program may have.
    pub const CELLS: i32 = -(48 << 20);

    pub const fn cell(slot: Slot) -> i32 {
        CELLS + slot.0 as i32 * size_of::<Cell>() as i32
    }

    pub const fn global(global: GlobalId) -> i32 {
        CONTEXT - 8 * (global.0 as i32 + 1)
    }

    pub const fn table(table: TableId) -> i32 {
        TABLES + table.0 as i32 * size_of::<TableView>() as i32
    }

    pub const fn transfer(index: usize) -> i32 {
        TRANSFER + 8 * index as i32
    }

    const _: () = {
        use reprise_bytecode::limits::{GLOBALS, METHODS};
        assert!(cell(Slot(Slot::NULL.0 + METHODS as u32 + 1)) < global(GlobalId(GLOBALS as u32)));
    };
}

/// The pointer that guest code runs with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Ctx(pub *mut u8);

impl Ctx {
    #[inline(always)]
    pub fn at<T>(self, offset: i32) -> *mut T {
        self.0.wrapping_offset(offset as isize).cast()
    }

    #[inline(always)]
    pub fn context(self) -> *mut Context {
        self.at(offset::CONTEXT)
    }

    #[inline(always)]
    pub fn cell(self, slot: Slot) -> *mut Cell {
        self.at(offset::cell(slot))
    }

    /// The top of the chain of records.
    ///
    /// # Safety
    /// The context is live and this thread is the one that runs it. The same goes for the methods below.
    #[inline(always)]
    pub unsafe fn top(self) -> *mut Record {
        // SAFETY: by this function's contract.
        unsafe { (*self.context()).top as *mut Record }
    }

    /// Makes `record` the top of the chain, in an order that a signal handler on this thread can rely on.
    ///
    /// # Safety
    /// See [`Ctx::top`]. The record is complete.
    #[inline(always)]
    pub unsafe fn publish(self, record: *const Record) {
        compiler_fence(Ordering::SeqCst);
        // SAFETY: by this function's contract.
        unsafe { (&raw mut (*self.context()).top).write_volatile(record as u64) };
        compiler_fence(Ordering::SeqCst);
    }

    /// Leaves all guest frames at once. They stay intact, to be walked.
    ///
    /// # Safety
    /// See [`Ctx::top`]. This runs under [`crate::x86_64::run`], and no Rust frame since has anything to drop.
    pub unsafe fn raise(self, trap: Trap) -> ! {
        // SAFETY: by this function's contract.
        unsafe {
            (*self.context()).stop.trap = trap as u64;
            crate::x86_64::unwind(self)
        }
    }
}
