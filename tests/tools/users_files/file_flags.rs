//! A lecturer runs tests that students wrote. Their flags must not reach the lecturer's files.

use super::support::{make_folder, names_in};
use crate::common::{self, Running, Sandbox};
use std::os::unix::fs::symlink;

/// The tests are in `cases`, and scratch folders go to `tmp`. Nothing is to appear in `own`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for folder in ["cases/data", "own", "tmp"] {
        make_folder(&sandbox, folder);
    }
    sandbox
}

#[track_caller]
fn run_test(sandbox: &Sandbox, header: &str) -> common::Finished {
    sandbox.write("cases/t.bc", format!("{header}\n; status: 0\nmethod main()\n"));
    let mut command = sandbox.command("test cases/t.bc --tier warm");
    let run = Running::start(command.env("TMPDIR", sandbox.path("tmp"))).finish();
    assert_eq!([names_in(sandbox, "own"), names_in(sandbox, "tmp")].concat(), [""; 0], "{header}");
    run
}

#[track_caller]
fn is_refused(sandbox: &Sandbox, flags: &str) {
    run_test(sandbox, &format!("; flags: {flags}")).exits(1).prints("`; flags:` may not hold this");
}

#[test]
fn no_flag_writes_outside_the_scratch_folder() {
    let sandbox = sandbox();
    let own = sandbox.path("own").display().to_string();
    for way in [&own, "../../../../own", "x/../.."] {
        for flags in [
            "--stats WAY/s.json",
            "--profile WAY/p.svg",
            "--aot-cache WAY/cache",
            "--dump events=vmstop --dump-dir WAY",
            "--dump events=vmstop,file=WAY/d.xml",
            "--dump events=vmstop --dump file=WAY/d.xml",
            "--record-to WAY/tape",
            "--moment-to WAY/moment",
            "--jit-server WAY/jit.sock",
        ] {
            is_refused(&sandbox, &flags.replace("WAY", way));
        }
    }
    for flags in ["--perf-map", "--report-to .", "--dump file=.%./d.xml", "--dump file=%Z/d.xml"] {
        is_refused(&sandbox, flags);
    }
}

#[test]
fn no_flag_reads_beyond_the_tests_own_folder() {
    let sandbox = sandbox();
    symlink("../own", sandbox.path("cases/link")).unwrap();
    // With the test's folder and `::` put before it, `:x` is read as the folder `:x:`.
    make_folder(&sandbox, "cases/:x");
    symlink("../own", sandbox.path("cases/:x:")).unwrap();
    for folder in [&sandbox.path("own").display().to_string(), "../own", "link", "data/../link::/", ":x"] {
        is_refused(&sandbox, &format!("--dir {folder}"));
        is_refused(&sandbox, &format!("--read-only-dir {folder}"));
    }
    is_refused(&sandbox, "--env TMPDIR");
}

#[test]
fn flags_that_stay_inside_are_taken() {
    let sandbox = sandbox();
    for flags in [
        "--stats s.json --profile ./p.svg --aot-cache cache --perf-jitdump",
        "--stats - --dump-dir out --dump file=sub/%pid.xml",
        "--dir data --read-only-dir . --env NAME=value",
    ] {
        run_test(&sandbox, &format!("; flags: {flags}")).exits(0);
    }
    assert_eq!(names_in(&sandbox, "cases"), ["data", "t.bc"]);
}

#[test]
fn arguments_are_never_flags() {
    let sandbox = sandbox();
    run_test(&sandbox, &format!("; args: --stats {}", sandbox.path("own/s.json").display())).exits(1);
}

#[test]
fn a_dump_that_cannot_be_written_stays_in_the_scratch_folder() {
    let too_long = "x".repeat(300);
    run_test(&sandbox(), &format!("; flags: --dump events=vmstop --dump-dir {too_long}")).exits(0);
}
