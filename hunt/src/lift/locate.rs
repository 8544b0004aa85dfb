//! Runs the user's program until one activation of one body is found to spoil the run.

use super::judge::WrongCode;
use super::recording::Recording;
use super::window::WindowSearch;
use crate::edit::{OnlyBody, Setup, TestCase, options_of};
use crate::trials::{INTERPRETER, Limits, Progress, SECOND_CHANCE, Trials, boundary, no_dumps};
use anyhow::{Context, Result, bail};
use reprise_dump::format::{Compilation, Original};
use reprise_harness::child::{Launcher, Scratch, Setting, Subject, Symptom};
use reprise_vm::moment::{Moment, ObjectGraph};
use reprise_vm::{Program, Tier};
use std::path::Path;

/// A loop whose OSR body may not be entered asks again each time round, which is slow.
const SLOWDOWN_WHEN_REFUSED: u32 = 4;

/// The first activation gets this much fuel to show something wrong, before any other is looked for.
const GLANCE: u64 = 200_000;
/// So many entries in a row get the same, when a run hangs.
const LATE_ENTRIES: u32 = 3;

/// A run of the user's that may go wrong when it is compiled.
#[derive(Clone, Copy)]
pub struct WrongRun<'a> {
    pub launcher: &'a dyn Launcher,
    pub subject: &'a dyn Subject,
    /// The subject's program.
    pub file: &'a Path,
}

pub enum Located {
    Case(Box<TestCase>),
    CompilerCrash(Box<Compilation>),
    /// No activation of the compilation goes wrong by itself.
    Nowhere,
}

/// It needs a deep stack.
pub struct Lifter<'a> {
    /// The user's own flags.
    users_setup: Setup,
    pub program: Program,
    /// It has kept the last case that was lifted.
    pub judge: WrongCode<'a>,
    /// No activation is followed for longer.
    pub most_fuel: u64,
    progress: Progress,
}

impl<'a> Lifter<'a> {
    pub fn new(run: WrongRun<'a>, progress: Progress) -> Result<Lifter<'a>> {
        let users_setup = Setup { flags: run.subject.compiler_flags(), ..Setup::default() };
        let judge = WrongCode::new(run.launcher)?;
        Ok(Lifter { users_setup, program: Program::load(run.file)?, judge, most_fuel: u64::MAX, progress })
    }

    /// The run goes wrong with this compilation, and is right with those before it.
    pub fn locate(&mut self, trials: &mut Trials, compilation: u32) -> Result<Located> {
        self.progress.say(format_args!("it goes wrong with compilation {compilation}; looking for the activation"));
        let with_entries = |limit: u32| {
            let mut settings = Limits::whole(compilation).settings();
            settings.push(Setting::Options(format!("entry-limit={limit}")));
            settings
        };
        if let Some(case) = self.lift(trials, with_entries(1), GLANCE)? {
            return Ok(Located::Case(case));
        }

        let usual = trials.patience;
        trials.patience = usual.times(SLOWDOWN_WHEN_REFUSED);
        let is_wrong_unentered = trials.run(&with_entries(0))?.is_wrong();
        trials.patience = usual;
        if is_wrong_unentered {
            let last = trials.dump(&with_entries(0), "methods=*,trace=none")?.compilation;
            let has_crashed = matches!(last.original, Original::Crash(_));
            return Ok(if has_crashed { Located::CompilerCrash(Box::new(last)) } else { Located::Nowhere });
        }

        let mut right = 0;
        let mut wrong: u32 = 1;
        let symptom = loop {
            if let Some(symptom) = trials.run(&with_entries(wrong))?.symptom {
                break symptom;
            }
            let Some(higher) = wrong.checked_mul(4) else { return Ok(Located::Nowhere) };
            right = wrong;
            wrong = higher;
        };
        // A loop that wrong code keeps going ends when the limit is reached. Then all the late entries are wrong, and
        // the boundary only says when our patience ran out.
        if matches!(symptom, Symptom::Hang) && right > 1 {
            for entry in right..right.saturating_add(LATE_ENTRIES) {
                if let Some(case) = self.lift(trials, with_entries(entry), GLANCE)? {
                    return Ok(Located::Case(case));
                }
            }
        }
        let entry = boundary(right, wrong, |limit| Ok(trials.run(&with_entries(limit))?.is_wrong()))?;
        self.progress.say(format_args!("it goes wrong with entry {entry} to that body"));
        Ok(self.lift(trials, with_entries(entry), self.most_fuel)?.map_or(Located::Nowhere, Located::Case))
    }

    /// Lifts the activation of the program's entry, under the user's own flags.
    pub fn whole_run(&mut self, trials: &Trials, tier: Tier) -> Result<Option<Box<TestCase>>> {
        self.users_setup.tier = tier;
        self.lift(trials, vec![INTERPRETER], self.most_fuel)
    }

    /// Makes a case that goes wrong of the activation at which such a run stops, if it can within so much fuel.
    fn lift(&mut self, trials: &Trials, mut settings: Vec<Setting>, fuel: u64) -> Result<Option<Box<TestCase>>> {
        let folder = Scratch::new()?;
        let file = folder.path().join("moment");
        settings.extend([no_dumps(), Setting::MomentTo(file.clone())]);
        trials.runner.run(&[trials.added.clone(), settings].concat(), trials.patience.times(SECOND_CHANCE))?;
        if !file.exists() {
            return Ok(None);
        }
        let mut moment = Moment::read(&file).context("cannot read the state that the run has left")?;
        let Some(objects) = moment.objects.take() else {
            let limit = ObjectGraph::MOST_BYTES >> 20;
            // To shrink the whole run instead would be hopeless too.
            bail!(
                "the wrong body is entered with over {limit} MiB of objects in reach, which is too much to lift\n\
                 Try a smaller input, or `vm bisect`, which names the body."
            );
        };
        let setup = self.setup_for(&moment);
        let name = self.program.verified.declarations().display_name(moment.method);
        let (recording, start) = Recording::new(&self.program.verified, moment, &objects, &trials.runner.tape())?;
        let mut search = WindowSearch { recording: &recording, judge: &mut self.judge, progress: self.progress };
        let Some(window) = search.find(&start, &setup, fuel)? else { return Ok(None) };
        let size = window.case.instructions();
        self.progress.say(format_args!("lifted a stretch of {name}, as a program of {size} instructions"));
        Ok(Some(Box::new(window.case)))
    }

    /// The body that is entered at that moment, or at the start of a run the user's own flags.
    fn setup_for(&self, moment: &Moment) -> Setup {
        let Some(inputs) = &moment.body else { return self.users_setup.clone() };
        let mut options = options_of(&inputs.options);
        // The number of a rewrite would mean something else after each edit.
        options.retain(|option| !option.starts_with("transform-limit="));
        let body = OnlyBody { method: moment.method, level: inputs.level, by_osr: moment.osr.is_some() };
        Setup { body: Some(body), options, ..Setup::default() }
    }
}
