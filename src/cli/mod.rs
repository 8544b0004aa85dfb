//! The `vm` command, with one file for each subcommand.

mod bisect;
mod check;
mod child;
mod core;
mod folders;
mod import;
mod jit_server;
mod options;
mod parallel;
mod reduce;
mod replay;
mod run;
mod test;
mod view;

pub use reprise_dump::hold_signals;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, Parser};
use std::io::Write;

/// The exit statuses that are the VM's own.
mod status {
    /// A file cannot be used, or a check has failed.
    pub const FAILED: i32 = 1;
    pub const USAGE: i32 = 2;
    pub const TRAP: i32 = 3;
}

/// Reprise: a small tiered JIT VM that replays its own crashes
#[derive(Parser)]
#[command(name = "vm", version, args_override_self = true, max_term_width = 110, after_help = EXAMPLES)]
enum Command {
    /// Run a program
    Run(Box<run::Run>),
    /// Verify programs without running them
    Check(check::Check),
    /// Translate a WebAssembly module to .bc text
    Import(import::Import),
    /// Run .bc files against the expectations in their comments, and .wast scripts
    Test(test::Test),
    /// Re-run the compilations of a dump, from the file alone
    Replay(replay::Replay),
    /// Sum up a dump, in the terminal or as one HTML page
    View(view::View),
    /// Find the compilation, and the step in it, that makes a program go wrong
    Bisect(Box<bisect::Bisect>),
    /// Shrink the compiler crash of a dump to a small test
    Reduce(reduce::Reduce),
    /// Show each thread's stack from a core file
    Core(core::Core),
    /// Compile for other VMs, over a Unix socket
    JitServer(jit_server::JitServer),
    /// List every option and threshold, with its default
    Options,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

const EXAMPLES: &str = "\
Examples:
  vm run programs/fib.bc --verbose              watch a method tier up
  vm run programs/fib.bc --crash-in Fib.fib     crash in compiled code, and get a dump
  vm replay jitdump.*.xml                       compile the same code again from the dump
  vm test programs                              check the samples in every tier";

/// Gives the exit status. An error is said and ends in [`status::FAILED`], or in [`status::USAGE`] for [`usage`].
type Outcome = anyhow::Result<i32>;

fn usage(message: impl Into<String>) -> anyhow::Error {
    reprise_vm::Error::Usage(message.into()).into()
}

/// Reads a flag's value as a variant of `T`. The help lists the variants with their doc comments.
fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantArray + strum::EnumMessage + Into<&'static str> + std::str::FromStr<Err = strum::ParseError>,
    T: Copy + Send + Sync,
{
    let choice = |&variant: &T| match variant.get_documentation() {
        Some(meaning) => PossibleValue::new(variant.into()).help(meaning),
        None => PossibleValue::new(variant.into()),
    };
    PossibleValuesParser::new(T::VARIANTS.iter().map(choice)).try_map(|name| name.parse::<T>())
}

pub fn main() -> ! {
    let command = Command::parse();
    // For `run`, a signal that was held waits until there is a dump agent.
    if !matches!(command, Command::Run(_)) {
        reprise_dump::release_signals();
    }
    let outcome = match command {
        Command::Run(run) => run.execute(),
        Command::Check(check) => check.execute(),
        Command::Import(import) => import.execute(),
        Command::Test(test) => test.execute(),
        Command::Replay(replay) => replay.execute(),
        Command::View(view) => view.execute(),
        Command::Bisect(bisect) => bisect.execute(),
        Command::Reduce(reduce) => reduce.execute(),
        Command::Core(core) => core.execute(),
        Command::JitServer(server) => server.execute(),
        Command::Options => options::list(),
        Command::Completions { shell } => completions(shell),
    };
    exit(outcome.unwrap_or_else(|error| report(&error)))
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "vm", &mut script);
    Ok(std::io::stdout().write_all(&script).map(|()| 0)?)
}

/// Says what went wrong, and returns the status for it.
fn report(error: &anyhow::Error) -> i32 {
    let closed =
        error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe);
    if closed || error.downcast_ref() == Some(&reprise_vm::Error::OutputClosed) {
        reprise_dump::before_exit();
        reprise_dump::die_now(libc::SIGPIPE);
    }
    let red = anstyle::AnsiColor::Red.on_default().bold();
    let _ = writeln!(anstream::stderr(), "{red}error:{red:#} {error:#}");
    if matches!(error.downcast_ref(), Some(reprise_vm::Error::Usage(_))) { status::USAGE } else { status::FAILED }
}

/// A line of a unified diff, coloured for `anstream`, which drops the colour where it is not wanted.
fn diff_line(line: &str) -> String {
    let style = match line.chars().next() {
        Some('-') => anstyle::AnsiColor::Red.on_default(),
        Some('+') => anstyle::AnsiColor::Green.on_default(),
        _ => anstyle::Style::new(),
    };
    format!("{style}{}{style:#}", reprise_bytecode::printable(line))
}

fn exit(status: i32) -> ! {
    reprise_dump::before_exit();
    std::process::exit(status)
}
