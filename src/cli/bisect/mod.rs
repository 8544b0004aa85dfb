//! `vm bisect`. It learns everything from runs of `vm run`, and passes the user's flags on without reading them.
//!
//! `line` writes each run's command line, `watch` sees a run to its end, `behaviour` compares it with the
//! interpreter's, `trials` puts those together, `search` finds the limits at which the run goes wrong, and `blame`
//! says what they point to.

mod behaviour;
mod blame;
mod line;
mod search;
mod trials;
mod watch;

use super::Outcome;
use anyhow::Context;
use blame::Culprit;
use line::RunLine;
use reprise_bytecode::printable;
use search::Finding;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use trials::Trials;

const HELP: &str = "\
It takes the options of `vm run`. The interpreter's output and status are the truth.
The last line names the guilty method and step, or says that nothing differs.

Examples:
  vm bisect programs/fib.bc --miscompile-in ilgen:Fib.fib -- 25
  vm bisect programs/surprise.bc --miscompile-in guard:Shop.price
  vm bisect lua.wasm --tier hot -- 1 < input.txt";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Bisect {
    /// Take a run to hang after this long [default: when it has computed far longer than the interpreter]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    #[command(flatten)]
    line: RunLine,
}

impl Bisect {
    pub fn execute(self) -> Outcome {
        let timeout = self.timeout.map(|seconds| Duration::from_secs(seconds.into()));
        let mut trials = Trials::begin(&self.line, timeout)?;
        match search::search(&mut trials)? {
            Finding::Nothing { bodies, background_runs } => self.acquit(bodies, background_runs)?,
            Finding::Culprit(culprit) => self.convict(&culprit, &trials)?,
        }
        Ok(0)
    }

    fn acquit(&self, bodies: u64, background_runs: u32) -> std::io::Result<()> {
        let mut out = std::io::stdout().lock();
        writeln!(
            out,
            "The run was right with `--sync`, and in {background_runs} of {background_runs} tries without.\n\
             Code that a run does not compile cannot go wrong in it. `--tier warm` and `--tier hot` compile every\n\
             method that is called, and `--stress` forces OSR and deoptimisation."
        )?;
        let noun = if bodies == 1 { "body" } else { "bodies" };
        writeln!(
            out,
            "nothing differs: with {bodies} {noun} compiled, the program does what it does in the interpreter"
        )
    }

    fn convict(&self, culprit: &Culprit, trials: &Trials) -> anyhow::Result<()> {
        let Culprit { symptom, limits, body, evidence, method, step, flags, dump } = culprit;
        let mut out = anstream::stdout().lock();
        writeln!(out, "symptom:    {}", printable(symptom))?;
        writeln!(out, "body:       {body}, from compilation {}", limits.compilations)?;
        evidence.iter().try_for_each(|line| writeln!(out, "evidence:   {}", printable(line)))?;
        // The finding is worth more than its dump.
        match self.keep(&dump.path) {
            Ok(path) => writeln!(out, "dump:       {} (request {})", path.display(), dump.compilation.id)?,
            Err(error) => writeln!(out, "dump:       none: {error:#}")?,
        }
        let words = self.line.words(flags);
        let command = shlex::bytes::try_join(words.iter().map(|word| word.as_bytes()))?;
        out.flush()?;
        // Past anstream, which would strip bytes from an argument.
        let input = if trials.has_input() { "    # with the same standard input" } else { "" };
        std::io::stdout().write_all(&[b"reproduce:  vm ", &command[..], input.as_bytes(), b"\n"].concat())?;
        let bold = anstyle::Style::new().bold();
        Ok(writeln!(out, "{bold}guilty: {}, in step {step}{bold:#}", printable(method))?)
    }

    /// Copies a dump out of the scratch folder.
    fn keep(&self, dump: &Path) -> anyhow::Result<PathBuf> {
        let folder = Path::new(self.line.value("dump-dir").unwrap_or_default());
        let path = folder.join(dump.file_name().unwrap_or_default());
        let copied = std::fs::create_dir_all(folder).and_then(|()| std::fs::copy(dump, &path));
        copied.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}
