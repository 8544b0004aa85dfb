//! A helper process that runs a command of the user's, and then kills all that the command has started.
//!
//! Killing a process group would not do, since `timeout` and `setsid` leave theirs. But the kernel gives every orphan
//! below a *subreaper* to that as its own child, and a process can find its children.

use super::process::shell_status;
use super::spawn;
use anyhow::{Context, Result};
use nix::sys::prctl;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

/// Runs `sh` with these arguments. Returns its status, as a shell would give it.
pub fn supervise(arguments: &[OsString]) -> Result<i32> {
    prctl::set_child_subreaper(true)?;
    let mut command = Command::new("sh");
    // In a group of its own, its `kill 0` does not reach us.
    command.args(arguments).stdin(Stdio::null()).process_group(0);
    let mut shell = command.spawn().context("cannot start `sh`")?;
    spawn::ignore_requests_to_end();

    let shell_id = Pid::from_raw(shell.id() as i32);
    std::thread::spawn(move || {
        spawn::await_dismissal();
        let _ = kill(shell_id, Signal::SIGKILL);
    });
    let status = shell.wait()?;
    kill_descendants();
    Ok(shell_status(status))
}

/// The death of each generation makes the next one our children.
fn kill_descendants() {
    while has_children() {
        let mut killed = children();
        killed.retain(|&child| kill(child, Signal::SIGKILL).is_ok());
        // What is left runs as another user.
        if killed.is_empty() {
            return;
        }
        for child in killed {
            let _ = waitpid(child, None);
        }
    }
}

fn has_children() -> bool {
    waitpid(None, Some(WaitPidFlag::WNOHANG)).is_ok()
}

fn children() -> Vec<Pid> {
    let mut children = Vec::new();
    for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Ok(process) = entry.file_name().to_string_lossy().parse() else { continue };
        if parent_of(process) == Some(std::process::id()) {
            children.push(Pid::from_raw(process));
        }
    }
    children
}

/// Reads a line such as `4711 (sleep) S 4710 ...`.
fn parent_of(process: i32) -> Option<u32> {
    let stat = std::fs::read(format!("/proc/{process}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (_, after_name) = stat.rsplit_once(')')?;
    after_name.split_whitespace().nth(1)?.parse().ok()
}
