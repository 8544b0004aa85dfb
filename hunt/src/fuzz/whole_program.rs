//! Shrinks a program as a whole, by real runs. That is for a failure which the reducer cannot pin to one body.

use super::real_runs::Program;
use super::target::FuzzTarget;
use super::variation::Variation;
use crate::edit::TestCase;
use crate::shrink::{self, Judge};
use crate::trials::Progress;
use anyhow::Result;
use reprise_harness::child::{Conclusion, Observation, Symptom, Times};
use std::time::Duration;

/// A trial may take this many times as long as the whole program.
const SLOWDOWN: u32 = 3;
const SHRINKING_TIME: Duration = Duration::from_secs(20);

struct StillWrong<'a> {
    target: &'a FuzzTarget<'a>,
    variation: &'a Variation,
    /// Whether a run that goes wrong does so in the way that is wanted.
    is_alike: &'a dyn Fn(&Observation) -> bool,
    limit: Times,
    best: Option<Program>,
}

/// A smaller program that goes wrong in this variation too, if one is found. The program's own run took these `times`.
pub fn shrink(
    target: &FuzzTarget,
    program: &Program,
    variation: &Variation,
    times: Times,
    is_alike: &dyn Fn(&Observation) -> bool,
) -> Result<Option<Program>> {
    let case = TestCase::copy_of(&reprise_bytecode::text::parse(&program.text)?);
    let mut judge = StillWrong { target, variation, is_alike, limit: times.patience(SLOWDOWN), best: None };
    shrink::shrink(case, &mut judge, Progress::new(SHRINKING_TIME, true))?;
    Ok(judge.best)
}

impl Judge for StillWrong<'_> {
    fn keeps(&mut self, _: &TestCase, _: &reprise_bytecode::Program, text: &str) -> Result<bool> {
        let program = self.target.interpret(text.into(), self.variation, self.limit)?;
        // An edit may make it loop, or allocate without end.
        let conclusion = program.truth.report.as_ref().map(|report| &report.conclusion);
        if matches!(conclusion, None | Some(Conclusion::Refused { .. })) || program.truth.count("collections") > 0 {
            return Ok(false);
        }
        let seen = self.target.run(&program, self.variation, self.limit)?;
        let symptom = seen.behaviour.departure(&program.truth.behaviour);
        if matches!(symptom, None | Some(Symptom::Hang)) || !(self.is_alike)(&seen) {
            return Ok(false);
        }
        self.best = Some(program);
        Ok(true)
    }
}
