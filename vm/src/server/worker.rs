//! A worker process: it compiles one request at a time under the ordinary dump agent. Its standard input is a socket
//! to the server, and it ends when that closes.

use super::statistics::{self, Values};
use super::wire::{self, Compiled, Crash, Task};
use reprise_dump::Failure;
use reprise_dump::agent::remote;
use reprise_dump::format::{Node, read_request};
use reprise_jit::NoTrace;
use reprise_jit::tuning::Options;
use reprise_stack::archive::Archive;
use reprise_stack::{Attached, Role, Watchdog};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;

/// It is static so that [`crashed`] can reach it from the diagnostic thread.
static SERVER: OnceLock<UnixStream> = OnceLock::new();

pub fn run() -> io::Result<()> {
    let stream = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let server = SERVER.get_or_init(|| stream);
    remote::register(remote::Server { statistics: statistics::named, crashed });
    let builder = std::thread::Builder::new().name("compile".into()).stack_size(reprise_stack::STACK_BYTES);
    let ended = builder.spawn(|| work(server))?.join().expect("a panic on a compile thread ends the process");
    match ended {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
        other => other,
    }
}

fn work(server: &UnixStream) -> io::Result<()> {
    let _attached = Attached::new(Role::Compile, None);
    let watchdog = Watchdog::aborting();
    loop {
        wire::wait(server, None)?;
        let (Task { request, limit }, values): (Task, Values) = wire::receive(server)?;
        statistics::adopt(values);
        watchdog.arm(limit);
        let compiled = match compile(&request) {
            Ok(body) => Compiled::Body(Box::new(body)),
            Err(why) => Compiled::Declined(why),
        };
        watchdog.disarm();
        wire::send(server, &compiled)?;
    }
}

fn compile(text: &str) -> Result<reprise_jit::Body, String> {
    let request = match Node::parse(text) {
        (Some(node), None) => read_request(&node, &Options::default()),
        (_, problem) => Err(problem.unwrap_or_default()),
    };
    let (request, slice) = request.map_err(|problem| format!("the request cannot be read: {problem}"))?;
    let archive = Archive::new(slice.into());
    let compiled = archive.publish(&request).while_compiling(|| reprise_jit::compile(&request, &mut NoTrace));
    compiled.map_err(|error| error.to_string())
}

/// The last words of a worker whose compilation has crashed.
fn crashed(failure: Failure) {
    if let Some(server) = SERVER.get()
        && let Some(crash) = Crash::of(failure)
    {
        let _ = wire::send(server, &Compiled::Crashed(crash));
    }
}
