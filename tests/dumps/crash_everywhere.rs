//! Every place with every kind of crash ends in a whole dump and the right signal.

use crate::common::dumps::{side_by_side, whole_dump};
use crate::common::{Sandbox, Xml};
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use nix::sys::signal::Signal;

/// Each kind, with its signal and the start of its cause.
const KINDS: [(&str, i32, &str); 10] = [
    ("segv", SIGSEGV, ""),
    ("ill", SIGILL, ""),
    ("fpe", SIGFPE, ""),
    ("bus", SIGBUS, ""),
    ("trap", SIGTRAP, ""),
    ("abort", SIGABRT, ""),
    ("panic", SIGABRT, "panic: injected fault"),
    ("stack-overflow", SIGSEGV, "stack overflow"),
    ("heap", SIGABRT, ""),
    ("hang", SIGABRT, "hang"),
];
const IN_COMPILER: [&str; 7] = ["ilgen", "inline", "optimize", "lower", "regalloc", "emit", "install"];
/// Each place, with the method to aim at, the kind of frame that this has, and the method that is re-run first.
const AT_RUN_TIME: [(&str, &str, &str, Option<&str>); 5] = [
    ("body", "Shop.order", "compiled", Some("Shop.order")),
    ("host", "print_i64", "host", None),
    ("interp", "Shop.price", "interpreted", None),
    ("osr", "Shop.takings", "osr", Some("Shop.takings")),
    ("deopt", "Shop.price", "inlined", Some("Shop.takings")),
];

fn name(signal: i32) -> &'static str {
    Signal::try_from(signal).unwrap().as_str()
}

fn crash(place: &str, method: &str, (kind, signal, cause): (&str, i32, &str), flags: &str) -> Xml {
    let sandbox = Sandbox::new();
    let line = format!("run programs/surprise.bc --sync --crash-in {place}:{method} --crash-kind {kind} {flags}");
    sandbox.vm(&line).dies_by(signal).says("dump written to");
    let dump = whole_dump(&sandbox);
    assert_eq!(dump.all("event", "signal"), [name(signal)]);
    assert_eq!(dump.first("event", "kind"), if signal == SIGABRT { "abort" } else { "gpf" });
    assert_eq!(dump.first("event", "cause"), cause);
    assert!(dump.all("lost", "item").is_empty());
    dump
}

#[test]
fn these_tests_know_every_place_and_kind() {
    let listed = Sandbox::new().vm("run --crash-in list").exits(0);
    let listed = listed.prints(&format!("one of {}\n", KINDS.map(|(kind, ..)| kind).join(", ")));
    let places = listed.stdout.lines().skip(1).map_while(|line| line.split_whitespace().next());
    let known = IN_COMPILER.into_iter().chain(AT_RUN_TIME.map(|(place, ..)| place)).chain(["dump", "baseline", "PASS"]);
    assert_eq!(places.collect::<Vec<&str>>(), known.collect::<Vec<&str>>());
}

fn in_compiler(place: &str, kind: (&str, i32, &str), result: &str) {
    let dump = crash(place, "Shop.takings", kind, "");
    assert_eq!(dump.first("event", "threadKind"), "compile");
    assert_eq!([dump.first("event", "phase"), dump.first("ilOfCrashedThread", "phase")], [place; 2]);
    assert_eq!([dump.first("event", "method"), dump.first("recompilation", "method")], ["Shop.takings"; 2]);
    assert_eq!(dump.results(), [result]);
}

#[test]
fn a_crash_in_the_compiler_is_reproduced() {
    side_by_side(&KINDS[..9], |&kind| {
        IN_COMPILER.iter().for_each(|place| in_compiler(place, kind, "crash-reproduced"))
    });
}

#[test]
fn a_crash_in_any_pass_leaves_the_ir_as_the_thread_had_it() {
    let passes = reprise_jit::PASSES.iter().map(|pass| pass.name).chain(["build"]);
    side_by_side(passes.zip(KINDS[..9].iter().cycle()), |(pass, &kind)| {
        let dump = crash(pass, "Shop.price", kind, "");
        assert_eq!([dump.first("event", "phase"), dump.first("ilOfCrashedThread", "phase")], [pass; 2]);
        assert_eq!(dump.results(), ["crash-reproduced"]);
        assert!(dump.texts("ir")[0].starts_with("method Shop.") && dump.texts("ir")[0].contains(" ret "));
        assert_eq!(dump.texts("verifier"), ["no errors"]);
    });
}

#[test]
fn the_ir_of_a_pass_that_was_half_way_has_its_new_blocks() {
    let dump = crash("inline", "Shop.price", KINDS[0], "");
    let ir = &dump.texts("ir")[0];
    let (linked, unlinked) = ir.split_once("; new blocks that cannot be reached yet").unwrap();
    assert!(linked.contains("= rem ") && linked.contains("call Shop.price") && unlinked.contains("= mul "), "{ir}");
}

#[test]
fn a_crash_after_the_passes_has_the_ir_too() {
    let dump = crash("regalloc", "Shop.takings", KINDS[0], "");
    let last_ir = dump.texts("pass").into_iter().rfind(|text| text.starts_with("method Shop.takings, hot"));
    assert_eq!(dump.texts("ir"), [last_ir.unwrap()]);
}

#[test]
fn a_crash_or_a_hang_in_the_baseline_compiler_is_dumped() {
    side_by_side(
        [(KINDS[0], "crash-reproduced"), (KINDS[6], "crash-reproduced"), (KINDS[9], "timeout")],
        |(kind, result)| {
            let dump = crash("baseline", "Shop.price", kind, "");
            assert_eq!([dump.first("event", "threadKind"), dump.first("event", "phase")], ["application", "baseline"]);
            assert_eq!(dump.results()[0], result);
        },
    );
}

#[test]
fn a_fault_in_a_pass_that_does_not_run_says_so() {
    let run = Sandbox::new().vm("run programs/fib.bc --sync -O unroll=false --crash-in unroll:Fib.fib -- 22");
    run.exits(0).says("never fired: an option leaves that pass out");
}

#[test]
fn a_hang_in_the_compiler_hangs_again() {
    side_by_side(IN_COMPILER, |place| in_compiler(place, KINDS[9], "timeout"));
}

#[test]
fn a_crash_at_run_time_replays_the_nearest_body() {
    let cases = KINDS.iter().flat_map(|&kind| AT_RUN_TIME.map(|place| (kind, place)));
    side_by_side(cases, |(kind, (place, method, frame, first))| {
        let dump = crash(place, method, kind, if place == "body" { "--tier warm" } else { "" });
        assert_eq!(dump.first("event", "threadKind"), "application");
        let mut frames = dump.all("frame", "kind").into_iter().zip(dump.all("frame", "method"));
        assert!(frames.any(|found| found == (frame.into(), method.into())), "{}", dump.text);
        assert_eq!(dump.all("recompilation", "method").first().map(String::as_str), first);
        assert!(dump.results().iter().all(|result| result == "identical"));
    });
}

#[test]
fn a_crash_in_the_dump_is_recorded_and_leaves_the_signal_as_it_was() {
    side_by_side(KINDS, |(kind, signal, cause)| {
        let sandbox = Sandbox::new();
        let first = "run programs/surprise.bc --tier warm -O inline-depth=0 --crash-in Shop.order --crash-kind ill";
        sandbox.vm(&format!("{first} --crash-in dump --crash-kind {kind}")).dies_by(SIGILL);
        let dump = whole_dump(&sandbox);
        let result = if kind == "hang" { "timeout" } else { "different-failure" };
        assert_eq!(dump.results(), [result, "identical", "identical"]);
        assert_eq!(dump.first("result", "detail"), if cause.is_empty() { name(signal) } else { cause });
    });
}

#[test]
fn flags_that_would_do_nothing_are_refused() {
    for (flags, problem) in [
        ("--crash-in ilgen --crash-holding queue", "needs a crash in host, interp or deopt"),
        ("--crash-in ilgen --crash-kind ill --crash-kind bus", "more often than --crash-in"),
        ("--crash-in body --crash-in osr --crash-after 1 --crash-after 2", "share one countdown"),
        ("--crash-in dump/lunch", "the steps of a dump are"),
    ] {
        Sandbox::new().vm(&format!("run programs/fib.bc {flags}")).exits(2).says(problem);
    }
}
