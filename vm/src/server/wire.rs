//! What is said over a socket. Each side begins with a line that names its protocol and build; then come frames.
//!
//! ```text
//! reprise-jit 1 BUILD\n
//! length: u32 | checksum: u128 | a message in postcard's encoding
//! ```

use reprise_dump::{Failure, FailureCause};
use reprise_jit::Body;
use reprise_stack::{Signal, TimeLimit};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};
use xxhash_rust::xxh3::xxh3_128;

const GREETING: &str = "reprise-jit ";
const PROTOCOL: u32 = 1;
const LONGEST_GREETING: usize = 256;

pub const LARGEST_FRAME: usize = 64 << 20;
/// How long a greeting or a frame may take, and how long a client bears silence.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// How often the server says [`Answer::Working`].
pub const HEARTBEAT: Duration = Duration::from_millis(500);

/// How many heartbeats make up `time`. A limit that is counted in these does not run out while a process is stopped.
pub fn heartbeats_in(time: Duration) -> u128 {
    time.as_millis().div_ceil(HEARTBEAT.as_millis())
}

#[derive(Serialize, Deserialize)]
pub enum Question {
    Compile(Task),
    Statistics,
}

#[derive(Serialize, Deserialize)]
pub struct Task {
    /// A `<request>`, whose options are told from the built-in defaults.
    pub request: String,
    /// After this long the compilation is a hang.
    pub limit: Duration,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Working,
    /// With the digest of the request that it answers.
    Compiled(u128, Compiled),
    Statistics(Vec<(String, u64)>),
}

/// What came of a [`Task`].
#[derive(Clone, Serialize, Deserialize)]
pub enum Compiled {
    Body(Box<Body>),
    /// The client is to compile this one itself: the compiler refused it, or no worker could see to it.
    Declined(String),
    Crashed(Crash),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Crash {
    phase: String,
    signal: String,
    cause: String,
}

impl Crash {
    /// `None` unless the failure was a compilation's own.
    pub fn of(Failure { phase, signal, cause, .. }: Failure) -> Option<Crash> {
        Some(Crash { phase: phase?.to_string(), signal: signal.to_string(), cause: cause.to_string() })
    }

    pub fn failure(&self) -> Failure {
        let signal = self.signal.parse().unwrap_or(Signal::SIGABRT);
        Failure { phase: self.phase.parse().ok(), signal, cause: FailureCause::from_text(&self.cause), pc: None }
    }
}

pub fn nonsense(problem: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("it talks nonsense: {problem}"))
}

pub fn too_slow() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, "it is too slow")
}

/// A socket on which nothing waits past a limit, however slowly the other side drips. Time that this process is
/// stopped does not count.
struct Timed<'a> {
    stream: &'a UnixStream,
    time_limit: TimeLimit,
}

impl Timed<'_> {
    fn within_patience(stream: &UnixStream) -> Timed<'_> {
        Timed { stream, time_limit: TimeLimit::new(PATIENCE) }
    }

    fn time<T>(&mut self, mut transfer: impl FnMut(&UnixStream, Duration) -> io::Result<T>) -> io::Result<T> {
        while let Some(wait) = self.time_limit.next_wait() {
            match transfer(self.stream, wait) {
                Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
                done => return done.map_err(explain),
            }
        }
        Err(too_slow())
    }
}

/// Says what a socket's error means here.
pub fn explain(error: io::Error) -> io::Error {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof, WouldBlock};
    match error.kind() {
        WouldBlock => too_slow(),
        BrokenPipe | ConnectionReset | UnexpectedEof => io::Error::new(UnexpectedEof, "it has hung up"),
        _ => error,
    }
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.time(|mut stream, wait| {
            stream.set_read_timeout(Some(wait))?;
            stream.read(buffer)
        })
    }
}

impl Write for Timed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.time(|mut stream, wait| {
            stream.set_write_timeout(Some(wait))?;
            stream.write(bytes)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Makes sure that the other side is this user's, and is built from the same sources. A program that embeds the VM
/// is another build than `vm`, and must still be able to use its server.
pub fn shake_hands(stream: &UnixStream) -> io::Result<()> {
    let peer = nix::sys::socket::getsockopt(stream, nix::sys::socket::sockopt::PeerCredentials)?;
    if peer.uid() != nix::unistd::geteuid().as_raw() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is another user's"));
    }
    let ours = format!("{GREETING}{PROTOCOL} {}\n", reprise_jit::sources());
    let mut theirs = Vec::new();
    let mut stream = Timed::within_patience(stream);
    stream.write_all(ours.as_bytes())?;
    while theirs.last() != Some(&b'\n') {
        let mut byte = [0];
        stream.read_exact(&mut byte).map_err(explain)?;
        theirs.extend(byte);
        let begins_well = theirs.iter().zip(GREETING.as_bytes()).all(|(got, wanted)| got == wanted);
        if !begins_well || theirs.len() > LONGEST_GREETING {
            return Err(nonsense("that is no greeting"));
        }
    }
    if theirs == ours.as_bytes() {
        return Ok(());
    }
    let theirs = String::from_utf8_lossy(&theirs);
    Err(io::Error::other(format!("it is another version: {}, against {}", theirs.trim_end(), ours.trim_end())))
}

pub fn send(stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).expect("plain data can be encoded");
    if bytes.len() > LARGEST_FRAME {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let frame = [&(bytes.len() as u32).to_le_bytes()[..], &xxh3_128(&bytes).to_le_bytes(), &bytes].concat();
    Timed::within_patience(stream).write_all(&frame)
}

/// Waits for a frame to begin, or for the other side to hang up. Returns false if `limit` passes first.
pub fn wait(stream: &UnixStream, limit: Option<Duration>) -> io::Result<bool> {
    use rustix::event::{PollFd, PollFlags};
    let deadline = limit.map(|limit| Instant::now() + limit);
    Ok(crate::hosts::streams::wait(&mut [PollFd::new(stream, PollFlags::IN)], deadline)?)
}

/// Memory is taken as the bytes come, not on the word of the length.
pub fn receive<T: DeserializeOwned>(stream: &UnixStream) -> io::Result<T> {
    let mut stream = Timed::within_patience(stream);
    let mut len = [0; 4];
    stream.read_exact(&mut len).map_err(explain)?;
    let len = u32::from_le_bytes(len) as usize;
    if len > LARGEST_FRAME {
        return Err(nonsense(format_args!("a message of {len} bytes is over the limit")));
    }
    let mut checksum = [0; 16];
    stream.read_exact(&mut checksum).map_err(explain)?;
    let mut bytes = Vec::new();
    if stream.take(len as u64).read_to_end(&mut bytes)? < len {
        return Err(explain(io::ErrorKind::UnexpectedEof.into()));
    }
    if xxh3_128(&bytes).to_le_bytes() != checksum {
        return Err(nonsense("a message is damaged"));
    }
    postcard::from_bytes(&bytes).map_err(nonsense)
}
