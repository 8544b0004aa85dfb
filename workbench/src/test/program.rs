//! A program as a test. It is judged by the expectations in its comments, or, if it is a WebAssembly module without
//! any, by what it does in the interpreter. So is a program that states only bounds, which come after its results.

use super::counting::Counting;
use super::expectations::{Expectations, Key, Line};
use super::verdict::{Transfers, Verdict};
use crate::bodies;
use anyhow::bail;
use reprise_bytecode::printable;
use reprise_dump::format::Dump;
use reprise_harness::child::{
    Behaviour, Conclusion, Ending, INTERPRETERS, Launcher, Observation, Runner, Setting, Subject, Symptom, Times,
};
use reprise_harness::error::status;
use reprise_harness::files::{self, has_extension};
use reprise_stack::signal::name as signal_name;
use reprise_vm::{Program, Tier};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

pub struct ProgramTest {
    /// As the user named it.
    path: PathBuf,
    absolute_path: PathBuf,
    pub expectations: Expectations,
    pub tiers: Vec<Tier>,
    pub counting: Counting,
    subject: Box<dyn Subject>,
    timeout: Duration,
    /// What the interpreter does, once a case has needed it.
    truth: OnceLock<anyhow::Result<Behaviour>>,
}

impl ProgramTest {
    pub fn read(
        path: &Path,
        launcher: &dyn Launcher,
        module_args: &[String],
        timeout: Duration,
    ) -> anyhow::Result<ProgramTest> {
        let expectations = if has_extension(path, "wasm") {
            Expectations::default()
        } else {
            Expectations::read(&reprise_vm::program::read_text(path)?)
        };
        let states_its_run = has_extension(path, "bc") || expectations.has(Key::Args) || expectations.has_results();
        let args = if states_its_run { expectations.words(Key::Args)? } else { module_args.to_vec() };
        let absolute_path = std::path::absolute(path)?;
        let tiers = expectations.tiers()?;
        Ok(ProgramTest {
            subject: launcher.program(&absolute_path, &expectations.words(Key::Flags)?, &args)?,
            counting: Counting::new(&expectations, &tiers)?,
            tiers,
            path: path.into(),
            absolute_path,
            expectations,
            timeout,
            truth: OnceLock::new(),
        })
    }

    pub fn judge_results(&self, tier: Tier) -> anyhow::Result<Vec<Verdict>> {
        if self.expectations.has_results() {
            self.judge_by_expectations(tier)
        } else if has_extension(&self.path, "bc") && !self.counting.has_bounds() {
            Program::load(&self.path)?;
            let why = format!("{} has no line such as `; expect: TEXT`; `--refresh` writes them", self.path.display());
            Ok(vec![Verdict::Skipped(why)])
        } else {
            self.judge_by_interpreter(tier)
        }
    }

    /// Turns a pass among the `verdicts` on the results into a failure, if a bound does not hold. The counts of a run
    /// that has gone wrong would mean nothing.
    pub fn judge_bounds(&self, tier: Tier, verdicts: &mut [Verdict]) {
        let Some(verdict @ Verdict::Passed) = verdicts.first_mut() else { return };
        let failures = self.counting.failures(tier, &|tier, settings| self.run_with(tier, settings));
        if !failures.is_empty() {
            *verdict = Verdict::Failed(failures.join("\n"));
        }
    }

    pub fn run_with(&self, tier: Tier, more: &[Setting]) -> anyhow::Result<Observation> {
        let settings = [&[Setting::Tier(tier), Setting::Sync], more].concat();
        self.runner()?.run(&settings, Times::wall(self.timeout))
    }

    fn judge_by_expectations(&self, tier: Tier) -> anyhow::Result<Vec<Verdict>> {
        let runner = self.runner()?;
        let seen = self.observe(&runner, tier)?;
        let mut difference = self.expectations.compare(&self.results_of(&seen, &runner)?);
        if difference.is_none() && seen.behaviour.trap.is_some() && tier != Tier::Interp {
            difference = self.other_trap(&seen, &runner).map(|symptom| format!("{symptom}\n"));
        }
        Ok(verdicts(difference, &seen))
    }

    /// No line of a file states a trap's place, which every edit would move, or what it leaves behind. The interpreter
    /// says what those should be.
    fn other_trap(&self, seen: &Observation, runner: &Runner) -> Option<Symptom> {
        let truth = self.truth.get_or_init(|| self.learn_truth(runner));
        seen.behaviour.other_trap(truth.as_ref().ok()?, INTERPRETERS)
    }

    fn judge_by_interpreter(&self, tier: Tier) -> anyhow::Result<Vec<Verdict>> {
        let runner = self.runner()?;
        let truth = match self.truth.get_or_init(|| self.learn_truth(&runner)) {
            Ok(truth) => truth,
            Err(error) => bail!("the interpreter gives nothing to compare with: {error:#}"),
        };
        if tier == Tier::Interp {
            // Two runs there have agreed.
            return Ok(vec![Verdict::Passed]);
        }
        let seen = self.observe(&runner, tier)?;
        let symptom = seen.behaviour.departure(truth);
        Ok(verdicts(symptom.map(|symptom| format!("{symptom}\n")), &seen))
    }

    fn learn_truth(&self, runner: &Runner) -> anyhow::Result<Behaviour> {
        let first = self.observe(runner, Tier::Interp)?;
        first.check_whole()?;
        if let Ending::Signal(_) = first.behaviour.ending {
            bail!("its run {}\n{}", first.behaviour.ending, first.transcript());
        }
        let mut truth = first.behaviour;
        truth.confirm(&self.observe(runner, Tier::Interp)?.behaviour)?;
        Ok(truth)
    }

    /// What the program does in this tier, in the words of its expectations.
    pub fn results(&self, tier: Tier) -> anyhow::Result<Vec<Line>> {
        let runner = self.runner()?;
        self.results_of(&self.observe(&runner, tier)?, &runner)
    }

    fn runner(&self) -> anyhow::Result<Runner<'_>> {
        Runner::isolated(&*self.subject, &self.expectations.input())
    }

    fn observe(&self, runner: &Runner, tier: Tier) -> anyhow::Result<Observation> {
        let mut settings = vec![Setting::Tier(tier), Setting::Sync];
        if self.expectations.has(Key::Replay) {
            settings.extend(bodies::dumping(runner));
        }
        let seen = runner.run(&settings, Times::wall(self.timeout))?;
        if seen.behaviour.ending == Ending::Stopped {
            seen.check_whole()?;
        }
        Ok(seen)
    }

    fn results_of(&self, seen: &Observation, runner: &Runner) -> anyhow::Result<Vec<Line>> {
        let mut results = output_lines(&seen.behaviour);
        results.extend(self.ending_of(seen));
        if let Some(path) = files::search(&seen.working_folder(), &["xml"])?.first() {
            results.extend(dump_results(&Dump::open(path)?));
        }
        if self.expectations.has(Key::Replay) {
            let result = bodies::replay(runner).map_or_else(|problem| format!("{problem:#}"), |_| "identical".into());
            results.push(Line::new(Key::Replay, &result));
        }
        Ok(results)
    }

    fn ending_of(&self, seen: &Observation) -> Vec<Line> {
        let conclusion = seen.report.as_ref().map(|report| &report.conclusion);
        match (seen.behaviour.ending, conclusion) {
            (Ending::Signal(signal), _) => vec![Line::new(Key::Signal, &signal_name(signal))],
            (_, Some(Conclusion::Trapped { message, .. })) => self.trap_lines(message),
            (_, Some(Conclusion::Refused { message, .. })) => vec![Line::new(Key::Error, &self.without_place(message))],
            (Ending::Status(0) | Ending::Stopped, _) => Vec::new(),
            (Ending::Status(status), _) => vec![Line::new(Key::Status, &status.to_string())],
        }
    }

    /// A file may expect the trap's message, its status, or both.
    fn trap_lines(&self, message: &str) -> Vec<Line> {
        let status = status::TRAP.to_string();
        let expects_status = self.expectations.values(Key::Status).any(|expected| expected == status);
        let mut lines = Vec::new();
        if !expects_status || self.expectations.has(Key::Trap) {
            lines.push(Line::new(Key::Trap, message.lines().next().unwrap_or_default()));
        }
        if expects_status {
            lines.push(Line::new(Key::Status, &status));
        }
        lines
    }

    /// The first line of a message, without the file, line and column. An expected message must outlast a move of the
    /// file, and the lines that a refresh adds to it.
    fn without_place(&self, message: &str) -> String {
        let path = self.absolute_path.to_string_lossy();
        let mut line = message.lines().next().unwrap_or_default();
        if let Some(rest) = line.strip_prefix(&*path) {
            line = rest.trim_start_matches(|c: char| c == ':' || c.is_ascii_digit());
        }
        line.replace(&*path, "the program")
    }
}

fn output_lines(run: &Behaviour) -> Vec<Line> {
    let mut lines = Vec::new();
    for line in String::from_utf8_lossy(&run.stdout).lines() {
        let columns: Vec<String> = line.split('\t').map(printable).collect();
        lines.push(Line::new(Key::Expect, &columns.join("\t")));
    }
    lines
}

/// The comments of a test that expects what this run did. There are none unless it came to its own end.
pub fn expecting(run: &Behaviour) -> Option<String> {
    let Ending::Status(status) = run.ending else { return None };
    let mut lines = output_lines(run);
    lines.push(match &run.trap {
        Some(message) => Line::new(Key::Trap, message),
        None => Line::new(Key::Status, &status.to_string()),
    });
    Some(lines.iter().map(|line| format!("{line}\n")).collect())
}

fn verdicts(difference: Option<String>, seen: &Observation) -> Vec<Verdict> {
    let verdict = match difference {
        Some(difference) => Verdict::Failed(difference + &seen.transcript()),
        None => Verdict::Passed,
    };
    let transfers =
        Transfers { osr_entries: seen.count("osr_entries"), deoptimisations: seen.count("deoptimisations") };
    vec![verdict, Verdict::Saw(transfers)]
}

fn dump_results(dump: &Dump) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(phase) = dump.root.child("event").and_then(|event| event.get("phase")) {
        lines.push(Line::new(Key::Phase, phase));
    }
    let result = dump.root.child("recompilation").and_then(|rerun| rerun.child("result")?.get("is"));
    let result = if dump.torn.is_some() { "torn" } else { result.unwrap_or("nothing-to-recompile") };
    lines.push(Line::new(Key::Dump, result));
    lines
}
