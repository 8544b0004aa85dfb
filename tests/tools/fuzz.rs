//! `vm fuzz` finds nothing in this build, finds what is planted, and keeps each finding once as a test.

use crate::common::{Running, Sandbox, eventually};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::os::unix::process::CommandExt;

/// The number that stands before these words in a report.
#[track_caller]
fn count(report: &str, what: &str) -> u64 {
    let (before, _) = report.split_once(&format!(" {what}")).unwrap_or_else(|| panic!("no `{what}` in\n{report}"));
    before.rsplit(' ').next().unwrap().parse().unwrap()
}

fn findings(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let names = sandbox.path(folder).read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<String> = names.map(|name| name.into_string().unwrap()).collect();
    names.retain(|name| !name.ends_with(".clif"));
    names.sort();
    names
}

/// The words after the colon, in the line that begins so.
fn listed<'a>(report: &'a str, start: &str) -> Vec<&'a str> {
    let line = report.lines().find_map(|line| line.strip_prefix(start)?.strip_prefix(": "));
    line.map_or(Vec::new(), |line| line.split(", ").collect())
}

#[test]
fn a_seeded_round_finds_nothing_and_reaches_everything() {
    let sandbox = Sandbox::new();
    let report = sandbox.vm("fuzz -o out --seed 1 --programs 2400").exits(0).prints("every pass fired").stdout;
    assert!(findings(&sandbox, "out").is_empty());
    assert_eq!(count(&report, "programs") + count(&report, "whose calls do not end"), 2400);
    assert_eq!(count(&report, "from our generator") + count(&report, "from wasm-smith"), 50);
    let kinds = ["of file tests", "reached something new", "ran only as IR", "over the", "made some"];
    let events =
        ["calls ended", "bodies", "OSR entries", "deoptimisations", "frame states", "collections", "were full"];
    for what in kinds.into_iter().chain(events) {
        assert!(count(&report, what) > 50, "{what}:\n{report}");
    }
    assert!(count(&report, "replayed identical") > 0, "{report}");
}

/// No file test of `fold` has a NaN, and none of `if-convert` a float.
#[test]
fn mutants_reach_reasons_that_no_file_test_has() {
    for (pass, reason) in [("fold", "gives-a-nan"), ("if-convert", "not-integers")] {
        let unreached = |programs: u32| {
            let command = format!("fuzz -o out --seed 1 --pass {pass} --programs {programs}");
            let report = Sandbox::new().vm(&command).exits(0).stdout;
            assert_eq!(count(&report, "of file tests") + count(&report, "whose calls do not end"), u64::from(programs));
            listed(&report, &format!("not reached in {pass}")).contains(&reason)
        };
        assert!(unreached(4), "{pass}");
        assert!(!unreached(1500), "{pass}");
    }
}

#[test]
fn the_report_says_what_was_not_tried() {
    let report = Sandbox::new().vm("fuzz -o out --seed 1 --programs 2").exits(0).stdout;
    assert!(listed(&report, "never fired").contains(&"unroll"), "{report}");
    assert_eq!(listed(&report, "not reached in pin-steps"), ["pin", "tested-after-step"]);
    assert!(listed(&report, "not reached in any pass").contains(&"too-much-growth"), "{report}");
    assert!(report.contains("not swept: "), "{report}");
}

/// The corpus grows after 768 programs.
#[test]
fn a_seed_repeats_with_any_number_of_jobs() {
    let report = |flags: &str| {
        let report = Sandbox::new().vm(&format!("fuzz -o out --programs 900 {flags}")).exits(0).stdout;
        report.split_once("tried:").unwrap().1.to_owned()
    };
    let alone = report("--seed 2 -j 1");
    assert_eq!(alone, report("--seed 2 -j 3"));
    assert_ne!(alone, report("--seed 3"));
}

/// Some of these programs then need seconds, and so a worker of their own.
#[test]
fn a_slow_run_is_judged_and_counted_like_any_other() {
    let report =
        |flags: &str| Sandbox::new().vm(&format!("fuzz -o out --seed 5 --programs 100 {flags}")).exits(0).stdout;
    let quick = report("");
    let slow = report("-O collect-every=1,verify-heap=true");
    assert_eq!(count(&slow, "runs"), count(&quick, "runs"));
    assert!(count(&slow, "collections") > 10 * count(&quick, "collections"), "{quick}{slow}");
}

#[test]
fn the_users_options_have_the_last_word() {
    let sandbox = Sandbox::new();
    let report = sandbox.vm("fuzz -o out --seed 1 --programs 200 --tier hot -O inline=false").exits(0).stdout;
    let idle = listed(&report, "never fired");
    assert!(idle.contains(&"inline") && !idle.contains(&"fold"), "{report}");
}

const GUARD_THAT_HOLDS: &str = "\
method scaled(x: i64, by: i64) -> i64
    profile 1000 calls
    x = div x, by
    profile 1000 divisor 10
    ret x
method main()
    x = call scaled(50, 10)
    call print_i64(x)
";

#[test]
fn a_wrong_frame_state_shows_though_its_guard_never_fails() {
    let sandbox = Sandbox::new();
    sandbox.write("holds.bc", GUARD_THAT_HOLDS);
    let run = "run holds.bc --tier hot --compile-only scaled";
    sandbox.vm(&format!("{run} --check-guards")).exits(0).prints("5");
    sandbox.vm(&format!("{run} --miscompile-in deopt:scaled")).exits(0).prints("5");
    let checked = sandbox.vm(&format!("{run} --miscompile-in deopt:scaled --check-guards"));
    checked
        .exits(1)
        .says("the frame state of scaled at 0 has 51 in x, but the interpreter has 50, after step guard-divisors");
}

/// The guessed target is inlined, and all that is left of it is the exit of its own switch. That exit is not the guess's.
#[test]
fn a_guess_that_leads_to_another_guards_exit_is_no_wrong_state() {
    let sandbox = Sandbox::new();
    let program = "
        type Step(i32) -> i32
        table steps 2
        method step(op: i32) -> i32
            profile 1000 calls
            br_table op, first, second, third
            profile 1000 case 1
        first:
            ret 1
        second:
            x = call_indirect steps[op](0) as Step
            profile 1000 to step, 3 missed
            ret x
        third:
            ret 3
        method main()
            x = call step(1)";
    sandbox.write("guess.bc", program);
    let flags = "--tier hot --compile-only step -O prune-size=0,inline-tiny=400,inline-size=400";
    sandbox.vm(&format!("opt guess.bc {}", flags.replace("--compile-only", "--methods"))).prints("[step:2 | step:0");
    sandbox.vm(&format!("run guess.bc {flags} --check-guards")).exits(3).says("uninitialized element");
}

/// These guards fail once in 4 billion times.
#[test]
fn a_wrong_guard_that_holds_becomes_a_test() {
    let sandbox = Sandbox::new();
    let flags = "--pass stress-guards --tier hot -O stress=4000000000,prune=false,guard-divisors=false --miscompile-in deopt:m0";
    sandbox.vm(&format!("fuzz -o out --seed 1 --first {flags}")).exits(1).prints("the frame state of m0");
    assert_eq!(findings(&sandbox, "out"), ["stress-guards.bc"]);
    assert!(sandbox.read("out/stress-guards.bc").contains("--check-guards"));
    sandbox.vm("test out").exits(1).prints("the frame state of m0");
}

#[test]
fn planted_wrong_code_becomes_a_test_that_fails_only_with_the_bug() {
    let cases: [(&str, &[&str]); 5] = [
        ("ilgen", &["build.bc"]),
        ("inline", &["inline.bc"]),
        ("guard", &["prune.bc", "guard-targets.bc"]),
        ("stack-map", &["stack-map.bc"]),
        ("barrier", &["barrier.bc"]),
    ];
    for (place, names) in cases {
        let sandbox = Sandbox::new();
        sandbox.vm(&format!("fuzz -o out --seed 1 --programs 5000 --first --miscompile-in '{place}:*'")).exits(1);
        let [name] = &findings(&sandbox, "out")[..] else { panic!("{place} should leave one test") };
        assert!(names.contains(&name.as_str()), "{place}: {name}");
        sandbox.vm("test out").exits(1).prints("1 passed, 1 failed");

        let test = sandbox.read(&format!("out/{name}"));
        assert!(test.lines().count() < 80, "{test}");
        let mut mended = String::new();
        for line in test.lines() {
            mended += line.split("--miscompile-in").next().unwrap();
            mended += "\n";
        }
        sandbox.write("mended.bc", mended).vm("test mended.bc").exits(0).prints("2 passed");
    }
}

#[test]
fn a_bug_is_kept_once_and_replaces_no_file() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("out")).unwrap();
    sandbox.write("out/inline.bc", "mine");
    let report = sandbox.vm("fuzz -o out --seed 1 --programs 150 --miscompile-in 'inline:*'").exits(1).stdout;
    assert_eq!(findings(&sandbox, "out"), ["inline-2.bc", "inline.bc"]);
    assert_eq!(sandbox.read("out/inline.bc"), "mine");
    let (_, last_lines) = report.split_once("met by").unwrap();
    assert!(count(last_lines, "programs") > 1, "{report}");
}

#[test]
fn a_crash_of_the_compiler_is_named_by_its_phase_and_leaves_no_dump() {
    let sandbox = Sandbox::new();
    sandbox.vm("fuzz -o out --seed 1 --programs 5000 --first --crash-in regalloc/xor").exits(1);
    assert_eq!(findings(&sandbox, "out"), ["regalloc.bc"]);
    assert!(sandbox.read("out/regalloc.bc").contains(" = xor"));
    assert!(sandbox.dumps().is_empty());
}

#[test]
fn programs_that_the_flags_do_not_fit_are_counted_apart() {
    let report = Sandbox::new().vm("fuzz -o out --seed 1 --programs 60 --compile-only m3").exits(0).stdout;
    assert!(count(&report, "that the flags do not fit") > 30, "{report}");
    assert_eq!(count(&report, "ran only as IR"), 0);
}

/// As a terminal does it: to the runs too, whose deaths must not count as findings.
#[test]
fn ctrl_c_ends_it_with_a_report_and_no_litter() {
    let sandbox = Sandbox::new();
    let scratch = sandbox.path("scratch");
    std::fs::create_dir(&scratch).unwrap();
    let mut command = sandbox.command("fuzz -o out --seed 1 --seconds 1000");
    let fuzzer = Running::start(command.env("TMPDIR", &scratch).process_group(0));
    let root = eventually("the scratch folder", || scratch.read_dir().unwrap().next()).unwrap().path();
    eventually("some runs", || (root.read_dir().unwrap().count() >= 1).then_some(()));
    killpg(Pid::from_raw(fuzzer.child.id() as i32), Signal::SIGINT).unwrap();
    fuzzer.finish().exits(0).prints("interrupted after").prints("nothing ");
    assert_eq!(scratch.read_dir().unwrap().count(), 0);
}

#[test]
fn mistakes_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.vm("fuzz -o out programs/fib.bc").exits(2).says("draws its own programs");
    sandbox.vm("fuzz -o out --tier interp").exits(2).says("nothing to compare");
    sandbox.vm("fuzz -o out -O no-such=1").exits(2).says("there is no option");
    sandbox.vm("fuzz -o out --miscompile-in ilgen:Fib.fib").exits(2).says("m0, m1");
    sandbox.vm("fuzz -o out --pass forwards").exits(2).says("there is no pass `forwards`").says("`forward`");
    sandbox.vm("fuzz -o out --jit-server none.sock").exits(1).says("cannot reach the JIT server");
    sandbox.write("file", "").vm("fuzz -o file").exits(1).says("cannot make file");
}
