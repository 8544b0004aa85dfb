//! Any fatal signal, on any thread, must end in a whole dump and death by that signal.

use crate::dumps::Contents;
use crate::findings::{Findings, Verdict};
use crate::run::Run;
use anyhow::Result;
use reprise_stack::root::FATAL_SIGNALS;
use std::os::unix::process::ExitStatusExt;
use std::time::Instant;

pub fn disturb(run: &mut Run, random: &mut fastrand::Rng, findings: &mut Findings) -> Result<Verdict> {
    if let Some(why) = run.stop()? {
        return Ok(Verdict::Missed(why));
    }
    let threads = run.threads()?;
    let thread = threads[random.usize(..threads.len())];
    let signal = FATAL_SIGNALS[random.usize(..FATAL_SIGNALS.len())];
    run.strike(thread, signal)?;
    let sent = Instant::now();
    let Some(status) = run.wait()? else { return Ok(Verdict::Failed("hang".into())) };
    findings.time("from the signal to death", sent.elapsed());

    let dumps = run.files("jitdump")?;
    // The main thread has no such excuse: it takes its signal before its next instruction.
    if status.success() && dumps.is_empty() && thread != run.pid().as_raw() {
        return Ok(Verdict::Missed("the main thread exited before the other ran again"));
    }
    findings.count("signals", signal.as_str());
    if status.signal() != Some(signal as i32) || dumps.len() != 1 {
        return Ok(Verdict::Failed(format!("{status} after {signal}, with {} dumps", dumps.len())));
    }
    let checked = Contents::of(&dumps[0]).and_then(|contents| {
        contents.count(findings);
        contents.check("not-reproduced")
    });
    Ok(checked.into())
}
