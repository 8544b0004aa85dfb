//! `vm bisect`

use super::run_line::RunLine;
use super::test::FileLauncher;
use super::values::seconds;
use reprise_harness::error::Exit;
use reprise_hunt::bisect::Bisect;
use reprise_hunt::reduce::WrongRun;
use std::time::Duration;

const HELP: &str = "\
It takes the options of `vm run`. What the program does in the interpreter is the truth.
The last line names the guilty method and step, or says that nothing differs.

Examples:
  vm bisect programs/fib.bc --miscompile-in ilgen:Fib.fib -- 25
  vm bisect programs/surprise.bc --miscompile-in guard:Shop.price
  vm bisect lua.wasm --tier hot -- 1 < input.txt";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct BisectFlags {
    /// Take a run to hang after this long [default: when it has computed far longer than the interpreter]
    #[arg(long, value_name = "SECONDS", value_parser = seconds())]
    timeout: Option<Duration>,
    #[command(flatten)]
    line: RunLine,
}

impl BisectFlags {
    pub fn execute(self) -> Exit {
        let bisect = Bisect {
            run: WrongRun { launcher: &FileLauncher::default(), subject: &self.line, file: self.line.file.as_ref() },
            timeout: self.timeout,
            dump_folder: self.line.values("dump-dir").last().unwrap_or_default().into(),
        };
        bisect.execute()
    }
}
