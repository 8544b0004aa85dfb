//! `vm replay`

use super::values::{Jobs, seconds};
use reprise_bytecode::Pattern;
use reprise_harness::error::Exit;
use reprise_jit::Detail;
use reprise_workbench::replay::{Replay, Style};
use std::path::PathBuf;
use std::time::Duration;

const HELP: &str = "\
The status is 0 if every result is `identical`, `crash-reproduced` or `compiled`, and 1 otherwise.

Examples:
  vm replay jitdump.*.xml                        does each compilation still do the same?
  vm replay crash.xml --request 1 --trace        show every pass of one of them
  vm replay crash.xml -O opt-level=none          does the crash need the optimiser?
  vm run programs/sort.bc --sync --dump 'events=vmstop,methods=*' --dump-dir baseline
  vm replay baseline --diff -O inline-depth=0    which code changes without inlining?";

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
    /// Show only what changed
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true, default_missing_value = "auto")]
    diff: Option<Diff>,
    /// How many changes the ranking lists
    #[arg(long, value_name = "N", requires = "diff", default_value_t = 10)]
    top: usize,
    /// Print the passes, whatever the dump holds of them: brief, full (the default) or verbose
    #[arg(long, value_name = "DETAIL", num_args = 0..=1, require_equals = true, default_missing_value = "full")]
    trace: Option<Detail>,
    /// Print one JSON document instead of text
    #[arg(long)]
    json: bool,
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
    /// A line for each of the largest changes
    Ranking,
    /// A diff of the assembly of every body that changed
    Full,
}

impl ReplayFlags {
    pub fn execute(self) -> Exit {
        let replay = Replay {
            style: self.style(),
            paths: self.paths,
            request: self.request,
            methods: self.methods,
            options: self.option,
            trace: self.trace.unwrap_or(Detail::None),
            timeout: self.timeout,
            threads: self.jobs.threads(),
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
