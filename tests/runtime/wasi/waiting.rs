//! Sleeping, polling, and reads and writes that cannot be done in full.

use super::calls::{Calls, text};
use crate::common::{Running, Sandbox, VM};
use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

/// Subscribes at address 0, under the tag 1, to the monotonic clock, and at 48, under the tag 2, to standard input.
fn subscriptions(nanoseconds: u64) -> String {
    format!("store 0 1L\nstore 16 1L\nstore 24 {nanoseconds}L\nstore 48 2L\nstore 56 1L\n")
}

#[track_caller]
fn run_on(input: impl Into<Stdio>, calls: &str) {
    let calls = Calls::new(calls);
    let sandbox = Sandbox::new();
    let mut command = sandbox.write("calls.wat", &calls.module).command("run calls.wat");
    calls.check(Running::start(command.stdin(input)).finish());
}

/// The kernel adds the timer slack to each sleep. With a large one, a sleep that starts again for the time that is
/// left, at each tick of the profiler, only ever gets longer.
#[test]
fn a_sleep_ends_however_often_it_is_interrupted() {
    nix::sys::prctl::set_timerslack(100_000_000).unwrap();
    let calls = subscriptions(50_000_000) + "poll_oneoff 0 200 1 300 -> ok\nload 200 -> 1";
    let started = std::time::Instant::now();
    Calls::new(&calls).run(&Sandbox::new(), "--profile p.folded --profile-rate 20000");
    assert!(started.elapsed().as_millis() >= 50);
}

#[test]
fn a_poll_times_out_while_there_is_no_input() {
    let (theirs, _ours) = std::io::pipe().unwrap();
    run_on(theirs, &(subscriptions(1_000_000) + "poll_oneoff 0 200 2 300 -> ok\nload 300 -> 1\nload 200 -> 1"));
}

#[test]
fn a_poll_tells_how_much_input_there_is_and_that_it_has_ended() {
    let (theirs, mut ours) = std::io::pipe().unwrap();
    ours.write_all(b"abc").unwrap();
    drop(ours);
    // Another test's child may hold the pipe open for a moment. The second read waits for that to pass.
    let calls = "poll_oneoff 0 200 2 300 -> ok
        load 300 -> 1
        load 200 -> 2
        load 216 -> 3
        fd_read 0 [400,8] 300 -> ok
        fd_read 0 [400,8] 300 -> ok
        poll_oneoff 0 200 2 300 -> ok
        load 224 -> 1";
    run_on(theirs, &(subscriptions(u64::MAX) + calls));
}

#[test]
fn input_can_be_made_non_blocking_for_the_program_alone() {
    let (theirs, mut ours) = std::io::pipe().unwrap();
    ours.write_all(b"a").unwrap();
    let calls = "fd_fdstat_set_flags 0 4 -> ok\nfd_read 0 [64,8] 0 -> ok\nload 0 -> 1\nfd_read 0 [64,8] 0 -> AGAIN";
    run_on(theirs.try_clone().unwrap(), calls);
    assert_eq!(nix::fcntl::fcntl(&theirs, nix::fcntl::F_GETFL).unwrap() & libc::O_NONBLOCK, 0);
}

#[test]
fn input_that_is_not_asked_for_is_left_to_the_next_reader() {
    let sandbox = Sandbox::new();
    sandbox.write("input", "1\nb\nc\n");
    sandbox.write("two.wat", Calls::new("fd_read 0 [64,2] 0 -> ok").module);
    sandbox.write("two.bc", "method main()\na = call read_byte()\nb = call read_byte()");
    sandbox.write("number.bc", "method main()\nn, found = call read_i64()\nb = call read_byte()\nunreachable");
    for program in ["two.wat", "two.bc", "number.bc"] {
        let (pipe, mut ours) = std::io::pipe().unwrap();
        ours.write_all(b"1\nb\nc\n").unwrap();
        drop(ours);
        for mut input in [File::from(std::os::fd::OwnedFd::from(pipe)), File::open(sandbox.path("input")).unwrap()] {
            Running::start(sandbox.command(&format!("run {program}")).stdin(input.try_clone().unwrap())).finish();
            let mut rest = String::new();
            input.read_to_string(&mut rest).unwrap();
            assert_eq!(rest, "b\nc\n", "{program}");
        }
    }
}

#[test]
fn one_read_fills_several_buffers() {
    let (theirs, mut ours) = std::io::pipe().unwrap();
    ours.write_all(b"abcd").unwrap();
    // The third finds no input, and must not wait for it.
    let calls = format!(
        "store 0 0x200000040L\nstore 8 0x200000050L\nstore 16 0x200000060L
         fd_read 0 0 3 32 -> ok\nload 32 -> 4\nload 80 -> {}",
        text("cd")
    );
    run_on(theirs, &calls);
}

#[test]
fn a_short_write_has_its_count_and_an_error_its_number() {
    let calls = Calls::new("fd_write 2 [0,3000] 4000 -> ok\nload 4000 -> 1024\nfd_read 0 [0,1] 4000 -> ISDIR");
    let sandbox = Sandbox::new();
    sandbox.write("calls.wat", &calls.module);
    let mut command = Command::new("bash");
    command.args(["-c", r#"ulimit -f 1 && exec "$0" run calls.wat <. 2>short"#, VM]).current_dir(sandbox.path(""));
    calls.check(Running::start(&mut command).finish());
}
