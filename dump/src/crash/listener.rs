//! What signal handlers know of the agent: whether it is there, and what it wants.

use crate::failure::Failure;
use crate::settings::{Event, Settings};
use reprise_stack::thread_id;
use std::sync::OnceLock;

struct AgentThread {
    pid: u32,
    tid: u32,
}

/// Every configuration so far. The last is in force; the others stay, since a signal handler may be reading one.
static SETTINGS: boxcar::Vec<Settings> = boxcar::Vec::new();
static THREAD: OnceLock<AgentThread> = OnceLock::new();

/// How the agent reaches the server that this process is part of. It calls both functions on the diagnostic thread,
/// so they must take no lock.
pub struct Server {
    pub statistics: fn() -> Vec<(&'static str, u64)>,
    /// Called when a crash has been dumped, just before the process dies.
    pub crashed: fn(Failure),
}

pub static SERVER: OnceLock<Server> = OnceLock::new();

/// Not for signal handlers.
pub fn put_in_force(settings: Settings) {
    SETTINGS.push(settings);
}

pub fn settings() -> Option<&'static Settings> {
    let last = SETTINGS.count().checked_sub(1)?;
    SETTINGS.get(last)
}

/// To be called by the agent's thread, when it is ready.
pub fn begin_listening() {
    THREAD.get_or_init(|| AgentThread { pid: std::process::id(), tid: thread_id() });
}

/// Not for signal handlers.
pub fn wait_until_listening() {
    THREAD.wait();
}

pub fn was_started() -> bool {
    THREAD.get().is_some()
}

/// The child of a `fork` has the agent's memory, but not its thread.
pub fn is_running() -> bool {
    THREAD.get().is_some_and(|thread| thread.pid == std::process::id())
}

pub fn is_this_thread() -> bool {
    THREAD.get().is_some_and(|thread| thread.tid == thread_id())
}

pub fn wants(event: Event) -> bool {
    settings().is_some_and(|settings| settings.wants(event)) && is_running()
}
