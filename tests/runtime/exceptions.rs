//! Exceptions, as far as the cases in `tests/cases/exceptions` cannot show it.

use crate::common::sharing::{DUMP_ALL, start_server, stat, take_dump};
use crate::common::{Running, Sandbox, eventually};
use std::process::Stdio;

const EVERY_WAY: [&str; 7] = [
    "--tier interp",
    "--tier warm",
    "--tier profiling",
    "--tier hot",
    "--tier hot -O frugal-live=0",
    "--sync",
    "--stress",
];

#[test]
fn an_uncaught_exception_shows_where_it_was_thrown() {
    let sandbox = Sandbox::new();
    for flags in EVERY_WAY {
        let run = sandbox.vm(&format!("run tests/cases/exceptions/uncaught.bc {flags}")).exits(3);
        let expected = "vm: trap: uncaught exception Late(3000, 0.5)\n    \
            at check (tests/cases/exceptions/uncaught.bc:14)\n    \
            at guarded (tests/cases/exceptions/uncaught.bc:18)\n    \
            at main (tests/cases/exceptions/uncaught.bc:27)\n";
        assert_eq!(run.stderr, expected, "{flags}");
    }
    assert!(sandbox.dumps().is_empty());
}

#[test]
fn the_dump_of_an_uncaught_exception_has_its_tag_and_not_its_payload() {
    let sandbox = Sandbox::new();
    sandbox.vm("run tests/cases/exceptions/uncaught.bc --dump events=trap").exits(3).says("Late(3000, 0.5)");
    assert_eq!(sandbox.dump().first("event", "cause"), "uncaught exception Late");
}

#[test]
fn an_exception_that_was_thrown_again_also_shows_its_first_throw() {
    let sandbox = Sandbox::new();
    for flags in EVERY_WAY {
        let run = sandbox.vm(&format!("run tests/modules/rethrown.wat {flags}")).exits(3);
        let expected = "vm: trap: uncaught exception failed(7)\n    \
            at clean_up (tests/modules/rethrown.wat:7)\n    \
            at _start (tests/modules/rethrown.wat:8)\n    \
            it was first thrown\n    \
            at origin (tests/modules/rethrown.wat:4)\n    \
            at clean_up (tests/modules/rethrown.wat:6)\n";
        assert_eq!(run.stderr, expected, "{flags}");
    }
}

#[test]
fn an_exception_crosses_frames_of_any_tiers() {
    let sandbox = Sandbox::new();
    let file = "tests/cases/exceptions/registers.bc";
    let expected = sandbox.vm(&format!("run {file} --tier interp")).exits(0).stdout;
    for compiled in ["busy", "guarded", "main", "busy|main", "guarded|main", "busy|guarded"] {
        for flags in ["--tier warm", "--sync -O compile-heat=100,osr-heat=100", "--stress"] {
            let run = sandbox.vm(&format!("run {file} --compile-only '{compiled}' {flags}")).exits(0);
            assert_eq!(run.stdout, expected, "{compiled} {flags}");
        }
    }
}

#[test]
fn a_trace_shows_each_method_that_an_exception_ends_once() {
    let program = "
        tag Wanted(i32)
        tag Other()
        method inner()
            throw Wanted(7)
        method middle()
            call inner() catch other
            ret
        other:
            catch Other
        method main() -> i32
            call middle() catch wanted
            ret 0
        wanted:
            n = catch Wanted
            ret n";
    let sandbox = Sandbox::new();
    sandbox.write("p.bc", program);
    for flags in EVERY_WAY {
        let trace = sandbox.vm(&format!("run p.bc --trace-methods '*' {flags}")).exits(0).stderr;
        let expected = "> main()\n  > middle()\n    > inner()\n    < inner unwound\n  < middle unwound\n< main = 7\n";
        assert_eq!(trace, expected, "{flags}");
    }
}

/// Each payload holds the number of its round, which must not be taken for a reference to an earlier exception.
#[test]
fn references_that_are_dropped_take_no_memory() {
    let program = "
        tag Round(i32, i64, i64, i64)
        method main(rounds: i32)
        again:
            throw Round(rounds, 0, 0, 0) catch caught
        caught:
            exception = catch_all_ref
            rounds = sub rounds, 1
            br_if rounds, again
            call print_i32(0)
            byte = call read_byte()";
    let sandbox = Sandbox::new();
    sandbox.write("p.bc", program);
    let peak_kib = |rounds: u32| {
        let mut command = sandbox.command(&format!("run p.bc --tier warm -- {rounds}"));
        let running = Running::start(command.stdin(Stdio::piped()));
        eventually("the last round", || (running.output()[0] == "0\n").then_some(()));
        let status = std::fs::read_to_string(format!("/proc/{}/status", running.child.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<u32>().unwrap()
    };
    // To keep them all would take over 30,000 KiB.
    assert!(peak_kib(300_000) < peak_kib(1) + 8_000);
}

#[test]
fn only_an_exception_may_lead_to_a_catch() {
    let sandbox = Sandbox::new();
    for (code, problem) in [
        ("catch_all", "a method cannot begin with a `catch`"),
        ("x = 1\n catch_all", "the instruction above runs into it"),
        ("br there\n there: catch_all", "this branches to one"),
        ("call main() catch there\n ret\n there: ret", "a handler must begin with `catch`"),
        ("ret\n there: catch T else there", "a handler must stand below"),
        ("throw T(1)", "`T` takes (), but is given 1"),
        ("throw U()", "there is no tag `U`"),
        ("ret\n x = catch T", "`catch` gives (), but is assigned to 1"),
    ] {
        sandbox.write("p.bc", format!("tag T()\nmethod main()\n {code}"));
        sandbox.vm("run p.bc").exits(1).says(problem);
    }
}

#[test]
fn stored_and_served_bodies_catch_and_make_tail_calls() {
    let sandbox = Sandbox::new();
    let _server = start_server(&sandbox, "");
    let sources = [
        ("--aot-cache aot", "aot_stored"),
        ("--aot-cache aot", "aot_loaded"),
        ("--jit-server jit.sock", "remote_bodies"),
    ];
    for file in ["tests/cases/exceptions/registers.bc", "tests/cases/tail-calls/leaves-the-handler.bc"] {
        let expected = sandbox.vm(&format!("run {file} --tier interp")).exits(0).stdout;
        for (flags, counter) in sources {
            let run = sandbox.vm(&format!("run {file} --tier warm {flags} {DUMP_ALL} --stats -")).exits(0);
            assert_eq!(run.stdout, expected, "{file} {flags}");
            assert!(stat(&run, counter) > 0, "no {counter} for {file}");
            let results = take_dump(&sandbox).results();
            assert!(!results.is_empty() && results.iter().all(|result| result == "identical"), "{results:?}");
        }
    }
}

#[test]
fn a_crash_on_a_catch_is_reduced_to_a_valid_handler() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/exceptions.bc --tier warm --crash-in lower/catch").dies_by(libc::SIGSEGV);
    sandbox.vm(&format!("reduce {} -o case.bc", sandbox.dump().name)).exits(0);
    let case = sandbox.read("case.bc");
    assert!(case.contains("catch TooLarge") || case.contains("catch BadDigit"), "{case}");
    assert!(!case.contains("write_string("), "{case}");
    sandbox.vm("test case.bc").exits(1).prints("+; dump: crash-reproduced");
}
