//! The test runner. A case is one file in one tier, and runs in a process of its own.
//!
//! A program always waits for the compiler here. Otherwise it might end before its wrong code is installed, and a
//! verdict would depend on which thread won.

mod bounds;
mod counting;
mod expectations;
mod junit;
mod program;
mod refresh;
mod report;
pub mod script;
mod script_values;
mod verdict;

pub use expectations::comments_for_a_run;
pub(crate) use expectations::{Expectations, Key};
pub use program::expecting;

use crate::junit::Suite;
use anyhow::ensure;
use program::ProgramTest;
use report::Report;
use reprise_harness::child::{Ending, Launcher, Runner, Setting, Times};
use reprise_harness::error::{Exit, status};
use reprise_harness::files::{self, has_extension};
use reprise_harness::output::{Kind, Output};
use reprise_harness::parallel::Threads;
use reprise_vm::Tier;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use strum::VariantArray;
use verdict::{Tally, Verdict};

const EXTENSIONS: [&str; 4] = ["bc", "wasm", "wat", "wast"];

pub struct Test<'a> {
    /// Files, and folders to search.
    pub paths: Vec<PathBuf>,
    pub launcher: &'a dyn Launcher,
    /// The only tier to run in.
    pub tier: Option<Tier>,
    /// The arguments of modules that state none.
    pub module_args: Vec<String>,
    /// Whether every case runs under stress. Then the totals include OSR entries and deoptimisations.
    pub is_stressed: bool,
    /// Whether expectations are first rewritten to what the programs do.
    pub refresh: bool,
    pub junit: Option<PathBuf>,
    /// For each run.
    pub timeout: Duration,
    pub threads: Threads,
}

/// A program is read once for all its tiers, by the first of them to need it.
type SharedProgram = Arc<OnceLock<anyhow::Result<ProgramTest>>>;

struct Case<'a> {
    path: &'a Path,
    tier: Tier,
    /// The case takes this as it runs, so that a module's output is not kept beyond its last tier.
    program: Mutex<SharedProgram>,
}

impl Test<'_> {
    pub fn execute(&self) -> Exit {
        let files = self.files()?;
        let inputs: Vec<&Path> = files.iter().map(PathBuf::as_path).collect();
        let junit = self.junit.as_ref().map(|path| Output::check(path, Kind::Junit, &inputs)).transpose()?;
        if self.refresh {
            let refresh =
                |path: &PathBuf| refresh::refresh(path, self.launcher, self.tier, self.is_stressed, self.timeout);
            self.threads.for_each(&files, refresh, |_, result| result)?;
        }
        let mut report = Report::default();
        let mut suite = Suite::new("vm test");
        let record = |case: &Case, tally: Tally| {
            junit::add_case(&mut suite, case.path, case.tier, &tally);
            Ok(report.add(case.path, case.tier, &tally)?)
        };
        self.threads.for_each(&self.cases(&files), |case| self.tally(case), record)?;
        report.print_totals(self.is_stressed)?;
        if let Some(junit) = junit {
            junit.write(suite.into_xml())?;
        }
        Ok(if report.has_failures() { status::FAILED } else { 0 })
    }

    fn files(&self) -> anyhow::Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for path in &self.paths {
            let found = files::search(path, &EXTENSIONS)?;
            ensure!(!found.is_empty(), "{}: there is no .bc file, module or .wast script here", path.display());
            files.extend(found);
        }
        Ok(files)
    }

    fn cases<'a>(&self, files: &'a [PathBuf]) -> Vec<Case<'a>> {
        let tiers = match self.tier {
            Some(tier) => vec![tier],
            None => Tier::VARIANTS.to_vec(),
        };
        let mut cases = Vec::new();
        for path in files {
            let program = SharedProgram::default();
            for &tier in &tiers {
                cases.push(Case { path, tier, program: Mutex::new(program.clone()) });
            }
        }
        cases
    }

    fn tally(&self, case: &Case) -> Tally {
        let started = Instant::now();
        let verdicts = if has_extension(case.path, "wast") { self.run_script(case) } else { self.run_program(case) };
        let verdicts = verdicts.unwrap_or_else(|error| vec![Verdict::Failed(format!("{error:#}"))]);
        Tally::of(verdicts, started.elapsed())
    }

    fn run_program(&self, case: &Case) -> anyhow::Result<Vec<Verdict>> {
        let shared = std::mem::take(&mut *case.program.lock().unwrap_or_else(PoisonError::into_inner));
        let read = || ProgramTest::read(case.path, self.launcher, &self.module_args, self.timeout);
        let program = match shared.get_or_init(read) {
            Ok(program) => program,
            Err(error) => anyhow::bail!("{error:#}"),
        };
        if program.tiers.contains(&case.tier) {
            self.judge(program, case.tier)
        } else if self.tier.is_some() {
            Ok(vec![Verdict::Skipped("for other tiers".into())])
        } else {
            // Neither the file nor the user asks for this tier.
            Ok(Vec::new())
        }
    }

    /// A bound that is not judged is reported as skipped.
    fn judge(&self, program: &ProgramTest, tier: Tier) -> anyhow::Result<Vec<Verdict>> {
        let mut verdicts = program.judge_results(tier)?;
        if !self.is_stressed {
            program.judge_bounds(tier, &mut verdicts);
        }
        if self.is_stressed && program.counting.has_bounds() {
            verdicts.push(Verdict::Skipped("bounds, since `--stress` changes the counts".into()));
        } else if self.tier.is_some() && program.counting.has_bounds_beyond(tier) {
            verdicts.push(Verdict::Skipped("bounds that are about other tiers".into()));
        }
        Ok(verdicts)
    }

    fn run_script(&self, case: &Case) -> anyhow::Result<Vec<Verdict>> {
        let subject = self.launcher.script(&std::path::absolute(case.path)?);
        let mut runner = Runner::isolated(&*subject, "")?;
        runner.compares_tiers = false;
        let seen = runner.run(&[Setting::Tier(case.tier)], Times::wall(self.timeout))?;
        let lines = seen.channel.verdicts();
        let mut verdicts = Vec::new();
        // A crash may have cut the last line short.
        for verdict in serde_json::Deserializer::from_slice(&lines).into_iter::<Verdict>() {
            let Ok(verdict) = verdict else { break };
            verdicts.push(verdict);
        }
        let ending = seen.behaviour.ending;
        if ending != Ending::Status(0) {
            let done = verdicts.len();
            verdicts
                .push(Verdict::Failed(format!("the script {ending} after {done} assertions\n{}", seen.transcript())));
        }
        Ok(verdicts)
    }
}
