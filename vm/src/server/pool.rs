//! The server's worker processes. They are started as they are needed, and kept until they crash.

use super::statistics::{self, Counter};
use super::wire::{self, Compiled, HEARTBEAT, Task};
use crate::locks::lock;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::sync::{Condvar, Mutex, PoisonError, mpsc};
use std::time::Duration;

/// What a worker gets beyond a task's limit, to dump a hang in.
const DUMP_TIME: Duration = Duration::from_secs(90);

pub struct Pool {
    /// Asks for a new worker. A worker dies with the thread that has started it, so one lasting thread starts them all.
    starter: mpsc::Sender<Reply>,
    most_workers: usize,
    state: Mutex<State>,
    task_ended: Condvar,
}

/// Where a new worker is to be sent.
type Reply = mpsc::Sender<io::Result<Worker>>;

#[derive(Default)]
struct State {
    idle: Vec<Worker>,
    /// How many tasks have their turn.
    busy: usize,
}

struct Worker {
    process: Child,
    stream: UnixStream,
}

impl Pool {
    /// `command` gives the command of a process that calls [`worker::run`](super::worker::run).
    pub fn new(command: impl Fn() -> Command + Send + 'static, most_workers: usize) -> io::Result<Pool> {
        let (starter, replies) = mpsc::channel::<Reply>();
        std::thread::Builder::new().name("starter".into()).spawn(move || {
            for reply in replies {
                let _ = reply.send(Worker::start(command()));
            }
        })?;
        Ok(Pool { starter, most_workers, state: Mutex::default(), task_ended: Condvar::new() })
    }

    /// Calls `heartbeat` now and then while it waits.
    pub(super) fn compile(&self, task: &Task, heartbeat: &dyn Fn()) -> Compiled {
        let idle = self.await_turn(heartbeat);
        let mut outcome = self.attempt(idle, task, heartbeat);
        // A worker that dies without a word was killed, perhaps long ago, which says nothing about this task.
        if outcome.as_ref().is_err_and(|error| error.kind() != io::ErrorKind::TimedOut) {
            outcome = self.attempt(None, task, heartbeat);
        }
        let (compiled, survivor) = match outcome {
            Ok((crashed @ Compiled::Crashed(_), _)) => (crashed, None),
            Ok((compiled, worker)) => (compiled, Some(worker)),
            Err(error) => (Compiled::Declined(format!("the worker was lost: {error}")), None),
        };
        let mut state = lock(&self.state);
        state.idle.extend(survivor);
        state.busy -= 1;
        self.task_ended.notify_one();
        compiled
    }

    /// Waits until one more worker may be busy. Returns one that is running already, if there is one.
    fn await_turn(&self, heartbeat: &dyn Fn()) -> Option<Worker> {
        let is_full = |state: &mut State| state.busy >= self.most_workers;
        loop {
            let waited = self.task_ended.wait_timeout_while(lock(&self.state), HEARTBEAT, is_full);
            let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
            if !is_full(&mut state) {
                state.busy += 1;
                return state.idle.pop();
            }
            drop(state);
            heartbeat();
        }
    }

    /// Gives the task to `idle`, or else to a new worker.
    fn attempt(&self, idle: Option<Worker>, task: &Task, heartbeat: &dyn Fn()) -> io::Result<(Compiled, Worker)> {
        let worker = match idle {
            Some(worker) => worker,
            None => self.start_worker()?,
        };
        let compiled = worker.compile(task, heartbeat)?;
        Ok((compiled, worker))
    }

    fn start_worker(&self) -> io::Result<Worker> {
        let (reply, started) = mpsc::channel();
        self.starter.send(reply).map_err(io::Error::other)?;
        started.recv().map_err(io::Error::other)?
    }
}

impl Worker {
    fn start(mut command: Command) -> io::Result<Worker> {
        let (stream, theirs) = UnixStream::pair()?;
        let process = command.stdin(OwnedFd::from(theirs)).spawn()?;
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
