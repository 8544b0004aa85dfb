//! Finds what makes a program go wrong when it is compiled. It judges by runs of the program, and is never told
//! of an injected fault.
//!
//! `trials` judges runs by the interpreter's, `search` finds the `limits` at which the run goes wrong, and `blame` says
//! what they point to.

mod blame;
mod limits;
mod rewrites;
mod search;
mod source;
mod trials;

pub(crate) use limits::Limits;
pub(crate) use rewrites::verify;
pub(crate) use search::{Finding, boundary, boundary_above_zero, search};
pub(crate) use trials::{INTERPRETER, Trials};

use blame::Culprit;
use reprise_bytecode::printable;
use reprise_harness::child::{Runner, Setting, Subject};
use reprise_harness::error::Exit;
use reprise_harness::output;
use reprise_harness::terminal::{BOLD, counted};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub struct Bisect<'a> {
    pub subject: &'a dyn Subject,
    /// After this a run counts as a hang. Without it, that depends on what the interpreter needs.
    pub timeout: Option<Duration>,
    /// Where the dump of the guilty body goes.
    pub dump_folder: PathBuf,
}

impl Bisect<'_> {
    pub fn execute(&self) -> Exit {
        let mut runner = Runner::new(self.subject)?;
        let mut trials = Trials::begin(&mut runner, self.subject.is_stressed(), self.timeout)?;
        trials.tell_the_truth();
        match search(&mut trials)? {
            Finding::Nothing { bodies, background_runs } => acquit(bodies, background_runs)?,
            Finding::Culprit(culprit) => self.convict(&culprit, trials.runner.has_input())?,
        }
        Ok(0)
    }

    fn convict(&self, culprit: &Culprit, has_input: bool) -> anyhow::Result<()> {
        let Culprit { symptom, limits, body, evidence, method, step, source, settings, dump } = culprit;
        let mut out = anstream::stdout().lock();
        writeln!(out, "symptom:    {}", printable(symptom))?;
        writeln!(out, "body:       {body}, from compilation {}", limits.compilations)?;
        for line in evidence {
            writeln!(out, "evidence:   {}", printable(line))?;
        }
        if let Some(source) = source {
            writeln!(out, "source:     {}", printable(source))?;
        }
        // The finding is worth more than its dump.
        match self.keep(&dump.path) {
            Ok(path) => writeln!(out, "dump:       {} (request {})", path.display(), dump.compilation.id)?,
            Err(error) => writeln!(out, "dump:       none: {error:#}")?,
        }
        out.flush()?;

        let mut settings = settings.to_vec();
        settings.push(Setting::ExactNans);
        let words = self.subject.words(&settings);
        let mut line = b"reproduce:  vm ".to_vec();
        line.extend(shlex::bytes::try_join(words.iter().map(|word| word.as_bytes()))?);
        if has_input {
            line.extend(b"    # with the same standard input");
        }
        line.push(b'\n');
        // Past anstream, which would strip bytes from an argument.
        io::stdout().write_all(&line)?;
        Ok(writeln!(out, "{BOLD}guilty: {}, in step {step}{BOLD:#}", printable(method))?)
    }

    /// Copies a dump out of the scratch folder.
    fn keep(&self, dump: &Path) -> anyhow::Result<PathBuf> {
        output::keep_dump(dump, &self.dump_folder.join(dump.file_name().unwrap_or_default()))
    }
}

fn acquit(bodies: u64, background_runs: u32) -> io::Result<()> {
    let bodies = counted(bodies as usize, "body", "bodies");
    writeln!(
        io::stdout(),
        "The run was right with `--sync`, and in {background_runs} of {background_runs} tries without.\n\
         Code that a run does not compile cannot go wrong in it. `--tier warm` and `--tier hot` compile every\n\
         method that is called, and `--stress` forces OSR and deoptimisation.\n\
         nothing differs: with {bodies} compiled, the program does what it does in the interpreter"
    )
}
