//! Plants a bug for a student to find. A seed picks the place and the method, and runs of the program make sure that
//! the bug shows.

use crate::blame::{self, Search};
use crate::lift::WrongRun;
use crate::trials::{INTERPRETER, SLOWDOWN, Trials, no_dumps, write_command};
use anyhow::bail;
use fastrand::Rng;
use reprise_bytecode::{demangle, printable};
use reprise_harness::child::{Ending, Observation, Runner, Setting, Symptom, Times};
use reprise_harness::error::Exit;
use reprise_jit::fault::{HiddenCode, Miscompile};
use reprise_workbench::bodies;
use std::collections::BTreeSet;
use std::io::{self, Write};

/// The places that a search by compilations and rewrites leads to.
const PLACES: [Miscompile; 4] = [Miscompile::Ilgen, Miscompile::Inline, Miscompile::Guard, Miscompile::Deopt];

/// More places, for a program that collects. Such a bug mostly ends the run with a bad reference.
const COLLECTORS_PLACES: [Miscompile; 2] = [Miscompile::StackMap, Miscompile::Barrier];

/// How many methods are tried for one place, before the next place gets its turn.
const MOST_METHODS: usize = 30;

pub struct Homework<'a> {
    pub run: WrongRun<'a>,
    pub seed: u64,
    /// Whether to say where the bug is.
    pub shows_answer: bool,
}

struct Bug {
    place: Miscompile,
    method: String,
    code: HiddenCode,
}

/// A run with the compilers and no bug.
struct RightRun {
    /// Those that it compiles, or may inline.
    methods: Vec<String>,
    times: Times,
}

impl Homework<'_> {
    pub fn execute(&self) -> Exit {
        let mut runner = Runner::new(self.run.subject)?;
        let truth = runner.first_run(&[no_dumps(), INTERPRETER], None)?;
        let Some(Bug { place, method, code }) = self.choose(&runner, &truth)? else {
            bail!("no bug was found that changes this run; let it run longer, so that more of it is compiled");
        };

        write_command(self.run.subject, &[Setting::Sync, planting(code)])?;
        writeln!(io::stdout())?;
        if !self.shows_answer {
            return Ok(0);
        }
        let method = printable(&demangle(&method));
        let effect = strum::EnumMessage::get_documentation(&place).unwrap_or_default();
        writeln!(io::stdout(), "planted: --miscompile-in {place}:{method} ({effect})")?;

        // Which step shows the bug depends on the program and its tiers, so it is found as the student will find it.
        let mut trials = Trials::after(truth, &mut runner, self.run.subject.is_stressed(), None)?;
        trials.is_quiet = true;
        trials.added.push(planting(code));
        let Search::Found(suspect) = blame::search(&mut trials)? else { bail!("the bug shows only now and then") };
        let step = blame::of_run(self.run, &mut trials, &suspect)?.step;
        writeln!(io::stdout(), "answer: {method}, in step {step}")?;
        Ok(0)
    }

    fn choose(&self, runner: &Runner, truth: &Observation) -> anyhow::Result<Option<Bug>> {
        let mut rng = Rng::with_seed(self.seed);
        let RightRun { mut methods, times } = run_without_a_bug(runner, truth)?;
        // Compiling can take far longer than interpreting. A seed must not pass over a bug because of that.
        let limit = times.longer(truth.times).patience(SLOWDOWN);
        let mut places = PLACES.to_vec();
        if truth.count("collections") > 0 {
            places.extend(COLLECTORS_PLACES);
        }
        rng.shuffle(&mut places);
        let salt = rng.u16(..);
        for place in places {
            rng.shuffle(&mut methods);
            for method in methods.iter().take(MOST_METHODS) {
                let code = HiddenCode::new(salt, place, method);
                if shows(runner, truth, place, code, limit)? {
                    return Ok(Some(Bug { place, method: method.clone(), code }));
                }
            }
        }
        Ok(None)
    }
}

fn planting(code: HiddenCode) -> Setting {
    Setting::Miscompile(Miscompile::Hidden(code).to_string())
}

fn run_without_a_bug(runner: &Runner, truth: &Observation) -> anyhow::Result<RightRun> {
    let settings = [[Setting::Sync, no_dumps()], bodies::dumping(runner)].concat();
    let seen = runner.run(&settings, Times::wall(truth.times.patience(SLOWDOWN).wall))?;
    if let Some(symptom) = seen.behaviour.departure(&truth.behaviour)
        && !matches!(symptom, Symptom::Stderr(_))
    {
        bail!("the program must do the same in every run, but even without a bug {symptom}");
    }
    let dump = bodies::open(runner)?;
    let mut methods = BTreeSet::new();
    for node in dump.requests() {
        let request = dump.compilation(node)?.request;
        methods.extend(request.units.iter().map(|unit| request.declarations.method(unit.method).name.to_string()));
    }
    Ok(RightRun { methods: methods.into_iter().collect(), times: seen.times })
}

/// A bug that hangs the run would be tiresome to search for by hand. One that crashes it leaves a dump, which is the
/// exercise only for a bad reference.
fn shows(
    runner: &Runner,
    truth: &Observation,
    place: Miscompile,
    code: HiddenCode,
    limit: Times,
) -> anyhow::Result<bool> {
    let seen = runner.run(&[Setting::Sync, planting(code), no_dumps()], limit)?;
    let symptom = seen.behaviour.departure(&truth.behaviour);
    let ends_well = matches!(seen.behaviour.ending, Ending::Status(_)) || COLLECTORS_PLACES.contains(&place);
    Ok(ends_well && matches!(symptom, Some(Symptom::Other(_))))
}
