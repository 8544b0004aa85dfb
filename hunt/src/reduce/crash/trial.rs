//! One trial of a reduction: does the compiler still fail on this request, and in the same way?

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

fn time_for(request: &Request, expected: &Failure) -> Duration {
    if expected.is_hang() { HANG_TIME + HANG_TIME_PER_INSTRUCTION * instructions(request) as u32 } else { TRIAL_TIME }
}

/// How the compilation fails, if it does. Only a diagnostic thread may call this.
pub fn compile(request: &Request, expected: &Failure) -> Option<Failure> {
    attempt(time_for(request, expected), || reprise_jit::compile(request, &mut NoTrace)).err()
}

/// There is none if the compiler fails before it has made any. Only a diagnostic thread may call this.
pub fn export_clif(request: &Request, expected: &Failure) -> Option<String> {
    attempt(time_for(request, expected), || reprise_jit::export_clif(request)).ok()?.ok()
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
