//! Checks the guards of a run's bodies, also those that have never failed, and names the step that has spoilt one.

use super::rewrites::{graphs_after, steps, unverified};
use crate::evaluate::{Bits, Checked, compare_frame_states, on_deep_stack};
use anyhow::{Context, bail};
use reprise_bytecode::{MethodId, Program};
use reprise_jit::{NoTrace, Request};
use reprise_stack::Catalog;
use serde::{Deserialize, Serialize};
use std::fmt;

/// About so many instructions of a run are checked.
const FUEL: u64 = 20_000;

#[derive(Serialize, Deserialize)]
pub struct WrongGuard {
    pub step: String,
    problem: String,
}

impl fmt::Display for WrongGuard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, after step {}", self.problem, self.step)
    }
}

/// For `vm run --check-guards`, when the run has ended.
pub fn check_guards(program: &Program, catalog: &Catalog) -> anyhow::Result<()> {
    let entry = program.entry().filter(|&entry| program.declarations().signature(entry).params.is_empty());
    let entry = entry.context("--check-guards needs a program whose `main` takes no arguments")?;
    match compare_guards(program, catalog, &[(entry, Vec::new())])? {
        Ok(_) => Ok(()),
        Err(wrong) => bail!("{wrong}"),
    }
}

/// The run has made these `calls`, and has left its bodies in the catalog. Gives how many states were compared.
pub fn compare_guards(
    program: &Program,
    catalog: &Catalog,
    calls: &[(MethodId, Vec<Bits>)],
) -> anyhow::Result<Result<u64, WrongGuard>> {
    // An evaluation has one body for each way into a method, so those that replaced others come in later rounds.
    let mut rounds: Vec<Vec<Request>> = Vec::new();
    for (_, installed) in catalog.bodies().filter(|(_, installed)| !installed.body.exits.is_empty()) {
        let request = unverified(&installed.request);
        match rounds.iter_mut().find(|round| !has_body_like(round, &request)) {
            Some(round) => round.push(request),
            None => rounds.push(vec![request]),
        }
    }
    if rounds.is_empty() {
        return Ok(Ok(0));
    }
    let fuel = FUEL / rounds.len() as u64;
    on_deep_stack(|| Ok(rounds.iter().map(|requests| compare(program, requests, calls, fuel)).sum()))
}

fn has_body_like(requests: &[Request], like: &Request) -> bool {
    requests.iter().any(|request| request.root().method == like.root().method && request.osr == like.osr)
}

fn compare(
    program: &Program,
    requests: &[Request],
    calls: &[(MethodId, Vec<Bits>)],
    fuel: u64,
) -> Result<u64, WrongGuard> {
    let finished = Vec::from_iter(requests.iter().map(|request| reprise_jit::preview(request, &mut NoTrace).graph));
    let in_the_end = match compare_frame_states(program, &finished, Checked::Guards, calls, fuel) {
        Ok(compared) => return Ok(compared),
        Err(problem) => problem,
    };

    // A callee gets a body of its own here too. What is wrong with that is not the inliner's fault.
    let mut all = requests.to_vec();
    for request in requests {
        for callee in &request.units[1..] {
            let alone = Request { units: vec![callee.clone()], osr: None, ..request.clone() };
            if !has_body_like(&all, &alone) {
                all.push(alone);
            }
        }
    }
    let steps = steps(&requests[0]);
    for step in &steps {
        if let Err(problem) = compare_frame_states(program, &graphs_after(step, &all), Checked::AllStates, calls, fuel)
        {
            return Err(WrongGuard { step: step.to_string(), problem });
        }
    }
    Err(WrongGuard { step: steps[steps.len() - 1].into(), problem: in_the_end })
}
