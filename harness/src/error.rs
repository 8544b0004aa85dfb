//! How a tool fails: what it says, and the status that the process ends with.

use crate::terminal::{BOLD, BOLD_RED};
use std::io::Write;

/// The exit statuses that are the VM's own.
pub mod status {
    /// A file cannot be used, or a check has failed.
    pub const FAILED: i32 = 1;
    pub const USAGE: i32 = 2;
    pub const TRAP: i32 = 3;
    /// What a shell gives for Ctrl-C.
    pub const INTERRUPTED: i32 = 130;
}

/// The exit status of a tool that ran to its end, or the error that stopped it.
pub type Exit = anyhow::Result<i32>;

/// An error in what the user asked for.
pub fn usage(message: impl Into<String>) -> anyhow::Error {
    reprise_vm::Error::Usage(message.into()).into()
}

/// The status that `error` ends the process with.
pub fn status_for(error: &anyhow::Error) -> i32 {
    let is_usage = matches!(error.downcast_ref(), Some(reprise_vm::Error::Usage(_)));
    if is_usage { status::USAGE } else { status::FAILED }
}

/// Whether the error is only that nobody reads our output any more.
pub fn is_closed_output(error: &anyhow::Error) -> bool {
    if let Some(error) = error.downcast_ref::<std::io::Error>() {
        return error.kind() == std::io::ErrorKind::BrokenPipe;
    }
    matches!(error.downcast_ref(), Some(reprise_vm::Error::OutputClosed))
}

pub fn warn(message: &str) {
    let _ = writeln!(anstream::stderr(), "{BOLD}warning:{BOLD:#} {message}");
}

pub fn print(error: &anyhow::Error) {
    // If standard error is closed there is nowhere to say so.
    let _ = writeln!(anstream::stderr(), "{BOLD_RED}error:{BOLD_RED:#} {error:#}");
}
