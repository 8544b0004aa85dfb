//! One trial of a reduction: does the compiler still fail on this request, and in the same way? Only a diagnostic
//! thread may ask.

use crate::edit::TestCase;
use crate::shrink::Judge;
use anyhow::{Result, bail};
use reprise_bytecode::Program;
use reprise_dump::format::Compilation;
use reprise_dump::{Failure, FailureCause, attempt};
use reprise_jit::{NoTrace, Request};
use std::time::Duration;

/// The limit for a compilation that is not expected to hang.
const TRIAL_TIME: Duration = Duration::from_secs(60);
/// One that is has hung after this long, and so much more for each instruction: some twenty times the usual.
const HANG_TIME: Duration = Duration::from_millis(200);
const HANG_TIME_PER_INSTRUCTION: Duration = Duration::from_micros(200);
/// Only so many characters of a panic's message are compared.
const MESSAGE_LENGTH: usize = 80;

pub fn instructions(request: &Request) -> usize {
    request.units.iter().map(|unit| unit.code.insts.len()).sum()
}

/// The last request that was kept, and how the compiler fails on it.
pub struct Crash {
    pub request: Request,
    pub failure: Failure,
}

impl Crash {
    /// The new failure knows its faulting instruction, which the dump's does not.
    pub fn reproduce(crashed: &Compilation, original: &Failure) -> Result<Crash> {
        match compile(&crashed.request, original) {
            Some(failure) if same_way(&failure, original) => Ok(Crash { request: crashed.request.clone(), failure }),
            Some(other) => {
                bail!("this build fails in another way on {crashed}: {other}, where the dump has {original}")
            }
            None => bail!("this build compiles {crashed} without the dump's {original}, so there is nothing to reduce"),
        }
    }

    /// There is none if the compiler fails before it has made any.
    pub fn export_clif(&self) -> Option<String> {
        attempt(time_for(&self.request, &self.failure), || reprise_jit::export_clif(&self.request)).ok()?.ok()
    }
}

impl Judge for Crash {
    fn keeps(&mut self, case: &TestCase, program: &Program, _: &str) -> Result<bool> {
        let body = case.setup.body.expect("the case is of a request");
        let request = case.request(program, body.method, body.level, case.method(body.method).osr_entry);
        if request.check().is_ok()
            && let Some(failure) = compile(&request, &self.failure)
            && same_way(&failure, &self.failure)
        {
            *self = Crash { request, failure };
            return Ok(true);
        }
        Ok(false)
    }
}

fn time_for(request: &Request, expected: &Failure) -> Duration {
    if expected.is_hang() { HANG_TIME + HANG_TIME_PER_INSTRUCTION * instructions(request) as u32 } else { TRIAL_TIME }
}

/// How the compilation fails, if it does.
fn compile(request: &Request, expected: &Failure) -> Option<Failure> {
    attempt(time_for(request, expected), || reprise_jit::compile(request, &mut NoTrace)).err()
}

pub fn same_way(a: &Failure, b: &Failure) -> bool {
    without_numbers(a).is_like(&without_numbers(b))
}

/// The numbers in a panic's message, such as those of values and blocks, change as the code shrinks.
fn without_numbers(failure: &Failure) -> Failure {
    let message = failure.cause.to_string();
    let blurred = message.chars().filter(|c| !c.is_ascii_digit()).take(MESSAGE_LENGTH).collect();
    Failure { cause: FailureCause::Other(blurred), ..failure.clone() }
}
