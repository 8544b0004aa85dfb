//! Reports how a run went, to its user or to the tool that started it.

use anyhow::Context;
use reprise_abi::Trap;
use reprise_harness::child::{Channel, Conclusion, Report};
use reprise_harness::error::{Exit, status_for};
use reprise_stack::Catalog;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

pub enum Reporter {
    /// The VM speaks on standard error.
    ToUser,
    /// The VM speaks through a channel, and the standard streams are the program's alone.
    ToTool(Channel),
}

impl Reporter {
    /// The tool that listens in `folder`, if there is one.
    pub fn new(folder: Option<&Path>) -> anyhow::Result<Reporter> {
        let Some(folder) = folder else { return Ok(Reporter::ToUser) };
        let channel = Channel::connect(folder).with_context(|| format!("cannot report to {}", folder.display()))?;
        Ok(Reporter::ToTool(channel))
    }

    /// A tool finds the trap in its report instead.
    pub(super) fn show_trap(&self, trace: &str) {
        if let Reporter::ToUser = self {
            let _ = writeln!(std::io::stderr(), "vm: {trace}");
        }
    }

    /// When the stack or the heap becomes full depends on the tier, and so does what the program has done by then.
    pub(super) fn wants_state_after(&self, trap: &str) -> bool {
        let is_a_limit = [Trap::StackExhausted, Trap::OutOfMemory].iter().any(|limit| limit.to_string() == trap);
        matches!(self, Reporter::ToTool(_)) && !is_a_limit
    }

    pub(super) fn report(
        &self,
        conclusion: Conclusion,
        stats: &impl Serialize,
        computing: Duration,
    ) -> anyhow::Result<()> {
        let Reporter::ToTool(channel) = self else { return Ok(()) };
        let stats = serde_json::from_value(serde_json::to_value(stats)?)?;
        channel.send(&Report { conclusion, stats, computing }).context("cannot write the report")
    }

    /// Bodies do not keep their decisions. But a compilation is a pure function, so the passes can make them again.
    pub(super) fn report_rewrites(&self, catalog: &Catalog) -> anyhow::Result<()> {
        let Reporter::ToTool(channel) = self else { return Ok(()) };
        let mut by_pass = BTreeMap::new();
        for (_, installed) in catalog.bodies() {
            for decision in reprise_jit::decisions(&installed.request) {
                *by_pass.entry(decision.pass).or_default() += u64::from(decision.number.is_some());
            }
        }
        channel.send_rewrites(&by_pass).context("cannot write the report")
    }

    /// Tells a tool of an error. For a user it is passed on, to be printed like any other.
    pub fn refuse(&self, error: anyhow::Error) -> Exit {
        let Reporter::ToTool(channel) = self else { return Err(error) };
        let status = status_for(&error);
        let conclusion = Conclusion::Refused { message: format!("{error:#}"), status };
        channel.send(&Report { conclusion, stats: BTreeMap::new(), computing: Duration::ZERO }).context(error)?;
        Ok(status)
    }
}
