//! Draws random programs, and looks for one that does something else when it is compiled, or when collections come.
//!
//! ```text
//!              +-------------- corpus <------ mutants that reach a new decision -------+
//!              v                                                                       |
//!   plan --> small: a mutant of a pass's file test --+                                 |
//!            small: a sweep of one instruction ------+--> specimen --> a worker runs it in the interpreter
//!            large: generator, or smith -------------+                 and in each `variation`
//!                                                                                      |
//!   a reduced test <-- findings <-- real_runs <------------- suspect <-----------------+
//! ```
//!
//! Every core tries a `batch` of programs, but their outcomes are taken in order. So a seed gives the same findings on
//! any machine.

mod batch;
mod campaign;
mod collector;
mod corpus;
mod decisions;
mod edges;
mod findings;
mod generator;
mod heap_limit;
mod in_process;
mod numbers;
mod plan;
mod profile;
mod progress;
mod protocol;
mod real_runs;
mod report;
mod screen;
mod small;
mod smith;
pub mod specimen;
mod suspect;
mod tally;
mod target;
mod variation;
mod whole_program;
mod worker;

pub use heap_limit::is_near_heap_limit;
pub use small::sweep::rows as swept_rows;
pub use target::FuzzTarget;
pub use worker::work;

use campaign::Campaign;
use corpus::Corpus;
use findings::{Findings, Kept};
use plan::{Job, Plan};
use report::Report;
use reprise_bytecode::suggestion;
use reprise_dump::say;
use reprise_harness::child;
use reprise_harness::error::{Exit, status, usage};
use reprise_harness::output;
use reprise_harness::parallel::Threads;
use reprise_harness::terminal::{BOLD, counted};
use reprise_ir::{BUILD, PASSES};
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use tally::Count;

pub struct Fuzz<'a> {
    pub target: FuzzTarget<'a>,
    /// Without one, it is drawn.
    pub seed: Option<u64>,
    /// It ends at the first of these limits.
    pub time: Option<Duration>,
    pub programs: Option<u64>,
    pub until_first_finding: bool,
    /// If there is one, only mutants of its file tests are tried.
    pub pass: Option<String>,
    pub folder: PathBuf,
    pub threads: Threads,
}

/// Says when no more programs are begun. Every thread asks it.
struct Limit {
    started: Instant,
    time: Option<Duration>,
    has_enough: AtomicBool,
}

impl Limit {
    fn is_reached(&self) -> bool {
        let is_late = self.time.is_some_and(|time| self.started.elapsed() >= time);
        is_late || self.has_enough.load(Relaxed) || child::is_interrupted()
    }
}

impl Fuzz<'_> {
    pub fn execute(&self) -> Exit {
        let passes = self.passes()?;
        let corpus = Corpus::new(&passes);
        if let (Some(pass), None) = (&self.pass, corpus.file_test(0)) {
            let why = corpus.unused_tests.join("\n");
            return Err(usage(format!(
                "when this `vm` was built, ir/tests/passes/{pass} had no test to start from\n{why}"
            )));
        }
        output::make_folder(&self.folder)?;
        child::catch_interrupts()?;
        let seed = self.seed.unwrap_or_else(|| fastrand::u32(..).into());
        say(format_args!("fuzzing with seed {seed}; Ctrl-C stops"));

        let limit = Limit { started: Instant::now(), time: self.time, has_enough: AtomicBool::new(false) };
        let mut campaign = Campaign::new(seed, corpus, Findings::new(&self.target, &self.folder));
        let mut plan = Plan::new(seed, self.pass.is_some());
        while !limit.is_reached() {
            let round = plan.next_round(&campaign.corpus, self.programs.unwrap_or(u64::MAX));
            if round.is_empty() {
                break;
            }
            self.try_round(round, &mut campaign, &limit)?;
        }
        campaign.finish()?;

        let Campaign { tally, corpus, findings, .. } = &campaign;
        let rows = plan.rows.len();
        let report =
            Report { tally, passes: &passes, rows, kept: corpus.kept.len(), unused_tests: &corpus.unused_tests };
        conclude(seed, limit.started.elapsed(), &report, &findings.kept)
    }

    /// Those to aim at.
    fn passes(&self) -> anyhow::Result<Vec<&'static str>> {
        let all: Vec<&str> = PASSES.iter().map(|pass| pass.name).chain([BUILD]).collect();
        let Some(wanted) = &self.pass else { return Ok(all) };
        match all.iter().find(|&name| *name == wanted.replace('_', "-")) {
            Some(&name) => Ok(vec![name]),
            None => Err(usage(format!("there is no pass `{wanted}`{}", suggestion(wanted, all)))),
        }
    }

    /// A batch comes back as far as its first failure. The rest is tried here, once that has been looked into.
    fn try_round(&self, batches: Vec<Vec<Job>>, campaign: &mut Campaign, limit: &Limit) -> anyhow::Result<()> {
        let known = campaign.corpus.known.clone();
        let try_jobs = |jobs: &[Job]| batch::try_jobs(&self.target, jobs, &known, || !limit.is_reached());
        self.threads.for_each(
            &batches,
            |jobs| try_jobs(jobs),
            |jobs, tried| {
                let mut tried = tried?;
                let mut done = 0;
                while !tried.is_empty() {
                    done += tried.len();
                    for one in tried {
                        // Once time is up, only a first finding is worth waiting for.
                        if limit.has_enough.load(Relaxed) || (limit.is_reached() && !campaign.findings.kept.is_empty())
                        {
                            return Ok(());
                        }
                        campaign.take(one)?;
                        limit.has_enough.store(self.until_first_finding && campaign.has_its_first(), Relaxed);
                    }
                    tried = try_jobs(&jobs[done..])?;
                }
                Ok(())
            },
        )
    }
}

fn conclude(seed: u64, took: Duration, report: &Report, findings: &[Kept]) -> Exit {
    let mut out = anstream::stdout().lock();
    let how = if child::is_interrupted() { "interrupted after" } else { "for" };
    writeln!(out, "seed:        {seed}, {how} {} s\n{report}", took.as_secs())?;
    for Kept { step, file, programs, .. } in findings {
        writeln!(out, "{}: in step {step}, met by {}", file.display(), counted(*programs, "program", "programs"))?;
    }
    if findings.is_empty() {
        let verdict = if report.tally.get(Count::Programs) == 0 { "nothing was tried" } else { "nothing found" };
        writeln!(out, "{BOLD}{verdict}{BOLD:#}")?;
        return Ok(0);
    }
    writeln!(out, "{BOLD}{}{BOLD:#}", counted(findings.len(), "finding", "findings"))?;
    Ok(status::FAILED)
}
