//! What the runs have shown.

use std::collections::BTreeMap;
use std::time::Duration;

pub enum Verdict {
    Passed,
    Failed(String),
    /// The moment was outside the VM's life, so the run does not count.
    Missed(&'static str),
}

impl From<anyhow::Result<()>> for Verdict {
    fn from(checked: anyhow::Result<()>) -> Verdict {
        match checked {
            Ok(()) => Verdict::Passed,
            Err(problem) => Verdict::Failed(problem.to_string()),
        }
    }
}

#[derive(Default)]
pub struct Findings {
    /// By heading and name.
    counts: BTreeMap<&'static str, BTreeMap<String, usize>>,
    times: BTreeMap<&'static str, Vec<Duration>>,
}

impl Findings {
    pub fn count(&mut self, heading: &'static str, name: impl Into<String>) {
        *self.counts.entry(heading).or_default().entry(name.into()).or_default() += 1;
    }

    pub fn time(&mut self, what: &'static str, time: Duration) {
        self.times.entry(what).or_default().push(time);
    }

    pub fn print(mut self) {
        for (heading, counts) in &self.counts {
            println!("{heading}:");
            for (name, times) in counts {
                println!("  {times:6} {name}");
            }
        }
        for (what, times) in &mut self.times {
            times.sort();
            println!("{what}: median {:.2?}, longest {:.2?}", times[times.len() / 2], times[times.len() - 1]);
        }
    }
}
