//! How long a reduction may take, and whether it says how it is getting on.

use std::fmt::Arguments;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Progress {
    /// Missing if the timeout is longer than a clock can count.
    deadline: Option<Instant>,
    pub is_quiet: bool,
}

impl Progress {
    pub fn new(timeout: Duration, is_quiet: bool) -> Progress {
        Progress { deadline: Instant::now().checked_add(timeout), is_quiet }
    }

    pub fn is_late(self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    pub fn say(self, line: Arguments) {
        if !self.is_quiet {
            reprise_dump::say(line);
        }
    }
}
