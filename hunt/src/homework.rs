//! Plants a bug for a student to find. A seed picks the place and the method, and runs of the program make sure that
//! the bug shows.

use anyhow::bail;
use fastrand::Rng;
use reprise_bytecode::{demangle, printable};
use reprise_dump::format::Dump;
use reprise_harness::child::{Ending, Observation, Runner, Setting, Subject, Symptom, Times};
use reprise_harness::error::Exit;
use reprise_jit::fault::{HiddenCode, Miscompile};
use reprise_vm::Tier;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

/// The places that a search by compilations and rewrites leads to.
const PLACES: [Miscompile; 4] = [Miscompile::Ilgen, Miscompile::Inline, Miscompile::Guard, Miscompile::Deopt];

/// How many methods are tried for one place, before the next place gets its turn.
const MOST_METHODS: usize = 30;

/// A run hangs if it computes this many times as long as the interpreter.
const SLOWDOWN: u32 = 10;

const DUMP: &str = "bodies.xml";

pub struct Homework<'a> {
    pub subject: &'a dyn Subject,
    pub seed: u64,
    /// Whether to say where the bug is.
    pub shows_answer: bool,
}

struct Bug {
    place: Miscompile,
    method: String,
    code: HiddenCode,
}

impl Homework<'_> {
    pub fn execute(&self) -> Exit {
        let runner = Runner::new(self.subject)?;
        let truth = runner.first_run(&[no_dumps(), Setting::Tier(Tier::Interp)], None)?;
        let Some(Bug { place, method, code }) = self.choose(&runner, &truth)? else {
            bail!("no bug was found that changes this run; let it run longer, so that more of it is compiled");
        };

        let words = self.subject.words(&settings(code));
        let mut line = b"vm ".to_vec();
        line.extend(shlex::bytes::try_join(words.iter().map(|word| word.as_bytes()))?);
        let mut out = io::stdout().lock();
        out.write_all(&line)?;
        writeln!(out)?;
        if self.shows_answer {
            let effect = strum::EnumMessage::get_documentation(&place).unwrap_or_default();
            writeln!(out, "answer: {place}:{} ({effect})", printable(&demangle(&method)))?;
        }
        Ok(0)
    }

    fn choose(&self, runner: &Runner, truth: &Observation) -> anyhow::Result<Option<Bug>> {
        let mut rng = Rng::with_seed(self.seed);
        let mut methods = compiled_methods(runner, truth)?;
        let mut places = PLACES;
        rng.shuffle(&mut places);
        let salt = rng.u16(..);
        for place in places {
            rng.shuffle(&mut methods);
            for method in methods.iter().take(MOST_METHODS) {
                let code = HiddenCode::new(salt, place, method);
                if gives_wrong_answer(runner, truth, code)? {
                    return Ok(Some(Bug { place, method: method.clone(), code }));
                }
            }
        }
        Ok(None)
    }
}

fn no_dumps() -> Setting {
    Setting::DumpAgent("none".into())
}

fn settings(code: HiddenCode) -> Vec<Setting> {
    vec![Setting::Sync, Setting::Miscompile(Miscompile::Hidden(code).to_string())]
}

/// The methods that a run compiles, or may inline. That run must be right.
fn compiled_methods(runner: &Runner, truth: &Observation) -> anyhow::Result<Vec<String>> {
    let agent = Setting::DumpAgent(format!("events=vmstop,methods=*,trace=none,file={DUMP}"));
    let settings = [Setting::Sync, no_dumps(), Setting::DumpFolder(runner.scratch().into()), agent];
    let seen = runner.run(&settings, Times::wall(truth.times.patience(SLOWDOWN).wall))?;
    if let Some(symptom) = seen.behaviour.departure(&truth.behaviour, "the interpreter's")
        && !matches!(symptom, Symptom::Stderr(_))
    {
        bail!("the program must do the same in every run, but even without a bug {symptom}");
    }
    let dump = Dump::open(&runner.scratch().join(DUMP))?;
    let mut methods = BTreeSet::new();
    for node in dump.requests() {
        let request = dump.compilation(node)?.request;
        methods.extend(request.units.iter().map(|unit| request.declarations.method(unit.method).name.to_string()));
    }
    Ok(methods.into_iter().collect())
}

/// A bug that hangs the run would be tiresome to search for by hand, and one that crashes it leaves a dump.
fn gives_wrong_answer(runner: &Runner, truth: &Observation, code: HiddenCode) -> anyhow::Result<bool> {
    let limit = truth.times.patience(SLOWDOWN);
    let seen = runner.run(&[settings(code), vec![no_dumps()]].concat(), limit)?;
    let symptom = seen.behaviour.departure(&truth.behaviour, "the interpreter's");
    Ok(matches!(seen.behaviour.ending, Ending::Status(_)) && matches!(symptom, Some(Symptom::Other(_))))
}
