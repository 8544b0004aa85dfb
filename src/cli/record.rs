//! `vm record`

use super::run::RunFlags;
use reprise_harness::error::Exit;
use reprise_workbench::replay::record;
use std::path::PathBuf;

const HELP: &str = "\
It takes the flags of `vm run`, implies --sync, and ends with the program's status.

Examples:
  vm record programs/sort.bc -o baseline/sort.xml
  vm record lua.wasm -o baseline/lua.xml -- 10
  vm replay baseline --diff";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct RecordFlags {
    /// The recording to write. It replaces an earlier one
    // A body from the cache would count in the counter that an earlier run gave it.
    #[arg(long, short, value_name = "FILE.xml", conflicts_with = "aot_cache")]
    output: PathBuf,
    #[command(flatten)]
    run: RunFlags,
}

impl RecordFlags {
    pub fn execute(self) -> Exit {
        self.run.run(|run| record(run, &self.output))
    }
}
