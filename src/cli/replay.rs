//! `vm replay`

use super::values::{Jobs, architecture, seconds};
use reprise_bytecode::Pattern;
use reprise_harness::error::Exit;
use reprise_jit::{Architecture, Detail};
use reprise_workbench::replay::{Plan, Replay, Style};
use std::path::PathBuf;
use std::time::Duration;

const HELP: &str = "\
The status is 0 if every result is `identical`, `crash-reproduced` or `compiled`, or was accepted. Otherwise it is 1.

Examples:
  vm replay jitdump.*.xml                        does each compilation still do the same?
  vm replay crash.xml --request 1 --trace        show every pass of one of them
  vm replay crash.xml -O opt-level=none          does the crash need the optimiser?
  vm replay crash.xml --target aarch64 --trace   show the code that Arm would get
  vm record programs/sort.bc -o baseline/sort.xml
  vm replay baseline --diff -O inline-depth=0    which decisions and code change without inlining?
  vm replay baseline --accept                    the new code is what is wanted from now on";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct ReplayFlags {
    /// Dumps, core files, and folders to search for dumps
    #[arg(required = true, value_name = "DUMP")]
    paths: Vec<PathBuf>,
    /// Re-run only the request with this id
    #[arg(long, value_name = "ID")]
    request: Option<usize>,
    /// Re-run only the compilations of these methods
    #[arg(long, value_name = "PATTERN")]
    methods: Option<Pattern>,
    /// Compile with these options in place of the recorded ones; see `vm options`
    #[arg(long, short = 'O', value_name = "NAME=VALUE,...")]
    option: Vec<String>,
    /// Compile for this CPU in place of the recorded one
    #[arg(long, value_name = "CPU", value_parser = architecture(), conflicts_with_all = ["accept", "diff"])]
    target: Option<Architecture>,
    /// Show only what changed
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true, default_missing_value = "auto")]
    diff: Option<Diff>,
    /// How many rows each table of the ranking has
    #[arg(long, value_name = "N", requires = "diff", default_value_t = 10)]
    top: usize,
    /// Print the passes, whatever the dump holds of them: brief, full (the default) or verbose
    #[arg(long, value_name = "DETAIL", num_args = 0..=1, require_equals = true, default_missing_value = "full")]
    trace: Option<Detail>,
    /// Print one JSON document instead of text
    #[arg(long)]
    json: bool,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Store the new code, and the options of -O, in the recordings. The dump of a crash is never changed
    #[arg(long)]
    accept: bool,
    /// The time limit for each compilation
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds())]
    timeout: Duration,
    #[command(flatten)]
    jobs: Jobs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Diff {
    /// `full` with --request or --trace, and otherwise `ranking`
    Auto,
    /// The decisions that changed, and the changed bodies that ran most
    Ranking,
    /// A diff of the decisions and the assembly of every body that changed
    Full,
}

impl ReplayFlags {
    pub fn execute(self) -> Exit {
        let replay = Replay {
            style: self.style(),
            paths: self.paths,
            trace: self.trace.unwrap_or(Detail::None),
            junit: self.junit,
            accept: self.accept,
            plan: Plan {
                request: self.request,
                methods: self.methods,
                options: self.option,
                target: self.target,
                timeout: self.timeout,
                threads: self.jobs.threads(),
            },
        };
        replay.execute()
    }

    fn style(&self) -> Style {
        if self.json {
            return Style::Json { with_diffs: self.diff.is_some() };
        }
        let asks_for_detail = self.request.is_some() || self.trace.is_some();
        match self.diff {
            None => Style::List,
            Some(Diff::Auto) if asks_for_detail => Style::Diffs,
            Some(Diff::Auto | Diff::Ranking) => Style::Ranking { top: self.top },
            Some(Diff::Full) => Style::Diffs,
        }
    }
}
