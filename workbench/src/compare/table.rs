//! The measurements of the two sides, next to each other.

use super::ratio::{Judgement, Ratios};
use reprise_harness::child::Report;
use reprise_harness::terminal::{BOLD, percent_change};
use std::io::{self, Write};
use std::time::Duration;

/// What was measured of one side.
pub struct Measurements {
    /// The IR operations that its compiled code executed.
    pub operations: u64,
    /// There is at least one. They differ only in their times.
    pub timed: Vec<Report>,
}

impl Measurements {
    fn count(&self, statistic: &str) -> u64 {
        self.timed[0].count(statistic)
    }

    fn run_times(&self) -> Vec<Duration> {
        self.timed.iter().map(|report| report.computing).collect()
    }

    fn compile_times(&self) -> Vec<Duration> {
        self.timed.iter().map(|report| Duration::from_micros(report.count("compile_microseconds"))).collect()
    }
}

pub fn write(out: &mut impl Write, without: &Measurements, with: &Measurements) -> io::Result<()> {
    writeln!(out, "{BOLD}{:20}{:>16}{:>16}{BOLD:#}", "", "without", "with")?;
    write_counts(out, "executed operations", without.operations, with.operations)?;
    write_counts(out, "code bytes", without.count("code_bytes"), with.count("code_bytes"))?;
    write_counts(out, "bodies", without.timed[0].bodies(), with.timed[0].bodies())?;
    write_counts(out, "deoptimisations", without.count("deoptimisations"), with.count("deoptimisations"))?;
    write_times(out, "compile time", without.compile_times(), with.compile_times())?;
    write_times(out, "run time", without.run_times(), with.run_times())?;
    writeln!(out)?;

    if without.timed[0].bodies() != with.timed[0].bodies() || without.operations == 0 {
        writeln!(out, "Only compiled code counts its operations. With `--tier hot`, that is all code.")?;
    }
    let ratios = Ratios::new(&without.run_times(), &with.run_times());
    let pairs = ratios.pairs();
    let wins = ratios.wins();
    let verdict = match ratios.judge() {
        Judgement::Faster => format!("faster with the options, in {wins} of {pairs} pairs of runs"),
        Judgement::Slower => format!("slower with the options, in {} of {pairs} pairs of runs", ratios.losses()),
        Judgement::Unclear => format!("no clear difference; the options won {wins} of {pairs} pairs of runs"),
    };
    writeln!(out, "{BOLD}speed: {verdict}{BOLD:#}")
}

fn write_counts(out: &mut impl Write, name: &str, without: u64, with: u64) -> io::Result<()> {
    let change = if without == with { "same".into() } else { percent_change(without, with) };
    writeln!(out, "{name:20}{without:>16}{with:>16}   {change}")
}

fn write_times(out: &mut impl Write, name: &str, without: Vec<Duration>, with: Vec<Duration>) -> io::Result<()> {
    let ratios = Ratios::new(&without, &with);
    write!(out, "{name:20}{:>13.2} ms{:>13.2} ms", median_ms(&without), median_ms(&with))?;
    if without.contains(&Duration::ZERO) {
        return writeln!(out);
    }
    writeln!(out, "   ratio {:.2}, from {:.2} to {:.2}", ratios.median(), ratios.lowest(), ratios.highest())
}

fn median_ms(times: &[Duration]) -> f64 {
    let mut times = times.to_vec();
    times.sort();
    let middle_two = times[(times.len() - 1) / 2] + times[times.len() / 2];
    middle_two.as_secs_f64() * 1000.0 / 2.0
}
