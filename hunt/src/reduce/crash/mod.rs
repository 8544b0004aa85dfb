//! Shrinks a crash of the compiler. A compilation depends on its request alone, so each `trial` is one call of the
//! compiler, in this process.
//!
//! `test` turns what is left into a program that leads a real VM to the same compilation.

mod test;
mod trial;

use super::finding::Finding;
use super::output;
use crate::blame;
use crate::edit::TestCase;
use crate::shrink::shrink;
use crate::trials::Progress;
use anyhow::{Context, bail, ensure};
use reprise_bytecode::printable;
use reprise_dump::format::{Compilation, Node, Original, VERSION, options_node};
use reprise_dump::on_diagnostic_thread;
use reprise_harness::child::Launcher;
use reprise_harness::error::{Exit, status};
use reprise_harness::output::Kind;
use reprise_jit::tuning::Options;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;
use trial::{Crash, instructions};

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
    crash: Crash,
    clif: Option<String>,
    test: test::Test,
}

impl Reduce<'_> {
    pub fn execute(&self) -> Exit {
        let output = output::check(&self.output, &self.dump)?;
        let crashed = self.crashed_compilation().with_context(|| self.dump.display().to_string())?;
        let Reduced { crash, clif, test } = reduce(&crashed, self.launcher, Progress::new(self.timeout, false))?;

        output.write(&test.text)?;
        let mut out = std::io::stdout().lock();
        match &clif {
            Some(clif) => {
                writeln!(out, "wrote {}, for Cranelift", output.write_beside("clif", Kind::Clif, clif)?.display())?
            }
            None => writeln!(out, "there is no CLIF: the compiler crashes before it has made any")?,
        }
        let before = instructions(&crashed.request);
        let after = instructions(&crash.request);
        let summary = format!("{}: {before} instructions down to {after}", self.output.display());
        if test.crashes {
            writeln!(out, "wrote {summary}, and still {}", crash.failure)?;
            return Ok(0);
        }
        let dump = output.write_beside("xml", Kind::ReducedDump, &dump_of(&crash).to_string())?;
        writeln!(out, "wrote {}, from which `vm replay` reproduces the crash", dump.display())?;
        writeln!(out, "wrote {summary}, but it is not a test: {}", test::obstacle(&crash.request))?;
        Ok(status::FAILED)
    }

    fn crashed_compilation(&self) -> anyhow::Result<Compilation> {
        let dump = reprise_workbench::dump::open(&self.dump, reprise_jit::Detail::None)?;
        let Some(node) = dump.requests().find(|request| request.child("crash").is_some()) else {
            bail!(
                "this dump holds no crash of the compiler; for code that crashes or goes wrong, give `vm reduce` the program, or use `vm bisect`"
            );
        };
        Ok(dump.compilation(node)?)
    }
}

/// For a crash that a run of the user's has met.
pub fn finding(crashed: &Compilation, launcher: &dyn Launcher, progress: Progress) -> anyhow::Result<Finding> {
    let Reduced { crash: Crash { request, failure }, clif, test } = reduce(crashed, launcher, progress)?;
    ensure!(test.crashes, "the compiler crashes ({failure}), but {}", test::obstacle(&request));
    Ok(Finding {
        test: test.text,
        instructions: instructions(&request),
        method: printable(&request.name()),
        step: blame::of_failure(&request, Some(&failure))?.expect("there is a crash").step,
        verdict: format!("symptom:    the compiler crashes: {}\n", printable(&failure.to_string())),
        clif,
    })
}

fn reduce(crashed: &Compilation, launcher: &dyn Launcher, progress: Progress) -> anyhow::Result<Reduced> {
    let Original::Crash(original) = &crashed.original else {
        bail!("this dump is damaged: request {} both crashed and did not", crashed.id)
    };
    on_diagnostic_thread(|| {
        let mut crash = Crash::reproduce(crashed, original)?;
        let size = instructions(&crashed.request);
        progress.say(format_args!("reproduced {}: {crashed}, {size} instructions", crash.failure));
        let case = shrink(TestCase::of_request(&crashed.request), &mut crash, progress)?;
        Ok(Reduced { clif: crash.export_clif(), test: test::write(case, &crash, launcher)?, crash })
    })?
}

/// A dump that holds only the reduced request.
fn dump_of(Crash { request, failure }: &Crash) -> Node {
    let defaults = Options::default();
    let crashed = Compilation { id: 1, request: request.clone(), original: Original::Crash(failure.clone()) };
    let children = [options_node("defaults", &defaults, None), crashed.to_node(&defaults), Node::new("end")];
    Node::new("jitDump").with("version", VERSION).children(children)
}
