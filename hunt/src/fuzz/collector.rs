//! Looks into a failure that may be no compiler's, and makes a small test of one that is not.
//!
//! | With collections, the interpreter | Baseline code | Guilty |
//! | --- | --- | --- |
//! | Is right | | A compiler, which is for the reducer to name |
//! | Goes wrong | Is right | The interpreter: its roots, or its barrier |
//! | Goes wrong | Goes wrong | The collector, or the runtime around it |

use super::real_runs::{Failure, PATIENCE, Program};
use super::target::FuzzTarget;
use super::variation::Variation;
use super::whole_program;
use anyhow::Result;
use reprise_harness::child::{Symptom, Times};
use reprise_vm::Tier;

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
    first_wrong(target, &failure.program, Tier::Interp, &failure.variation)
}

fn first_wrong(
    target: &FuzzTarget,
    program: &Program,
    tier: Tier,
    like: &Variation,
) -> Result<Option<WrongCollection>> {
    let plain = like.plain(tier, like.collector.clone());
    for variation in plain.at_every_moment() {
        let seen = target.run(program, &variation, PATIENCE)?;
        if let Some(symptom) = seen.behaviour.departure(&program.truth.behaviour) {
            return Ok(Some(WrongCollection { variation, symptom, times: seen.times }));
        }
    }
    Ok(None)
}

impl WrongCollection {
    pub fn culprit(&self, target: &FuzzTarget, program: &Program) -> Result<Culprit> {
        Ok(match first_wrong(target, program, Tier::Profiling, &self.variation)? {
            Some(_) => Culprit::Collector,
            None => Culprit::Interpreter,
        })
    }

    /// A smaller program that goes wrong in this variation too, if one is found.
    pub fn shrink(&self, target: &FuzzTarget, program: &Program) -> Result<Option<Program>> {
        if matches!(self.symptom, Symptom::Hang) {
            return Ok(None);
        }
        whole_program::shrink(target, program, &self.variation, self.times, &|_| true)
    }
}
