//! Does a draft still go wrong? The evaluator says what it should do, and a real VM runs its text with its flags.

use crate::evaluate::{self, Outcome};
use crate::reduce::draft::{Draft, text_of};
use crate::reduce::shrink::Judge;
use anyhow::Result;
use reprise_bytecode::Program;
use reprise_harness::child::{
    Behaviour, Ending, Follower, Launcher, Observation, Runner, Scratch, Setting, Symptom, Times,
};
use reprise_harness::error::status;
use reprise_vm::Tier;
use std::path::PathBuf;
use std::time::Duration;

/// A run hangs once it has computed this long, and so much more for each step of the evaluator and each byte of text.
const HANG_TIME: Duration = Duration::from_millis(100);
const HANG_TIME_PER_STEP: Duration = Duration::from_nanos(100);
const HANG_TIME_PER_BYTE: Duration = Duration::from_micros(1);
/// For a run that does not compute, such as one whose compiler hangs.
const IDLE_TIME: Duration = Duration::from_secs(30);

/// An edit may make a draft take this many more steps, and twice what it took before.
const SPARE_FUEL: u64 = 2_000;

const WHOSE: &str = "the interpreter's";

pub struct WrongCode<'a> {
    pub launcher: &'a dyn Launcher,
    scratch: Scratch,
    /// Of the last draft that was kept.
    pub kept: Option<Misdeed>,
    /// Multiplies the time after which a run hangs.
    pub patience: u32,
}

/// What a draft should do, and how it differs when it is compiled.
pub struct Misdeed {
    pub truth: Outcome,
    pub fuel: u64,
    pub symptom: Symptom,
    /// Whether it hangs or dies by a signal. A test that only gives a wrong answer is quicker, and says more.
    pub is_violent: bool,
}

impl<'a> WrongCode<'a> {
    pub fn new(launcher: &'a dyn Launcher) -> Result<WrongCode<'a>> {
        Ok(WrongCode { launcher, scratch: Scratch::new()?, kept: None, patience: 1 })
    }

    /// Puts a program where runs can read it, in place of the last.
    pub fn file_of(&self, text: &str) -> Result<PathBuf> {
        self.scratch.write("trial.bc", text)
    }

    /// Keeps the draft if it goes wrong in any way. It should take about so much fuel.
    pub fn goes_wrong(&mut self, draft: &Draft, fuel: u64) -> Result<bool> {
        let Ok(program) = draft.program() else { return Ok(false) };
        let Some(misdeed) = self.misdeed(draft, &program, &text_of(&program), fuel)? else { return Ok(false) };
        self.kept = Some(misdeed);
        Ok(true)
    }

    fn misdeed(&self, draft: &Draft, program: &Program, text: &str, fuel: u64) -> Result<Option<Misdeed>> {
        let Some((truth, fuel)) = evaluate::truth(program, fuel) else { return Ok(None) };
        let expected = behaviour_of(&truth);
        let compiled = self.run(draft, text, draft.setup.tier(), fuel, Some(&expected))?;
        let symptom = compiled.behaviour.departure(&expected, WHOSE);
        // Only the interpreter knows where a trap should be.
        let is_right = symptom.is_none() && expected.trap.is_none();
        if is_right || compiled.check_accepted().is_err() {
            return Ok(None);
        }
        let interpreted = self.run(draft, text, Tier::Interp, fuel, Some(&expected))?;
        if interpreted.behaviour.departure(&expected, WHOSE).is_some() {
            return Ok(None);
        }
        let Some(symptom) = symptom.or_else(|| compiled.behaviour.other_trap_place(&interpreted.behaviour, WHOSE))
        else {
            return Ok(None);
        };
        let is_violent = matches!(symptom, Symptom::Hang) || matches!(compiled.behaviour.ending, Ending::Signal(_));
        Ok(Some(Misdeed { truth, fuel, symptom, is_violent }))
    }

    /// The run is stopped as soon as its output strays from what is `expected`.
    pub fn run(
        &self,
        draft: &Draft,
        text: &str,
        tier: Tier,
        fuel: u64,
        expected: Option<&Behaviour>,
    ) -> Result<Observation> {
        let file = self.file_of(text)?;
        let subject = self.launcher.program(&file, &draft.flags(self.launcher), &[])?;
        let runner = Runner::isolated(&*subject, "")?;

        let computing = HANG_TIME + HANG_TIME_PER_STEP.mul_f64(fuel as f64) + HANG_TIME_PER_BYTE * text.len() as u32;
        let limit = Times { wall: IDLE_TIME + computing * 10, computing }.times(self.patience);
        let mut follower = expected.map(Follower::new);
        let running = runner.start(&[Setting::Tier(tier), Setting::Sync, Setting::DumpAgent("none".into())])?;
        running.finish(|run| {
            follower.as_mut().is_some_and(|follower| follower.has_strayed(&run.stdout.bytes)) || run.exceeds(limit)
        })
    }
}

impl Judge for WrongCode<'_> {
    fn keeps(&mut self, draft: &Draft, program: &Program, text: &str) -> Result<bool> {
        let Some(misdeed) = self.misdeed(draft, program, text, self.fuel().unwrap_or(0))? else { return Ok(false) };
        if misdeed.is_violent && self.kept.as_ref().is_some_and(|kept| !kept.is_violent) {
            return Ok(false);
        }
        self.kept = Some(misdeed);
        Ok(true)
    }

    fn fuel(&self) -> Option<u64> {
        Some(2 * self.kept.as_ref()?.fuel + SPARE_FUEL)
    }

    fn circumstances(&self, draft: &Draft) -> String {
        format!("{} {}", draft.setup.tier(), draft.flags(self.launcher).join(" "))
    }
}

fn behaviour_of(truth: &Outcome) -> Behaviour {
    let (status, trap) = match &truth.ending {
        evaluate::Ending::Status(status) => (*status, None),
        evaluate::Ending::Trap(message) => (status::TRAP, Some(message.clone())),
    };
    Behaviour {
        ending: Ending::Status(status),
        trap,
        trap_stack: None,
        stdout: truth.output.clone().into(),
        stderr: Vec::new(),
        files: Default::default(),
        stderr_varies: true,
    }
}
