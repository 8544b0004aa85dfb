//! Runs the user's program until one activation of one body is found to spoil the run.

use crate::bisect::{INTERPRETER, Limits, Trials, boundary, boundary_above_zero};
use crate::reduce::draft::Draft;
use crate::reduce::progress::Progress;
use anyhow::{Context, Result};
use reprise_dump::format::{Compilation, Original};
use reprise_harness::child::{Scratch, Setting, Symptom};
use reprise_vm::moment::Moment;

/// A loop whose OSR body may not be entered asks again each time round, which is slow.
const SLOWDOWN_WHEN_REFUSED: u32 = 4;
/// How much more time a run gets to show that it is slow and does not hang.
const SECOND_CHANCE: u32 = 4;

/// The first activation gets this much fuel to show something wrong, before any other is looked for.
const GLANCE: u64 = 200_000;
/// So many entries in a row get the same, when a run hangs.
const LATE_ENTRIES: u32 = 3;

pub enum Located {
    Draft(Box<Draft>),
    CompilerCrash(Box<Compilation>),
    /// No activation of the last compilation goes wrong by itself.
    Nowhere,
}

/// Makes a draft that goes wrong of the activation which begins at a moment, if it can within so much fuel.
pub type Lifter<'a> = &'a mut dyn FnMut(Moment, u64) -> Result<Option<Draft>>;

/// How the run goes wrong when it waits for the compiler, if it does.
pub fn symptom(trials: &mut Trials) -> Result<Option<Symptom>> {
    let symptom = trials.run(&[Setting::Sync])?.symptom;
    if !matches!(symptom, Some(Symptom::Hang)) {
        return Ok(symptom);
    }
    let usual = trials.patience;
    trials.patience = usual.times(SECOND_CHANCE);
    let symptom = trials.run(&[Setting::Sync])?.symptom;
    if matches!(symptom, Some(Symptom::Hang)) {
        trials.patience = usual;
    }
    Ok(symptom)
}

pub fn locate(trials: &mut Trials, lift: Lifter, progress: Progress) -> Result<Located> {
    let compilation = boundary_above_zero(|limit| Ok(trials.run(&Limits::whole(limit).settings())?.is_wrong()))?;
    progress.say(format_args!("it goes wrong with compilation {compilation}; looking for the activation"));
    let with_entries = |limit: u32| {
        let mut settings = Limits::whole(compilation).settings();
        settings.push(Setting::Options(format!("entry-limit={limit}")));
        settings
    };
    let mut lift_entry = |trials: &Trials, entry: u32, fuel: u64| -> Result<Option<Located>> {
        let Some(moment) = moment(trials, with_entries(entry))? else { return Ok(None) };
        Ok(lift(moment, fuel)?.map(|draft| Located::Draft(Box::new(draft))))
    };
    if let Some(located) = lift_entry(trials, 1, GLANCE)? {
        return Ok(located);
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
    // A loop that wrong code keeps going ends when the limit is reached. Then all the late entries are wrong, and the
    // boundary only says when our patience ran out.
    if matches!(symptom, Symptom::Hang) && right > 1 {
        for entry in right..right.saturating_add(LATE_ENTRIES) {
            if let Some(located) = lift_entry(trials, entry, GLANCE)? {
                return Ok(located);
            }
        }
    }
    let entry = boundary(right, wrong, |limit| Ok(trials.run(&with_entries(limit))?.is_wrong()))?;
    progress.say(format_args!("it goes wrong with entry {entry} to that body"));
    Ok(lift_entry(trials, entry, u64::MAX)?.unwrap_or(Located::Nowhere))
}

pub fn first_moment(trials: &Trials) -> Result<Moment> {
    moment(trials, vec![INTERPRETER])?.context("the run ends before its entry is called")
}

fn moment(trials: &Trials, mut settings: Vec<Setting>) -> Result<Option<Moment>> {
    let folder = Scratch::new()?;
    let file = folder.path().join("moment");
    settings.extend([Setting::DumpAgent("none".into()), Setting::MomentTo(file.clone())]);
    trials.runner.run(&settings, trials.patience.times(SECOND_CHANCE))?;
    if !file.exists() {
        return Ok(None);
    }
    let moment = Moment::read(&file).context("cannot read the state that the run has left")?;
    Ok(Some(moment))
}
