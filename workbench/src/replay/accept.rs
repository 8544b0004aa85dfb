//! Makes the code that this build compiles the recorded code. A file is changed in one step and as a whole, or not at all.

use super::plan::{Plan, Recompiled};
use anyhow::{Context, bail, ensure};
use reprise_dump::format::{Dump, Node, Original};
use reprise_dump::rerun::Outcome;
use reprise_dump::revision::{Revision, recorded_detail, revised_text};
use reprise_harness::output::{Kind, Output};
use reprise_jit::{Detail, code_hash};
use std::collections::BTreeSet;
use std::path::Path;

/// `dump` was read from `path`. Returns whether there was anything to change.
pub fn rewrite(path: &Path, dump: &Dump, plan: &Plan) -> anyhow::Result<bool> {
    check(dump)?;
    let revisions = revisions(dump, plan)?;
    if revisions.is_empty() {
        return Ok(false);
    }
    ensure!(path.is_file(), "it is no ordinary file");
    ensure!(!has_comment(&std::fs::read(path)?), "it has an XML comment, which would be lost");
    let output = Output::check(path, Kind::Edited, &[])?;
    output.write(checked_text(dump, &revisions, plan)?)?;
    Ok(true)
}

/// Fails for a dump that must stay as it is, whatever its replay gives.
pub fn check(dump: &Dump) -> anyhow::Result<()> {
    if let Some(problem) = &dump.torn {
        bail!("it is torn ({problem})");
    }
    ensure!(dump.is_recording(), "it is no recording of a whole run, but the dump of a crash or another event");
    ensure!(dump.root.get("version") != Some("1"), "it has version 1; record it again");
    for lost in dump.root.all("lost") {
        ensure!(!matches!(lost.get("item"), Some("request" | "methods")), "it has lost a request; record it again");
    }
    let mut ids = BTreeSet::new();
    for request in dump.requests() {
        ensure!(ids.insert(request.get("id")), "it is damaged: two requests have the same id");
    }
    for rerun in dump.root.all("recompilation") {
        ensure!(rerun.get("replay").is_none(), "its re-runs are live ones, which cannot be made again");
    }
    Ok(())
}

/// The empty comments that part a long text are the writer's own, and it makes them again.
fn has_comment(file: &[u8]) -> bool {
    let text = String::from_utf8_lossy(file);
    text.matches("<!--").count() > text.matches("<!---->").count()
}

/// One for each request of the plan that has changed. It fails if any of them cannot be accepted.
pub fn revisions(dump: &Dump, plan: &Plan) -> anyhow::Result<Vec<Revision>> {
    let mut revisions = Vec::new();
    let keep = |_: &&Node, revision: anyhow::Result<Option<Revision>>| {
        revisions.extend(revision?);
        Ok(())
    };
    plan.threads.for_each(&plan.requests(dump), |request| revision(dump, request, plan), keep)?;
    Ok(revisions)
}

fn revision(dump: &Dump, request: &Node, plan: &Plan) -> anyhow::Result<Option<Revision>> {
    let Some(recompiled) = plan.recompile(dump.compilation(request)?, recorded_detail(dump, request))? else {
        return Ok(None);
    };
    let Recompiled { compilation, recorded_options, replayed, .. } = recompiled;
    let id = compilation.id;
    let outcome = replayed.verdict.outcome;
    let has_code = matches!(outcome, Outcome::Identical | Outcome::Diverged | Outcome::Compiled);
    ensure!(has_code, "request {id} is {}", replayed.verdict);
    if let Original::Body { code, hash, .. } = &compilation.original {
        ensure!(code_hash(code) == *hash, "request {id} is damaged: its code does not have its hash");
    }
    let revision = Revision::new(dump, request, &recorded_options, &compilation, &replayed);
    let revision = revision.with_context(|| format!("request {id} has no body"))?;
    Ok(if revision.differs_from(dump, request) { Some(revision) } else { None })
}

/// The new file, once each revised request has replayed as `identical`.
pub fn checked_text(dump: &Dump, revisions: &[Revision], plan: &Plan) -> anyhow::Result<String> {
    let replay = |revision: &Revision| {
        let compilation = dump.compilation(revision.request())?;
        let verdict = plan.replay(&compilation, Detail::None)?.verdict;
        let id = compilation.id;
        ensure!(verdict.outcome == Outcome::Identical, "request {id} does not compile the same twice: {verdict}");
        Ok(())
    };
    plan.threads.for_each(revisions, replay, |_, checked| checked)?;
    Ok(revised_text(dump, revisions))
}
