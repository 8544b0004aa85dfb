//! What the agent says on standard error.

use super::sections::{Stack, Stopped};
use crate::crash::attempt::attempt;
use crate::{Failure, say};
use std::fmt::{self, Write};
use std::time::Duration;

/// Standard error may be a pipe that nobody reads.
pub const SAY_TIME: Duration = Duration::from_millis(500);

/// Falls silent after the first line that standard error does not take in time.
pub struct Voice {
    pub blocked: bool,
}

impl Voice {
    pub fn say(&mut self, message: fmt::Arguments) {
        self.blocked = self.blocked || attempt(SAY_TIME, || say(message)).is_err();
    }
}

/// `SIGSEGV on the application thread, in Fib.fib (fib.bc:8) [hot]`
pub fn headline(thread: Stopped, stack: &Stack) -> String {
    let (incident, failure) = (thread.incident, Failure::of(thread.incident));
    let mut line = match (failure.signal.as_str(), failure.cause.as_str()) {
        ("", "") => format!("{} event", incident.event),
        ("", cause) => format!("{} event ({cause})", incident.event),
        (signal, "") => signal.into(),
        (signal, cause) => format!("{signal} ({cause})"),
    };
    let _ = write!(line, " on the {} thread", thread.thread_kind());
    let _ = match (thread.method(stack), incident.phase, stack.frames.iter().find(|frame| frame.bci.is_some())) {
        (Some(method), Some(phase), _) => write!(line, ", in {phase} while compiling {method}"),
        (Some(_), None, Some(&frame)) => thread
            .catalog()
            .map_or(Ok(()), |catalog| write!(line, ", in {} [{}]", catalog.symbols().describe(frame), frame.tier())),
        _ => Ok(()),
    };
    line
}
