//! `vm record`: runs a program, and keeps every compilation with a count of how much its body ran.
//!
//! Counting takes code of its own in each body. That is of no interest to a replay, so the bodies of the run's dump are
//! then compiled without it, and accepted.

use super::accept;
use super::plan::Plan;
use crate::run::{Reporter, Run};
use anyhow::{Context, ensure};
use reprise_dump::agent::{Agent, Event};
use reprise_dump::format::Dump;
use reprise_dump::say;
use reprise_harness::child::Scratch;
use reprise_harness::error::Exit;
use reprise_harness::output::{self, Kind, Output};
use reprise_harness::parallel::Threads;
use reprise_harness::terminal::counted;
use std::path::Path;

pub fn record(mut run: Run, path: &Path) -> Exit {
    if let Some(folder) = path.parent()
        && !folder.as_os_str().is_empty()
        && !folder.exists()
    {
        output::make_folder(folder)?;
    }
    let output = Output::check(path, Kind::Recording, &[&run.file])?.private();
    let scratch = Scratch::new()?;
    let agent = Agent::for_tool(&[Event::VmStop], scratch.path(), "run.xml");
    let plan = Plan {
        request: None,
        methods: None,
        options: vec!["body-counter=none".into()],
        target: None,
        timeout: agent.step_time,
        threads: Threads::new(None),
    };

    run.dumps.agents.push(agent);
    run.config.sync = true;
    run.config.counts_by_body = true;
    let status = run.execute(&Reporter::ToUser)?;

    let not_written = || format!("{} is not written", path.display());
    let dump = Dump::open(&scratch.path().join("run.xml")).context("the run left no dump").with_context(not_written)?;
    output.write(without_counting(&dump, &plan).with_context(not_written)?)?;
    say(format_args!("recorded {} in {}", counted(dump.requests().count(), "body", "bodies"), path.display()));
    Ok(status)
}

fn without_counting(dump: &Dump, plan: &Plan) -> anyhow::Result<String> {
    accept::check(dump)?;
    ensure!(dump.requests().next().is_some(), "nothing ran for long enough to be compiled; try `--tier hot`");
    let revisions = accept::revisions(dump, plan)?;
    accept::checked_text(dump, &revisions, plan)
}
