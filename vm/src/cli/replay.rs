//! `vm replay`

use super::{Outcome, status};
use crate::engine::TextTrace;
use anyhow::Context;
use reprise_dump::format::Dump;
use reprise_dump::rerun::{self, rerun};
use reprise_dump::say;
use reprise_jit::{Detail, Target};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Replay {
    dump: PathBuf,
    /// Re-run only the request with this id
    #[arg(long, value_name = "ID")]
    request: Option<usize>,
    /// Print the passes, whatever the dump holds of them
    #[arg(long, value_name = "DETAIL", num_args = 0..=1, require_equals = true, default_missing_value = "full")]
    trace: Option<Detail>,
    /// The time limit for each compilation
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    timeout: u32,
}

impl Replay {
    pub fn execute(self) -> Outcome {
        let dump = Dump::open(&self.dump).with_context(|| self.dump.display().to_string())?;
        if let Some(problem) = &dump.torn {
            say(format_args!("this dump is torn ({problem}); replaying what is there"));
        }
        for (what, ours) in [("build", reprise_jit::build()), ("cpu", Target::host().features().into())] {
            if let Some(theirs) = dump.vm(what).filter(|&theirs| theirs != ours) {
                writeln!(std::io::stdout(), "the dump is from another {what}: {theirs} (here: {ours})")?;
            }
        }
        let outcomes = reprise_dump::on_diagnostic_thread(|| -> anyhow::Result<Vec<rerun::Outcome>> {
            let mut outcomes = Vec::new();
            for node in dump.requests() {
                let compilation = dump.compilation(node)?;
                if self.request.is_none_or(|id| id == compilation.id) {
                    let mut trace =
                        TextTrace::new(&compilation.request, self.trace.unwrap_or(Detail::None), std::io::stdout());
                    let verdict = rerun(
                        &compilation.request,
                        &compilation.original,
                        &mut trace,
                        Duration::from_secs(self.timeout.into()),
                        || {},
                    );
                    writeln!(std::io::stdout(), "request {}: {compilation}: {verdict}", compilation.id)?;
                    outcomes.push(verdict.outcome);
                }
            }
            Ok(outcomes)
        })??;
        writeln!(std::io::stdout(), "replayed {}: {}", outcomes.len(), rerun::Outcome::tally(&outcomes))?;
        Ok(if outcomes.iter().all(|outcome| outcome.is_faithful()) { 0 } else { status::FAILED })
    }
}
