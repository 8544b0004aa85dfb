//! What the tests of tracing, the AOT cache and the JIT server have in common.

use super::{Finished, Running, Sandbox, Xml, eventually};

/// Flags that dump every body at the end of the run, and compile each again.
pub const DUMP_ALL: &str = "--dump 'events=vmstop,methods=*,trace=none'";

/// Starts `vm jit-server jit.sock`, with its dumps in `server/`.
pub fn start_server(sandbox: &Sandbox, flags: &str) -> Running {
    let server = Running::start(&mut sandbox.command(&format!("jit-server jit.sock --dump-dir server {flags}")));
    eventually("the server to listen", || server.output()[1].contains("listening").then_some(()));
    server
}

pub fn server_counter(sandbox: &Sandbox, name: &str) -> u64 {
    counter(&sandbox.vm("jit-server jit.sock --stats").exits(0).stdout, name)
}

/// A counter in the JSON object that ends `text`.
#[track_caller]
pub fn counter(text: &str, name: &str) -> u64 {
    let json = &text[text.rfind("{\n").unwrap_or_else(|| panic!("no statistics in:\n{text}"))..];
    serde_json::from_str::<serde_json::Value>(json).unwrap()[name].as_u64().unwrap()
}

/// A counter of a run with `--stats -`.
#[track_caller]
pub fn stat(run: &Finished, name: &str) -> u64 {
    counter(&run.stderr, name)
}

/// How many bodies a run with `--stats -` had, wherever they came from. Those that the application thread made for
/// itself do not count: they are neither stored nor asked of a server.
#[track_caller]
pub fn bodies(run: &Finished) -> u64 {
    let all: u64 = ["warm_bodies", "profiling_bodies", "hot_bodies"].iter().map(|name| stat(run, name)).sum();
    all - stat(run, "baseline_bodies")
}

/// The one dump that is here, which must replay faithfully. It is then removed.
#[track_caller]
pub fn take_dump(sandbox: &Sandbox) -> Xml {
    let dump = sandbox.dump();
    sandbox.vm(&format!("replay {}", dump.name)).exits(0);
    std::fs::remove_file(sandbox.path(&dump.name)).unwrap();
    dump
}

/// The machine code in a dump, in an order that does not depend on when each body came.
pub fn code_in(dump: &Xml) -> Vec<String> {
    let mut code = dump.texts("body");
    code.sort();
    code
}
