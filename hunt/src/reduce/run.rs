//! Reduces a run that goes wrong when it is compiled.

use super::crash;
use super::draft::{Draft, OnlyBody, Setup};
use super::finding::Finding;
use super::progress::Progress;
use super::shrink::shrink;
use super::verdict;
use super::wrong::{self, Finder, Located, STACK_BYTES, Source, WrongCode};
use crate::bisect::Trials;
use anyhow::{Context, Result, bail};
use reprise_bytecode::{Bci, MethodId, Sources};
use reprise_harness::child::{EXACT_NANS, Launcher, Runner, Subject};
use reprise_vm::Program;
use reprise_vm::moment::Moment;
use std::path::Path;
use std::time::Duration;

/// The finished test gets this many times as long to show that it hangs.
const LAST_PATIENCE: u32 = 10;

pub struct WrongRun<'a> {
    pub launcher: &'a dyn Launcher,
    pub subject: &'a dyn Subject,
    /// The subject's program.
    pub file: &'a Path,
    /// After this the shrinking ends with what it has.
    pub timeout: Duration,
    /// Whether to say nothing, and give the program no input.
    pub quiet: bool,
}

pub enum Reduction {
    Found(Finding),
    NothingDiffers,
    /// The run differs, but no part of it that all tiers must agree on does.
    NotPinnedDown {
        symptom: String,
    },
}

impl WrongRun<'_> {
    pub fn reduce(&self) -> Result<Option<Finding>> {
        Ok(match self.reduction()? {
            Reduction::Found(finding) => Some(finding),
            Reduction::NothingDiffers | Reduction::NotPinnedDown { .. } => None,
        })
    }

    pub(crate) fn reduction(&self) -> Result<Reduction> {
        std::thread::scope(|scope| {
            let builder = std::thread::Builder::new().name("reduce".into()).stack_size(STACK_BYTES);
            let thread = builder.spawn_scoped(scope, || self.search()).context("cannot start a thread")?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn search(&self) -> Result<Reduction> {
        let progress = Progress::new(self.timeout, self.quiet);
        let mut runner = Runner::new(self.subject)?;
        runner.reads_our_input = !self.quiet;
        let mut trials = Trials::begin(&mut runner, self.subject.is_stressed(), None)?;
        let Some(symptom) = wrong::symptom(&mut trials)? else { return Ok(Reduction::NothingDiffers) };
        progress.say(format_args!("with the compiler, {symptom}"));

        let program = Program::load(self.file)?;
        let mut judge = WrongCode::new(self.launcher)?;
        let tape = trials.runner.tape();
        let mut lift = |moment: Moment, fuel: u64| -> Result<Option<Draft>> {
            let name = program.verified.declarations().display_name(moment.method);
            let setup = self.setup_for(&moment);
            let (source, start) = Source::new(&program.verified, moment, &tape)?;
            let window = Finder { source: &source, judge: &mut judge, progress }.find(&start, &setup, fuel)?;
            let Some(window) = window else { return Ok(None) };
            let steps = window.survey.fuel;
            let size = window.draft.instructions();
            progress.say(format_args!("lifted {steps} steps out of {name}, as a program of {size} instructions"));
            Ok(Some(window.draft))
        };

        let draft = match wrong::locate(&mut trials, &mut lift, progress)? {
            Located::CompilerCrash(crashed) => {
                return crash::finding(&crashed, self.launcher, progress).map(Reduction::Found);
            }
            Located::Draft(draft) => Some(*draft),
            Located::Nowhere => {
                progress.say(format_args!("no activation goes wrong by itself; shrinking the whole run"));
                lift(wrong::first_moment(&trials)?, u64::MAX)?
            }
        };
        let Some(draft) = draft else {
            if progress.is_late() {
                bail!("the time ran out before any part of the run was found to go wrong by itself; raise `--timeout`");
            }
            return Ok(Reduction::NotPinnedDown { symptom: symptom.to_string() });
        };

        let draft = shrink(draft, &mut judge, progress)?;
        let fuel = judge.kept.take().map_or(0, |kept| kept.fuel);
        judge.patience = LAST_PATIENCE;
        judge.goes_wrong(&draft, fuel)?;
        judge.patience = 1;
        let misdeed = judge.kept.take().context("the reduced test goes wrong only now and then")?;
        let locator = |method, bci| place_in(&program, method, bci);
        verdict::conclude(&symptom, &draft, &misdeed, &mut judge, &locator).map(Reduction::Found)
    }

    /// The body that is entered at that moment, or at the start of a run the user's own flags.
    fn setup_for(&self, moment: &Moment) -> Setup {
        let Some(recipe) = &moment.body else {
            return Setup { tier: self.subject.tier(), flags: self.subject.compiler_flags(), ..Setup::default() };
        };
        // The number of a rewrite would mean something else after each edit, and every test has exact NaNs.
        let is_kept = |option: &&str| !["", EXACT_NANS].contains(option) && !option.starts_with("transform-limit=");
        Setup {
            body: Some(OnlyBody { method: moment.method, level: recipe.level, by_osr: moment.osr.is_some() }),
            options: recipe.options.split(',').filter(is_kept).map(String::from).collect(),
            ..Setup::default()
        }
    }
}

fn place_in(program: &Program, method: MethodId, bci: Bci) -> String {
    let place = Sources::new(program.verified.clone(), &program.name).place(method, bci);
    let name = program.verified.declarations().display_name(method);
    format!("{}, instruction {bci} of {name}", place.as_ref().unwrap_or(&program.name))
}
