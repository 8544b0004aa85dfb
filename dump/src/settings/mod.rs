//! Which events are dumped, how, and where to.

mod agent;
mod fault;
mod spec;

pub use agent::{Agent, Event};
pub use fault::{DumpFault, DumpStep};
pub use spec::split;

use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Of those that want an occurrence, the last dumps it.
    pub agents: Vec<Agent>,
    pub folder: PathBuf,
    /// Where dumps go if `folder` cannot be written.
    pub fallback_folder: PathBuf,
    /// Whether a panic in the compiler is dumped and then left to unwind, instead of ending the process.
    pub survive_compiler_panics: bool,
    /// Whether fatal signals on threads that are not the VM's are dumped too, instead of being passed on.
    pub owns_process: bool,
    pub faults: Vec<DumpFault>,
}

impl Settings {
    /// The default agent, changed by each of `specs` in turn. A spec with `events` adds an agent, which takes those
    /// events from the default one. A spec without changes every agent. `none` removes all the agents so far.
    pub fn new<'a>(specs: impl IntoIterator<Item = &'a str>) -> Result<Settings, String> {
        // The first is the default one.
        let mut agents = vec![Agent::default()];
        for spec in specs {
            if spec == "none" {
                agents.truncate(1);
                agents[0].events.clear();
            } else if spec::names_events(spec) {
                let mut added = agents[0].clone();
                spec::apply(spec, &mut added)?;
                agents[0].events.retain(|event| !added.events.contains(event));
                agents.push(added);
            } else {
                for agent in &mut agents {
                    spec::apply(spec, agent)?;
                }
            }
        }
        agents.retain(|agent| !agent.events.is_empty());
        Ok(Settings {
            agents,
            folder: PathBuf::new(),
            fallback_folder: std::env::temp_dir(),
            survive_compiler_panics: false,
            owns_process: false,
            faults: Vec::new(),
        })
    }

    pub(crate) fn wants(&self, event: Event) -> bool {
        self.agents.iter().any(|agent| agent.events.contains(&event))
    }

    /// The agent that dumps this occurrence of the event, counting from 1.
    pub(crate) fn agent_for(&self, event: Event, occurrence: u64) -> Option<&Agent> {
        self.agents.iter().rfind(|agent| agent.events.contains(&event) && agent.range.contains(&occurrence))
    }

    /// The longest that any one dump may take.
    pub(crate) fn longest_time(&self) -> Duration {
        self.agents.iter().map(|agent| agent.time + agent.step_time).max().unwrap_or_default()
    }
}
