//! Finds the compilation that makes a run go wrong, and then the rewrite in it.
//!
//! When the program waits for the compiler, a run with a limit of K compilations is the same as the unlimited one up to
//! compilation K + 1. So if K - 1 are right and K are wrong, the two runs differ in one body alone. The limit stays at
//! K while that body's rewrites are searched: leaving one out changes profiles, and so would change later compilations.

use super::rewrites;
use super::step::Step;
use crate::trials::{Dumped, INTERPRETER, Limits, SECOND_CHANCE, Trials, boundary, boundary_above_zero};
use anyhow::bail;
use reprise_bytecode::MethodId;
use reprise_dump::Failure;
use reprise_dump::format::{Compilation, Original};
use reprise_harness::child::{Setting, Symptom, pattern_for};
use reprise_ir::passes::{guard_divisors, guard_targets, prune, stress_guards};
use reprise_jit::{Decision, Request};
use std::time::{Duration, Instant};

/// Runs that do not wait for the compiler go on until either of these is reached.
const BACKGROUND_RUNS: u32 = 20;
const BACKGROUND_TIME: Duration = Duration::from_secs(3);

pub enum Search {
    NothingDiffers { bodies: u64, background_runs: u32 },
    Found(Box<Suspect>),
}

/// The body with which a run goes wrong.
pub struct Suspect {
    pub symptom: Symptom,
    /// With these the run goes wrong, though it would not with one rewrite or compilation less.
    pub limits: Limits,
    pub dump: Dumped,
    /// Those within the limits.
    pub rewrites: Vec<Decision>,
    /// The compiled method, or one that is inlined.
    pub method: MethodId,
    pub evidence: Vec<String>,
}

impl Suspect {
    pub fn request(&self) -> &Request {
        &self.dump.compilation.request
    }

    /// Of the compiler.
    pub fn crash(&self) -> Option<&Failure> {
        if let Original::Crash(failure) = &self.dump.compilation.original { Some(failure) } else { None }
    }

    pub fn method_name(&self) -> String {
        self.request().declarations.display_name(self.method).into()
    }

    fn new(trials: &Trials, limits: Limits, symptom: Symptom, root_name: &str) -> anyhow::Result<Suspect> {
        trials.say(format_args!("looking for the method"));
        let dump = trials.dump(&limits.settings(), &format!("methods={}", pattern_for(root_name)))?;
        let rewrites = rewrites::made(&dump.compilation.request)?;
        let evidence = vec![match rewrites.last() {
            Some(Decision { option: "transform-limit", site, action, method_name, bci, .. }) => {
                let number = rewrites.len();
                format!("it goes wrong with rewrite {site} #{number} {action} in {method_name} at {bci}")
            }
            Some(last) => format!("it goes wrong with rewrite {last}"),
            None => "it goes wrong with no optional rewrite at all".into(),
        }];
        let method = dump.compilation.request.root().method;
        let mut suspect = Suspect { symptom, limits, dump, rewrites, method, evidence };
        if let Some(last) = suspect.rewrites.last().cloned() {
            match suspect.crash() {
                Some(crash) if Step::of_failure(crash) != Step::pass(last.pass) => {}
                None if adds_a_way_out(&last) => suspect.find_wrong_frame(trials, &last)?,
                Some(_) | None => suspect.method = last.inlined().unwrap_or(last.method),
            }
        }
        Ok(suspect)
    }

    /// A guard rebuilds a frame for its own method, and one for each method that this is inlined into. A method is
    /// cleared if it deoptimises without harm when it alone is compiled.
    fn find_wrong_frame(&mut self, trials: &Trials, guard: &Decision) -> anyhow::Result<()> {
        self.method = guard.method;
        for &caller in &guard.callers {
            let name = self.method_name();
            if !trials.alone(&name, &[])?.deoptimises_rightly() {
                break;
            }
            self.evidence
                .push(format!("{name} deoptimises rightly in a body of its own, so a caller's frame is wrong"));
            self.method = caller;
        }
        Ok(())
    }
}

/// Whether the rewrite adds a deoptimisation, whose frame states others have made.
pub fn adds_a_way_out(rewrite: &Decision) -> bool {
    let prunes_targets = rewrite.pass == guard_targets::PASS.name && rewrite.callee.is_none();
    prunes_targets || [prune::PASS.name, guard_divisors::PASS.name, stress_guards::PASS.name].contains(&rewrite.pass)
}

/// Leaves the trials as they must be for the suspect's run to go wrong.
pub fn search(trials: &mut Trials) -> anyhow::Result<Search> {
    let found = first_to_show(trials)?;
    // The suspect stands if the closer look fails.
    if let Search::Found(suspect) = &found
        && let Ok(Some(earlier)) = hidden_behind(trials, suspect)
    {
        return Ok(Search::Found(earlier));
    }
    Ok(found)
}

/// Wrong code may do no harm while all callers use it: a comparison that is always reversed still sorts. Then it is
/// a later, right copy that spoils the run. So the suspect's calls are compared too, in the last run that seemed right.
fn hidden_behind(trials: &mut Trials, suspect: &Suspect) -> anyhow::Result<Option<Box<Suspect>>> {
    let Suspect { symptom, limits, .. } = suspect;
    let method = &suspect.method_name();
    let before = limits.one_less();
    if before.compilations == 0 {
        return Ok(None);
    }
    let Some(mut traced) = trials.tracing(&pattern_for(method))? else { return Ok(None) };
    let earlier = traced.announced(&format!("the calls of {method} just before that"), &before.settings())?;
    let only_calls_differ = matches!(earlier.symptom, Some(Symptom::Stderr(_)));
    if !only_calls_differ || traced.run(&[INTERPRETER])?.is_wrong() {
        return Ok(None);
    }
    trials.say(format_args!("something was wrong before the output showed it; searching again, by those calls"));
    let Search::Found(mut culprit) = first_to_show(&mut traced)? else { return Ok(None) };
    let later = limits.compilations;
    culprit.evidence.push(format!("at first only the calls of {method} show it; from compilation {later}, {symptom}"));
    *trials = traced;
    Ok(Some(culprit))
}

fn first_to_show(trials: &mut Trials) -> anyhow::Result<Search> {
    loop {
        let whole = trials.run(&[Setting::Sync])?;
        let Some(first_symptom) = whole.symptom else {
            let bodies = whole.report.map_or(0, |report| report.bodies());
            return Ok(Search::NothingDiffers { bodies, background_runs: check_in_background(trials)? });
        };
        trials.say(format_args!("with the compiler, {first_symptom}"));
        let limits = first_wrong_compilation(trials)?;
        let suspect = trials.dump(&limits.settings(), "methods=*,trace=none")?.compilation;
        let limits = first_wrong_rewrite(trials, limits, &suspect)?;
        if let Some(symptom) = confirm(trials, limits, &first_symptom)? {
            let suspect = Suspect::new(trials, limits, symptom, &suspect.request.name())?;
            return Ok(Search::Found(Box::new(suspect)));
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
