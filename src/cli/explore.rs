//! `vm explore`

use super::run::RunFlags;
use clap::builder::Resettable;
use reprise_harness::error::{Exit, usage};
use reprise_viewer::explore::Explore;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const HELP: &str = "\
It takes all the flags of `vm run`, and ends with the program's status. Ctrl-C stops the program and writes the page.

Examples:
  vm explore programs/surprise.bc --sync -o surprise.html
  vm explore sort.wasm --source ~/sort/src -o sort.html -- 100000";

/// Runs are often short here, and heat is wanted for single lines.
const SAMPLE_RATE: &str = "5000";

#[derive(clap::Args)]
#[command(after_help = HELP)]
#[command(mut_arg("profile_rate", |rate| rate.requires(Resettable::Reset).default_value(SAMPLE_RATE)))]
pub struct ExploreFlags {
    /// The page to write. It needs no network
    #[arg(long, short, value_name = "FILE.html")]
    output: PathBuf,
    /// Let the page show source files from under this folder too, beside those under the current one
    #[arg(long, value_name = "DIR")]
    source: Vec<PathBuf>,
    /// Be the process that runs the program, and leave what the page is made of in this folder
    #[arg(long, hide = true)]
    record_to: Option<PathBuf>,
    #[command(flatten)]
    run: RunFlags,
}

impl ExploreFlags {
    pub fn is_recording(&self) -> bool {
        self.record_to.is_some()
    }

    pub fn execute(self) -> Exit {
        if let Some(folder) = &self.record_to {
            return self.run.record_to(folder);
        }
        let program =
            self.run.file().ok_or_else(|| usage("name a program, as in `vm explore programs/fib.bc -o fib.html`"))?;
        let recorder = |folder: &Path| {
            let mut words: Vec<OsString> = vec!["explore".into(), "--record-to".into(), folder.into()];
            words.extend(std::env::args_os().skip(2));
            words
        };
        Explore { program, page: &self.output, source_folders: &self.source }.execute(recorder)
    }
}
