//! Sleeping and waking without a lock.
#![expect(unsafe_code)]

use nix::sys::time::TimeSpec;
use reprise_stack::TimeLimit;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// Counts how often something has happened, and lets threads wait for the next time.
pub struct EventCount(AtomicU32);

impl EventCount {
    pub const fn new() -> EventCount {
        EventCount(AtomicU32::new(0))
    }

    pub fn notify(&self) {
        self.0.fetch_add(1, SeqCst);
        // SAFETY: the pointer outlives the call.
        unsafe {
            libc::syscall(libc::SYS_futex, self.0.as_ptr(), libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, i32::MAX)
        };
    }

    pub fn count(&self) -> u32 {
        self.0.load(SeqCst)
    }

    /// Sleeps unless it has gone past `count`. It may return early.
    pub fn wait(&self, count: u32, limit: Option<Duration>) {
        let limit = limit.map(TimeSpec::from_duration);
        let limit: *const libc::timespec = match &limit {
            Some(limit) => limit.as_ref(),
            None => std::ptr::null(),
        };
        let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: both pointers outlive the call.
        unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), operation, count, limit) };
    }

    /// Sleeps until it has happened at all, or the time is up.
    pub fn wait_for_first(&self, time_limit: &mut TimeLimit) {
        while self.count() == 0
            && let Some(wait) = time_limit.next_wait()
        {
            self.wait(0, Some(wait));
        }
    }
}
