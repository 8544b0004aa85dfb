//! `vm bisect`: says which body makes a run go wrong, and who is to blame.

use crate::blame::{self, Blame, Search, Suspect};
use crate::lift::WrongRun;
use crate::trials::{Trials, write_command};
use reprise_bytecode::printable;
use reprise_harness::child::{Runner, Setting};
use reprise_harness::error::Exit;
use reprise_harness::output;
use reprise_harness::terminal::{BOLD, counted};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

pub struct Bisect<'a> {
    pub run: WrongRun<'a>,
    /// After this a run counts as a hang. Without it, that depends on what the interpreter needs.
    pub timeout: Option<Duration>,
    /// Where the dump of the guilty body goes.
    pub dump_folder: PathBuf,
}

impl Bisect<'_> {
    pub fn execute(&self) -> Exit {
        let mut runner = Runner::new(self.run.subject)?;
        let mut trials = Trials::begin(&mut runner, self.run.subject.is_stressed(), self.timeout)?;
        trials.tell_the_truth();
        match blame::search(&mut trials)? {
            Search::NothingDiffers { bodies, background_runs } => report_nothing(bodies, background_runs)?,
            Search::Found(suspect) => {
                let blame = blame::of_run(self.run, &mut trials, &suspect)?;
                self.report(&suspect, &blame, &trials)?;
            }
        }
        Ok(0)
    }

    fn report(&self, suspect: &Suspect, Blame { step, evidence }: &Blame, trials: &Trials) -> anyhow::Result<()> {
        let Suspect { symptom, limits, dump, .. } = suspect;
        let mut out = anstream::stdout().lock();
        writeln!(out, "symptom:    {}", printable(&symptom.to_string()))?;
        writeln!(out, "body:       {}, from compilation {}", dump.compilation, limits.compilations)?;
        for line in evidence {
            writeln!(out, "evidence:   {}", printable(line))?;
        }
        if let Some(source) = blame::line_to_blame(suspect, *step) {
            writeln!(out, "source:     {}", printable(&source))?;
        }
        // The finding is worth more than its dump.
        match output::keep_dump(&dump.path, &self.dump_folder.join(dump.path.file_name().unwrap_or_default())) {
            Ok(path) => writeln!(out, "dump:       {} (request {})", path.display(), dump.compilation.id)?,
            Err(error) => writeln!(out, "dump:       none: {error:#}")?,
        }
        write!(out, "reproduce:  ")?;
        write_command(self.run.subject, &[trials.added.clone(), limits.settings(), vec![Setting::ExactNans]].concat())?;
        writeln!(out, "{}", if trials.runner.has_input() { "    # with the same standard input" } else { "" })?;
        Ok(writeln!(out, "{BOLD}guilty: {}, in step {step}{BOLD:#}", printable(&suspect.method_name()))?)
    }
}

fn report_nothing(bodies: u64, background_runs: u32) -> io::Result<()> {
    let bodies = counted(bodies as usize, "body", "bodies");
    writeln!(
        io::stdout(),
        "The run was right with `--sync`, and in {background_runs} of {background_runs} tries without.\n\
         Code that a run does not compile cannot go wrong in it. `--tier warm` and `--tier hot` compile every\n\
         method that is called, and `--stress` forces OSR and deoptimisation.\n\
         nothing differs: with {bodies} compiled, the program does what it does in the interpreter"
    )
}
