//! A line on the terminal that says what is being done.

use indicatif::{ProgressBar, ProgressStyle};
use reprise_bytecode::printable;

/// Dropping it wipes the line. It is drawn only once, so it takes no time from the runs.
pub fn show(text: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
    let line = ProgressBar::no_length().with_style(style);
    line.set_message(printable(text));
    line
}
