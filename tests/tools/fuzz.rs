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

#[test]
fn a_seeded_round_finds_nothing_and_reaches_everything() {
    let sandbox = Sandbox::new();
    let report = sandbox.vm("fuzz -o out --seed 1 --programs 100").exits(0).prints("every pass fired").stdout;
    assert!(findings(&sandbox, "out").is_empty());
    assert_eq!(count(&report, "programs"), 100);
    assert_eq!(count(&report, "came from wasm-smith"), 25);
    assert!((3..40).contains(&count(&report, "ended in a trap")), "{report}");
    assert!((35..70).contains(&count(&report, "made some")), "{report}");
    for what in ["bodies", "replayed identical", "OSR entries", "deoptimisations", "collections", "were full"] {
        assert!(count(&report, what) > 50, "{what}:\n{report}");
    }
}

#[test]
fn a_seed_repeats_with_any_number_of_jobs() {
    let report = |flags: &str| {
        let report = Sandbox::new().vm(&format!("fuzz -o out --programs 8 {flags}")).exits(0).stdout;
        report.split_once("tried:").unwrap().1.to_owned()
    };
    let alone = report("--seed 2 -j 1");
    assert_eq!(alone, report("--seed 2 -j 3"));
    assert_ne!(alone, report("--seed 3"));
}

/// One of these programs then needs most of a second for each run, and a few milliseconds for its first.
#[test]
fn a_slow_run_is_judged_and_counted_like_any_other() {
    let sandbox = Sandbox::new();
    let report = sandbox.vm("fuzz -o out --seed 5 --programs 4 -O collect-every=2,verify-heap=true").exits(0).stdout;
    assert_eq!(count(&report, "runs"), 3 * 4 + count(&report, "made some"), "{report}");
    assert!(count(&report, "collections") > 1000, "{report}");
}

#[test]
fn the_users_options_have_the_last_word() {
    let sandbox = Sandbox::new();
    let report = sandbox.vm("fuzz -o out --seed 1 --programs 6 --tier hot -O inline=false").exits(0).stdout;
    let idle = report.lines().find_map(|line| line.strip_prefix("never fired: ")).unwrap();
    let idle: Vec<&str> = idle.split(", ").collect();
    assert!(idle.contains(&"inline") && idle.contains(&"prune") && !idle.contains(&"fold"), "{report}");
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
        sandbox.vm(&format!("fuzz -o out --seed 1 --programs 200 --first --miscompile-in '{place}:*'")).exits(1);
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
    let report = sandbox.vm("fuzz -o out --seed 1 --programs 20 --miscompile-in 'inline:*'").exits(1).stdout;
    assert_eq!(findings(&sandbox, "out"), ["inline-2.bc", "inline.bc"]);
    assert_eq!(sandbox.read("out/inline.bc"), "mine");
    let (_, last_lines) = report.split_once("met by").unwrap();
    assert!(count(last_lines, "programs") > 1, "{report}");
}

#[test]
fn a_crash_of_the_compiler_is_named_by_its_phase_and_leaves_no_dump() {
    let sandbox = Sandbox::new();
    sandbox.vm("fuzz -o out --seed 1 --programs 200 --first --crash-in regalloc/xor").exits(1);
    assert_eq!(findings(&sandbox, "out"), ["regalloc.bc"]);
    assert!(sandbox.read("out/regalloc.bc").contains(" = xor"));
    assert!(sandbox.dumps().is_empty());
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
    eventually("some runs", || (root.read_dir().unwrap().count() >= 2).then_some(()));
    killpg(Pid::from_raw(fuzzer.child.id() as i32), Signal::SIGINT).unwrap();
    fuzzer.finish().exits(0).prints("interrupted after").prints("nothing found");
    assert_eq!(scratch.read_dir().unwrap().count(), 0);
}

#[test]
fn mistakes_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.vm("fuzz -o out programs/fib.bc").exits(2).says("draws its own programs");
    sandbox.vm("fuzz -o out --tier interp").exits(2).says("nothing to compare");
    sandbox.vm("fuzz -o out -O no-such=1").exits(2).says("there is no option");
    sandbox.vm("fuzz -o out --miscompile-in ilgen:Fib.fib").exits(2).says("main, m0, m1");
    sandbox.write("file", "").vm("fuzz -o file").exits(1).says("cannot make file");
}
