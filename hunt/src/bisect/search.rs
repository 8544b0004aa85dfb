//! Finds the compilation that makes a run go wrong, and then the rewrite in it.
//!
//! When the program waits for the compiler, a run with a limit of K compilations is the same as the unlimited one up to
//! compilation K + 1. So if K - 1 are right and K are wrong, the two runs differ in one body alone. The limit stays at
//! K while that body's rewrites are searched: leaving one out changes profiles, and so would change later compilations.

use super::blame::{Culprit, blame};
use super::limits::Limits;
use super::rewrites;
use super::trials::{INTERPRETER, Trials};
use anyhow::bail;
use reprise_dump::format::{Compilation, Original};
use reprise_harness::child::{Setting, Symptom, pattern_for};
use std::time::{Duration, Instant};

/// How much more time a run gets to show that it is slow and does not hang.
const SECOND_CHANCE: u32 = 4;

/// Runs that do not wait for the compiler go on until either of these is reached.
const BACKGROUND_RUNS: u32 = 20;
const BACKGROUND_TIME: Duration = Duration::from_secs(3);

pub enum Finding {
    Nothing { bodies: u64, background_runs: u32 },
    Culprit(Box<Culprit>),
}

pub fn search(trials: &mut Trials) -> anyhow::Result<Finding> {
    let finding = first_to_show(trials)?;
    // The finding stands if the closer look fails.
    if let Finding::Culprit(suspect) = &finding
        && let Ok(Some(earlier)) = hidden_behind(trials, suspect)
    {
        return Ok(Finding::Culprit(earlier));
    }
    Ok(finding)
}

/// Wrong code may do no harm while all callers use it: a comparison that is always reversed still sorts. Then it is
/// a later, right copy that spoils the run. So the suspect's calls are compared too, in the last run that seemed right.
fn hidden_behind(trials: &Trials, suspect: &Culprit) -> anyhow::Result<Option<Box<Culprit>>> {
    let Culprit { method, symptom, limits, .. } = suspect;
    let before = limits.one_less();
    if before.compilations == 0 {
        return Ok(None);
    }
    let Some(mut traced) = trials.tracing(&pattern_for(method))? else { return Ok(None) };
    let earlier = traced.announced(&format!("the calls of {method} one step earlier"), &before.settings())?;
    let only_calls_differ = matches!(earlier.symptom, Some(Symptom::Stderr(_)));
    if !only_calls_differ || traced.run(&[INTERPRETER])?.is_wrong() {
        return Ok(None);
    }
    trials.say(format_args!("something was wrong before the output showed it; searching again, by those calls"));
    let Finding::Culprit(mut culprit) = first_to_show(&mut traced)? else { return Ok(None) };
    let later = limits.compilations;
    culprit.evidence.push(format!("at first only the calls of {method} show it; from compilation {later}, {symptom}"));
    Ok(Some(culprit))
}

fn first_to_show(trials: &mut Trials) -> anyhow::Result<Finding> {
    loop {
        let whole = trials.run(&[Setting::Sync])?;
        let Some(first_symptom) = whole.symptom else {
            let bodies = whole.report.map_or(0, |report| report.bodies());
            return Ok(Finding::Nothing { bodies, background_runs: check_in_background(trials)? });
        };
        trials.say(format_args!("with the compiler, {first_symptom}"));
        let limits = first_wrong_compilation(trials)?;
        let suspect = trials.dump(&limits.settings(), "methods=*,trace=none")?.compilation;
        let limits = first_wrong_rewrite(trials, limits, &suspect)?;
        if let Some(symptom) = confirm(trials, limits, &first_symptom)? {
            return Ok(Finding::Culprit(Box::new(blame(trials, limits, &suspect, &symptom)?)));
        }
        trials.say(format_args!("that run was slow, not wrong; starting again with more patience"));
    }
}

/// A run that does not wait for the compiler makes other bodies, from later profiles, and others again each time.
/// Returns how many such runs were made.
fn check_in_background(trials: &Trials) -> anyhow::Result<u32> {
    trials.say(format_args!("it is right with `--sync`; trying without"));
    let started = Instant::now();
    let mut runs = 0;
    while runs < BACKGROUND_RUNS && started.elapsed() < BACKGROUND_TIME {
        if let Some(symptom) = trials.run(&[])?.symptom {
            bail!(
                "the run is not deterministic: it is right with `--sync`, but without it {symptom}\n\
                 Only a run that repeats can be searched. Try `--tier hot`, `--stress` or other thresholds."
            );
        }
        runs += 1;
    }
    Ok(runs)
}

/// The least number in `right + 1..=wrong` that `is_wrong`, or at any rate one whose predecessor is not.
pub fn boundary(mut right: u32, mut wrong: u32, is_wrong: impl Fn(u32) -> anyhow::Result<bool>) -> anyhow::Result<u32> {
    while wrong - right > 1 {
        let middle = right.midpoint(wrong);
        if is_wrong(middle)? {
            wrong = middle;
        } else {
            right = middle;
        }
    }
    Ok(wrong)
}

/// The same, when all that is known is that zero is right: the limit grows until it is wrong.
pub fn boundary_above_zero(is_wrong: impl Fn(u32) -> anyhow::Result<bool>) -> anyhow::Result<u32> {
    let mut right = 0;
    let mut limit: u32 = 4;
    while !is_wrong(limit)? {
        let Some(higher) = limit.checked_mul(4) else { bail!("the run is not deterministic: it went wrong only once") };
        right = limit;
        limit = higher;
    }
    boundary(right, limit, is_wrong)
}

/// A run that hangs or crashes does not say how many compilations it made.
fn first_wrong_compilation(trials: &Trials) -> anyhow::Result<Limits> {
    trials.say(format_args!("looking for the compilation"));
    let is_wrong = |limit| {
        let trial = trials.announced(&format!("compile-limit={limit}"), &Limits::whole(limit).settings())?;
        Ok(trial.is_wrong())
    };
    Ok(Limits::whole(boundary_above_zero(is_wrong)?))
}

fn first_wrong_rewrite(trials: &Trials, limits: Limits, suspect: &Compilation) -> anyhow::Result<Limits> {
    trials.say(format_args!("compilation {} is {suspect}; looking for the rewrite", limits.compilations));
    let is_wrong = |limit| {
        let trial = trials.announced(&format!("transform-limit={limit}"), &limits.with_rewrites(limit).settings())?;
        Ok(trial.is_wrong())
    };
    let count = match &suspect.original {
        Original::Crash(failure) if failure.is_hang() => None,
        Original::Crash(_) | Original::Unfinished(_) | Original::Body { .. } => rewrites::count(&suspect.request)?,
    };
    if count == Some(0) || is_wrong(0)? {
        return Ok(limits.with_rewrites(0));
    }
    let first_wrong = match count {
        Some(count) => boundary(0, count, is_wrong)?,
        None => boundary_above_zero(is_wrong)?,
    };
    Ok(limits.with_rewrites(first_wrong))
}

/// Runs both sides of the boundary again. There is no symptom if what seemed to hang was only slow.
fn confirm(trials: &mut Trials, limits: Limits, first_symptom: &Symptom) -> anyhow::Result<Option<Symptom>> {
    trials.say(format_args!("confirming"));
    let mut symptom = trials.run(&limits.settings())?.symptom;
    let may_be_slow = matches!(symptom.as_ref().unwrap_or(first_symptom), Symptom::Hang);
    if may_be_slow {
        let usual = trials.patience;
        trials.patience = usual.times(SECOND_CHANCE);
        symptom = trials.run(&limits.settings())?.symptom;
        if symptom.is_none() {
            return Ok(None);
        }
        trials.patience = usual;
    }
    for settings in [vec![INTERPRETER], limits.one_less().settings()] {
        if let Some(symptom) = trials.run(&settings)?.symptom {
            bail!("the program is not deterministic: in a run that was right before, {symptom}");
        }
    }
    if symptom.is_none() {
        bail!("the program is not deterministic: a run that went wrong is now right");
    }
    Ok(symptom)
}
