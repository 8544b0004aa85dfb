//! A VM's side of the connection. After the first thing that goes wrong it says so, and asks the server no more.

use super::check::check_body;
use super::wire::{self, Answer, Compiled, Question, Task, nonsense};
use crate::locks::lock;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, UnixAddr};
use reprise_jit::Request;
use reprise_jit::tuning::Options;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use xxhash_rust::xxh3::xxh3_128;

/// How long a server may go on saying that it is working on one request.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub struct Client {
    pub socket: PathBuf,
    /// A compile thread has a connection to itself while it waits for an answer.
    idle: Mutex<Vec<UnixStream>>,
    given_up: AtomicBool,
}

impl Client {
    pub fn new(socket: PathBuf) -> Client {
        Client { socket, idle: Mutex::default(), given_up: AtomicBool::new(false) }
    }

    /// `None` if the server is of no use. A compilation that takes longer than `limit` is a hang.
    pub fn compile(&self, request: &Request, limit: Duration) -> Option<Compiled> {
        if self.given_up.load(Relaxed) {
            return None;
        }
        match self.ask(request, limit) {
            Ok(compiled) => Some(compiled),
            Err(error) => {
                let was_said = self.given_up.swap(true, Relaxed);
                if !was_said {
                    let socket = self.socket.display();
                    reprise_dump::say(format_args!("cannot use the JIT server {socket}: {error}; compiling here"));
                }
                None
            }
        }
    }

    fn ask(&self, request: &Request, limit: Duration) -> io::Result<Compiled> {
        let reused = lock(&self.idle).pop();
        let stream = match reused {
            Some(stream) => stream,
            None => connect(&self.socket)?,
        };
        let text = text_of(request);
        let digest = xxh3_128(text.as_bytes());
        let compiled = match wire::send(&stream, &Question::Compile(Task { request: text, limit })) {
            Ok(()) => await_answer(&stream, digest)?,
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Compiled::Declined("it is too large".into()),
            Err(error) => return Err(error),
        };
        if let Compiled::Body(body) = &compiled {
            check_body(request, body).map_err(nonsense)?;
        }
        lock(&self.idle).push(stream);
        Ok(compiled)
    }
}

/// Waits for the answer to the request with this digest.
fn await_answer(stream: &UnixStream, digest: u128) -> io::Result<Compiled> {
    for _ in 0..=wire::heartbeats_in(LONGEST_WAIT) {
        match wire::receive(stream)? {
            Answer::Working => {}
            Answer::Compiled(answered, compiled) if answered == digest => return Ok(compiled),
            Answer::Compiled(..) | Answer::Statistics(_) => return Err(nonsense("it answers another question")),
        }
    }
    Err(wire::too_slow())
}

/// Equal requests have equal texts in every process, so that the server's cache knows them.
fn text_of(request: &Request) -> String {
    let mut node = reprise_dump::format::request_node(request, &Options::default());
    for child in &mut node.children {
        child.attributes.retain(|(name, _)| name != "snapshot");
    }
    node.to_string()
}

/// The standard library's `connect` waits for ever on a server that has stopped accepting.
fn connect(socket: &Path) -> io::Result<UnixStream> {
    let unconnected = nix::sys::socket::socket(AddressFamily::Unix, SockType::Stream, SockFlag::SOCK_CLOEXEC, None)?;
    let stream = UnixStream::from(unconnected);
    stream.set_write_timeout(Some(wire::PATIENCE))?;
    nix::sys::socket::connect(stream.as_raw_fd(), &UnixAddr::new(socket)?)
        .map_err(|errno| wire::explain(errno.into()))?;
    wire::shake_hands(&stream)?;
    Ok(stream)
}

/// Asks a server for its counters.
pub fn statistics(socket: &Path) -> io::Result<Vec<(String, u64)>> {
    let stream = connect(socket)?;
    wire::send(&stream, &Question::Statistics)?;
    match wire::receive(&stream)? {
        Answer::Statistics(counters) => Ok(counters),
        Answer::Working | Answer::Compiled(..) => Err(nonsense("it answers another question")),
    }
}
