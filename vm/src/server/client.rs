//! A VM's side of the connection. After the first thing that goes wrong it says so, and asks the server no more.

use super::check::check_body;
use super::wire::{self, Answer, Compiled, Question, Task, nonsense};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, UnixAddr};
use reprise_jit::Request;
use reprise_jit::tuning::Options;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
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
        let result = self.ask(request, limit);
        if let Err(error) = &result
            && !self.given_up.swap(true, Relaxed)
        {
            reprise_dump::say(format_args!(
                "cannot use the JIT server {}: {error}; compiling here",
                self.socket.display()
            ));
        }
        result.ok()
    }

    fn ask(&self, request: &Request, limit: Duration) -> io::Result<Compiled> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let reused = idle().pop();
        let stream = reused.map_or_else(|| connect(&self.socket), Ok)?;
        let text = text_of(request);
        let digest = xxh3_128(text.as_bytes());
        let mut heartbeats_left = wire::heartbeats_in(LONGEST_WAIT);
        let compiled = match wire::send(&stream, &Question::Compile(Task { request: text, limit })) {
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Compiled::Declined("it is too large".into()),
            Err(error) => return Err(error),
            Ok(()) => loop {
                match wire::receive(&stream)? {
                    Answer::Working if heartbeats_left > 0 => heartbeats_left -= 1,
                    Answer::Working => return Err(wire::explain(io::ErrorKind::WouldBlock.into())),
                    Answer::Compiled(answered, compiled) if answered == digest => break compiled,
                    _ => return Err(nonsense("it answers another question")),
                }
            },
        };
        if let Compiled::Body(body) = &compiled {
            check_body(request, body).map_err(nonsense)?;
        }
        idle().push(stream);
        Ok(compiled)
    }
}

/// Equal requests have equal texts in every process, so that the server's cache knows them.
fn text_of(request: &Request) -> String {
    let mut node = reprise_dump::format::request_node(request, &Options::default());
    node.children.iter_mut().for_each(|child| child.attributes.retain(|(name, _)| name != "snapshot"));
    node.to_string()
}

/// The standard library's `connect` waits for ever on a server that has stopped accepting.
fn connect(socket: &Path) -> io::Result<UnixStream> {
    let unconnected = nix::sys::socket::socket(AddressFamily::Unix, SockType::Stream, SockFlag::SOCK_CLOEXEC, None)?;
    let stream = UnixStream::from(unconnected);
    stream.set_write_timeout(Some(wire::PATIENCE))?;
    nix::sys::socket::connect(stream.as_raw_fd(), &UnixAddr::new(socket)?)
        .map_err(|errno| wire::explain(errno.into()))?;
    wire::shake_hands(&stream).map(|()| stream)
}

/// Asks a server for its counters.
pub fn statistics(socket: &Path) -> io::Result<Vec<(String, u64)>> {
    let stream = connect(socket)?;
    wire::send(&stream, &Question::Statistics)?;
    match wire::receive(&stream)? {
        Answer::Statistics(counters) => Ok(counters),
        _ => Err(nonsense("it answers another question")),
    }
}
