//! A line on the terminal that says what is being done. Dropping it wipes it.

use reprise_bytecode::printable;
use std::io::{self, IsTerminal, Write};

pub struct Progress;

impl Progress {
    pub fn show(text: &str) -> Progress {
        replace_line(text);
        Progress
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        replace_line("");
    }
}

/// A line that wrapped could not be wiped, so the text is cut short.
fn replace_line(text: &str) {
    const WIPE: &str = "\r\x1b[K";
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "{WIPE}{:.78}", printable(text));
    }
}
