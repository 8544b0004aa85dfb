//! How Rust code reaches through the context pointer.
#![expect(unsafe_code)]

use crate::{Cell, Context, Ctx, REGISTER_ARGS, Record, Slot, Trap, arch, offset};
use std::sync::atomic::{Ordering, compiler_fence};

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

    /// Asks `exit` to jump to `entry` when the native that is running returns. Other arguments stay where they are.
    ///
    /// # Safety
    /// See [`Ctx::top`].
    pub unsafe fn leave_tail_call(self, entry: u64, args: [u64; REGISTER_ARGS]) {
        // SAFETY: by this function's contract.
        unsafe {
            (&raw mut (*self.context()).transfer).cast::<[u64; REGISTER_ARGS]>().write(args);
            (*self.context()).tail_call = entry;
        }
    }

    /// Leaves all guest frames at once. They stay intact, to be walked.
    ///
    /// # Safety
    /// See [`Ctx::top`]. This runs under [`arch::run`], and no Rust frame since has anything to drop.
    pub unsafe fn raise(self, trap: Trap) -> ! {
        // SAFETY: by this function's contract.
        unsafe {
            (*self.context()).stop.trap = trap as u64;
            arch::unwind(self)
        }
    }
}
