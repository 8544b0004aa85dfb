//! Whatever is overwritten in the VM's metadata, a crash must end, and so must `vm dump --core`, without a panic.

use crate::dumps::Contents;
use crate::findings::{Findings, Verdict};
use crate::metadata::{self, Metadata};
use crate::run::Run;
use anyhow::{Context, Result};
use nix::sys::signal::Signal;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Instant;

const MOST_PLACES: usize = 16;
const MOST_BYTES_IN_A_PLACE: u64 = 8;

pub fn disturb(run: &mut Run, random: &mut fastrand::Rng, findings: &mut Findings) -> Result<Verdict> {
    if let Some(why) = run.stop()? {
        return Ok(Verdict::Missed(why));
    }
    let memory = File::options().read(true).write(true).open(format!("/proc/{}/mem", run.pid()))?;
    let Some(metadata) = metadata::find(run.pid(), &memory)? else {
        return Ok(Verdict::Missed("the VM was starting or ending"));
    };
    for _ in 0..random.usize(1..=MOST_PLACES) {
        findings.count("places overwritten", overwrite(&memory, &metadata, random)?);
    }
    run.strike(metadata.threads[random.usize(..metadata.threads.len())], Signal::SIGSEGV)?;
    let sent = Instant::now();
    let Some(status) = run.wait()? else { return Ok(Verdict::Failed("the VM hangs".into())) };
    if status.success() {
        return Ok(Verdict::Missed("the main thread exited before the other ran again"));
    }
    findings.time("from the signal to death", sent.elapsed());
    findings.count("dumps by the agent", state(run.files("jitdump")?.pop()));

    let core = run.files("core")?.pop().context("the kernel wrote no core into the run's folder")?;
    let dump = run.folder().join("from-core.xml");
    let started = Instant::now();
    let mut reader =
        Run::start(&["dump".as_ref(), "--core".as_ref(), core.as_os_str(), "-o".as_ref(), dump.as_os_str()])?;
    let Some(status) = reader.wait()? else { return Ok(Verdict::Failed("`vm dump --core` hangs".into())) };
    findings.time("`vm dump --core`", started.elapsed());
    let messages = reader.messages()?;
    // Other lines may quote a panic of the dead VM's, or whatever bytes a damaged name leads to.
    let has_panicked = messages.lines().any(|line| line.starts_with("error:") && line.contains("panicked"));
    if !matches!(status.code(), Some(0 | 1)) || has_panicked {
        return Ok(Verdict::Failed(format!("`vm dump --core` ends with {status}: {}", messages.trim())));
    }
    findings.count("dumps from the core", state(run.files("from-core")?.pop()));
    // The writer survives a step that panics, faults or hangs, but none should.
    let losses = Contents::of(&dump).map(|contents| contents.losses).unwrap_or_default();
    match losses.iter().find(|loss| [": panic", ": SIG", ": hang"].iter().any(|sign| loss.contains(sign))) {
        Some(loss) => Ok(Verdict::Failed(format!("`vm dump --core` lost its {loss}"))),
        None => Ok(Verdict::Passed),
    }
}

/// Returns the kind of place.
fn overwrite(memory: &File, metadata: &Metadata, random: &mut fastrand::Rng) -> Result<&'static str> {
    let (kind, spans) = &metadata.kinds[random.usize(..metadata.kinds.len())];
    let span = spans[random.usize(..spans.len())];
    let offset = random.u64(..span.len);
    let mut bytes = vec![0; random.u64(1..=MOST_BYTES_IN_A_PLACE).min(span.len - offset) as usize];
    random.fill(&mut bytes);
    memory.write_all_at(&bytes, span.start + offset)?;
    Ok(kind)
}

fn state(dump: Option<PathBuf>) -> &'static str {
    match dump.map(|dump| Contents::of(&dump)) {
        None => "none",
        Some(Err(_)) => "torn",
        Some(Ok(contents)) if contents.check("not-reproduced").is_ok() => "whole",
        Some(Ok(_)) => "whole, and says that something is lost or differs",
    }
}
