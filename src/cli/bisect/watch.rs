//! Sees one run to its end, or to where it has plainly gone wrong: wrong code may loop, or print, for ever.

use crate::cli::child::Ending;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Command};
use std::time::{Duration, Instant};

/// A run that writes more than this on one stream is stopped.
pub const MOST_OUTPUT: usize = 256 << 20;

const POLL: Duration = Duration::from_millis(2);

#[derive(Clone, Copy)]
pub struct Times {
    pub wall: Duration,
    /// The processor time of the program's own thread. It depends neither on the machine's load nor on the compiler.
    pub computing: Duration,
}

/// A process whose output goes to files. Dropping it kills it.
pub struct Watched {
    child: Child,
    started: Instant,
    streams: [File; 2],
    /// Standard output and standard error, so far.
    pub output: [Vec<u8>; 2],
    pub times: Times,
}

impl Watched {
    pub fn start(command: &mut Command, folder: &Path) -> io::Result<Watched> {
        let (stdout, stderr) = (folder.join("stdout"), folder.join("stderr"));
        command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        let streams = [File::open(stdout)?, File::open(stderr)?];
        let times = Times { wall: Duration::ZERO, computing: Duration::ZERO };
        Ok(Watched { child: command.spawn()?, started: Instant::now(), streams, output: Default::default(), times })
    }

    pub fn stdin(&mut self) -> Option<ChildStdin> {
        self.child.stdin.take()
    }

    /// Waits for the end, unless `enough` holds first. Then the process runs on, and counts as timed out.
    pub fn wait(&mut self, mut enough: impl FnMut(&Watched) -> bool) -> io::Result<Ending> {
        loop {
            self.times = Times { wall: self.started.elapsed(), computing: self.computing().unwrap_or_default() };
            let status = self.child.try_wait()?;
            for (stream, output) in self.streams.iter().zip(&mut self.output) {
                stream.take((MOST_OUTPUT - output.len()) as u64).read_to_end(output)?;
            }
            match status {
                Some(status) => {
                    let signal = Ending::Signal(status.signal().unwrap_or_default());
                    return Ok(status.code().map_or(signal, Ending::Status));
                }
                None if enough(self) => return Ok(Ending::TimedOut),
                None => std::thread::sleep(POLL),
            }
        }
    }

    pub fn exceeds(&self, limit: Times) -> bool {
        self.times.wall > limit.wall || self.times.computing > limit.computing || self.floods()
    }

    pub fn floods(&self) -> bool {
        self.output.iter().any(|output| output.len() == MOST_OUTPUT)
    }

    /// Raises the `user` event in a process that [`Watched::wait`] left running.
    pub fn ask_for_dump(&self) -> io::Result<()> {
        Ok(kill(Pid::from_raw(self.child.id() as i32), Signal::SIGQUIT)?)
    }

    /// `utime` and `stime` of the main thread, which Linux gives in hundredths of a second.
    fn computing(&self) -> Option<Duration> {
        let stat = std::fs::read_to_string(format!("/proc/{0}/task/{0}/stat", self.child.id())).ok()?;
        let after_name = stat.rsplit_once(')')?.1.split_whitespace();
        let ticks: Option<u64> = after_name.skip(11).take(2).map(|field| field.parse::<u64>().ok()).sum();
        Some(Duration::from_millis(10 * ticks?))
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
