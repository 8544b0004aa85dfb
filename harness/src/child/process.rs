//! Sees one process to its end, or to where it has plainly gone wrong: wrong code may loop, or print, for ever.

use super::interrupt;
use super::spawn::{self, Helper};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use reprise_stack::{Stopwatch, signal};
use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::marker::PhantomData;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::time::Duration;

/// A run that writes this much on one stream is stopped.
pub const MOST_OUTPUT: usize = 256 << 20;

/// How often a silent process is looked at.
const POLL_MILLISECONDS: u8 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Status(i32),
    Signal(i32),
    /// We did not wait for its end.
    Stopped,
}

#[derive(Clone, Copy, Default)]
pub struct Times {
    pub wall: Duration,
    /// The processor time of the program's own thread. It depends neither on the machine's load nor on the compiler.
    pub computing: Duration,
}

/// What a process writes to a pipe.
pub struct Stream {
    /// Missing once the process has closed it.
    pipe: Option<File>,
    pub bytes: Vec<u8>,
}

/// Dropping it kills it.
pub struct Process {
    child: Child,
    /// Whether the child is the supervisor of a shell, which must live to kill that.
    is_supervisor: bool,
    /// The child dies with the thread that started it, so this cannot be sent to another.
    stays_on_its_thread: PhantomData<*const ()>,
    /// It leaves out the time that we were stopped, as by Ctrl-Z, which stops the child too.
    stopwatch: Stopwatch,
    pub stdout: Stream,
    pub stderr: Stream,
    pub times: Times,
}

impl Process {
    pub fn start(command: &mut Command) -> io::Result<Process> {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let stdout = Stream::new(child.stdout.take().expect("it is piped").into());
        let stderr = Stream::new(child.stderr.take().expect("it is piped").into());
        Ok(Process {
            child,
            is_supervisor: false,
            stays_on_its_thread: PhantomData,
            stopwatch: Stopwatch::start(),
            stdout,
            stderr,
            times: Times::default(),
        })
    }

    /// Runs `sh` without input. All that it starts ends with it.
    pub fn start_shell(arguments: &[&OsStr]) -> io::Result<Process> {
        let mut process = Process::start(Helper::Supervisor.command().args(arguments))?;
        process.is_supervisor = true;
        Ok(process)
    }

    pub fn take_stdin(&mut self) -> Option<ChildStdin> {
        self.child.stdin.take()
    }

    /// Waits for the end, unless the process floods a stream or `enough` holds first. Then it runs on.
    pub fn wait(&mut self, mut enough: impl FnMut(&Process) -> bool) -> io::Result<Ending> {
        loop {
            interrupt::check()?;
            self.times.wall = self.stopwatch.look();
            if let Some(computing) = self.computing() {
                self.times.computing = computing;
            }
            let has_closed_both = self.stdout.pipe.is_none() && self.stderr.pipe.is_none();
            if has_closed_both && let Some(status) = self.child.try_wait()? {
                return Ok(Ending::of(status));
            }
            if self.floods() || enough(self) {
                return Ok(Ending::Stopped);
            }
            if has_closed_both {
                std::thread::sleep(Duration::from_millis(1));
            } else {
                self.read_output()?;
            }
        }
    }

    /// Waits a moment for output, and takes what there is.
    fn read_output(&mut self) -> io::Result<()> {
        let mut open: Vec<&mut Stream> = vec![&mut self.stdout, &mut self.stderr];
        open.retain(|stream| stream.pipe.is_some());
        let pipes = open.iter().filter_map(|stream| stream.pipe.as_ref());
        let mut polled: Vec<PollFd> = pipes.map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN)).collect();
        match poll(&mut polled, POLL_MILLISECONDS) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(other) => return Err(other.into()),
        }
        let ready: Vec<bool> = polled.iter().map(|pipe| pipe.any() == Some(true)).collect();
        for (stream, is_ready) in open.into_iter().zip(ready) {
            if is_ready {
                stream.read_some()?;
            }
        }
        Ok(())
    }

    pub fn exceeds(&self, limit: Times) -> bool {
        self.times.wall > limit.wall || self.times.computing > limit.computing
    }

    pub fn floods(&self) -> bool {
        self.stdout.bytes.len() >= MOST_OUTPUT || self.stderr.bytes.len() >= MOST_OUTPUT
    }

    /// Raises the `user` event in a process that [`Process::wait`] left running.
    pub fn ask_for_dump(&self) -> io::Result<()> {
        Ok(kill(Pid::from_raw(self.child.id() as i32), Signal::SIGQUIT)?)
    }

    /// `utime` and `stime` of the main thread, which Linux gives in hundredths of a second.
    fn computing(&self) -> Option<Duration> {
        let stat = std::fs::read_to_string(format!("/proc/{0}/task/{0}/stat", self.child.id())).ok()?;
        let (_, after_name) = stat.rsplit_once(')')?;
        let mut fields = after_name.split_whitespace().skip(11);
        let user: u64 = fields.next()?.parse().ok()?;
        let system: u64 = fields.next()?.parse().ok()?;
        Some(Duration::from_millis(10 * (user + system)))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.is_supervisor {
            return spawn::dismiss(&mut self.child);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Stream {
    fn new(pipe: OwnedFd) -> Stream {
        Stream { pipe: Some(pipe.into()), bytes: Vec::new() }
    }

    fn read_some(&mut self) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else { return Ok(()) };
        let mut buffer = [0; 1 << 16];
        match pipe.read(&mut buffer)? {
            0 => self.pipe = None,
            length => self.bytes.extend(&buffer[..length]),
        }
        Ok(())
    }
}

impl Times {
    /// A limit on the time that passes, whatever the process does in it.
    pub fn wall(limit: Duration) -> Times {
        Times { wall: limit, computing: Duration::MAX }
    }

    pub fn times(self, factor: u32) -> Times {
        Times { wall: self.wall.saturating_mul(factor), computing: self.computing.saturating_mul(factor) }
    }

    pub fn plus(self, other: Times) -> Times {
        Times { wall: self.wall.saturating_add(other.wall), computing: self.computing.saturating_add(other.computing) }
    }

    pub fn longer(self, other: Times) -> Times {
        Times { wall: self.wall.max(other.wall), computing: self.computing.max(other.computing) }
    }

    /// When a run counts as a hang, if one like it took this long and it may be `slowdown` times slower.
    pub fn patience(self, slowdown: u32) -> Times {
        const GRACE: Duration = Duration::from_millis(500);
        /// For a run that waits instead of computing. It is longer than the VM's own limit for a compilation.
        const IDLE_GRACE: Duration = Duration::from_secs(150);
        let slowed = self.times(slowdown);
        Times { wall: IDLE_GRACE + slowed.wall, computing: GRACE + slowed.computing }
    }
}

impl Ending {
    fn of(status: ExitStatus) -> Ending {
        match status.code() {
            Some(code) => Ending::Status(code),
            None => Ending::Signal(status.signal().unwrap_or_default()),
        }
    }
}

/// The status as a shell would give it.
pub fn shell_status(status: ExitStatus) -> i32 {
    status.code().unwrap_or(128 + status.signal().unwrap_or_default())
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Ending::Status(status) => write!(f, "exited with status {status}"),
            Ending::Signal(signal) => write!(f, "died by {}", signal::name(signal)),
            Ending::Stopped => write!(f, "ran out of time"),
        }
    }
}
