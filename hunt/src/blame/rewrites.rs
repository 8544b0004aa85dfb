//! Asks the compiler in this process about a suspect request. The bug that is hunted may crash or hang this compiler
//! too, so each question is an attempt that survives that.

use crate::trials::boundary_above_zero;
use reprise_dump::{Failure, attempt, on_diagnostic_thread};
use reprise_ir::{BUILD, Graph, PASSES};
use reprise_jit::tuning::Options;
use reprise_jit::{Decision, NoTrace, Request, Snapshot};
use std::io;
use std::time::Duration;

/// Our own passes take a small part of this on the largest methods.
const PASSES_TIME: Duration = Duration::from_secs(10);

pub fn with_options(request: &Request, change: impl FnOnce(&mut Options)) -> Request {
    let mut options = Options::clone(&request.options);
    change(&mut options);
    Request { options: Snapshot::of(&options), ..request.clone() }
}

/// For a request whose IR has been verified once already, if it asks for that.
pub fn unverified(request: &Request) -> Request {
    with_options(request, |options| options.passes.verify = false)
}

/// The builder, and the passes that run for this request.
pub fn steps(request: &Request) -> Vec<&'static str> {
    let mut steps = vec![BUILD];
    steps.extend(PASSES.iter().map(|pass| pass.name).filter(|name| !request.options.left_out.contains(name)));
    steps
}

/// The IR that each request has after one of its [`steps`].
pub fn graphs_after(step: &str, requests: &[Request]) -> Vec<Graph> {
    let mut graphs = Vec::new();
    for request in requests {
        let later = steps(request).into_iter().skip_while(|&name| name != step).skip(1);
        let cut_short = with_options(request, |options| options.left_out.extend(later));
        graphs.push(reprise_jit::preview(&cut_short, &mut NoTrace).graph);
    }
    graphs
}

/// What the passes decide for `request` when its options are changed, or how they fail.
fn decide(request: &Request, change: impl FnOnce(&mut Options)) -> io::Result<Result<Vec<Decision>, Failure>> {
    let request = with_options(request, change);
    on_diagnostic_thread(|| attempt(PASSES_TIME, || reprise_jit::decisions(&request)))
}

/// How many rewrites the passes make, unless they fail.
pub fn count(request: &Request) -> io::Result<Option<u32>> {
    let Ok(decisions) = decide(request, |_| {})? else { return Ok(None) };
    Ok(Some(decisions.iter().filter_map(|decision| decision.number).max().unwrap_or(0)))
}

/// The rewrites that are made under the request's own limit, in order.
pub fn made(request: &Request) -> io::Result<Vec<Decision>> {
    if let Ok(mut decisions) = decide(request, |_| {})? {
        decisions.retain(|decision| decision.number.is_some());
        return Ok(decisions);
    }
    // The last rewrite is fatal. Under a limit of one less, it is the first that the limit forbids.
    let limit = request.options.passes.transform_limit;
    let Some(one_less) = limit.checked_sub(1) else { return Ok(Vec::new()) };
    let decisions = decide(request, |options| options.passes.transform_limit = one_less)?.unwrap_or_default();
    let mut made = Vec::new();
    for decision in decisions {
        if decision.number.is_some() {
            made.push(decision);
        } else if decision.option == "transform-limit" {
            made.push(Decision { number: Some(limit), ..decision });
            break;
        }
    }
    Ok(made)
}

/// How the passes fail when the IR is verified after each, if they do. Running out of time proves nothing here.
pub fn verify(request: &Request) -> io::Result<Option<Failure>> {
    let failure = decide(request, |options| options.passes.verify = true)?.err();
    Ok(failure.filter(|failure| !failure.is_hang()))
}

/// The rewrite from which on [`verify`] fails, unless it does with none. It must fail for the request as it is.
pub fn first_invalid(request: &Request) -> anyhow::Result<Option<Decision>> {
    let up_to = |limit: u32| {
        with_options(request, |options| {
            options.passes.verify = true;
            options.passes.transform_limit = limit.min(options.passes.transform_limit);
        })
    };
    if verify(&up_to(0))?.is_some() {
        return Ok(None);
    }
    let limit = boundary_above_zero(|limit| Ok(verify(&up_to(limit))?.is_some()))?;
    Ok(made(&up_to(limit))?.pop())
}
