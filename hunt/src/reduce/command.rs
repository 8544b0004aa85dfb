//! Shrinks any program for as long as a command of the user's succeeds on it.

use crate::edit::{TestCase, text_of};
use crate::shrink::{Judge, shrink};
use crate::trials::Progress;
use anyhow::{Context, Result, bail};
use reprise_bytecode::{Program, printable};
use reprise_harness::child::{Ending, Process, Scratch, Times};
use reprise_harness::error::Exit;
use reprise_harness::files::has_extension;
use reprise_harness::output::Output;
use reprise_workbench::test::comments_for_a_run;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

/// An edit can make a program loop. So a trial fails once it takes this many times as long as the first, and this more.
const SLOWDOWN: u32 = 5;
const GRACE: Duration = Duration::from_secs(1);

pub struct ByCommand {
    pub file: PathBuf,
    /// For `sh`. The path of each candidate is added as its last argument.
    pub command: String,
    pub output: PathBuf,
    pub timeout: Duration,
}

struct Tester<'a> {
    command: &'a str,
    /// Holds the candidate, under the name of the output.
    scratch: Scratch,
    output: Output,
    /// The comments of the original that `vm test` reads.
    header: String,
    limit: Duration,
}

impl ByCommand {
    pub fn execute(&self) -> Exit {
        let output = super::output::check(&self.output, &self.file)?;
        let progress = Progress::new(self.timeout, false);
        let program = reprise_vm::Program::load(&self.file)?;
        let mut header = String::new();
        if !has_extension(&self.file, "wasm") {
            header = comments_for_a_run(&reprise_vm::program::read_text(&self.file)?);
        }
        let scratch = Scratch::new()?;
        let mut tester = Tester { command: &self.command, scratch, output, header, limit: self.timeout };

        let case = TestCase::copy_of(&program.verified);
        let before = case.instructions();
        let text = text_of(&case.program()?);
        let (ending, process) = tester.run(&text)?;
        if ending != Ending::Status(0) {
            let said: Vec<String> = String::from_utf8_lossy(&process.stderr.bytes).lines().map(printable).collect();
            bail!(
                "the command must succeed on the program as it is, in .bc text, but it {ending}\n{}",
                said.join("\n")
            );
        }
        tester.limit = GRACE + process.times.wall * SLOWDOWN;
        tester.save(&text)?;
        progress.say(format_args!("the command succeeds on {before} instructions"));

        let after = shrink(case, &mut tester, progress)?.instructions();
        writeln!(std::io::stdout(), "wrote {}: {before} instructions down to {after}", self.output.display())?;
        Ok(0)
    }
}

impl Tester<'_> {
    fn run(&self, text: &str) -> Result<(Ending, Process)> {
        let name = self.output.path().file_name().unwrap_or_default();
        let candidate = self.scratch.write(name, format!("{}{text}", self.header))?;
        let script = format!("{} \"$@\"", self.command.trim_end());
        let arguments = ["-c".as_ref(), script.as_ref(), "sh".as_ref(), candidate.as_os_str()];
        let mut process = Process::start_shell(&arguments).context("cannot start `sh`")?;
        let ending = process.wait(|run| run.exceeds(Times::wall(self.limit)))?;
        Ok((ending, process))
    }

    /// The output is always the best so far, so an interrupted reduction loses nothing.
    fn save(&self, text: &str) -> Result<()> {
        self.output.write(format!("{}{text}", self.header))
    }
}

impl Judge for Tester<'_> {
    fn keeps(&mut self, _: &TestCase, _: &Program, text: &str) -> Result<bool> {
        let succeeds = self.run(text)?.0 == Ending::Status(0);
        if succeeds {
            self.save(text)?;
        }
        Ok(succeeds)
    }
}
