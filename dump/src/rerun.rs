//! Runs a compilation again, and judges whether it did the same.

use crate::crash::attempt::attempt;
use crate::crash::diagnostic::on_diagnostic_thread;
use crate::failure::Failure;
use crate::format::{Compilation, Node, Original};
use reprise_jit::{Body, Decision, Detail, Profile, Request, Stage, Trace, code_hash};
use std::fmt;
use std::time::Duration;
use strum::IntoEnumIterator;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    Identical,
    CrashReproduced,
    /// The original had not ended, or was for another CPU, so there is nothing to compare.
    Compiled,
    Diverged,
    NotReproduced,
    DifferentFailure,
    Timeout,
    /// It needed a callee that the request does not have.
    Incomplete,
}

pub struct Verdict {
    pub outcome: Outcome,
    pub detail: Option<String>,
    /// What the re-run made, if it came to an end.
    pub body: Option<Body>,
    /// How it crashed or hung, if it did.
    pub failure: Option<Failure>,
}

/// Compiles `request` within `limit`, after running `first`. Only a diagnostic thread may call this: see
/// [`crate::on_diagnostic_thread`]. The code is compared and never run.
pub fn rerun(
    request: &Request,
    original: &Original,
    trace: &mut dyn Trace,
    limit: Duration,
    first: impl FnOnce(),
) -> Verdict {
    let result = attempt(limit, || {
        first();
        reprise_jit::compile(request, trace)
    });
    match result {
        Err(failure) => {
            let verdict = judge_failure(&failure, original);
            Verdict { failure: Some(failure), ..verdict }
        }
        Ok(Err(refusal)) => Outcome::DifferentFailure.because(refusal),
        Ok(Ok(body)) => {
            let verdict = judge_body(request, &body, original);
            Verdict { body: Some(body), ..verdict }
        }
    }
}

fn judge_failure(failure: &Failure, original: &Original) -> Verdict {
    if failure.is_hang() {
        return Outcome::Timeout.because(failure);
    }
    match original {
        Original::Crash(first) if failure.is_like(first) => Outcome::CrashReproduced.because(failure),
        Original::Crash(first) => {
            Outcome::DifferentFailure.because(format_args!("{failure}, where the original was {first}"))
        }
        Original::Body { .. } | Original::Unfinished(_) => Outcome::DifferentFailure.because(failure),
    }
}

fn judge_body(request: &Request, body: &Body, original: &Original) -> Verdict {
    if !body.unrecorded.is_empty() {
        return incomplete(request, body);
    }
    match original {
        Original::Crash(_) => Outcome::NotReproduced.because("it compiled"),
        Original::Unfinished(phase) => Outcome::Compiled.because(format_args!("the original was still in {phase}")),
        Original::Body { code, hash, maps_hash, .. } => compare(body, code, *hash, *maps_hash),
    }
}

/// A re-run in a process that is not crashing, and the passes that it showed before it ended.
pub struct Replayed {
    pub verdict: Verdict,
    pub passes: Vec<(Stage, String)>,
    pub profiles: Vec<Profile>,
    pub decisions: Vec<Decision>,
}

/// Does [`rerun`] on a diagnostic thread of its own. Any number of threads may call this at once.
pub fn replay(compilation: &Compilation, detail: Detail, limit: Duration) -> std::io::Result<Replayed> {
    let mut trace = Recorder { detail, passes: Vec::new(), profiles: Vec::new(), decisions: Vec::new() };
    let Compilation { request, original, .. } = compilation;
    let verdict = on_diagnostic_thread(|| rerun(request, original, &mut trace, limit, || {}))?;
    Ok(Replayed { verdict, passes: trace.passes, profiles: trace.profiles, decisions: trace.decisions })
}

struct Recorder {
    detail: Detail,
    passes: Vec<(Stage, String)>,
    profiles: Vec<Profile>,
    decisions: Vec<Decision>,
}

impl Trace for Recorder {
    fn wants(&self, pass: Stage) -> bool {
        self.detail.shows(pass)
    }

    fn record(&mut self, pass: Stage, text: &dyn fmt::Display) {
        self.passes.push((pass, text.to_string()));
    }

    fn record_profiles(&mut self, profiles: &[Profile]) {
        self.profiles = profiles.to_vec();
    }

    fn wants_decisions(&self) -> bool {
        true
    }

    fn record_decisions(&mut self, decisions: &[Decision]) {
        self.decisions = decisions.to_vec();
    }
}

fn incomplete(request: &Request, body: &Body) -> Verdict {
    let first = request.referenced_method(body.unrecorded[0].reference()).expect("the request declares its callees");
    let name = reprise_bytecode::printable(&request.declarations.display_name(first));
    let callees = match body.unrecorded.len() {
        1 => name,
        count => format!("{name} or {} more", count - 1),
    };
    Outcome::Incomplete.because(format_args!(
        "the dump has no code for {callees}, which these options might inline; record with `-O record-depth={}`",
        request.options.passes.inline_depth
    ))
}

fn compare(body: &Body, installed: &[u8], hash_when_compiled: u128, maps_hash: u64) -> Verdict {
    let new = &body.code;
    let same = new.iter().zip(installed).take_while(|(new, old)| new == old).count();
    if code_hash(installed) != hash_when_compiled {
        Outcome::Diverged.because(format_args!("the installed code no longer has its hash; {same} bytes agree"))
    } else if new != installed {
        Outcome::Diverged.because(format_args!(
            "{} bytes against {}, first differing at {same:#x}",
            new.len(),
            installed.len()
        ))
    } else if body.stack_maps.hash() != maps_hash {
        Outcome::Diverged.because("the code is the same, but the stack maps differ")
    } else {
        Verdict { outcome: Outcome::Identical, detail: None, body: None, failure: None }
    }
}

impl Outcome {
    /// Whether the re-run did what the original did, as far as that is known.
    pub fn is_faithful(self) -> bool {
        matches!(self, Outcome::Identical | Outcome::CrashReproduced | Outcome::Compiled)
    }

    pub(crate) fn because(self, detail: impl fmt::Display) -> Verdict {
        Verdict { outcome: self, detail: Some(detail.to_string()), body: None, failure: None }
    }

    /// `12 identical, 1 diverged`
    pub fn tally(outcomes: &[Outcome]) -> String {
        let mut parts = Vec::new();
        for outcome in Outcome::iter() {
            let count = outcomes.iter().filter(|&&other| other == outcome).count();
            if count > 0 {
                parts.push(format!("{count} {outcome}"));
            }
        }
        parts.join(", ")
    }
}

impl Verdict {
    pub(crate) fn to_node(&self) -> Node {
        let hash = self.body.as_ref().map(|body| format!("{:032x}", code_hash(&body.code)));
        Node::new("result").with("is", self.outcome).with_some("hash", hash).with_some("detail", self.detail.as_ref())
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.outcome)?;
        if let Some(detail) = &self.detail {
            write!(f, " ({detail})")?;
        }
        Ok(())
    }
}
