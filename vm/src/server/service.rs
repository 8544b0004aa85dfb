//! The server's own process: the socket, and a thread for each connection.

use super::body_cache::BodyCache;
use super::pool::Pool;
use super::statistics::{self, Counter};
use super::wire::{self, Answer, Compiled, Question, Task};
use crate::locks::lock;
use nix::sys::stat::{Mode, umask};
use reprise_dump::agent::remote;
use reprise_dump::say;
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use xxhash_rust::xxh3::xxh3_128;

const MOST_CONNECTIONS: usize = 256;

pub struct Service {
    pool: Pool,
    /// The longest that a compilation may take, whatever its client allows.
    limit: Duration,
    cache: Mutex<BodyCache>,
    connections: AtomicUsize,
}

impl Service {
    pub fn new(pool: Pool, limit: Duration, cache_bytes: usize) -> Service {
        remote::register(remote::Server { statistics: statistics::named, crashed: drop });
        let cache = Mutex::new(BodyCache::new(cache_bytes));
        Service { pool, limit, cache, connections: AtomicUsize::new(0) }
    }

    /// Makes a socket that only this user can connect to. It replaces a dead server's, and nothing else.
    pub fn listen(socket: &Path) -> io::Result<UnixListener> {
        if let Ok(metadata) = socket.symlink_metadata() {
            if !metadata.file_type().is_socket() {
                return Err(io::Error::other("there is a file of that name, and it is no socket"));
            }
            match UnixStream::connect(socket) {
                Ok(_) => return Err(io::Error::other("a server is listening there already")),
                Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => std::fs::remove_file(socket)?,
                Err(error) => return Err(error),
            }
        }
        let before = umask(Mode::from_bits_truncate(0o177));
        let listener = UnixListener::bind(socket);
        umask(before);
        listener
    }

    pub fn serve(&self, listener: &UnixListener) -> ! {
        std::thread::scope(|scope| {
            loop {
                let Ok((stream, _)) = listener.accept() else {
                    // Out of descriptors, most likely, until a client leaves.
                    std::thread::sleep(wire::HEARTBEAT);
                    continue;
                };
                Counter::Connections.add(1);
                let has_room = self.connections.fetch_add(1, Relaxed) < MOST_CONNECTIONS;
                let thread = std::thread::Builder::new().name("client".into());
                let is_admitted = has_room && thread.spawn_scoped(scope, move || self.attend(&stream)).is_ok();
                if !is_admitted {
                    Counter::DroppedConnections.add(1);
                    self.connections.fetch_sub(1, Relaxed);
                }
            }
        })
    }

    fn attend(&self, client: &UnixStream) {
        if let Err(error) = self.converse(client)
            && error.kind() != io::ErrorKind::UnexpectedEof
        {
            Counter::DroppedConnections.add(1);
            say(format_args!("dropped a client: {error}"));
        }
        self.connections.fetch_sub(1, Relaxed);
    }

    /// Answers until something goes wrong, or the client hangs up.
    fn converse(&self, client: &UnixStream) -> io::Result<()> {
        wire::shake_hands(client)?;
        loop {
            wire::wait(client, None)?;
            let answer = match wire::receive(client)? {
                Question::Compile(task) => self.compile(task, client),
                Question::Statistics => {
                    Answer::Statistics(statistics::named().into_iter().map(|(name, n)| (name.into(), n)).collect())
                }
            };
            wire::send(client, &answer)?;
        }
    }

    /// If the client leaves meanwhile, the body is still of use to the next.
    fn compile(&self, Task { request, limit }: Task, client: &UnixStream) -> Answer {
        Counter::Requests.add(1);
        let digest = xxh3_128(request.as_bytes());
        let started = Instant::now();
        if let Some(body) = lock(&self.cache).get(digest) {
            Counter::CacheHits.add(1);
            return Answer::Compiled(digest, Compiled::Body(Box::new(body)));
        }
        let limit = if limit.is_zero() { self.limit } else { limit.min(self.limit) };
        let heartbeat = || drop(wire::send(client, &Answer::Working));
        let compiled = self.pool.compile(&Task { request, limit }, &heartbeat);
        Counter::CompileMicroseconds.add(started.elapsed().as_micros() as u64);
        match &compiled {
            Compiled::Body(body) => {
                Counter::Compilations.add(1);
                lock(&self.cache).insert(digest, body);
            }
            Compiled::Declined(_) => Counter::Declined.add(1),
            Compiled::Crashed(_) => Counter::Crashes.add(1),
        }
        Answer::Compiled(digest, compiled)
    }
}
