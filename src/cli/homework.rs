//! `vm homework`

use super::run_line::RunLine;
use super::test::FileLauncher;
use super::values::Jobs;
use reprise_harness::error::{Exit, usage};
use reprise_hunt::homework::{Format, Homework, Students};
use reprise_hunt::reduce::WrongRun;
use reprise_jit::fault::Miscompile;
use std::num::NonZeroUsize;

const HELP: &str = "\
It takes the options of `vm run`, and prints the command that a student is to run. That gives a wrong answer, and
neither the command, nor a message, nor a dump says where the bug is. But a student who has `vm` can find the key, with
this command or with `vm bisect`.

Examples:
  vm homework programs/surprise.bc --seed 7
  vm homework programs/surprise.bc --seed 7 --answer
  vm homework programs/calculator.bc --seed 1 --students 30 --json > keys.json
  vm homework programs/surprise.bc --miscompile-in hidden-CODE --answer";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct HomeworkFlags {
    /// Picks the bug; seeds in a row get different ones
    #[arg(long, value_name = "N", required_unless_present = "miscompile_in")]
    seed: Option<u64>,
    /// Set homework for this many seeds, from that one on
    #[arg(long, value_name = "N", default_value = "1", requires = "seed")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    students: u16,
    /// Also say where the bug is
    #[arg(long)]
    answer: bool,
    /// Print the commands and their keys as JSON
    #[arg(long)]
    json: bool,
    /// Try at most this many bugs, with a run for each
    #[arg(long, value_name = "N", default_value = "200")]
    tries: NonZeroUsize,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    line: RunLine,
}

impl HomeworkFlags {
    pub fn execute(mut self) -> Exit {
        let students = self.students()?;
        self.line.flags.retain(|flag| flag.name != "miscompile-in");
        let format = if self.json {
            Format::Json
        } else if self.answer {
            Format::CommandsAndKeys
        } else {
            Format::Commands
        };
        let run = WrongRun { launcher: &FileLauncher::default(), subject: &self.line, file: self.line.file.as_ref() };
        Homework { run, students, format, tries: self.tries.get(), threads: self.jobs.threads() }.execute()
    }

    fn students(&self) -> anyhow::Result<Students> {
        let planted: Vec<_> = self.line.values("miscompile-in").collect();
        let has_crash = self.line.has("crash-in");
        match (self.seed, &planted[..]) {
            (Some(first), []) if !has_crash => {
                let last = first.checked_add(u64::from(self.students) - 1);
                Ok(Students::New(first..=last.ok_or_else(|| usage("--seed is too large for so many students"))?))
            }
            (None, [spec]) if !has_crash && (self.answer || self.json) => match spec.to_string_lossy().parse() {
                Ok(Miscompile::Hidden(code)) => Ok(Students::HandedOut(code)),
                _ => Err(usage(format!("--miscompile-in {}: expected the hidden-CODE of a homework", spec.display()))),
            },
            _ => Err(usage(
                "`vm homework` plants the bug itself; leave out --miscompile-in and --crash-in\n\
                 For the key to a command that was handed out, give its --miscompile-in with --answer, and no --seed.",
            )),
        }
    }
}
