//! Tells a body that misleads the collector from one that computes wrongly. The first changes no value, so no evaluator
//! sees it. Runs with other options for the collector do.

use super::search::Suspect;
use super::step::{Blame, Step};
use crate::trials::{RARE_COLLECTIONS, Trials};
use anyhow::Result;
use reprise_harness::child::{Setting, Symptom};
use reprise_jit::Request;

const DISTRUST: &str = "trust-barrier=false";

pub fn has_references(request: &Request) -> bool {
    request.units.iter().any(|unit| !unit.code.traced_registers().is_empty())
}

/// `barrier` is certain. `stack-map` is what remains if the run depends on collections and the code is right.
pub fn examine(trials: &Trials, suspect: &Suspect) -> Result<Option<Blame>> {
    let symptom_with = |options: &str| -> Result<Option<Symptom>> {
        let mut settings = suspect.limits.settings();
        settings.push(Setting::Options(options.into()));
        Ok(trials.announced(options, &settings)?.symptom)
    };
    if symptom_with(DISTRUST)?.is_none() {
        let evidence = format!("it is right with {DISTRUST}, so a young object is stored in an old one unnoticed");
        return Ok(Some(Blame::new(Step::Barrier, evidence)));
    }
    let Some(rare) = symptom_with(RARE_COLLECTIONS)? else {
        return Ok(Some(stack_map("it is right when collections are rare")));
    };
    // With `verify-heap` a stale reference faults, where otherwise it reads some other object. But it may just be slow.
    Ok(match symptom_with("verify-heap=true")? {
        None | Some(Symptom::Hang) => None,
        Some(verified) if verified.to_string() == rare.to_string() => None,
        Some(_) => Some(stack_map("how it goes wrong depends on the collector's options")),
    })
}

/// For a run that is known to be wrong with no trust in the barrier too.
pub fn stack_map(evidence: &str) -> Blame {
    let conclusion =
        format!("it is still wrong with {DISTRUST}, so a frame keeps a reference to an object that has moved");
    Blame { step: Step::StackMap, evidence: vec![evidence.into(), conclusion] }
}
