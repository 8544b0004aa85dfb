//! The writer's messages on standard error, which may be a pipe that nobody reads.

use crate::crash::attempt::attempt;
use crate::say::say;
use crate::settings::Agent;
use std::fmt;
use std::time::Duration;

pub const SAY_TIME: Duration = Duration::from_millis(500);

/// Falls silent after the first line that standard error does not take in time. It is for diagnostic threads.
#[derive(Default)]
pub struct Console {
    is_silent: bool,
}

impl Console {
    pub fn of(agent: Option<&Agent>) -> Console {
        Console { is_silent: agent.is_some_and(|agent| agent.quiet) }
    }

    pub fn say(&mut self, message: fmt::Arguments) {
        if !self.is_silent {
            self.is_silent = attempt(SAY_TIME, || say(message)).is_err();
        }
    }
}
