//! `vm dump --pid` must give a whole dump, and change nothing for the program, even if it is killed.

use crate::dumps::Contents;
use crate::findings::{Findings, Verdict};
use crate::run::Run;
use crate::subjects::Subject;
use anyhow::{Context, Result, ensure};
use std::time::Duration;

/// `vm dump` takes about this long to come to the end of the pause.
const KILLED_WITHIN: Duration = Duration::from_millis(6);

pub fn disturb(
    run: &mut Run,
    subject: &Subject,
    random: &mut fastrand::Rng,
    findings: &mut Findings,
) -> Result<Verdict> {
    let pid = run.pid().to_string();
    let line = ["dump", "--pid", &pid, "-o", &run.folder().join("look.xml").to_string_lossy()].map(String::from);
    let killed = Run::start(&line[..3])?;
    std::thread::sleep(KILLED_WITHIN.mul_f64(random.f64()));
    drop(killed);

    let mut looker = Run::start(&line)?;
    let Some(looked) = looker.wait()? else { return Ok(Verdict::Failed("`vm dump` hangs".into())) };
    let Some(status) = run.wait()? else { return Ok(Verdict::Failed("the program hangs".into())) };
    if !status.success() || run.output()? != subject.output {
        return Ok(Verdict::Failed(format!("the program's output or status ({status}) has changed")));
    }
    let messages = looker.messages()?;
    if messages.contains("it ended before it could be copied") {
        return Ok(Verdict::Missed("the program had ended"));
    }
    if messages.contains("runs no program at the moment") {
        return Ok(Verdict::Missed("the VM was starting or ending"));
    }
    let mut check = || {
        ensure!(looked.success(), "`vm dump` says: {}", messages.trim());
        findings.time("pause", pause(&messages).context("`vm dump` does not tell its pause")?);
        let contents = Contents::of(&run.folder().join("look.xml"))?;
        contents.count(findings);
        contents.check("compiled")
    };
    Ok(check().into())
}

fn pause(messages: &str) -> Option<Duration> {
    let (_, rest) = messages.split_once("stood still for ")?;
    let (milliseconds, _) = rest.split_once(" ms")?;
    Some(Duration::from_secs_f64(milliseconds.parse::<f64>().ok()? / 1e3))
}
