//! The flags of the `vm` command, and nothing else. Each subcommand turns its flags into a value for its tool.

mod bisect;
mod compare;
mod dump;
mod explore;
mod file_flags;
mod fuzz;
mod homework;
mod jit_server;
mod opt;
mod record;
mod reduce;
mod replay;
mod run;
mod run_line;
mod signals;
mod test;
mod values;

use clap::{CommandFactory, Parser};
use reprise_harness::child;
use reprise_harness::error::{self, Exit};
use reprise_viewer::view;
use reprise_workbench::core_file::{self, Format};
use reprise_workbench::inspect;
use std::io::Write;
use std::path::PathBuf;

/// Reprise: a small tiered JIT VM that replays its own crashes
#[derive(Parser)]
#[command(name = "vm", version, args_override_self = true, max_term_width = 110, after_help = EXAMPLES)]
// Making the flags of every command would take a millisecond of each run.
#[command(defer = true)]
enum Command {
    /// Run a program
    Run(Box<run::RunFlags>),
    /// Run a program, and write one HTML page on what the JIT did with it
    Explore(Box<explore::ExploreFlags>),
    /// Verify programs without running them
    #[command(after_help = "Example:\n  vm check programs/*.bc")]
    Check {
        /// .bc, .wasm or .wat files
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Translate a WebAssembly module to .bc text
    #[command(after_help = "Example:\n  vm import lua.wasm -o lua.bc")]
    Import {
        /// A .wasm or .wat module
        file: PathBuf,
        /// The .bc file to write [default: standard output]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Run programs in every tier, against their expectations or the interpreter
    Test(test::TestFlags),
    /// Run programs with and without some options, or in two builds: do they agree, and which is faster?
    Compare(Box<compare::CompareFlags>),
    /// Run a program, and keep all its compilations for `vm replay`
    Record(Box<record::RecordFlags>),
    /// Re-run the compilations of a dump, from the file alone
    Replay(replay::ReplayFlags),
    /// Sum up a dump, in the terminal or as one HTML page
    #[command(after_help = VIEW_HELP)]
    View {
        /// A jitdump, or a core file
        dump: PathBuf,
        /// Write a page with the code of every compilation, pass by pass. It needs no network
        #[arg(long, short, value_name = "FILE.html")]
        output: Option<PathBuf>,
        /// Let the page show source files from under this folder too, beside those under the current one
        #[arg(long, value_name = "DIR", requires = "output")]
        source: Vec<PathBuf>,
        /// Show a recording with the code that this CPU would get
        #[arg(long, value_name = "CPU", value_parser = values::architecture())]
        target: Option<reprise_jit::Architecture>,
    },
    /// Find the compilation, and the pass in it, that makes a program go wrong
    Bisect(Box<bisect::BisectFlags>),
    /// Shrink wrong code, or a crash of the compiler, to a small test
    Reduce(Box<reduce::ReduceFlags>),
    /// Try random programs in every tier, and reduce those that go wrong to tests
    Fuzz(Box<fuzz::FuzzFlags>),
    /// Plant a bug for a student to find, without showing where
    Homework(Box<homework::HomeworkFlags>),
    /// Show each thread's stack from a core file
    #[command(after_help = CORE_HELP)]
    Core {
        /// An ELF core file, from the kernel or from gcore
        core: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// List this many of each stack's innermost frames
        #[arg(long, value_name = "N", default_value_t = 512)]
        frames: usize,
    },
    /// Write the dump of a core file, or of a VM that runs on
    Dump(dump::DumpFlags),
    /// Compile for other VMs, over a Unix socket
    JitServer(jit_server::JitServerFlags),
    /// Print the IR of a program's methods after the passes, without running it
    Opt(opt::OptFlags),
    /// List the compiler's passes in order, each with the bodies that it is for
    #[command(after_help = "`-O NAME=false` leaves a pass out, and `vm opt FILE --after NAME` shows the IR after it.")]
    Passes,
    /// List every option and threshold, with its default
    Options,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

const EXAMPLES: &str = "\
Examples:
  vm run programs/fib.bc --verbose              watch a method tier up
  vm explore programs/fib.bc -o fib.html        see that as a timeline, with the code
  vm run programs/fib.bc --crash-in Fib.fib     crash in compiled code, and get a dump
  vm replay jitdump.*.xml                       compile the same code again from the dump
  vm test programs                              check the samples in every tier";

const VIEW_HELP: &str = "\
Examples:
  vm run programs/surprise.bc --crash-in Shop.price --dump file=crash.xml
  vm view crash.xml                   what crashed and where, on one screen
  vm view crash.xml -o crash.html     bytecode, IR and assembly side by side";

const CORE_HELP: &str = "\
Examples:
  ulimit -c unlimited; vm run programs/fib.bc --crash-in Fib.fib; vm core core
  gcore -o running PID; vm core running.PID        a program that is still running
  vm core core --json";

pub fn main() -> ! {
    signals::set_dispositions();
    child::take_up_role();
    let command = Command::parse();
    // For `run`, a signal that was held waits until there is a dump agent.
    if !command.runs_a_program() {
        reprise_stack::release_signals();
    }
    let exit = command.execute();
    if let Err(problem) = &exit
        && !error::is_closed_output(problem)
    {
        error::print(problem);
    }
    child::remove_scratch_folders();
    reprise_dump::before_exit();
    match exit {
        Ok(status) => std::process::exit(status),
        Err(problem) if error::is_closed_output(&problem) => reprise_stack::die_now(libc::SIGPIPE),
        Err(problem) => std::process::exit(error::status_for(&problem)),
    }
}

impl Command {
    fn runs_a_program(&self) -> bool {
        match self {
            Command::Explore(flags) => flags.is_recording(),
            other => matches!(other, Command::Run(_) | Command::Record(_)),
        }
    }

    fn execute(self) -> Exit {
        match self {
            Command::Run(flags) => flags.execute(),
            Command::Explore(flags) => flags.execute(),
            Command::Check { files } => inspect::check(&files),
            Command::Import { file, output } => inspect::import(&file, output.as_deref()),
            Command::Test(flags) => flags.execute(),
            Command::Compare(flags) => flags.execute(),
            Command::Record(flags) => flags.execute(),
            Command::Replay(flags) => flags.execute(),
            Command::View { dump, output: Some(page), source, target } => {
                view::save_page(&dump, target, &page, &source)
            }
            Command::View { dump, output: None, target, .. } => view::print_summary(&dump, target),
            Command::Bisect(flags) => flags.execute(),
            Command::Reduce(flags) => flags.execute(),
            Command::Fuzz(flags) => flags.execute(),
            Command::Homework(flags) => flags.execute(),
            Command::Core { core, json: true, frames } => core_file::print(&core, frames, Format::Json),
            Command::Core { core, json: false, frames } => core_file::print(&core, frames, Format::Text),
            Command::Dump(flags) => flags.execute(),
            Command::JitServer(flags) => flags.execute(),
            Command::Opt(flags) => flags.execute(),
            Command::Passes => inspect::list_passes(),
            Command::Options => inspect::list_options(),
            Command::Completions { shell } => completions(shell),
        }
    }
}

fn completions(shell: clap_complete::Shell) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "vm", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(0)
}
