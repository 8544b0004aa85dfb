//! What signal handlers know of the agent: whether it is there, and what it wants.

use crate::settings::{Event, Settings};
use reprise_stack::thread_id;
use std::sync::OnceLock;

struct Listener {
    /// Every configuration so far. The last is in force; the others stay, since a signal handler may be reading one.
    settings: boxcar::Vec<Settings>,
    thread: OnceLock<AgentThread>,
}

struct AgentThread {
    pid: u32,
    tid: u32,
}

static LISTENER: Listener = Listener { settings: boxcar::Vec::new(), thread: OnceLock::new() };

/// Not for signal handlers.
pub fn put_in_force(settings: Settings) {
    LISTENER.settings.push(settings);
}

pub fn settings() -> Option<&'static Settings> {
    let last = LISTENER.settings.count().checked_sub(1)?;
    LISTENER.settings.get(last)
}

/// To be called by the agent's thread, when it is ready.
pub fn begin_listening() {
    LISTENER.thread.get_or_init(|| AgentThread { pid: std::process::id(), tid: thread_id() });
}

/// Not for signal handlers.
pub fn wait_until_listening() {
    LISTENER.thread.wait();
}

pub fn was_started() -> bool {
    LISTENER.thread.get().is_some()
}

/// The child of a `fork` has the agent's memory, but not its thread.
pub fn is_running() -> bool {
    LISTENER.thread.get().is_some_and(|thread| thread.pid == std::process::id())
}

pub fn is_this_thread() -> bool {
    LISTENER.thread.get().is_some_and(|thread| thread.tid == thread_id())
}

pub fn wants(event: Event) -> bool {
    settings().is_some_and(|settings| settings.wants(event)) && is_running()
}
