//! The `<vm>` element, and a JIT server's `<statistics>`.

use crate::crash::listener::SERVER;
use crate::format::Node;
use crate::writer::local_time;
use crate::writer::process::{Process, SeenFrom};
use reprise_jit::Target;
use std::time::{Duration, SystemTime};

/// `age` is how long the VM had run, if that is known.
pub fn vm_node(process: &Process, program: Option<&str>, age: Option<Duration>) -> Node {
    let mut node = Node::new("vm").with("build", &process.build.name).with("target", process.architecture);
    if process.seen_from == SeenFrom::Agent {
        node = node.with("cpu", Target::host().features);
    } else {
        node = node.with("from", process.seen_from).with("rerunBuild", reprise_jit::build());
    }
    node.with("pid", process.pid)
        .with("time", local_time::format("%Y-%m-%dT%H:%M:%S%z", process.time))
        .with_some("program", program)
        .with_some("modified", program.zip(age).and_then(|(program, age)| modified(program, process.time - age)))
}

/// When the program's file was written, in seconds since 1970. One that is newer than the VM is not the one that ran.
fn modified(program: &str, started: SystemTime) -> Option<u64> {
    let written = std::fs::metadata(program).ok()?.modified().ok()?;
    if written > started {
        return None;
    }
    Some(written.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs())
}

pub fn statistics_node(process: &Process) -> Option<Node> {
    if process.seen_from != SeenFrom::Agent {
        return None;
    }
    let counter = |(name, value)| Node::new("counter").with("name", name).with("value", value);
    Some(Node::new("statistics").children((SERVER.get()?.statistics)().into_iter().map(counter)))
}
