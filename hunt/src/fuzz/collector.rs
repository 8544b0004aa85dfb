//! Looks into a failure that may be no compiler's, and makes a small test of one that is not.
//!
//! | With collections, the interpreter | Baseline code | Guilty |
//! | --- | --- | --- |
//! | Is right | | A compiler, which is for the reducer to name |
//! | Goes wrong | Is right | The interpreter: its roots, or its barrier |
//! | Goes wrong | Goes wrong | The collector, or the runtime around it |

use super::trial::{Failure, FuzzTarget, PATIENCE, Program};
use super::variation::Variation;
use crate::edit::TestCase;
use crate::shrink::{Judge, shrink};
use crate::trials::Progress;
use anyhow::Result;
use reprise_harness::child::{Conclusion, Symptom, Times};
use reprise_vm::Tier;
use std::time::Duration;

/// A bug shows only if a collection comes at the right moment, and that moment differs between tiers.
const OTHER_MOMENTS: [&str; 5] = [
    "nursery=1,verify-heap=true",
    "nursery=50,verify-heap=true",
    "nursery=300,verify-heap=true",
    "collect-every=7,verify-heap=true",
    "nursery=64",
];

/// A trial of the shrinker may take this many times as long as the whole program.
const SLOWDOWN: u32 = 3;
const SHRINKING_TIME: Duration = Duration::from_secs(20);

/// A run that goes wrong with nothing compiled.
pub struct WrongCollection {
    pub variation: Variation,
    pub symptom: Symptom,
    pub times: Times,
}

pub enum Culprit {
    Interpreter,
    Collector,
}

/// Gives nothing if the interpreter is right whenever collections come.
pub fn in_interpreter(target: &FuzzTarget, failure: &Failure) -> Result<Option<WrongCollection>> {
    if failure.variation.collector.is_empty() {
        return Ok(None);
    }
    first_wrong(target, &failure.program, Tier::Interp, &failure.variation.collector)
}

fn first_wrong(
    target: &FuzzTarget,
    program: &Program,
    tier: Tier,
    options: &[String],
) -> Result<Option<WrongCollection>> {
    let others = OTHER_MOMENTS.map(|options| vec![options.to_owned()]);
    for options in [options.to_vec()].into_iter().chain(others) {
        let variation = Variation::plain(tier, options);
        let seen = target.run(program, &variation, PATIENCE)?;
        if let Some(symptom) = seen.behaviour.departure(&program.truth.behaviour) {
            return Ok(Some(WrongCollection { variation, symptom, times: seen.times }));
        }
    }
    Ok(None)
}

impl WrongCollection {
    pub fn culprit(&self, target: &FuzzTarget, program: &Program) -> Result<Culprit> {
        Ok(match first_wrong(target, program, Tier::Warm, &self.variation.collector)? {
            Some(_) => Culprit::Collector,
            None => Culprit::Interpreter,
        })
    }

    /// A smaller program that goes wrong in this variation too, if one is found.
    pub fn shrink(&self, target: &FuzzTarget, program: &Program) -> Result<Option<Program>> {
        if matches!(self.symptom, Symptom::Hang) {
            return Ok(None);
        }
        let case = TestCase::copy_of(&reprise_bytecode::text::parse(&program.text)?);
        let mut judge = StillWrong { target, wrong: self, limit: self.times.patience(SLOWDOWN), best: None };
        shrink(case, &mut judge, Progress::new(SHRINKING_TIME, true))?;
        Ok(judge.best)
    }
}

struct StillWrong<'a> {
    target: &'a FuzzTarget<'a>,
    wrong: &'a WrongCollection,
    limit: Times,
    best: Option<Program>,
}

impl Judge for StillWrong<'_> {
    fn keeps(&mut self, _: &TestCase, _: &reprise_bytecode::Program, text: &str) -> Result<bool> {
        let program = self.target.interpret(text.into(), self.limit)?;
        // An edit may make it loop, or allocate without end.
        let conclusion = program.truth.report.as_ref().map(|report| &report.conclusion);
        if matches!(conclusion, None | Some(Conclusion::Refused { .. })) || program.truth.count("collections") > 0 {
            return Ok(false);
        }
        let seen = self.target.run(&program, &self.wrong.variation, self.limit)?;
        let symptom = seen.behaviour.departure(&program.truth.behaviour);
        if matches!(symptom, None | Some(Symptom::Hang)) {
            return Ok(false);
        }
        self.best = Some(program);
        Ok(true)
    }
}
