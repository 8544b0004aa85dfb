//! What a JIT server and its clients add to dumps.

use super::Event;
use super::report::{Voice, create, vm_node};
use crate::crash::attempt::attempt;
use crate::crash::incident::Incident;
use crate::format::{Compilation, Node, Original, options_node};
use crate::{Catalog, Failure, on_diagnostic_thread, say};
use reprise_jit::Request;
use std::sync::OnceLock;
use std::time::Duration;

/// How the agent reaches the server that this process is part of. It calls both functions on the diagnostic thread,
/// so they must take no lock.
pub struct Server {
    pub statistics: fn() -> Vec<(&'static str, u64)>,
    /// Called when a crash has been dumped, just before the process dies.
    pub crashed: fn(Failure),
}

static SERVER: OnceLock<Server> = OnceLock::new();

/// Only the first call counts.
pub fn register(server: Server) {
    let _ = SERVER.set(server);
}

pub(super) fn statistics() -> Option<Node> {
    let counter = |(name, value): (&str, u64)| Node::new("counter").with("name", name).with("value", value);
    Some(Node::new("statistics").children((SERVER.get()?.statistics)().into_iter().map(counter)))
}

pub(super) fn announce_crash(incident: &Incident) {
    const LONGEST: Duration = Duration::from_secs(1);
    if let Some(server) = SERVER.get() {
        let _ = attempt(LONGEST, || (server.crashed)(Failure::of(incident)));
    }
}

/// Dumps a compilation that has crashed on `server`, if an agent wants such a crash. The dump holds the request and
/// no re-run: this process is to live on, and the server has made one.
pub fn dump_crash(catalog: &Catalog, request: &Request, failure: &Failure, server: &str) {
    let kind = if failure.signal == "SIGABRT" { Event::Abort } else { Event::Gpf };
    let Some(settings) = super::settings() else { return };
    let Some(agent) = settings.agents.iter().rfind(|agent| agent.events.contains(&kind)) else { return };
    let Ok(Some(mut file)) = on_diagnostic_thread(|| create(settings, agent, &mut Voice { blocked: false })) else {
        return;
    };
    let event = Node::new("event")
        .with("kind", kind)
        .with("signal", &failure.signal)
        .with("threadKind", "compile")
        .with_some("cause", Some(&failure.cause).filter(|cause| !cause.is_empty()))
        .with_some("phase", failure.phase)
        .with_method(Some(&request.name()))
        .with("server", server);
    let compilation = Compilation { id: 1, request: request.clone(), original: Original::Crash(failure.clone()) };
    file.write(&event);
    file.write(&vm_node(Some(catalog)));
    file.write(&Node::new("stack").with("depth", 0));
    file.write(&options_node("defaults", &catalog.defaults, None));
    file.write(&compilation.to_node(&catalog.defaults));
    if file.error.is_none() {
        file.write(&Node::new("end"));
    }
    match &file.error {
        None => say(format_args!("dump written to {}", file.path.display())),
        Some(error) => say(format_args!("the dump {} is incomplete: {error}", file.path.display())),
    }
}
