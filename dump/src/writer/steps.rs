//! Runs each part of a dump as an attempt of its own, so that a part that crashes or hangs is all that is lost.

use super::console::Console;
use super::file::DumpFile;
use super::parked::ParkedThread;
use crate::crash::attempt::attempt;
use crate::failure::Failure;
use crate::format::Node;
use crate::settings::{Agent, DumpStep};
use reprise_bytecode::MethodId;
use reprise_stack::watchdog::running_time;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

/// A step that needs no compiler gets this long even when the dump's time is up.
const LEAST_STEP_TIME: Duration = Duration::from_millis(100);

/// A dump that is being written.
pub struct Writer<'a> {
    pub agent: &'a Agent,
    /// That of the thread whose event this is.
    pub parked: Option<&'a ParkedThread<'a>>,
    pub file: DumpFile,
    pub console: Console,
    /// In this thread's running time.
    pub deadline: Duration,
    /// The names of the parts that could not be made.
    pub losses: Vec<String>,
}

impl Writer<'_> {
    /// What stands in a dump for a part that could not be made.
    fn lost(&mut self, item: &str, reason: &impl Display) -> Node {
        self.losses.push(item.into());
        Node::new("lost").with("item", item).with("reason", reason)
    }

    pub fn lose(&mut self, item: &str, reason: &impl Display) {
        let node = self.lost(item, reason);
        self.file.write(&node);
    }

    /// `the dump has lost: frame (3 times), log`
    pub fn say_losses(&mut self) {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for item in &self.losses {
            *counts.entry(item).or_default() += 1;
        }
        let mut items = Vec::new();
        for (item, count) in counts {
            items.push(if count == 1 { item.into() } else { format!("{item} ({count} times)") });
        }
        if !items.is_empty() {
            self.console.say(format_args!("the dump has lost: {}", items.join(", ")));
        }
    }

    /// A dump that is no crash's gives way to one that is.
    pub fn gives_way(&self) -> bool {
        self.parked.is_some_and(ParkedThread::gives_way)
    }

    pub fn time_left(&self) -> Option<Duration> {
        if self.gives_way() { None } else { self.deadline.checked_sub(running_time()) }
    }

    /// `method` is the one that the step is about, if any.
    pub fn step<T>(&self, step: DumpStep, method: Option<MethodId>, work: impl FnOnce() -> T) -> Result<T, Failure> {
        let left = self.time_left().unwrap_or_default().max(LEAST_STEP_TIME);
        attempt(left.min(self.agent.step_time), || {
            inject_fault(self.parked, step, method);
            work()
        })
    }

    /// The node that `make` gives, if any, or else a note that the item of this name was lost.
    pub fn node(
        &mut self,
        step: DumpStep,
        method: Option<MethodId>,
        name: &str,
        make: impl FnOnce() -> Option<Node>,
    ) -> Option<Node> {
        match self.step(step, method, make) {
            Ok(node) => node,
            Err(failure) => Some(self.lost(name, &failure)),
        }
    }

    /// Writes what [`Writer::node`] gives.
    pub fn item(&mut self, step: DumpStep, method: Option<MethodId>, name: &str, make: impl FnOnce() -> Option<Node>) {
        if let Some(node) = self.node(step, method, name, make) {
            self.file.write(&node);
        }
    }
}

pub fn inject_fault(parked: Option<&ParkedThread>, step: DumpStep, method: Option<MethodId>) {
    if let Some(parked) = parked {
        parked.inject_fault(step, method);
    }
}
