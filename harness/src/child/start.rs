//! What a `vm` process does first, since a tool may have started it.

use super::spawn::{self, Helper};
use super::{scratch, supervisor};
use crate::error::{self, status};
use std::ffi::OsString;
use std::path::Path;

/// In a helper process it does that one's work, and never returns.
pub fn take_up_role() {
    let Some(helper) = Helper::this() else { return spawn::die_with_parent() };
    reprise_stack::release_signals();
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let exit = match helper {
        Helper::Sweeper => scratch::sweep(Path::new(&arguments[0])).map(|()| 0),
        Helper::Supervisor => supervisor::supervise(&arguments),
    };
    if let Err(problem) = &exit {
        error::print(problem);
    }
    std::process::exit(exit.unwrap_or(status::FAILED))
}
