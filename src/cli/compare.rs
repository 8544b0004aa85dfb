//! `vm compare`

use super::run_line::{Flag, RunLine};
use super::values::seconds;
use reprise_harness::error::{Exit, usage};
use reprise_workbench::compare::Compare;
use std::time::Duration;

const HELP: &str = "\
It takes the flags of `vm run`. One side runs with the options of -O, and the baseline without them.
The status is 1 if the two behave differently.

Examples:
  vm compare programs/surprise.bc -O inline=false
  vm compare programs/fib.bc --base inline-depth=2 -O inline-recursion=0 -- 32
  vm compare lua.wasm --tier hot -O forward=false -- 1";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct CompareFlags {
    /// Options for both sides
    #[arg(long, value_name = "NAME=VALUE,...")]
    base: Vec<String>,
    /// Time each side this many times
    #[arg(long, value_name = "N", default_value_t = 9, value_parser = clap::value_parser!(u16).range(1..=1000))]
    runs: u16,
    /// Take a run to hang after this long [default: when it has computed far longer than the baseline]
    #[arg(long, value_name = "SECONDS", value_parser = seconds())]
    timeout: Option<Duration>,
    #[command(flatten)]
    line: RunLine,
}

impl CompareFlags {
    pub fn execute(mut self) -> Exit {
        let options: Vec<String> = self.line.values("option").map(|spec| spec.to_string_lossy().into()).collect();
        if options.is_empty() {
            return Err(usage("name the options to try, as in `-O inline=false`; `vm options` lists them"));
        }
        self.line.flags.retain(|flag| flag.name != "option");
        self.line.flags.extend(self.base.iter().map(|spec| Flag::new("option", spec)));
        Compare { subject: &self.line, options, pairs: self.runs.into(), timeout: self.timeout }.execute()
    }
}
