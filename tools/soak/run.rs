//! A run of the VM, in a folder of its own.
#![expect(unsafe_code)]

use anyhow::{Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// Longer than a dump may take by default. `.ci/arm` says how many times slower its machine is.
fn hang_time() -> Result<Duration> {
    let slowdown: u32 = std::env::var("REPRISE_TEST_SLOWDOWN").map_or(Ok(1), |factor| factor.parse())?;
    Ok(Duration::from_secs(90) * slowdown)
}

/// Dropping it ends the process.
pub struct Run {
    child: Child,
    folder: TempDir,
}

impl Run {
    /// `line` are the arguments of `vm`.
    pub fn start(line: &[impl AsRef<std::ffi::OsStr>]) -> Result<Run> {
        let folder = tempfile::tempdir()?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_vm"));
        command.args(line).current_dir(&folder).stdin(Stdio::null());
        command.stdout(File::create(folder.path().join("stdout.txt"))?);
        command.stderr(File::create(folder.path().join("stderr.txt"))?);
        Ok(Run { child: command.spawn()?, folder })
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    pub fn output(&self) -> Result<Vec<u8>> {
        Ok(std::fs::read(self.folder.path().join("stdout.txt"))?)
    }

    pub fn messages(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&std::fs::read(self.folder.path().join("stderr.txt"))?).into())
    }

    /// Those in its folder whose names begin so.
    pub fn files(&self, prefix: &str) -> Result<Vec<PathBuf>> {
        let entries = self.folder.path().read_dir()?.flatten();
        Ok(entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
            .map(|entry| entry.path())
            .collect())
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn keep_folder(&mut self) -> &Path {
        self.folder.disable_cleanup(true);
        self.folder.path()
    }

    /// Freezes every thread where it is, so that the list of threads stays true. Gives the reason if it is too late or
    /// too early for that.
    pub fn stop(&self) -> Result<Option<&'static str>> {
        kill(self.pid(), Signal::SIGSTOP)?;
        let state = waitid(Id::Pid(self.pid()), WaitPidFlag::WSTOPPED | WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT)?;
        if !matches!(state, WaitStatus::Stopped(..)) {
            return Ok(Some("the program had ended"));
        }
        Ok(if self.has_started()? { None } else { Some("the dynamic loader was still at work") })
    }

    /// Whether any of the VM's own code has run. The first thing that it does is to hold SIGSEGV back.
    fn has_started(&self) -> Result<bool> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid()))?;
        let masks = status.lines().filter_map(|line| line.strip_prefix("SigBlk:").or(line.strip_prefix("SigCgt:")));
        let mut masks = masks.filter_map(|mask| u64::from_str_radix(mask.trim(), 16).ok());
        Ok(masks.any(|mask| mask & 1 << (libc::SIGSEGV - 1) != 0))
    }

    pub fn threads(&self) -> Result<Vec<i32>> {
        let tasks = std::fs::read_dir(format!("/proc/{}/task", self.pid()))?.flatten();
        Ok(tasks.filter_map(|task| task.file_name().to_str()?.parse().ok()).collect())
    }

    /// Sends the signal to one thread of the stopped process, and lets that go on.
    pub fn strike(&self, thread: i32, signal: Signal) -> Result<()> {
        // SAFETY: it takes only numbers. The process is our child, and has not been waited for.
        let failed = unsafe { libc::syscall(libc::SYS_tgkill, self.pid().as_raw(), thread, signal as i32) };
        ensure!(failed == 0, "thread {thread} is gone");
        Ok(kill(self.pid(), Signal::SIGCONT)?)
    }

    /// Gives nothing if the process hangs.
    pub fn wait(&mut self) -> Result<Option<ExitStatus>> {
        let deadline = Instant::now() + hang_time()?;
        while Instant::now() < deadline {
            if let Some(status) = self.child.try_wait()? {
                return Ok(Some(status));
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(None)
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
