//! Runs each part of a dump as an attempt of its own, so that a part that crashes or hangs is all that is lost.

use super::Report;
use crate::agent::{self, DumpStep};
use crate::crash::attempt::attempt;
use crate::crash::incident;
use crate::format::Node;
use crate::{Catalog, Failure};
use reprise_bytecode::MethodId;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// What stands in a dump for a part that could not be made.
pub fn lost(item: &str, failure: &Failure) -> Node {
    Node::new("lost").with("item", item).with("reason", failure)
}

impl Report<'_> {
    /// A dump that is no crash's gives way to one that is.
    pub(super) fn gives_way(&self) -> bool {
        !self.fatal && incident::is_crashing()
    }

    pub(super) fn time_left(&self) -> Option<Duration> {
        self.deadline.checked_duration_since(Instant::now()).filter(|_| !self.gives_way())
    }

    pub(super) fn step<T>(
        &self,
        step: DumpStep,
        method: Option<MethodId>,
        work: impl FnOnce() -> T,
    ) -> Result<T, Failure> {
        const LEAST: Duration = Duration::from_millis(100);
        attempt(self.time_left().unwrap_or_default().max(LEAST).min(self.agent.step_time), || {
            sabotage(step, self.thread.catalog().zip(method));
            work()
        })
    }

    /// The node that `make` gives, if any, or else a note that it was lost.
    pub(super) fn node(
        &self,
        step: DumpStep,
        method: Option<MethodId>,
        name: &str,
        make: impl FnOnce() -> Option<Node>,
    ) -> Option<Node> {
        self.step(step, method, make).unwrap_or_else(|failure| Some(lost(name, &failure)))
    }

    pub(super) fn item(
        &mut self,
        step: DumpStep,
        method: Option<MethodId>,
        name: &str,
        make: impl FnOnce() -> Option<Node>,
    ) {
        if let Some(node) = self.node(step, method, name, make) {
            self.file.write(&node);
        }
    }
}

/// Carries out a fault that was injected into this step. A step that is about no method matches any pattern.
pub fn sabotage(step: DumpStep, method: Option<(&Catalog, MethodId)>) {
    for sabotage in agent::settings().iter().flat_map(|settings| &settings.sabotage) {
        let matches =
            method.is_none_or(|(catalog, method)| sabotage.methods.matches(catalog.program.declarations(), method));
        if sabotage.step == step && matches && sabotage.reached.fetch_add(1, SeqCst) + 1 == sabotage.after {
            sabotage.kind.strike();
        }
    }
}
