//! Has workers try a batch of jobs, and real runs confirm what they suspect.
//!
//! If a worker dies or stands still, the job that it was at is given to a careful one, which says where it is. Another
//! worker then goes on with the rest.

use super::plan::Job;
use super::protocol::{BATCH_FILE, Batch, EVENTS_FILE, Event, Outcome, Trial};
use super::real_runs::{Failure, PATIENCE};
use super::suspect::{Complaint, Suspect};
use super::target::FuzzTarget;
use anyhow::{Result, bail};
use reprise_harness::child::{self, Ending, Process, Scratch, Times};
use std::collections::HashSet;
use std::process::Stdio;
use std::time::Duration;

/// A job that takes longer gets a careful worker. So long may that one take for a call of a small program.
const SHORT_PATIENCE: Times = Times { computing: Duration::from_secs(2), ..PATIENCE };

pub struct Tried {
    pub number: u64,
    pub trial: Trial,
    /// What real runs have made of it.
    pub failure: Option<Failure>,
}

/// All that one worker has said, and how it ended.
struct Report {
    events: Vec<Event>,
    ending: Ending,
    computing: Duration,
    stderr: String,
}

/// Tries jobs from the first on, as far as a failure. It stops sooner unless it `is_wanted`, and at Ctrl-C.
pub fn try_jobs(
    target: &FuzzTarget,
    jobs: &[Job],
    known: &HashSet<u64>,
    is_wanted: impl Fn() -> bool,
) -> Result<Vec<Tried>> {
    let mut tried: Vec<Tried> = Vec::new();
    while tried.len() < jobs.len() && tried.iter().all(|one| one.failure.is_none()) && is_wanted() {
        let more = with_one_worker(target, &jobs[tried.len()..], known);
        // Ctrl-C has reached the workers and the runs too, so their ends mean nothing.
        if child::is_interrupted() {
            break;
        }
        tried.extend(more?);
    }
    Ok(tried)
}

fn with_one_worker(target: &FuzzTarget, jobs: &[Job], known: &HashSet<u64>) -> Result<Vec<Tried>> {
    let report = run_worker(target, Batch { jobs: jobs.into(), known: known.clone(), is_careful: false })?;
    let mut trials = Vec::new();
    for event in report.events {
        if let Event::Done(trial) = event {
            trials.push(*trial);
        }
    }
    let has_a_suspect = trials.last().is_some_and(|last| matches!(last.outcome, Outcome::Suspected(..)));
    if let (Some(unfinished), false) = (jobs.get(trials.len()), has_a_suspect) {
        trials.push(try_carefully(target, unfinished, known, report.ending)?);
    }

    let mut tried = Vec::new();
    for (job, mut trial) in jobs.iter().zip(trials) {
        let failure = match &trial.outcome {
            Outcome::Suspected(suspect, complaint) => Some(target.confirm(suspect, complaint)?),
            Outcome::ToReplay(suspect) => target.replay(suspect, &mut trial.tally)?,
            Outcome::Agreed | Outcome::Refused(_) | Outcome::Unloadable(_) => None,
        };
        tried.push(Tried { number: job.number, trial, failure });
    }
    Ok(tried)
}

/// The first worker that had the job came to its `first_ending` over it.
fn try_carefully(target: &FuzzTarget, job: &Job, known: &HashSet<u64>, first_ending: Ending) -> Result<Trial> {
    let report = run_worker(target, Batch { jobs: vec![job.clone()], known: known.clone(), is_careful: true })?;
    let mut last_run: Option<Box<Suspect>> = None;
    let mut last_call = None;
    let mut finished = None;
    for event in report.events {
        match event {
            Event::Running(suspect) => {
                last_run = Some(suspect);
                last_call = None;
            }
            Event::Calling(index) => last_call = index,
            Event::Done(trial) => finished = Some(*trial),
        }
    }

    let was_only_slow = first_ending == Ending::Stopped && report.computing > SHORT_PATIENCE.computing / 10;
    let complaint = match finished {
        Some(trial) if was_only_slow || matches!(trial.outcome, Outcome::Suspected(..)) => return Ok(trial),
        Some(_) => Complaint::Differs(format!("after other programs in one process, the run {first_ending}")),
        None if report.ending == Ending::Stopped => Complaint::Hangs,
        None => Complaint::Differs(format!("the run {}", report.ending)),
    };
    let Some(mut suspect) = last_run else {
        bail!("a worker {first_ending} before it ran program {}\n{}", job.number, report.stderr.trim_end());
    };
    suspect.wrong_call = last_call;
    let mut trial = Trial::default();
    trial.tally.add_program(&job.source, suspect.calls.len());
    Ok(Trial { outcome: Outcome::Suspected(suspect, complaint), ..trial })
}

fn run_worker(target: &FuzzTarget, batch: Batch) -> Result<Report> {
    let patience = if batch.is_careful && !batch.jobs[0].source.is_small() { PATIENCE } else { SHORT_PATIENCE };
    let folder = Scratch::new()?;
    folder.write(BATCH_FILE, postcard::to_stdvec(&batch)?)?;
    let events_file = folder.path().join(EVENTS_FILE);
    let mut process = Process::start(child::vm().args(&target.worker).arg(folder.path()).stdin(Stdio::null()))?;

    // The limit counts from the worker's latest event.
    let mut heard = 0;
    let mut limit = patience;
    let ending = process.wait(|process| {
        let said = events_file.metadata().map_or(0, |file| file.len());
        if said > heard {
            heard = said;
            limit = process.times.plus(patience);
        }
        process.exceeds(limit)
    })?;

    // A death may have cut the last event short.
    let bytes = std::fs::read(&events_file).unwrap_or_default();
    let mut unread = &bytes[..];
    let mut events = Vec::new();
    while let Ok((event, rest)) = postcard::take_from_bytes(unread) {
        events.push(event);
        unread = rest;
    }
    let stderr = String::from_utf8_lossy(&process.stderr.bytes).into();
    Ok(Report { events, ending, computing: process.times.computing, stderr })
}
