//! Finds the bugs that make good homework in a program. Each candidate is planted and run, and is an *answer* if that
//! run comes to a wrong end soon enough.

use crate::trials::{SLOWDOWN, no_dumps};
use anyhow::{Result, bail};
use fastrand::Rng;
use reprise_bytecode::{MethodId, Program};
use reprise_harness::child::{Behaviour, Ending, Observation, Runner, Setting, Symptom, Times};
use reprise_harness::parallel::Threads;
use reprise_harness::terminal::counted;
use reprise_jit::fault::{HiddenCode, Miscompile};
use reprise_jit::{NoTrace, Request};
use reprise_workbench::bodies;
use std::collections::HashSet;
use std::fmt;

/// For a program that collects. Such a bug mostly ends the run with a bad reference.
const COLLECTORS_PLACES: [Miscompile; 2] = [Miscompile::StackMap, Miscompile::Barrier];

/// A wrong run may do this many times the operations of the right one. This count decides, and the time limit lies well
/// beyond it, so a seed gets the same bug on any machine.
const MOST_WORK: u64 = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Bug {
    pub method: MethodId,
    pub place: Miscompile,
}

pub struct Survey {
    pub answers: Vec<Bug>,
    tried: usize,
    pub untried: usize,
}

/// Runs the program with one bug or another.
struct Judge<'a> {
    runner: &'a Runner<'a>,
    program: &'a Program,
    truth: &'a Behaviour,
    most_operations: u64,
    limit: Times,
}

impl Bug {
    pub fn hidden(self, salt: u16, program: &Program) -> HiddenCode {
        self.place.hidden(salt, &program.declarations().method(self.method).name)
    }
}

pub fn planting(code: HiddenCode) -> Setting {
    Setting::Miscompile(Miscompile::Hidden(code).to_string())
}

impl Survey {
    pub fn make(
        runner: &Runner,
        truth: &Observation,
        program: &Program,
        tries: usize,
        threads: Threads,
    ) -> Result<Survey> {
        let right = run_without_a_bug(runner, truth)?;
        let mut candidates = candidates(runner, &right)?;
        // So that the first tries, and seeds in a row, are spread over the program.
        Rng::with_seed(0).shuffle(&mut candidates);
        let untried = candidates.len().saturating_sub(tries);
        candidates.truncate(tries);

        let judge = Judge {
            runner,
            program,
            truth: &truth.behaviour,
            most_operations: MOST_WORK * right.count("executed_operations"),
            // A run with the compilers can take far longer than the interpreter's, as it does under stress.
            limit: right.times.longer(truth.times).patience(SLOWDOWN),
        };
        let mut answers = Vec::new();
        let keep = |bug: &Bug, shows: Result<bool>| {
            if shows? {
                answers.push(*bug);
            }
            Ok(())
        };
        threads.for_each(&candidates, |bug| judge.shows(*bug), keep)?;
        Ok(Survey { answers, tried: candidates.len(), untried })
    }
}

impl fmt::Display for Survey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let answers = counted(self.answers.len(), "answer", "answers");
        let Survey { tried, untried, .. } = self;
        match untried {
            0 => write!(f, "this run has {answers}, among {tried} bugs that were tried"),
            _ => write!(f, "this run has at least {answers}, among {tried} bugs; `--tries` can add {untried} more"),
        }
    }
}

fn counting() -> [Setting; 3] {
    [Setting::Sync, no_dumps(), Setting::Options("count-operations=true".into())]
}

/// It leaves a dump of its bodies.
fn run_without_a_bug(runner: &Runner, truth: &Observation) -> Result<Observation> {
    let settings = [&counting()[..], &bodies::dumping(runner)].concat();
    let seen = runner.run(&settings, Times::wall(truth.times.patience(SLOWDOWN).wall))?;
    if let Some(symptom) = seen.behaviour.departure(&truth.behaviour)
        && !matches!(symptom, Symptom::Stderr(_))
    {
        bail!("the program must do the same in every run, but even without a bug {symptom}");
    }
    Ok(seen)
}

/// Each once, in the order of the bodies.
fn candidates(runner: &Runner, right: &Observation) -> Result<Vec<Bug>> {
    let dump = bodies::open(runner)?;
    let mut bugs = Vec::new();
    for node in dump.requests() {
        bugs.extend(candidates_in(&dump.compilation(node)?.request, right));
    }
    let mut seen = HashSet::new();
    bugs.retain(|&bug| seen.insert(bug));
    Ok(bugs)
}

fn candidates_in(request: &Request, right: &Observation) -> Vec<Bug> {
    let mut bugs = Vec::new();
    let mut add = |method, place| bugs.push(Bug { method: request.method_number(method), place });
    let mut places = Vec::new();
    if right.count("collections") > 0 {
        places.extend(COLLECTORS_PLACES);
    }
    if request.is_baseline() {
        for place in places {
            add(request.root().method, place);
        }
        return bugs;
    }

    if right.count("deoptimisations") > 0 {
        places.extend([Miscompile::Guard, Miscompile::Deopt]);
    }
    let graph = reprise_jit::preview(request, &mut NoTrace).graph;
    for scope in &graph.scopes {
        for &place in &places {
            add(scope.method.id(), place);
        }
        if scope.caller.is_some() {
            add(scope.method.id(), Miscompile::Inline);
        }
    }
    // What the passes have left out cannot go wrong.
    for inst in graph.insts() {
        let (scope, bci) = graph.locate(graph[inst].site);
        for place in Miscompile::places_at(bci) {
            if place.fits(&scope.method.unit.code) {
                add(scope.method.id(), place);
            }
        }
    }
    bugs
}

impl Judge<'_> {
    /// A bug that hangs the run, or fills its stack or its heap, would be tiresome to search for by hand. One that
    /// crashes it leaves a dump, which is the exercise only for a bad reference.
    fn shows(&self, bug: Bug) -> Result<bool> {
        let settings = [&counting()[..], &[planting(bug.hidden(0, self.program))]].concat();
        let seen = self.runner.run(&settings, self.limit)?;
        let run = &seen.behaviour;
        let ends_well = match run.ending {
            Ending::Status(_) => {
                let is_full = run.has_exhausted_its_stack() || run.is_out_of_memory();
                !is_full && seen.count("executed_operations") <= self.most_operations
            }
            Ending::Signal(_) => COLLECTORS_PLACES.contains(&bug.place),
            Ending::Stopped => false,
        };
        Ok(ends_well && matches!(run.departure(self.truth), Some(Symptom::Other(_))))
    }
}
