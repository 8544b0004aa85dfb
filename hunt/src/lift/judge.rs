//! Does a case still go wrong? The evaluator says what it should do, and a real VM runs its text with its flags.

use crate::edit::{TestCase, text_of};
use crate::evaluate;
use crate::shrink::Judge;
use crate::trials::no_dumps;
use anyhow::Result;
use reprise_bytecode::Program;
use reprise_harness::child::{
    Behaviour, Ending, Follower, INTERPRETERS, Launcher, Observation, Runner, Scratch, Setting, Subject, Symptom, Times,
};
use reprise_vm::Tier;
use std::time::Duration;

/// A run hangs once it has computed this long, and so much more for each unit of fuel and each byte of text.
const HANG_TIME: Duration = Duration::from_millis(100);
const HANG_TIME_PER_FUEL: Duration = Duration::from_nanos(100);
const HANG_TIME_PER_BYTE: Duration = Duration::from_micros(1);
/// What a case gets beside that if it forces collections, which are slow.
const HANG_TIME_FOR_COLLECTIONS: Duration = Duration::from_secs(2);
/// On a slow machine, a run must also have computed this many times as long as the interpreter.
const SLOWDOWN: u32 = 10;
/// For a run that does not compute, such as one whose compiler hangs.
const IDLE_TIME: Duration = Duration::from_secs(30);

/// An edit may make a case take this much more fuel, and twice what it took before.
const SPARE_FUEL: u64 = 2_000;

pub struct WrongCode<'a> {
    pub launcher: &'a dyn Launcher,
    scratch: Scratch,
    kept: Option<Mismatch>,
    /// Multiplies the time after which a run hangs.
    pub patience: u32,
}

/// What a case should do, and how it differs when it is compiled.
pub struct Mismatch {
    pub truth: Behaviour,
    pub fuel: u64,
    pub symptom: Symptom,
    /// Whether it hangs or dies by a signal. A test that only gives a wrong answer is quicker, and says more.
    pub crashes_or_hangs: bool,
}

impl<'a> WrongCode<'a> {
    pub fn new(launcher: &'a dyn Launcher) -> Result<WrongCode<'a>> {
        Ok(WrongCode { launcher, scratch: Scratch::new()?, kept: None, patience: 1 })
    }

    /// Puts the case's text where runs can read it, in place of the last.
    pub fn subject(&self, case: &TestCase, text: &str) -> Result<Box<dyn Subject>> {
        let file = self.scratch.write("trial.bc", text)?;
        self.launcher.program(&file, &case.flags(self.launcher), &[])
    }

    /// How the last case that was kept goes wrong.
    pub fn mismatch(&self) -> &Mismatch {
        self.kept.as_ref().expect("a case has been kept")
    }

    /// Keeps the case if it goes wrong in any way. It should take about so much fuel.
    pub fn goes_wrong(&mut self, case: &TestCase, fuel: u64) -> Result<bool> {
        let hangs = |found: &Option<Mismatch>| found.as_ref().is_some_and(|it| matches!(it.symptom, Symptom::Hang));
        let mut found = self.mismatch_of(case, fuel)?;
        // A verdict may come to rest on it, so a first hang must be more than a slow run.
        if hangs(&found) && !hangs(&self.kept) {
            self.patience *= SLOWDOWN;
            let second_look = self.mismatch_of(case, fuel);
            self.patience /= SLOWDOWN;
            found = second_look?;
        }
        let Some(mismatch) = found else { return Ok(false) };
        self.kept = Some(mismatch);
        Ok(true)
    }

    pub fn mismatch_of(&self, case: &TestCase, fuel: u64) -> Result<Option<Mismatch>> {
        let Ok(program) = case.program() else { return Ok(None) };
        self.compare(case, &program, &text_of(&program), fuel)
    }

    fn compare(&self, case: &TestCase, program: &Program, text: &str, fuel: u64) -> Result<Option<Mismatch>> {
        let Some((truth, fuel)) = evaluate::truth(program, fuel) else { return Ok(None) };
        let usual = self.limit(case, text, fuel);
        let mut compiled = self.run(case, text, case.setup.tier(), usual, Some(&truth))?;
        let mut symptom = compiled.behaviour.departure(&truth);
        // Only the interpreter knows where a trap should be, and what it should leave behind.
        let is_right = symptom.is_none() && truth.trap.is_none();
        if is_right || compiled.check_accepted().is_err() {
            return Ok(None);
        }
        let interpreted = self.run(case, text, Tier::Interp, usual.times(SLOWDOWN), Some(&truth))?;
        if interpreted.behaviour.departure(&truth).is_some() {
            return Ok(None);
        }
        let on_this_machine = interpreted.times.times(SLOWDOWN);
        if matches!(symptom, Some(Symptom::Hang)) && on_this_machine.computing > usual.computing {
            compiled = self.run(case, text, case.setup.tier(), usual.longer(on_this_machine), Some(&truth))?;
            symptom = compiled.behaviour.departure(&truth);
        }
        let Some(symptom) = symptom.or_else(|| compiled.behaviour.other_trap(&interpreted.behaviour, INTERPRETERS))
        else {
            return Ok(None);
        };
        let crashes_or_hangs =
            matches!(symptom, Symptom::Hang) || matches!(compiled.behaviour.ending, Ending::Signal(_));
        Ok(Some(Mismatch { truth, fuel, symptom, crashes_or_hangs }))
    }

    /// When a run of a case that takes so much fuel hangs, on a usual machine.
    pub fn limit(&self, case: &TestCase, text: &str, fuel: u64) -> Times {
        let mut computing =
            HANG_TIME + HANG_TIME_PER_FUEL.mul_f64(fuel as f64) + HANG_TIME_PER_BYTE * text.len() as u32;
        if !case.setup.collector.is_empty() {
            computing += HANG_TIME_FOR_COLLECTIONS;
        }
        Times { wall: IDLE_TIME + computing * 10, computing }.times(self.patience)
    }

    /// The run is stopped as soon as its output strays from what is `expected`.
    pub fn run(
        &self,
        case: &TestCase,
        text: &str,
        tier: Tier,
        limit: Times,
        expected: Option<&Behaviour>,
    ) -> Result<Observation> {
        let subject = self.subject(case, text)?;
        let runner = Runner::isolated(&*subject, "")?;
        let mut follower = expected.map(Follower::new);
        let running = runner.start(&[Setting::Tier(tier), Setting::Sync, no_dumps()])?;
        running.finish(|run| {
            follower.as_mut().is_some_and(|follower| follower.has_strayed(&run.stdout.bytes)) || run.exceeds(limit)
        })
    }
}

impl Judge for WrongCode<'_> {
    fn keeps(&mut self, case: &TestCase, program: &Program, text: &str) -> Result<bool> {
        let Some(mismatch) = self.compare(case, program, text, self.fuel().unwrap_or(0))? else { return Ok(false) };
        if mismatch.crashes_or_hangs && self.kept.as_ref().is_some_and(|kept| !kept.crashes_or_hangs) {
            return Ok(false);
        }
        self.kept = Some(mismatch);
        Ok(true)
    }

    fn fuel(&self) -> Option<u64> {
        Some(2 * self.kept.as_ref()?.fuel + SPARE_FUEL)
    }
}
