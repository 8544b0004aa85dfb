//! Shows that the fuzzer is at work: as one changing line on a terminal, and elsewhere as a line now and then.

use indicatif::{ProgressBar, ProgressStyle};
use reprise_dump::say;
use std::io::{self, Write};
use std::time::{Duration, Instant};

const LOG_PERIOD: Duration = Duration::from_secs(10);

pub struct Progress {
    bar: ProgressBar,
    last_logged: Instant,
}

impl Progress {
    pub fn start() -> Progress {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("the template is valid");
        let bar = ProgressBar::new_spinner().with_style(style);
        bar.enable_steady_tick(Duration::from_millis(200));
        Progress { bar, last_logged: Instant::now() }
    }

    pub fn show(&mut self, state: String) {
        if self.bar.is_hidden() && self.last_logged.elapsed() >= LOG_PERIOD {
            self.last_logged = Instant::now();
            say(format_args!("{} s: {state}", self.bar.elapsed().as_secs()));
        }
        self.bar.set_message(state);
    }

    /// Prints to standard output, clear of the changing line.
    pub fn print(&self, text: &str) -> io::Result<()> {
        self.bar.suspend(|| writeln!(anstream::stdout(), "{text}"))
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
