//! Runs `vm` again as a child process, so that its crash or its hang is only a result.

use nix::sys::signal::Signal;
use std::fmt;
use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// After this much on one stream the pipe is closed, which ends a program that prints for ever.
const MOST_OUTPUT: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Status(i32),
    Signal(i32),
    TimedOut,
}

pub struct Finished {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// A command that starts this same binary.
pub fn vm() -> io::Result<Command> {
    std::env::current_exe().map(Command::new)
}

/// Runs `command` on `input`, and kills it after `limit`.
pub fn run(command: &mut Command, input: &[u8], limit: Duration) -> io::Result<Finished> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    std::thread::scope(|scope| {
        // Nothing is ever sent: the channel closes when both streams have.
        let (open, closed) = mpsc::channel::<()>();
        let (stdout_open, stderr_open) = (open.clone(), open);
        let stdout = scope.spawn(move || collect(stdout, stdout_open));
        let stderr = scope.spawn(move || collect(stderr, stderr_open));
        // A program need not read its input.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));

        let timed_out = closed.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout);
        if timed_out {
            child.kill()?;
        }
        let status = child.wait()?;
        let ending = match status.code() {
            _ if timed_out => Ending::TimedOut,
            Some(code) => Ending::Status(code),
            None => Ending::Signal(status.signal().unwrap_or_default()),
        };
        let [stdout, stderr] = [stdout, stderr].map(|reader| reader.join().expect("reading does not panic"));
        Ok(Finished { ending, stdout: stdout?, stderr: String::from_utf8_lossy(&stderr?).into_owned() })
    })
}

fn collect(stream: Option<impl Read>, _open: mpsc::Sender<()>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.expect("it is piped").take(MOST_OUTPUT).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn signal_name(signal: i32) -> String {
    Signal::try_from(signal).map_or_else(|_| signal.to_string(), |signal| signal.as_str().into())
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Ending::Status(status) => write!(f, "exited with status {status}"),
            Ending::Signal(signal) => write!(f, "died by {}", signal_name(signal)),
            Ending::TimedOut => write!(f, "ran out of time"),
        }
    }
}
