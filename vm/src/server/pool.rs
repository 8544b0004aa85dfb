//! The server's worker processes. They are started as they are needed, and kept until they crash.

use super::statistics::{self, Counter};
use super::wire::{self, Compiled, HEARTBEAT, Task};
use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// What a worker gets beyond a task's limit, to dump a hang in.
const DUMP_TIME: Duration = Duration::from_secs(90);

pub struct Pool {
    /// What makes `vm` a worker.
    args: Vec<OsString>,
    /// A place for each worker that may run and has no task. Those that are running come last.
    free: Mutex<Vec<Option<Worker>>>,
    freed: Condvar,
}

struct Worker {
    process: Child,
    stream: UnixStream,
}

impl Pool {
    pub fn new(args: Vec<OsString>, most_workers: usize) -> Pool {
        Pool { args, free: Mutex::new((0..most_workers).map(|_| None).collect()), freed: Condvar::new() }
    }

    fn free(&self) -> MutexGuard<'_, Vec<Option<Worker>>> {
        self.free.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Calls `heartbeat` now and then while it waits.
    pub(super) fn compile(&self, task: &Task, heartbeat: &dyn Fn()) -> Compiled {
        let mut place = loop {
            let waited = self.freed.wait_timeout_while(self.free(), HEARTBEAT, |free| free.is_empty());
            let place = waited.unwrap_or_else(PoisonError::into_inner).0.pop();
            match place {
                Some(place) => break place,
                None => heartbeat(),
            }
        };
        let mut attempt = || {
            let worker = place.take().map_or_else(|| Worker::start(&self.args), Ok)?;
            let compiled = worker.compile(task, heartbeat)?;
            place = Some(worker).filter(|_| !matches!(compiled, Compiled::Crashed(_)));
            io::Result::Ok(compiled)
        };
        // A worker that dies without a word was killed, perhaps long ago, which says nothing about this task.
        let result =
            attempt().or_else(|error| if error.kind() == io::ErrorKind::TimedOut { Err(error) } else { attempt() });
        let mut free = self.free();
        let index = if place.is_some() { free.len() } else { 0 };
        free.insert(index, place);
        self.freed.notify_one();
        result.unwrap_or_else(|error| Compiled::Declined(format!("the worker was lost: {error}")))
    }
}

impl Worker {
    fn start(args: &[OsString]) -> io::Result<Worker> {
        let (stream, theirs) = UnixStream::pair()?;
        // This names the running build, even if its file has been replaced since.
        let process = Command::new("/proc/self/exe").arg0("vm").args(args).stdin(OwnedFd::from(theirs)).spawn()?;
        Counter::WorkersStarted.add(1);
        Ok(Worker { process, stream })
    }

    fn compile(&self, task: &Task, heartbeat: &dyn Fn()) -> io::Result<Compiled> {
        wire::send(&self.stream, &(task, statistics::values()))?;
        for _ in 0..wire::heartbeats_in(task.limit + DUMP_TIME) {
            if wire::wait(&self.stream, Some(HEARTBEAT))? {
                break;
            }
            heartbeat();
        }
        wire::receive(&self.stream)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
