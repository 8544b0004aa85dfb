//! Names the guilty step, for `vm bisect`, `vm reduce`, `vm fuzz` and `vm homework` alike. It is never told of a planted
//! fault.
//!
//! ```text
//!   a run --search--> the suspect body, and its rewrite --+
//!     |                                                    +--table--> the step
//!     +----lift-----> a test case --stages--> a stage -----+
//! ```

mod collections;
mod guards;
mod rewrites;
mod search;
mod source;
mod stages;
mod step;
mod table;

pub use guards::{WrongGuard, check_guards, compare_guards};
pub use rewrites::{graphs_after, steps, unverified};
pub use search::{Search, Suspect, search};
pub use source::line_to_blame;
pub use stages::{ATTEMPT_TIME, Stages};
pub use step::{Blame, Step};
pub use table::of_failure;

use crate::edit::{OnlyBody, TestCase, options_of, text_of};
use crate::evaluate::{self, on_deep_stack};
use crate::lift::{Lifter, Located, Mismatch, WrongCode, WrongRun};
use crate::shrink::shrink;
use crate::trials::{Progress, Trials};
use anyhow::{Result, bail};
use reprise_bytecode::Program;
use reprise_harness::child::{Runner, Setting, Symptom};
use stages::{Stage, first_wrong_stage};
use std::time::Duration;

/// A test case is looked for with this much time and fuel. Without one, runs alone must tell the step.
const LIFTING_TIME: Duration = Duration::from_secs(30);
const LIFTING_FUEL: u64 = 500_000_000;
/// A program that takes no more is evaluated whole.
const WHOLE_FUEL: u64 = 1_000_000;

/// For the user's own run, in which the search has found this suspect.
pub fn of_run(run: WrongRun, trials: &mut Trials, suspect: &Suspect) -> Result<Blame> {
    table::blame(trials, suspect, |trials| {
        trials.say(format_args!("looking for a test of that body, to evaluate its stages"));
        // The search is worth more than this closer look.
        on_deep_stack(|| stage_of_run(run, trials, suspect)).unwrap_or(Stage::Unknown)
    })
}

fn stage_of_run(run: WrongRun, trials: &mut Trials, suspect: &Suspect) -> Result<Stage> {
    let progress = Progress::new(LIFTING_TIME, true);
    let mut lifter = Lifter::new(run, progress)?;
    lifter.most_fuel = LIFTING_FUEL;
    let Located::Case(case) = lifter.locate(trials, suspect.limits.compilations)? else {
        return stage_in_whole_program(&lifter.program.verified, suspect);
    };
    let stage = first_wrong_stage(&case, lifter.judge.mismatch())?;
    if let Stage::Ours(_) | Stage::Collections = stage {
        return Ok(stage);
    }
    // What is left to say of later stages depends on all that the body does, so it must do no more than it has to.
    let case = shrink(*case, &mut lifter.judge, progress)?;
    first_wrong_stage(&case, lifter.judge.mismatch())
}

/// For a reduced test, which goes wrong in this way.
pub fn of_test(case: &TestCase, mismatch: &Mismatch, judge: &WrongCode) -> Result<Blame> {
    let stage = first_wrong_stage(case, mismatch)?;
    if let Stage::Ours(blame) = stage {
        return Ok(blame);
    }
    let subject = judge.subject(case, &text_of(&case.program()?))?;
    let mut runner = Runner::new(&*subject)?;
    runner.reads_our_input = false;
    let mut trials = Trials::begin(&mut runner, true, None)?;
    trials.is_quiet = true;
    trials.added.push(Setting::Tier(case.setup.tier()));
    let Search::Found(suspect) = search(&mut trials)? else { bail!("the reduced test goes wrong only now and then") };
    let stage = if let Stage::Unknown = stage { stage_in_whole_program(&case.program()?, &suspect)? } else { stage };
    table::blame(&mut trials, &suspect, |_| stage)
}

/// An evaluator may find the suspect's code wrong by itself, though a VM needs other bodies or collections to show that.
fn stage_in_whole_program(program: &Program, suspect: &Suspect) -> Result<Stage> {
    let request = suspect.request();
    let declared = program.declarations();
    let method = declared.method_ids().find(|&id| declared.display_name(id) == request.name());
    let (Some(method), Some((truth, fuel))) = (method, evaluate::truth(program, WHOLE_FUEL)) else {
        return Ok(Stage::Unknown);
    };
    let mut case = TestCase::copy_of(program);
    case.setup.body = Some(OnlyBody { method, level: request.level, by_osr: false });
    case.setup.options = options_of(request.options.changes());
    // With this symptom the most is compared.
    let symptom = Symptom::TrapState(String::new());
    Ok(match first_wrong_stage(&case, &Mismatch { truth, fuel, symptom, crashes_or_hangs: false })? {
        Stage::Ours(blame) if !request.is_baseline() => Stage::Ours(blame),
        _ => Stage::Unknown,
    })
}
