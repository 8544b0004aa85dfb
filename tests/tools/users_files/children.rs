//! A tool's child processes and scratch folders end with it, however it ends.

use super::support::{make_folder, mode, names_in};
use crate::common::{Running, Sandbox, VM, eventually};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::process::{Command, Stdio};

/// Makes `started` in its folder, and sleeps for an hour.
const SLEEPER: &str = r#"(module
  (import "wasi_snapshot_preview1" "path_create_directory" (func $make (param i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (memory 1)
  (data (i32.const 200) "started")
  (func (export "_start")
    (drop (call $make (i32.const 3) (i32.const 200) (i32.const 7)))
    (i32.store (i32.const 16) (i32.const 1))
    (i64.store (i32.const 24) (i64.const 3600000000000))
    (drop (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128)))))"#;

/// Reads its input once.
const READER: &str = r#"(module
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (memory 1)
  (data (i32.const 0) "\10\00\00\00\01\00\00\00")
  (func (export "_start") (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))))"#;

/// The parent of a process that has not ended.
fn parent_of(process: i32) -> Option<i32> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    fields.next().filter(|&state| state != "Z")?;
    fields.next()?.parse().ok()
}

/// All the processes below one that the test has started. Those that a failed test leaves are killed.
struct Descendants(Vec<i32>);

impl Descendants {
    fn of(running: &Running) -> Descendants {
        let entries = std::fs::read_dir("/proc").unwrap().flatten();
        let all: Vec<i32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        let is_below = |&process: &i32| {
            let mut ancestors = std::iter::successors(parent_of(process), |&parent| parent_of(parent));
            ancestors.any(|ancestor| ancestor == running.child.id() as i32)
        };
        Descendants(all.into_iter().filter(is_below).collect())
    }

    #[track_caller]
    fn end(mut self) {
        assert!(!self.0.is_empty());
        eventually("the children to end", || {
            self.0.retain(|&process| parent_of(process).is_some());
            self.0.is_empty().then_some(())
        });
    }
}

impl Drop for Descendants {
    fn drop(&mut self) {
        for &process in &self.0 {
            let _ = kill(Pid::from_raw(process), Signal::SIGKILL);
        }
    }
}

/// Its scratch folders go to `tmp`.
fn start(sandbox: &Sandbox, line: &str) -> Running {
    make_folder(sandbox, "tmp");
    Running::start(sandbox.command(line).env("TMPDIR", sandbox.path("tmp")))
}

fn has_started(folder: &std::path::Path) -> bool {
    folder.ends_with("started")
        || folder.read_dir().into_iter().flatten().flatten().any(|entry| has_started(&entry.path()))
}

/// Starts a tool, and waits until its run of [`SLEEPER`] has begun.
fn start_sleeper(sandbox: &Sandbox, tool: &str) -> Running {
    make_folder(sandbox, "data");
    let running = start(sandbox.write("sleeper.wat", SLEEPER), &format!("{tool} sleeper.wat --dir data"));
    let places = [sandbox.path("tmp"), sandbox.path("data")];
    eventually("the run to begin", || places.iter().any(|place| has_started(place)).then_some(()));
    running
}

#[test]
fn scratch_folders_are_private() {
    let sandbox = Sandbox::new();
    let running = start_sleeper(&sandbox, "bisect");
    let _children = Descendants::of(&running);
    for name in names_in(&sandbox, "tmp") {
        assert_eq!(mode(&sandbox, &format!("tmp/{name}")), 0o700);
    }
}

fn leaves_nothing_after(signal: Signal, tools: &[&str]) {
    for tool in tools {
        let sandbox = Sandbox::new();
        let running = start_sleeper(&sandbox, tool);
        let children = Descendants::of(&running);
        running.signal(signal);
        running.finish().dies_by(signal as i32);
        children.end();
        assert_eq!(names_in(&sandbox, "tmp"), [""; 0], "{tool}");
    }
}

const TOOLS: [&str; 5] = ["test -j1", "bisect", "reduce -o a.bc", "compare -O inline=false", "homework --seed 1"];

#[test]
fn ctrl_c_leaves_no_child_and_no_folder() {
    leaves_nothing_after(Signal::SIGINT, &TOOLS);
}

#[test]
fn sigterm_leaves_no_child_and_no_folder() {
    leaves_nothing_after(Signal::SIGTERM, &TOOLS);
}

#[test]
fn sigkill_leaves_no_child_and_no_folder() {
    leaves_nothing_after(Signal::SIGKILL, &TOOLS);
    leaves_nothing_after(Signal::SIGKILL, &["explore -o a.html"]);
}

#[test]
fn a_tool_that_ends_by_itself_has_removed_its_folders() {
    for (line, status) in [("test programs/hello.bc", 0), ("bisect missing.bc", 1), ("fuzz -o out --programs 2", 0)] {
        let sandbox = Sandbox::new();
        start(&sandbox, line).finish().exits(status);
        assert_eq!(names_in(&sandbox, "tmp"), [""; 0], "{line}");
    }
}

#[test]
fn all_that_the_reducers_command_starts_dies_with_the_reducer() {
    let sandbox = Sandbox::new();
    sandbox.write("inner.sh", "touch started; exec sleep 3600");
    // `timeout` leaves the process group.
    let running = start(&sandbox, "reduce programs/hello.bc -o a.bc --test 'timeout 3600 sh inner.sh; true'");
    eventually("the command to begin", || sandbox.path("started").exists().then_some(()));
    let children = Descendants::of(&running);
    running.signal(Signal::SIGKILL);
    children.end();
    assert_eq!(names_in(&sandbox, "tmp"), [""; 0]);
}

#[test]
fn what_a_trial_leaves_running_ends_with_the_trial() {
    let sandbox = Sandbox::new();
    sandbox.write("trial.sh", "setsid sleep 3600 >&- 2>&- &\necho $! > left\nexit 1");
    sandbox.vm("reduce programs/hello.bc -o a.bc --test 'sh trial.sh'").exits(1).says("exited with status 1");
    let mut left = Descendants(vec![sandbox.read("left").trim().parse().unwrap()]);
    left.0.retain(|&process| parent_of(process).is_some());
    assert_eq!(left.0, [0; 0]);
}

#[test]
fn a_worker_outlives_its_first_client_but_not_its_server() {
    let sandbox = Sandbox::new();
    let server = start(&sandbox, "jit-server jit.sock --workers 1");
    eventually("the server to listen", || server.output()[1].contains("listening").then_some(()));
    for program in ["fib.bc 20", "sort.bc 40", "hello.bc"] {
        sandbox.vm(&format!("run programs/{program} --tier hot --jit-server jit.sock")).exits(0);
    }
    sandbox.vm("jit-server jit.sock --stats").exits(0).prints("\"workers_started\": 1");

    // Stopped, it cannot see its socket close, any more than one that hangs in a compilation.
    let workers = Descendants::of(&server);
    kill(Pid::from_raw(workers.0[0]), Signal::SIGSTOP).unwrap();
    server.signal(Signal::SIGKILL);
    workers.end();
}

#[test]
fn a_search_goes_on_when_vm_is_rebuilt() {
    let sandbox = Sandbox::new();
    // A file that this process writes may be held open by another test's child, and then cannot be run.
    assert!(Command::new("cp").arg(VM).arg(sandbox.path("vm")).status().unwrap().success());
    let mut command = Command::new(sandbox.write("reader.wat", READER).path("vm"));
    let running = Running::start(command.arg("bisect").arg(sandbox.path("reader.wat")).stdin(Stdio::piped()));
    eventually("a child", || {
        let children = std::mem::take(&mut Descendants::of(&running).0);
        children.first().copied()
    });
    std::fs::rename(sandbox.write("new", "half a build").path("new"), sandbox.path("vm")).unwrap();
    running.finish().exits(0).prints("nothing differs");
}
