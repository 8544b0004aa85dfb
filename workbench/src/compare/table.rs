//! The results for people: one program's two sides next to each other, or a line for each program of a folder.

use super::comparison::SHORTEST_RUN;
use super::ratio::{CONFIDENCE, Interval, Ratio};
use super::results::{Measurements, Outcome, Results, Row, Time};
use super::sides::Sides;
use super::verdict;
use reprise_bytecode::printable;
use reprise_dump::say;
use reprise_harness::terminal::{BOLD, BOLD_RED, GREEN, counted, percent_change};
use std::io::{self, Write};

/// As in `11.234 (11.123 to 11.345)`.
const RATIO_WIDTH: usize = 25;

pub fn write_program(out: &mut dyn Write, results: &Results) -> io::Result<()> {
    let row = &results.rows[0];
    match &row.outcome {
        Outcome::Same(measured) => write_sides(out, results, measured),
        Outcome::Differs(how) => write_difference(out, how),
        Outcome::Failed(_) | Outcome::Skipped(_) => write_remarks(out, row),
    }
}

fn write_sides(out: &mut dyn Write, results: &Results, measured: &Measurements) -> io::Result<()> {
    for note in &measured.notes {
        say(format_args!("{}", printable(note)));
    }
    writeln!(out, "{GREEN}behaviour: the same{GREEN:#}\n")?;
    let names = &results.names;
    let width = 3 + names.without.len().max(names.with.len()).max(13);
    writeln!(out, "{BOLD}{:20}{:>width$}{:>width$}{BOLD:#}", "", names.without, names.with)?;

    for (name, counts) in [
        ("executed operations", measured.counts.map(|counts| counts.operations)),
        ("code bytes", measured.counts.map(|counts| counts.code_bytes)),
        ("bodies", measured.counts.map(|counts| counts.bodies)),
        ("deoptimisations", measured.counts.map(|counts| counts.deoptimisations)),
    ] {
        writeln!(out, "{name:20}{:>width$}{:>width$}   {}", counts.without, counts.with, change(counts))?;
    }
    if !measured.pairs.is_empty() {
        for (name, time) in [("compile time", Time::Compile), ("run time", Time::Run), ("total time", Time::Total)] {
            let medians = measured.median_milliseconds(time).map(|median| format!("{median:.2} ms"));
            write!(out, "{name:20}{:>width$}{:>width$}", medians.without, medians.with)?;
            match measured.ratio(time) {
                Some(ratio) => writeln!(out, "   ratio {}", with_interval(ratio))?,
                None => writeln!(out)?,
            }
        }
    }
    writeln!(out)?;
    write_verdicts(out, results)
}

fn write_difference(out: &mut dyn Write, how: &str) -> io::Result<()> {
    writeln!(out, "{BOLD_RED}behaviour: differs{BOLD_RED:#}")?;
    how.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))
}

pub fn write_folder(out: &mut dyn Write, results: &Results) -> io::Result<()> {
    const MEAN: &str = "geometric mean";
    let width = results.rows.iter().map(|row| label(row).chars().count()).fold(MEAN.len(), usize::max);
    let line = |label: &str, [milliseconds, run, total, operations, code]: [&str; 5]| {
        let times = format!("{milliseconds:>9}   {run:RATIO_WIDTH$}  {total:RATIO_WIDTH$}");
        format!("{label:width$}{times}{operations:>12}{code:>12}").trim_end().to_owned()
    };
    let cell = |ratio: Option<Ratio>| ratio.map(with_interval).unwrap_or_default();

    if results.pairs() > 0 {
        let Sides { without, with } = &results.names;
        writeln!(out, "Each ratio is {with} over {without}. The milliseconds are the run time of {without}.\n")?;
        let heading = line("program", ["ms", "run time", "total time", "operations", "code bytes"]);
        writeln!(out, "{BOLD}{heading}{BOLD:#}")?;
        for row in &results.rows {
            let Outcome::Same(measured) = &row.outcome else { continue };
            let milliseconds = format!("{:.1}", measured.median_milliseconds(Time::Run).without);
            let run = if results.is_in_mean(measured) { cell(measured.ratio(Time::Run)) } else { "too short".into() };
            let total = if results.is_in_mean(measured) { cell(measured.ratio(Time::Total)) } else { String::new() };
            let operations = change(measured.counts.map(|counts| counts.operations));
            let code = change(measured.counts.map(|counts| counts.code_bytes));
            writeln!(out, "{}", line(&label(row), [&milliseconds, &run, &total, &operations, &code]))?;
        }
        let run = cell(results.geometric_mean(Time::Run));
        let total = cell(results.geometric_mean(Time::Total));
        writeln!(out, "{BOLD}{}{BOLD:#}\n", line(MEAN, ["", &run, &total, "", ""]))?;
    }
    for row in &results.rows {
        write_remarks(out, row)?;
    }
    write_behaviour(out, results)?;
    write_verdicts(out, results)
}

/// The program with its arguments.
fn label(row: &Row) -> String {
    let path = row.program.path.to_string_lossy();
    let words = std::iter::once(&*path).chain(row.program.args.iter().map(String::as_str));
    printable(&shlex::Quoter::new().allow_nul(true).join(words).expect("every character is allowed"))
}

fn write_remarks(out: &mut dyn Write, row: &Row) -> io::Result<()> {
    let (heading, text) = match &row.outcome {
        Outcome::Same(measured) if measured.notes.is_empty() => return Ok(()),
        Outcome::Same(measured) => ("note".into(), measured.notes.join("\n")),
        Outcome::Differs(how) => (format!("{BOLD_RED}differs{BOLD_RED:#}"), how.clone()),
        Outcome::Failed(error) => (format!("{BOLD_RED}failed{BOLD_RED:#}"), format!("{error:#}")),
        Outcome::Skipped(why) => ("skipped".into(), why.clone()),
    };
    let lines: Vec<String> = text.lines().map(printable).collect();
    writeln!(out, "{heading}: {}: {}", label(row), lines.join("\n    "))
}

fn write_behaviour(out: &mut dyn Write, results: &Results) -> io::Result<()> {
    let count = |is_wanted: fn(&Outcome) -> bool| results.rows.iter().filter(|row| is_wanted(&row.outcome)).count();
    let same = results.measured().count();
    let differing = count(|outcome| matches!(outcome, Outcome::Differs(_)));
    let failed = count(|outcome| matches!(outcome, Outcome::Failed(_)));
    let skipped = count(|outcome| matches!(outcome, Outcome::Skipped(_)));

    let mut text = if differing > 0 {
        format!("differs in {}, and is the same in {same}", counted(differing, "program", "programs"))
    } else if same > 0 {
        format!("the same in {}", counted(same, "program", "programs"))
    } else {
        "no program was compared".into()
    };
    if failed + skipped > 0 {
        text += &format!("; {failed} failed, {skipped} skipped");
    }
    let style = if results.has_passed() { GREEN } else { BOLD_RED };
    writeln!(out, "{style}behaviour: {text}{style:#}")
}

fn write_verdicts(out: &mut dyn Write, results: &Results) -> io::Result<()> {
    let pairs = counted(results.pairs(), "pair", "pairs");
    if results.was_interrupted {
        writeln!(out, "Interrupted after {pairs} of runs.")?;
    }
    let Some(speed) = results.speed() else { return Ok(()) };
    if results.measured().all(|measured| measured.is_too_short) {
        writeln!(
            out,
            "A run of less than {SHORTEST_RUN:?} is too short to say much about its code. Give it more work."
        )?;
    }
    writeln!(out, "The intervals have {}% confidence, and come from {pairs} of runs.", 100.0 * CONFIDENCE)?;
    if let Some(total) = results.geometric_mean(Time::Total) {
        writeln!(out, "with loading and compiling: {}", verdict::in_words(total, &results.names))?;
    }
    writeln!(out, "{BOLD}speed: {speed}{BOLD:#}")
}

fn change(counts: Sides<u64>) -> String {
    if counts.without == counts.with { "same".into() } else { percent_change(counts.without, counts.with) }
}

fn with_interval(ratio: Ratio) -> String {
    match ratio.interval() {
        Some(Interval { low, high }) => format!("{:.3} ({low:.3} to {high:.3})", ratio.value()),
        None => format!("{:.3}", ratio.value()),
    }
}
