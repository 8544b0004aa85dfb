//! `vm run`

mod fault_flags;
mod flags;
mod folder_flags;
mod host_flags;

pub use flags::set_options;
pub use folder_flags::FolderFlags;

use fault_flags::{DumpFlags, FaultFlags, LIST};
use flags::{ProfileFlags, TierFlags, WatchFlags};
use host_flags::HostFlags;
use reprise_harness::error::{Exit, usage};
use reprise_viewer::explore;
use reprise_vm::config::Config;
use reprise_workbench::inspect;
use reprise_workbench::run::{self, Reporter, Run};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const HELP: &str = "\
A PATTERN or METHOD is a glob on a method's name, with an optional signature: 'Fib.*', 'fib(i64)', 'a|b'.

Examples:
  vm run programs/fib.bc -- 30
  vm run programs/fib.bc --verbose --sync
  vm run programs/fib.bc --profile fib.svg
  vm run programs/fib.bc --crash-in regalloc:Fib.fib --crash-kind panic
  vm run lua.wasm --dump 'events=vmstop,methods=*' -- 10";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct RunFlags {
    /// A .bc, .wasm or .wat program
    file: Option<PathBuf>,
    /// The arguments of `main`, or of a WASI program
    #[arg(allow_negative_numbers = true)]
    args: Vec<OsString>,
    /// Call this method or export instead of `main`, and print its results
    #[arg(long, value_name = "NAME")]
    invoke: Option<String>,
    /// Speak to the tool that listens in this folder, and leave standard error to the program
    #[arg(long, hide = true)]
    report_to: Option<PathBuf>,
    /// End at the last entry that `entry-limit` allows, and leave the program's state in this file for that tool
    #[arg(long, hide = true)]
    moment_to: Option<PathBuf>,
    /// Tell that tool how many rewrites each pass made
    #[arg(long, hide = true, requires = "report_to")]
    count_rewrites: bool,
    /// After the run, compare the frame state of each guard with the interpreter's frames; for the tests of `vm fuzz`
    #[arg(long, hide = true)]
    check_guards: bool,
    #[command(flatten)]
    hosts: HostFlags,
    #[command(flatten)]
    tiers: TierFlags,
    #[command(flatten)]
    watch: WatchFlags,
    #[command(flatten)]
    profiling: ProfileFlags,
    #[command(flatten)]
    faults: FaultFlags,
    #[command(flatten)]
    dumps: DumpFlags,
}

impl RunFlags {
    pub fn execute(self) -> Exit {
        let reporter = Reporter::new(self.report_to.as_deref())?;
        self.run(|run| run.execute(&reporter)).or_else(|error| reporter.refuse(error))
    }

    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    pub fn config(&self) -> anyhow::Result<Config> {
        flags::config(&self.tiers, &self.watch, &self.faults)
    }

    /// Runs the program, and leaves in `folder` what `vm explore` makes its page of.
    pub fn record_to(self, folder: &Path) -> Exit {
        self.run(|mut run| {
            explore::record(&mut run, folder);
            run.execute(&Reporter::ToUser)
        })
    }

    /// Hands the run to `execute`, unless the flags only ask for a list.
    pub fn run(self, execute: impl FnOnce(Run) -> Exit) -> Exit {
        let asks_for_list = |values: &[String]| values.iter().any(|value| value == LIST);
        if asks_for_list(&self.faults.crash_in) || asks_for_list(&self.faults.miscompile_in) {
            return run::list_places();
        }
        let mut config = self.config()?;
        config.moment_file = self.moment_to;
        // A breakpoint that gdb sets or clears while a body is being installed might be in the page that is replaced.
        config.sync |= self.profiling.gdb;
        let dumps = self.dumps.settings(&config.faults)?;
        if asks_for_list(&self.dumps.dump) {
            return inspect::list_dump_agents(&dumps);
        }
        let file = self.file.ok_or_else(|| usage("name a program, as in `vm run programs/fib.bc`"))?;
        execute(Run {
            hosts: self.hosts.hosts(&file, &self.args)?,
            file,
            invoke: self.invoke,
            args: self.args,
            config,
            dumps,
            profiling: self.profiling.profiling(),
            stats: self.watch.stats_output(),
            count_rewrites: self.count_rewrites,
            check: self.check_guards.then_some(reprise_hunt::check_guards),
        })
    }
}
