//! The lines of `--verbose`. Each begins with its time, and a line that keeps coming is said once and then counted.

use crate::locks::lock;
use reprise_abi::JitEvent;
use std::sync::Mutex;
use std::time::Duration;

/// This many of the latest repeatable lines are known again.
const REMEMBERED: usize = 64;

#[derive(Default)]
pub struct Narrator {
    known: Mutex<Vec<Repeatable>>,
}

struct Repeatable {
    event: JitEvent,
    line: String,
    /// How often it has come since that was last said, and when it last did.
    untold: u64,
    last_time: Duration,
}

impl Narrator {
    pub fn say(&self, time: Duration, line: &str) {
        self.catch_up();
        say_at(time, line);
    }

    /// Says the line if the event is new, and otherwise only counts it.
    pub fn say_once(&self, time: Duration, event: JitEvent, line: impl FnOnce() -> String) {
        if let Some(known) = lock(&self.known).iter_mut().find(|known| known.event == event) {
            known.untold += 1;
            known.last_time = time;
            return;
        }
        let line = line();
        self.say(time, &line);
        let mut known = lock(&self.known);
        if known.len() == REMEMBERED {
            known.remove(0);
        }
        known.push(Repeatable { event, line, untold: 0, last_time: time });
    }

    /// Says how often each line has been repeated.
    pub fn catch_up(&self) {
        let mut lines = Vec::new();
        for known in lock(&self.known).iter_mut() {
            match std::mem::take(&mut known.untold) {
                0 => {}
                1 => lines.push((known.last_time, format!("{}, once more", known.line))),
                times => lines.push((known.last_time, format!("{}, {times} more times", known.line))),
            }
        }
        lines.sort();
        for (time, line) in lines {
            say_at(time, &line);
        }
    }
}

fn say_at(time: Duration, line: &str) {
    reprise_dump::say(format_args!("{:8.3} ms  {line}", 1000.0 * time.as_secs_f64()));
}
