//! What a JIT server and its clients add to dumps.

use super::naming;
use crate::crash::attempt::attempt;
use crate::crash::diagnostic::on_diagnostic_thread;
use crate::crash::incident::Incident;
use crate::crash::listener::{self, SERVER};
use crate::failure::{Failure, FailureCause};
use crate::format::{Compilation, Node, Original, options_node};
use crate::settings::Event;
use crate::writer::{Console, Process, vm_node};
use reprise_jit::Request;
use reprise_stack::{Catalog, Role};
use std::time::Duration;

pub use listener::Server;

const ANNOUNCING_TIME: Duration = Duration::from_secs(1);

/// Only the first call counts.
pub fn register(server: Server) {
    let _ = SERVER.set(server);
}

pub(super) fn announce_crash(incident: &Incident) {
    if let Some(server) = SERVER.get() {
        let _ = attempt(ANNOUNCING_TIME, || (server.crashed)(incident.failure()));
    }
}

/// Dumps a compilation that has crashed on `server`, if an agent wants such a crash. The dump holds the request and
/// no re-run: this process is to live on, and the server has made one.
pub fn dump_crash(catalog: &Catalog, request: &Request, failure: &Failure, server: &str) {
    let event = Event::of_crash(failure.signal);
    let Some(settings) = listener::settings() else { return };
    let Some(agent) = settings.agents.iter().rfind(|agent| agent.events.contains(&event)) else { return };
    let cause = if failure.cause == FailureCause::Unknown { None } else { Some(&failure.cause) };
    let event = Node::new("event")
        .with("kind", event)
        .with("signal", failure.signal)
        .with("threadKind", Role::Compile)
        .with_some("cause", cause)
        .with_some("phase", failure.phase)
        .with_method(Some(&request.name()))
        .with("server", server);
    let compilation = Compilation { id: 1, request: request.clone(), original: Original::Crash(failure.clone()) };
    let _ = on_diagnostic_thread(|| {
        let mut console = Console::default();
        let Some(mut file) = naming::create(settings, agent, &mut console) else { return };
        file.write(&event);
        file.write(&vm_node(&Process::this(), Some(&catalog.source), None));
        file.write(&Node::new("stack").with("depth", 0));
        file.write(&options_node("defaults", &catalog.defaults, None));
        file.write(&compilation.to_node(&catalog.defaults));
        file.finish(&mut console);
    });
}
