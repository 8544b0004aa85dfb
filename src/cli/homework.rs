//! `vm homework`

use super::run_line::RunLine;
use super::test::FileLauncher;
use reprise_harness::error::{Exit, usage};
use reprise_hunt::homework::Homework;
use reprise_hunt::reduce::WrongRun;

const HELP: &str = "\
It takes the options of `vm run`, and prints the command that a student is to run. That gives a wrong answer, and
neither the command, nor a message, nor a dump says where the bug is.

Examples:
  vm homework programs/surprise.bc --seed 7
  vm homework programs/surprise.bc --seed 7 --answer";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct HomeworkFlags {
    /// Picks the place and the method
    #[arg(long, value_name = "N")]
    seed: u64,
    /// Also say where the bug is
    #[arg(long)]
    answer: bool,
    #[command(flatten)]
    line: RunLine,
}

impl HomeworkFlags {
    pub fn execute(self) -> Exit {
        if self.line.has("miscompile-in") || self.line.has("crash-in") {
            return Err(usage("`vm homework` plants the bug itself; leave out --miscompile-in and --crash-in"));
        }
        let run = WrongRun { launcher: &FileLauncher::default(), subject: &self.line, file: self.line.file.as_ref() };
        Homework { run, seed: self.seed, shows_answer: self.answer }.execute()
    }
}
