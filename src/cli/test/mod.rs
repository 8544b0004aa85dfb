//! `vm test`. A case is one file in one tier, and runs in a process of its own.

mod expectations;
mod program;
mod report;
mod script;
mod script_values;

use super::child::{self, Ending};
use super::folders::{self, has_extension};
use super::parallel::Jobs;
use super::{Outcome, status};
use anyhow::Context;
use report::{Report, Tally};
use reprise_vm::Tier;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use strum::VariantArray;

const HELP: &str = "\
A .bc file says in comments how it is run and what must come of it:
  ; args: 10 20         the program's arguments     ; expect: TEXT       a line of its output
  ; input: TEXT         a line of its input         ; trap: MESSAGE      it ends in this trap
  ; flags: --sync       flags for `vm run`          ; status: N          it exits with this status
  ; tiers: warm hot     only in these tiers         ; error: MESSAGE     it is refused
  ; signal: SIGSEGV     it dies by this signal      ; phase: regalloc    its dump names this phase
  ; dump: identical     its dump's first result

Examples:
  vm test programs
  vm test --tier hot --stress --junit report.xml programs spec/*.wast
  vm test --refresh programs/new.bc";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Test {
    /// .bc files, .wast scripts, or folders of them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Run only in this tier [default: in every tier]
    #[arg(long, value_parser = crate::cli::one_of::<Tier>())]
    tier: Option<Tier>,
    /// Force OSR and deoptimisation at every chance
    #[arg(long)]
    stress: bool,
    /// First rewrite the expectations of each .bc file to what it does now
    #[arg(long)]
    refresh: bool,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// The time limit for each case
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    #[command(flatten)]
    jobs: Jobs,
    /// Be the process that one script runs in
    #[arg(long, hide = true, requires = "tier")]
    in_process: bool,
}

struct Case<'a> {
    path: &'a Path,
    tier: Tier,
}

/// What came of a program's case, or of one assertion in a script.
#[derive(serde::Serialize, serde::Deserialize)]
enum Verdict {
    Passed,
    Failed(String),
    Skipped(String),
    /// No judgement, but what shows that `--stress` had an effect.
    Saw(Transfers),
}

/// How often control went from one tier to another in the middle of a method. The names are those of `--stats`.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
struct Transfers {
    osr_entries: u64,
    deoptimisations: u64,
}

impl Transfers {
    fn add(&mut self, more: Transfers) {
        self.osr_entries += more.osr_entries;
        self.deoptimisations += more.deoptimisations;
    }
}

impl Test {
    pub fn execute(self) -> Outcome {
        if let Some(tier) = self.tier.filter(|_| self.in_process) {
            return script::run(&self.paths[0], tier, self.stress).map(|()| 0);
        }
        let files = self.files()?;
        if self.refresh {
            self.jobs.for_each(&files, |path| self.refresh(path), |_, refreshed| refreshed)?;
        }
        let tiers = if self.tier.is_some() { self.tier.as_slice() } else { Tier::VARIANTS };
        let cases: Vec<Case> = files.iter().flat_map(|path| tiers.iter().map(|&tier| Case { path, tier })).collect();
        let mut report = Report::default();
        let timed = |case: &Case| {
            let started = Instant::now();
            let verdicts = self.run(case).unwrap_or_else(|error| vec![Verdict::Failed(format!("{error:#}"))]);
            Tally::of(verdicts, started.elapsed())
        };
        self.jobs.for_each(&cases, timed, |case, tally| Ok(report.add(case, tally)?))?;
        if let Some(path) = &self.junit {
            std::fs::write(path, report.junit()).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(if report.finish(self.stress)? { 0 } else { status::FAILED })
    }

    fn files(&self) -> anyhow::Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for path in &self.paths {
            let found = files.len();
            files.extend(folders::search(path, &["bc", "wast"])?);
            anyhow::ensure!(files.len() > found, "{}: there is no .bc file or .wast script here", path.display());
        }
        Ok(files)
    }

    fn limit(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }

    fn run(&self, case: &Case) -> anyhow::Result<Vec<Verdict>> {
        if has_extension(case.path, "wast") { self.run_script(case) } else { self.run_program(case) }
    }

    fn run_script(&self, Case { path, tier }: &Case) -> anyhow::Result<Vec<Verdict>> {
        let mut command = child::vm()?;
        command.args(["test", "--in-process", "--tier", &tier.to_string()]).args(self.stress.then_some("--stress"));
        let finished = child::run(command.arg("--").arg(path), &[], self.limit())?;
        let lines = serde_json::Deserializer::from_slice(&finished.stdout).into_iter();
        let mut verdicts: Vec<Verdict> = lines.map_while(Result::ok).collect();
        if finished.ending != Ending::Status(0) {
            let (ending, done) = (finished.ending, verdicts.len());
            verdicts.push(Verdict::Failed(format!("the script {ending} after {done} assertions\n{}", finished.stderr)));
        }
        Ok(verdicts)
    }
}
