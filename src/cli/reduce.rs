//! `vm reduce`

use super::run_line::RunLine;
use super::test::FileLauncher;
use reprise_harness::error::{Exit, usage};
use reprise_hunt::reduce::{ByCommand, Reduce, WrongRun, is_dump, wrong_run};
use std::path::PathBuf;
use std::time::Duration;

const HELP: &str = "\
Given a program that goes wrong when it is compiled, with the options of `vm run`, it writes a test that fails while the
bug is there, and names the first wrong instruction and the guilty step. The test holds values from the program's memory.

Given the dump of a crash in the compiler, it writes a test of that crash, and beside it the same compilation as CLIF.

Examples:
  vm reduce programs/surprise.bc --miscompile-in guard:Shop.price -o wrong.bc
  vm reduce lua.wasm --tier hot -o wrong.bc -- 1 < input.txt
  vm reduce jitdump.*.xml -o crash.bc
  vm reduce programs/sort.bc --test 'grep -q call_indirect' -o small.bc";

#[derive(clap::Args)]
#[command(after_help = HELP, mut_args = may_be_a_dump)]
pub struct ReduceFlags {
    /// The test to write
    #[arg(short, long, value_name = "FILE.bc")]
    output: PathBuf,
    /// Shrink the program for as long as this shell command succeeds; it gets each candidate's path as its last argument
    #[arg(long, value_name = "COMMAND")]
    test: Option<String>,
    /// Stop shrinking after this long, and write what there is
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    timeout: u32,
    #[command(flatten)]
    line: RunLine,
}

fn may_be_a_dump(arg: clap::Arg) -> clap::Arg {
    if arg.get_id() == "file" { arg.help("A .bc, .wasm or .wat program, a dump, or a core file") } else { arg }
}

impl ReduceFlags {
    pub fn execute(self) -> Exit {
        let ReduceFlags { output, test, timeout, line } = self;
        let timeout = Duration::from_secs(timeout.into());
        let launcher = &FileLauncher::default();
        let file = PathBuf::from(&line.file);
        let describes_a_run = !line.flags.is_empty() || !line.args.is_empty();
        match (test, is_dump(&file)) {
            (None, false) => wrong_run(WrongRun { launcher, subject: &line, file: &file }, &output, timeout),
            (Some(_), true) => Err(usage("--test takes a program, not a dump")),
            (Some(command), false) if command.trim().is_empty() => Err(usage("--test needs a command")),
            (Some(_), false) if describes_a_run => {
                Err(usage("with --test, the options of `vm run` belong in the command"))
            }
            (Some(command), false) => ByCommand { file, command, output, timeout }.execute(),
            (None, true) if describes_a_run => {
                Err(usage("a dump has its own options, so those of `vm run` do not apply"))
            }
            (None, true) => Reduce { dump: file, output, timeout, launcher }.execute(),
        }
    }
}
