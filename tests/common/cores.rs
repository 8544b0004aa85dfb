//! Runs of the VM that leave a core file, or that another process may look into.
#![allow(unsafe_code, reason = "the standard library cannot set a child's limits")]

use super::{Running, Sandbox, eventually};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use std::os::unix::process::CommandExt;
use std::process::Command;

pub const LARGEST_CORE: u64 = 100_000_000;
pub const ENDLESS_FIB: &str = "run programs/fib.bc 70 --sync --verbose";

/// Starts the command with cores turned on. The kernel must write them whole, into the current folder.
pub fn start(command: &mut Command) -> Running {
    let pattern = std::fs::read_to_string("/proc/sys/kernel/core_pattern").unwrap();
    assert_eq!(pattern.trim(), "core", "this test needs `sysctl kernel.core_pattern=core`");
    let (_, most) = getrlimit(Resource::RLIMIT_CORE).unwrap();
    assert!(most >= 4 * LARGEST_CORE, "this test needs a higher `ulimit -Hc`");
    // SAFETY: `setrlimit` is async-signal-safe.
    Running::start(unsafe { command.pre_exec(move || Ok(setrlimit(Resource::RLIMIT_CORE, most, most)?)) })
}

/// Waits for the process to die, and has its core be `core` whether or not the kernel adds the PID.
pub fn collect(sandbox: &Sandbox, running: Running) {
    let numbered = sandbox.path(&format!("core.{}", running.child.id()));
    let run = running.finish();
    let _ = std::fs::rename(numbered, sandbox.path("core"));
    assert!(sandbox.path("core").exists(), "{run:?}");
}

pub fn crash(line: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    collect(&sandbox, start(&mut sandbox.command(line)));
    sandbox
}

pub fn open_core(sandbox: &Sandbox) -> std::fs::File {
    std::fs::File::options().read(true).write(true).open(sandbox.path("core")).unwrap()
}

/// Waits until `Fib.fib` has run in its hot body for a while.
pub fn let_fib_get_hot(running: &Running) {
    eventually("the hot body", || running.output()[1].contains("hot Fib.fib").then_some(()));
    let user_ticks = || -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/stat", running.child.id())).unwrap();
        status.split(' ').nth(13).unwrap().parse().unwrap()
    };
    let first = user_ticks();
    eventually("it to run", || (user_ticks() > first + 2).then_some(()));
}

/// Under Yama, only its parent could attach to the process without this.
pub fn allow_tracing(command: &mut Command) -> &mut Command {
    // SAFETY: `prctl` is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(_ = libc::prctl(libc::PR_SET_PTRACER, libc::PR_SET_PTRACER_ANY))) }
}
