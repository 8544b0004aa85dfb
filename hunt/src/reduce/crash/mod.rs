//! Shrinks a crash of the compiler. A compilation depends on its request alone, so each `trial` is one call of the
//! compiler, in this process.
//!
//! `sketch` is a request that can be edited, `shrink` searches through the edits, and `case` turns what is left into a
//! program that leads a real VM to the same compilation.

mod case;
mod shrink;
mod sketch;
mod trial;

use super::finding::Finding;
use super::output;
use super::progress::Progress;
use anyhow::{Context, bail, ensure};
use reprise_bytecode::printable;
use reprise_dump::Failure;
use reprise_dump::format::{Compilation, Node, Original, VERSION, options_node, request_node};
use reprise_harness::child::Launcher;
use reprise_harness::error::{Exit, status};
use reprise_harness::output::Kind;
use reprise_jit::tuning::Options;
use reprise_jit::{Phase, Request};
use sketch::Sketch;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;
use trial::{compile, instructions, same_way};

pub struct Reduce<'a> {
    pub dump: PathBuf,
    /// The test to write. Other files go beside it.
    pub output: PathBuf,
    /// After this the search ends with what it has.
    pub timeout: Duration,
    pub launcher: &'a dyn Launcher,
}

/// What the search leaves.
struct Reduced {
    request: Request,
    failure: Failure,
    clif: Option<String>,
}

impl Reduce<'_> {
    pub fn execute(&self) -> Exit {
        let output = output::check(&self.output, &self.dump)?;
        let (crashed, failure) = self.crashed_compilation().with_context(|| self.dump.display().to_string())?;
        let progress = Progress::new(self.timeout, false);
        let reduced = reprise_dump::on_diagnostic_thread(|| reduce(&crashed, &failure, progress))??;
        let case = case::write(&reduced.request, &reduced.failure, self.launcher)?;

        output.write(&case.text)?;
        let mut out = std::io::stdout().lock();
        match &reduced.clif {
            Some(clif) => {
                writeln!(out, "wrote {}, for Cranelift", output.write_beside("clif", Kind::Clif, clif)?.display())?
            }
            None => writeln!(out, "there is no CLIF: the compiler crashes before it has made any")?,
        }
        let before = instructions(&crashed.request);
        let after = instructions(&reduced.request);
        let summary = format!("{}: {before} instructions down to {after}", self.output.display());
        if case.is_a_test {
            writeln!(out, "wrote {summary}, and still {}", reduced.failure)?;
            return Ok(0);
        }
        let dump = output.write_beside("xml", Kind::ReducedDump, &dump_of(&reduced).to_string())?;
        writeln!(out, "wrote {}, from which `vm replay` reproduces the crash", dump.display())?;
        writeln!(out, "wrote {summary}, but it is not a test: {}", case::obstacle(&reduced.request))?;
        Ok(status::FAILED)
    }

    fn crashed_compilation(&self) -> anyhow::Result<(Compilation, Failure)> {
        let dump = reprise_workbench::dump::open(&self.dump, reprise_jit::Detail::None)?;
        let Some(node) = dump.requests().find(|request| request.child("crash").is_some()) else {
            bail!(
                "this dump holds no crash of the compiler; for code that crashes or goes wrong, give `vm reduce` the program, or use `vm bisect`"
            );
        };
        let compilation = dump.compilation(node)?;
        match compilation.original.clone() {
            Original::Crash(failure) => Ok((compilation, failure)),
            Original::Body { .. } | Original::Unfinished(_) => {
                bail!("this dump is damaged: request {} both crashed and did not", compilation.id)
            }
        }
    }
}

/// For a crash that a run of the user's has met.
pub fn finding(crashed: &Compilation, launcher: &dyn Launcher, progress: Progress) -> anyhow::Result<Finding> {
    let Original::Crash(failure) = &crashed.original else { bail!("{crashed} has not crashed") };
    let reduced = reprise_dump::on_diagnostic_thread(|| reduce(crashed, failure, progress))??;
    let Reduced { request, failure, clif } = reduced;
    let case = case::write(&request, &failure, launcher)?;
    ensure!(case.is_a_test, "the compiler crashes ({failure}), but {}", case::obstacle(&request));
    // Invalid IR may crash only a later step.
    let culprit = crate::bisect::verify(&request)?.unwrap_or(failure.clone());
    Ok(Finding {
        test: case.text,
        instructions: instructions(&request),
        method: printable(&request.name()),
        step: culprit.phase.unwrap_or(Phase::Ilgen).name().into(),
        mnemonic: None,
        verdict: format!("symptom:    the compiler crashes: {}\n", printable(&failure.to_string())),
        clif,
    })
}

/// Runs on the diagnostic thread.
fn reduce(crashed: &Compilation, original: &Failure, progress: Progress) -> anyhow::Result<Reduced> {
    // The new failure knows its faulting instruction, which the dump's does not.
    let failure = match compile(&crashed.request, original) {
        Some(failure) if same_way(&failure, original) => failure,
        Some(other) => bail!("this build fails in another way on {crashed}: {other}, where the dump has {original}"),
        None => bail!("this build compiles {crashed} without the dump's {original}, so there is nothing to reduce"),
    };
    progress.say(format_args!("reproduced {failure}: {crashed}, {} instructions", instructions(&crashed.request)));
    let fails = |request: &Request| compile(request, &failure).is_some_and(|new| same_way(&new, &failure));
    let request = shrink::shrink(Sketch::new(&crashed.request), fails, progress).request()?;
    let clif = trial::export_clif(&request, &failure);
    // A panic's message should have the numbers of the reduced code.
    let failure = match compile(&request, &failure) {
        Some(last) if same_way(&last, &failure) => last,
        _ => failure,
    };
    Ok(Reduced { request, failure, clif })
}

/// A dump that holds only the reduced request.
fn dump_of(Reduced { request, failure, .. }: &Reduced) -> Node {
    let defaults = Options::default();
    let crash = Node::new("crash")
        .with_some("phase", failure.phase)
        .with("signal", failure.signal)
        .with("cause", &failure.cause);
    let request = request_node(request, &defaults).with("id", 1).children([crash]);
    let children = [options_node("defaults", &defaults, None), request, Node::new("end")];
    Node::new("jitDump").with("version", VERSION).children(children)
}
