//! Time that does not pass while the process is stopped, as by Ctrl-Z or a debugger. Every time limit counts in it.
//!
//! The kernel has no such clock. CPU time stands still in a hang that waits, and the wall clock runs on through a stop.
//! So a thread looks at the wall clock often, and a long gap between two looks shows that it was kept from looking:
//!
//! ```text
//!   looks   |    |    |    |                  |    |    |
//!   counts   all  all  all   its CPU time only  all  all
//! ```
//!
//! Nothing here allocates or locks, so signal handlers may use it.

use nix::time::ClockId;
use std::time::{Duration, Instant};

/// The longest that a thread waits between two looks.
const LONGEST_WAIT: Duration = Duration::from_millis(50);
const SHORTEST_WAIT: Duration = Duration::from_millis(1);
/// A look that comes later than this after the last has been held up.
const LONGEST_GAP: Duration = LONGEST_WAIT.saturating_mul(2);

pub fn thread_cpu_time() -> Duration {
    ClockId::CLOCK_THREAD_CPUTIME_ID.now().map_or(Duration::ZERO, Duration::from)
}

/// How long a thread may wait before its next look, if it is to notice when `left` has passed.
pub fn next_look(left: Duration) -> Duration {
    left.clamp(SHORTEST_WAIT, LONGEST_WAIT)
}

/// Measures the running time of the thread that holds it.
#[derive(Clone, Copy)]
pub struct Stopwatch {
    counted: Duration,
    /// The two clocks at the last look.
    wall: Instant,
    cpu: Duration,
}

impl Stopwatch {
    pub fn start() -> Stopwatch {
        Stopwatch { counted: Duration::ZERO, wall: Instant::now(), cpu: thread_cpu_time() }
    }

    /// The time since the start.
    pub fn look(&mut self) -> Duration {
        let now = Stopwatch::start();
        let gap = now.wall - self.wall;
        let passed = if gap <= LONGEST_GAP { gap } else { now.cpu.saturating_sub(self.cpu) };
        *self = Stopwatch { counted: self.counted + passed, ..now };
        self.counted
    }

    /// Leaves out the time since the last look.
    pub fn skip(&mut self) {
        *self = Stopwatch { counted: self.counted, ..Stopwatch::start() };
    }
}

/// A time limit for a thread that waits for something, in slices of [`TimeLimit::next_wait`].
pub struct TimeLimit {
    limit: Duration,
    stopwatch: Stopwatch,
}

impl TimeLimit {
    pub fn new(limit: Duration) -> TimeLimit {
        TimeLimit { limit, stopwatch: Stopwatch::start() }
    }

    /// How long the thread may wait before it asks again, or `None` if the time is up.
    pub fn next_wait(&mut self) -> Option<Duration> {
        let left = self.limit.saturating_sub(self.stopwatch.look());
        if left.is_zero() { None } else { Some(next_look(left)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_gap_counts_only_the_work_that_was_done_in_it() {
        let hour = Duration::from_secs(3600);
        let mut stopwatch = Stopwatch::start();
        stopwatch.wall -= hour;
        assert!(stopwatch.look() < hour);
    }

    #[test]
    fn a_time_limit_runs_out_for_a_thread_that_only_sleeps() {
        let limit = Duration::from_millis(20);
        let started = Instant::now();
        let mut time_limit = TimeLimit::new(limit);
        while let Some(wait) = time_limit.next_wait() {
            std::thread::sleep(wait);
        }
        assert!(started.elapsed() >= limit);
    }
}
