//! Measures whole processes, and prints tables of the results.
#![expect(unsafe_code)]

use anyhow::{Context, ensure};
use reprise_workbench::compare::ratio::Ratio;
use reprise_workbench::compare::sides::{Side, Sides};
use statrs::statistics::{Data, Median};
use std::io::{Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

#[derive(Clone, Copy)]
pub struct Cost {
    /// By the wall clock.
    pub milliseconds: f64,
    /// The peak resident set.
    pub megabytes: f64,
}

pub struct Run {
    pub cost: Cost,
    pub status: ExitStatus,
    pub output: Vec<u8>,
}

pub fn once(command: &mut Command) -> anyhow::Result<Run> {
    once_with_input(command, b"")
}

pub fn once_with_input(command: &mut Command, input: &[u8]) -> anyhow::Result<Run> {
    // The streams are files, since Node cuts long output to a pipe short.
    let mut input_file = tempfile::tempfile()?;
    input_file.write_all(input)?;
    input_file.rewind()?;
    let mut output_file = tempfile::tempfile()?;
    command.stdin(input_file).stdout(output_file.try_clone()?).stderr(Stdio::null());

    // A child's peak starts at its parent's. These lower ours to what we hold now.
    // SAFETY: it only gives free memory back.
    unsafe { libc::malloc_trim(0) };
    std::fs::write("/proc/self/clear_refs", "5")?;
    let started = Instant::now();
    let child = command.spawn().with_context(|| format!("cannot run {command:?}"))?;
    let mut status = 0;
    // SAFETY: all zeroes is a valid `rusage`.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to locals.
    ensure!(unsafe { libc::wait4(child.id() as i32, &mut status, 0, &mut usage) } > 0, "cannot wait for {command:?}");
    let cost =
        Cost { milliseconds: 1000.0 * started.elapsed().as_secs_f64(), megabytes: usage.ru_maxrss as f64 / 1024.0 };

    let mut output = Vec::new();
    output_file.rewind()?;
    output_file.read_to_end(&mut output)?;
    Ok(Run { cost, status: ExitStatus::from_raw(status), output })
}

/// The cost of a run that must end well, with this output.
pub fn checked(command: &mut Command, output: &[u8]) -> anyhow::Result<Cost> {
    checked_with_input(command, b"", output)
}

fn checked_with_input(command: &mut Command, input: &[u8], output: &[u8]) -> anyhow::Result<Cost> {
    let run = once_with_input(command, input)?;
    ensure!(run.status.success() && run.output == output, "wrong result ({}): {command:?}", run.status);
    Ok(run.cost)
}

/// The median [`costs`] of commands that read nothing.
pub fn in_turns<const N: usize>(mut commands: [Command; N], output: &[u8], runs: usize) -> anyhow::Result<[Cost; N]> {
    let costs = costs(&mut commands, b"", output, runs)?;
    Ok(std::array::from_fn(|index| median_cost(&costs[index])))
}

/// The costs of each command's runs. They take turns, so that a change in the machine's mood touches all alike.
pub fn costs(commands: &mut [Command], input: &[u8], output: &[u8], runs: usize) -> anyhow::Result<Vec<Vec<Cost>>> {
    let mut costs = vec![Vec::new(); commands.len()];
    let mut coin = fastrand::Rng::new();
    for _ in 0..runs {
        // Any two neighbours then make pairs as those of `vm compare`.
        let mut order: Vec<usize> = (0..commands.len()).collect();
        if Side::at_random(&mut coin) == Side::With {
            order.reverse();
        }
        for index in order {
            costs[index].push(checked_with_input(&mut commands[index], input, output)?);
        }
    }
    Ok(costs)
}

pub fn median_cost(costs: &[Cost]) -> Cost {
    let median = |part: fn(&Cost) -> f64| Data::new(costs.iter().map(part).collect::<Vec<f64>>()).median();
    Cost { milliseconds: median(|cost| cost.milliseconds), megabytes: median(|cost| cost.megabytes) }
}

/// As `vm compare` would work it out from these runs.
pub fn ratio(without: &[Cost], with: &[Cost]) -> Ratio {
    let pair = |(without, with): (&Cost, &Cost)| Sides { without: without.milliseconds, with: with.milliseconds };
    let pairs: Vec<Sides<f64>> = without.iter().zip(with).map(pair).collect();
    Ratio::of(&pairs).expect("there are runs, and each takes time")
}

/// The head of a Markdown table.
pub fn heading(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

/// A row whose numbers have three significant digits, or more if they are whole.
pub fn row(name: &str, values: &[f64]) {
    let cell =
        |value: &f64| format!(" {value:.0$} |", [1.0, 10.0, 100.0].iter().filter(|&limit| value < limit).count());
    println!("| {name} |{}", values.iter().map(cell).collect::<String>());
}
