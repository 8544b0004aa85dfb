//! No time limit counts the time that a process is stopped, or waits for the reader of its output. A hang still ends.
//!
//! Each test shows that a limit ran out no earlier than it should have, which holds however busy the machine is.

use crate::common::dumps::{self, whole_dump};
use crate::common::sharing;
use crate::common::{Running, Sandbox, eventually};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::io::{Read, Write};
use std::time::{Duration, Instant};

const FIB: &str = "run programs/fib.bc 20 --tier warm";
const HANG: &str = "--crash-in regalloc:Fib.fib --crash-kind hang";
/// The limit that each test sets, which is also that of an injected hang.
const LIMIT: Duration = Duration::from_secs(1);
const STOP: Duration = Duration::from_millis(1500);
/// A stop is not told from running time to better than this.
const PRECISION: Duration = Duration::from_millis(200);

/// Whether a thread of the process is in this system call.
fn is_in_call(pid: u32, number: i64) -> bool {
    let mut threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.any(|thread| {
        let call = std::fs::read_to_string(thread.path().join("syscall")).unwrap_or_default();
        call.starts_with(&format!("{number} "))
    })
}

fn stop_for(time: Duration, processes: &[u32]) {
    let signal_all = |signal| {
        for &pid in processes {
            kill(Pid::from_raw(pid as i32), signal).unwrap();
        }
    };
    signal_all(Signal::SIGSTOP);
    std::thread::sleep(time);
    signal_all(Signal::SIGCONT);
}

/// Runs `vm`, stops it while it hangs, and demands that the hang gets its whole limit beside the stop. The process must
/// print `verdict` when the limit runs out.
#[track_caller]
fn stop_in_a_hang(sandbox: &Sandbox, line: &str, verdict: &str) -> Running {
    let started = Instant::now();
    let vm = Running::start(&mut sandbox.command(line));
    let has_judged = || vm.output().concat().contains(verdict);
    eventually("the hang", || {
        (is_in_call(vm.child.id(), crate::common::arch::SYS_PAUSE) || has_judged()).then_some(())
    });
    stop_for(STOP, &[vm.child.id()]);
    eventually(verdict, || has_judged().then_some(()));
    assert!(started.elapsed() + PRECISION > STOP + LIMIT, "the stop was counted: {:?}", started.elapsed());
    vm
}

#[test]
fn a_stop_does_not_count_against_a_compilation() {
    let sandbox = Sandbox::new();
    let vm = stop_in_a_hang(&sandbox, &format!("{FIB} {HANG} --dump step-time=0.2"), "SIGABRT (hang)");
    vm.finish().dies_by(libc::SIGABRT);
    assert_eq!(whole_dump(&sandbox).first("event", "phase"), "regalloc");
}

#[test]
fn a_stop_does_not_count_against_a_dump_or_its_steps() {
    let sandbox = Sandbox::new();
    let faults = "--crash-in Fib.fib --crash-kind segv --crash-in dump:Fib.fib --crash-kind hang";
    let vm = stop_in_a_hang(&sandbox, &format!("{FIB} {faults} --dump step-time=1"), "timeout (hang)");
    vm.finish().dies_by(libc::SIGSEGV);
    assert_eq!(whole_dump(&sandbox).results()[0], "timeout");
}

#[test]
fn a_stop_does_not_count_against_a_replay() {
    let sandbox = Sandbox::new();
    sandbox.vm(&format!("{FIB} {HANG} --dump step-time=0.1,file=hang.xml")).dies_by(libc::SIGABRT);
    stop_in_a_hang(&sandbox, "replay hang.xml --timeout 1", "timeout (hang");
}

#[test]
fn a_client_that_is_stopped_with_its_server_goes_on_using_it() {
    /// Longer than a client bears silence.
    const LONG_STOP: Duration = Duration::from_millis(5500);
    let sandbox = Sandbox::new();
    let server = sharing::start_server(&sandbox, "");
    server.signal(Signal::SIGSTOP);
    let client = Running::start(&mut sandbox.command(&format!("{FIB} --jit-server jit.sock --stats -")));
    eventually("the client to wait", || is_in_call(client.child.id(), libc::SYS_recvfrom).then_some(()));
    stop_for(LONG_STOP, &[client.child.id(), server.child.id()]);
    let run = client.finish().exits(0);
    assert_eq!(sharing::stat(&run, "remote_bodies"), sharing::bodies(&run), "{}", run.stderr);
}

#[test]
fn a_slow_reader_of_a_trace_does_not_count_against_a_compilation() {
    dumps::side_by_side(["--trace-jit Fib.fib", "--verbose"], |flag| {
        let sandbox = Sandbox::new();
        let (mut reader, mut writer) = std::io::pipe().unwrap();
        let room = nix::fcntl::fcntl(&reader, nix::fcntl::FcntlArg::F_GETPIPE_SZ).unwrap();
        writer.write_all(&vec![b'\n'; room as usize]).unwrap();
        let line = format!("{FIB} {flag} -O compile-timeout=1000");
        let mut vm = sandbox.command(&line).stdout(std::process::Stdio::null()).stderr(writer).spawn().unwrap();
        eventually("a write", || is_in_call(vm.id(), libc::SYS_write).then_some(()));
        std::thread::sleep(STOP);
        let mut said = String::new();
        reader.read_to_string(&mut said).unwrap();
        assert!(vm.wait().unwrap().success() && said.contains("Fib.fib"), "{}", said.trim());
    });
}
