//! Reduces a run that goes wrong when it is compiled.

use super::finding::Finding;
use super::{crash, verdict};
use crate::evaluate::on_deep_stack;
use crate::lift::{Lifter, Located, WrongRun};
use crate::shrink::shrink;
use crate::trials::{Limits, Progress, Trials, boundary_above_zero};
use anyhow::{Result, ensure};
use reprise_harness::child::{Runner, Setting};
use reprise_vm::Tier;

/// The finished test gets this many times as long to show that it hangs.
const LAST_PATIENCE: u32 = 10;

pub enum Reduction {
    Found(Finding),
    NothingDiffers,
    /// The run differs, but no part of it that all tiers must agree on does.
    NotPinnedDown {
        symptom: String,
    },
}

/// A reduction that is quiet also gives the program no input.
pub fn reduce(run: WrongRun, tier: Tier, progress: Progress) -> Result<Reduction> {
    on_deep_stack(|| search(run, tier, progress))
}

fn search(run: WrongRun, tier: Tier, progress: Progress) -> Result<Reduction> {
    let mut runner = Runner::new(run.subject)?;
    runner.reads_our_input = !progress.is_quiet;
    let mut trials = Trials::begin(&mut runner, run.subject.is_stressed(), None)?;
    trials.added.push(Setting::Tier(tier));
    let Some(symptom) = trials.run_patiently(&[Setting::Sync])? else { return Ok(Reduction::NothingDiffers) };
    progress.say(format_args!("with the compiler, {symptom}"));

    let compilation = boundary_above_zero(|limit| Ok(trials.run(&Limits::whole(limit).settings())?.is_wrong()))?;
    let mut lifter = Lifter::new(run, progress)?;
    let case = match lifter.locate(&mut trials, compilation)? {
        Located::CompilerCrash(crashed) => {
            return crash::finding(&crashed, run.launcher, progress).map(Reduction::Found);
        }
        Located::Case(case) => Some(case),
        Located::Nowhere => {
            progress.say(format_args!("no activation goes wrong by itself; shrinking the whole run"));
            lifter.whole_run(&trials, tier)?
        }
    };
    let Some(case) = case else {
        ensure!(
            !progress.is_late(),
            "the time ran out before any part of the run was found to go wrong by itself; raise `--timeout`"
        );
        return Ok(Reduction::NotPinnedDown { symptom: symptom.to_string() });
    };

    let Lifter { program, mut judge, .. } = lifter;
    let case = shrink(*case, &mut judge, progress)?;
    judge.patience = LAST_PATIENCE;
    ensure!(judge.goes_wrong(&case, judge.mismatch().fuel)?, "the reduced test goes wrong only now and then");
    judge.patience = 1;
    verdict::conclude(&program, &symptom, &case, &judge).map(Reduction::Found)
}
