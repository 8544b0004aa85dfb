//! Watchdogs. The kernel keeps the time, so they need no thread, lock or allocation.
#![expect(unsafe_code)]

use crate::root;
use std::time::Duration;

/// Sends a signal to the thread that made it, unless it is disarmed in time.
pub struct Watchdog {
    /// Missing if the process is out of timers.
    timer: Option<libc::timer_t>,
}

impl Watchdog {
    /// A watchdog that ends a hang as a crash, by SIGABRT.
    pub fn aborting() -> Watchdog {
        Watchdog::new(libc::SIGABRT)
    }

    pub(crate) fn new(signal: i32) -> Watchdog {
        // SAFETY: all zeroes is a valid `sigevent`, and both pointers are to locals.
        unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, signal);
            event.sigev_notify_thread_id = root::tid() as i32;
            let mut timer = std::ptr::null_mut();
            Watchdog {
                timer: (libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) == 0).then_some(timer),
            }
        }
    }

    pub fn arm(&self, limit: Duration) {
        self.set(limit.max(Duration::from_nanos(1)));
    }

    pub fn disarm(&self) {
        self.set(Duration::ZERO);
    }

    fn set(&self, after: Duration) {
        let setting = libc::itimerspec { it_interval: timespec(Duration::ZERO), it_value: timespec(after) };
        if let Some(timer) = self.timer {
            // SAFETY: the timer is ours and live.
            unsafe { libc::timer_settime(timer, 0, &setting, std::ptr::null_mut()) };
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some(timer) = self.timer {
            // SAFETY: the timer is ours and live.
            unsafe { libc::timer_delete(timer) };
        }
    }
}

pub fn timespec(duration: Duration) -> libc::timespec {
    libc::timespec { tv_sec: duration.as_secs().min(i32::MAX as u64) as i64, tv_nsec: duration.subsec_nanos().into() }
}
