//! Finds the compilation that makes a run go wrong, and then the transformation in it.
//!
//! With `--sync` and a limit of K compilations, a run is the same as the unlimited one up to compilation K + 1. So if
//! K - 1 are right and K are wrong, the two runs differ in one body alone. The limit stays at K while that body's
//! transformations are searched: leaving one out changes profiles, and so would change any later compilation.

use super::behaviour::Symptom;
use super::blame::{Culprit, blame};
use super::line::Flag;
use super::trials::{Trials, interpreter};
use crate::cli::reduce::pattern_for;
use anyhow::bail;
use reprise_dump::format::Compilation;
use reprise_dump::say;
use std::time::{Duration, Instant};

/// How much more time a run gets to show that it is slow and does not hang.
const SECOND_CHANCE: u32 = 4;

/// Runs without `--sync` go on until either of these is reached.
const BACKGROUND_RUNS: u32 = 20;
const BACKGROUND_TIME: Duration = Duration::from_secs(3);

pub enum Finding {
    Nothing { bodies: u64, background_runs: u32 },
    Culprit(Box<Culprit>),
}

/// A run with the first so many compilations, the last of which makes only its first so many transformations.
#[derive(Clone, Copy)]
pub struct Limits {
    pub compilations: u32,
    pub transformations: Option<u32>,
}

impl Limits {
    pub fn flags(self) -> Vec<Flag> {
        let mut flags = vec![Flag::sync(), Flag::new("option", format!("compile-limit={}", self.compilations))];
        flags.extend(self.transformations.map(|limit| self.for_last(&format!("transform-limit={limit}"))));
        flags
    }

    pub fn for_last(self, setting: &str) -> Flag {
        Flag::new("option", format!("{setting},compilation={}", self.compilations))
    }

    fn one_less(self) -> Limits {
        match self.transformations {
            Some(limit @ 1..) => Limits { transformations: Some(limit - 1), ..self },
            _ => Limits { compilations: self.compilations - 1, transformations: None },
        }
    }

    fn goes_wrong(self, trials: &Trials) -> anyhow::Result<bool> {
        let what = match self.transformations {
            None => format!("compile-limit={}", self.compilations),
            Some(limit) => format!("transform-limit={limit}"),
        };
        Ok(trials.announced(&what, &self.flags())?.symptom.is_some())
    }
}

pub fn search(trials: &mut Trials) -> anyhow::Result<Finding> {
    let finding = first_to_show(trials)?;
    let Finding::Culprit(culprit) = &finding else { return Ok(finding) };
    // The finding stands if this closer look fails.
    Ok(hidden_behind(trials, culprit).ok().flatten().map_or(finding, Finding::Culprit))
}

/// Wrong code may do no harm while all callers use it: a comparison that is always reversed still sorts. Then it is
/// a later, right copy that spoils the run. So the suspect's calls are compared too, in the last run that seemed right.
fn hidden_behind(trials: &Trials, suspect: &Culprit) -> anyhow::Result<Option<Box<Culprit>>> {
    let before = suspect.limits.one_less();
    if before.compilations == 0 {
        return Ok(None);
    }
    let Some(mut traced) = trials.tracing(&pattern_for(&suspect.method))? else { return Ok(None) };
    let earlier = traced.announced(&format!("the calls of {} one step earlier", suspect.method), &before.flags())?;
    if !matches!(earlier.symptom, Some(Symptom::Stderr(_))) || traced.run(&[interpreter()])?.symptom.is_some() {
        return Ok(None);
    }
    say(format_args!("something was wrong before the output showed it; searching again, by those calls"));
    let Finding::Culprit(mut culprit) = first_to_show(&mut traced)? else { return Ok(None) };
    let (method, later) = (&suspect.method, suspect.limits.compilations);
    culprit
        .evidence
        .push(format!("at first only the calls of {method} show it; from compilation {later}, {}", suspect.symptom));
    Ok(Some(culprit))
}

fn first_to_show(trials: &mut Trials) -> anyhow::Result<Finding> {
    loop {
        let whole = trials.run(&[Flag::sync()])?;
        let Some(symptom) = &whole.symptom else {
            let background_runs = check_in_background(trials)?;
            let bodies = ["warm_bodies", "profiling_bodies", "hot_bodies"].map(|level| whole.count(level));
            return Ok(Finding::Nothing { bodies: bodies.iter().sum(), background_runs });
        };
        say(format_args!("with the compiler, {symptom}"));
        let compilations = first_wrong_compilation(trials)?;
        let limits = Limits { compilations, transformations: None };
        let suspect = trials.dump(&limits.flags(), "methods=*,trace=none")?.compilation;
        let limits = first_wrong_transformation(trials, limits, &suspect)?;
        if let Some(symptom) = confirm(trials, limits, matches!(symptom, Symptom::Hang))? {
            return Ok(Finding::Culprit(Box::new(blame(trials, limits, &suspect, &symptom)?)));
        }
        say(format_args!("that run was slow, not wrong; starting again with more patience"));
    }
}

/// A run that does not wait for the compiler makes other bodies, from later profiles, and others again each time.
/// Returns how many such runs were made.
fn check_in_background(trials: &Trials) -> anyhow::Result<u32> {
    say(format_args!("it is right with `--sync`; trying without"));
    let (started, mut runs) = (Instant::now(), 0);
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
fn boundary(mut right: u32, mut wrong: u32, is_wrong: impl Fn(u32) -> anyhow::Result<bool>) -> anyhow::Result<u32> {
    while wrong - right > 1 {
        let middle = right.midpoint(wrong);
        *(if is_wrong(middle)? { &mut wrong } else { &mut right }) = middle;
    }
    Ok(wrong)
}

/// A run that hangs or crashes does not say how many compilations it made, so the limit grows until it is wrong.
fn first_wrong_compilation(trials: &Trials) -> anyhow::Result<u32> {
    say(format_args!("looking for the compilation"));
    let is_wrong = |compilations| Limits { compilations, transformations: None }.goes_wrong(trials);
    let (mut right, mut limit) = (0, 4_u32);
    while !is_wrong(limit)? {
        let Some(higher) = limit.checked_mul(4) else { bail!("the run is not deterministic: it went wrong only once") };
        (right, limit) = (limit, higher);
    }
    boundary(right, limit, is_wrong)
}

fn first_wrong_transformation(trials: &Trials, limits: Limits, suspect: &Compilation) -> anyhow::Result<Limits> {
    let made = reprise_jit::decisions(&suspect.request).iter().filter_map(|decision| decision.number).max();
    say(format_args!("compilation {} is {suspect}; looking for the transformation", limits.compilations));
    let with = |limit| Limits { transformations: Some(limit), ..limits };
    Ok(with(match made {
        Some(made) if !with(0).goes_wrong(trials)? => boundary(0, made, |limit| with(limit).goes_wrong(trials))?,
        _ => 0,
    }))
}

/// Runs both sides of the boundary again. There is no symptom if what seemed to hang was only slow.
fn confirm(trials: &mut Trials, limits: Limits, hung: bool) -> anyhow::Result<Option<Symptom>> {
    say(format_args!("confirming"));
    let mut symptom = trials.run(&limits.flags())?.symptom;
    if matches!(symptom, Some(Symptom::Hang)) || hung && symptom.is_none() {
        let usual = trials.patience;
        trials.patience.wall *= SECOND_CHANCE;
        trials.patience.computing *= SECOND_CHANCE;
        symptom = trials.run(&limits.flags())?.symptom;
        if symptom.is_none() {
            return Ok(None);
        }
        trials.patience = usual;
    }
    for flags in [vec![interpreter()], limits.one_less().flags()] {
        if let Some(symptom) = trials.run(&flags)?.symptom {
            bail!("the program is not deterministic: in a run that was right before, {symptom}");
        }
    }
    match symptom {
        None => bail!("the program is not deterministic: a run that went wrong is now right"),
        found => Ok(found),
    }
}
