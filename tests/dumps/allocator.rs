//! The allocator of a host that does not use `reprise::Allocator`. It is the system's, but it counts, and it is slow
//! for one size of block.
#![expect(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// A block of this size takes [`SLOW_TIME`].
pub const SLOW_SIZE: usize = 123_457;
const SLOW_TIME: Duration = Duration::from_millis(100);

/// A lock around a slow block. Nobody waits for it, so that a test fails and does not hang.
pub static IS_LOCKED: AtomicBool = AtomicBool::new(false);
pub static HAS_SERVED: AtomicBool = AtomicBool::new(false);

thread_local! {
    pub static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn watch(size: usize) {
    ALLOCATIONS.set(ALLOCATIONS.get() + 1);
    if size == SLOW_SIZE {
        IS_LOCKED.store(true, SeqCst);
        let started = Instant::now();
        while started.elapsed() < SLOW_TIME {
            for round in 0..100_000 {
                std::hint::black_box(round);
            }
        }
        IS_LOCKED.store(false, SeqCst);
        HAS_SERVED.store(true, SeqCst);
    }
}

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        watch(layout.size());
        // SAFETY: the caller's contract is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        watch(layout.size());
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        watch(size);
        // SAFETY: as above.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
