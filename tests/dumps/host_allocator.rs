//! A step that runs out of time must not be left inside the allocator of a process that runs on.

use crate::allocator::{HAS_SERVED, IS_LOCKED, SLOW_SIZE};
use crate::common::is_alone;
use reprise_dump::format::Dump;
use reprise_dump::rerun::rerun;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

const STEP_TIME: Duration = Duration::from_millis(5);

#[test]
fn a_step_that_is_out_of_time_leaves_no_allocator_locked() {
    if !is_alone() {
        return;
    }
    let dump = Dump::parse(include_bytes!("../formats/jitdump-1-trap.xml")).unwrap();
    let compilation = dump.compilation(dump.requests().next().unwrap()).unwrap();
    let allocate = || drop(std::hint::black_box(Vec::<u8>::with_capacity(SLOW_SIZE)));
    let step = || rerun(&compilation.request, &compilation.original, &mut reprise_jit::NoTrace, STEP_TIME, allocate);
    reprise_dump::on_diagnostic_thread(step).unwrap();
    assert!(!IS_LOCKED.load(SeqCst) && HAS_SERVED.load(SeqCst));
}
