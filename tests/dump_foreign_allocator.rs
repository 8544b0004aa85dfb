//! A step that runs out of time must not be left inside the allocator of a process that runs on.
#![expect(unsafe_code)]

use reprise_dump::format::Dump;
use reprise_dump::rerun::rerun;
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// A block of this size takes [`Slow`] far longer than the step has.
const SLOW_SIZE: usize = 123_457;
const STEP_TIME: Duration = Duration::from_millis(5);

/// A host's allocator, with a lock that nobody else waits for, so that the test fails and does not hang.
struct Slow {
    is_locked: AtomicBool,
    has_served: AtomicBool,
}

#[global_allocator]
static ALLOCATOR: Slow = Slow { is_locked: AtomicBool::new(false), has_served: AtomicBool::new(false) };

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Slow {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() == SLOW_SIZE {
            self.is_locked.store(true, SeqCst);
            let started = Instant::now();
            while started.elapsed() < 20 * STEP_TIME {
                for round in 0..100_000 {
                    std::hint::black_box(round);
                }
            }
            self.is_locked.store(false, SeqCst);
            self.has_served.store(true, SeqCst);
        }
        // SAFETY: the caller's contract is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[test]
fn a_step_that_is_out_of_time_leaves_no_allocator_locked() {
    let dump = Dump::parse(include_bytes!("formats/jitdump-1-trap.xml")).unwrap();
    let compilation = dump.compilation(dump.requests().next().unwrap()).unwrap();
    let allocate = || drop(std::hint::black_box(Vec::<u8>::with_capacity(SLOW_SIZE)));
    let step = || rerun(&compilation.request, &compilation.original, &mut reprise_jit::NoTrace, STEP_TIME, allocate);
    reprise_dump::on_diagnostic_thread(step).unwrap();
    assert!(!ALLOCATOR.is_locked.load(SeqCst) && ALLOCATOR.has_served.load(SeqCst));
}
