//! The server's own process: the socket, a thread for each connection, and the cache that all clients share.

use super::Pool;
use super::statistics::{self, Counter};
use super::wire::{self, Answer, Compiled, Question, Task};
use nix::sys::stat::{Mode, umask};
use reprise_dump::agent::remote;
use reprise_dump::say;
use reprise_jit::Body;
use std::collections::{HashMap, VecDeque};
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use xxhash_rust::xxh3::xxh3_128;

const MOST_CONNECTIONS: usize = 256;

pub struct Service {
    pool: Pool,
    /// The longest that a compilation may take, whatever its client allows.
    limit: Duration,
    cache: Mutex<Cache>,
    connections: AtomicUsize,
}

/// Encoded bodies, by the digest of their requests. The oldest make room.
#[derive(Default)]
struct Cache {
    bodies: HashMap<u128, Vec<u8>>,
    order: VecDeque<u128>,
    bytes: usize,
    most_bytes: usize,
}

impl Cache {
    fn get(&self, request: u128) -> Option<Body> {
        postcard::from_bytes(self.bodies.get(&request)?).ok()
    }

    fn insert(&mut self, request: u128, body: &Body) {
        let Ok(encoded) = postcard::to_stdvec(body) else { return };
        if encoded.len() > self.most_bytes || self.bodies.contains_key(&request) {
            return;
        }
        self.bytes += encoded.len();
        while self.bytes > self.most_bytes
            && let Some(oldest) = self.order.pop_front()
        {
            self.bytes -= self.bodies.remove(&oldest).map_or(0, |body| body.len());
        }
        self.order.push_back(request);
        self.bodies.insert(request, encoded);
        Counter::CachedBodies.set(self.bodies.len() as u64);
        Counter::CachedBytes.set(self.bytes as u64);
    }
}

impl Service {
    pub fn new(pool: Pool, limit: Duration, cache_bytes: usize) -> Service {
        remote::register(remote::Server { statistics: statistics::named, crashed: drop });
        let cache = Mutex::new(Cache { most_bytes: cache_bytes, ..Cache::default() });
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
                let attend = move || {
                    let ended = self.converse(&stream).err().filter(|end| end.kind() != io::ErrorKind::UnexpectedEof);
                    if let Some(error) = ended {
                        Counter::DroppedConnections.add(1);
                        say(format_args!("dropped a client: {error}"));
                    }
                    self.connections.fetch_sub(1, Relaxed);
                };
                let admitted = self.connections.fetch_add(1, Relaxed) < MOST_CONNECTIONS
                    && std::thread::Builder::new().name("client".into()).spawn_scoped(scope, attend).is_ok();
                if !admitted {
                    Counter::DroppedConnections.add(1);
                    self.connections.fetch_sub(1, Relaxed);
                }
            }
        })
    }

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

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// If the client leaves meanwhile, the body is still of use to the next.
    fn compile(&self, Task { request, limit }: Task, client: &UnixStream) -> Answer {
        Counter::Requests.add(1);
        let (digest, started) = (xxh3_128(request.as_bytes()), Instant::now());
        if let Some(body) = self.cache().get(digest) {
            Counter::CacheHits.add(1);
            return Answer::Compiled(digest, Compiled::Body(body));
        }
        let task = Task { request, limit: if limit.is_zero() { self.limit } else { limit.min(self.limit) } };
        let compiled = self.pool.compile(&task, &|| _ = wire::send(client, &Answer::Working));
        Counter::CompileMicroseconds.add(started.elapsed().as_micros() as u64);
        match &compiled {
            Compiled::Body(body) => {
                Counter::Compilations.add(1);
                self.cache().insert(digest, body);
            }
            Compiled::Declined(_) => Counter::Declined.add(1),
            Compiled::Crashed(_) => Counter::Crashes.add(1),
        }
        Answer::Compiled(digest, compiled)
    }
}
