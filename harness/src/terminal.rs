//! The styles of what the tools print. They write through `anstream`, which drops colour where it is not wanted.

use anstyle::{AnsiColor, Style};
use reprise_bytecode::printable;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const BOLD_RED: Style = RED.bold();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

/// A line of a unified diff, in colour.
pub fn diff_line(line: &str) -> String {
    let style = match line.chars().next() {
        Some('-') => RED,
        Some('+') => GREEN,
        _ => PLAIN,
    };
    format!("{style}{}{style:#}", printable(line))
}

/// `1 body`, `2 bodies`
pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// How `new` differs from `old`, as in `-25.0%`.
pub fn percent_change(old: u64, new: u64) -> String {
    if old == 0 && new != 0 {
        return "new".into();
    }
    let change = new as f64 - old as f64;
    format!("{:+.1}%", 100.0 * change / old.max(1) as f64)
}
