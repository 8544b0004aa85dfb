//! `vm compare`. Its times are not tested, but only that it reports them.

use crate::common::{Finished, Running, Sandbox, VM, eventually};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use std::process::Command;

/// The two numbers in a row of the table: without the options, and with them.
#[track_caller]
fn row(run: &Finished, name: &str) -> [u64; 2] {
    let line = run.stdout.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let mut numbers = line.split_whitespace().map(|word| word.parse().unwrap());
    [numbers.next().unwrap(), numbers.next().unwrap()]
}

#[test]
fn the_counts_repeat_exactly_and_are_those_of_a_plain_run() {
    let sandbox = Sandbox::new();
    let line = "compare programs/fib.bc --tier hot -O inline=false --runs 2 -- 18";
    let first = sandbox.vm(line).exits(0).prints("behaviour: the same").prints(" ratio ").prints("from 2 pairs");
    let second = sandbox.vm(line).exits(0);
    let [without, with] = row(&first, "executed operations");
    assert!(0 < without && without != with, "{first:#?}");
    assert_eq!(row(&second, "executed operations"), [without, with]);

    let code_bytes = |flags: &str| {
        sandbox.vm(&format!("run programs/fib.bc --tier hot --stats s.json {flags} -- 18")).exits(0);
        serde_json::from_str::<serde_json::Value>(&sandbox.read("s.json")).unwrap()["code_bytes"].as_u64().unwrap()
    };
    assert_eq!(row(&first, "code bytes"), [code_bytes(""), code_bytes("-O inline=false")]);
}

#[test]
fn base_options_hold_on_both_sides() {
    let run =
        Sandbox::new().vm("compare programs/fib.bc --tier hot --base inline=false -O inline-depth=0 --runs 1 -- 9");
    let [without, with] = row(&run.exits(0), "code bytes");
    assert_eq!(without, with);
}

#[test]
fn other_behaviour_fails_and_the_interpreter_tells_which_side_is_wrong() {
    let sandbox = Sandbox::new();
    let line = "compare programs/surprise.bc --tier hot --miscompile-in inline:Shop.order";
    let broken = sandbox.vm(&format!("{line} --base inline=false -O inline=true")).exits(1);
    broken.prints("behaviour: differs").prints("the run trapped").prints("agrees with the baseline");
    sandbox.vm(&format!("{line} -O inline=false")).exits(1).prints("The baseline differs from the interpreter");

    let line = "compare programs/fib.bc --crash-in lower:Fib.fib --tier warm --base compile-limit=0 -O compile-limit=9";
    sandbox.vm(&format!("{line} -- 9")).exits(1).prints("died by SIGSEGV");
    assert!(sandbox.dumps().is_empty());
}

#[test]
fn the_users_folder_stays_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.write("log", "old").vm("compare tests/modules/appends.wat --dir . -O inline=false --runs 1").exits(0);
    assert_eq!(sandbox.read("log"), "old");

    std::fs::File::create(sandbox.path("large")).unwrap().set_len(1 << 30).unwrap();
    sandbox.vm("compare tests/modules/appends.wat --dir . -O inline=false").exits(1).says("too large to copy");
}

#[test]
fn what_cannot_be_compared_is_explained() {
    let sandbox = Sandbox::new();
    sandbox.vm("compare programs/hello.bc").exits(2).says("name the options");
    sandbox.vm("compare programs/hello.bc -O colour=red").exits(2).says("no option `colour`");
    sandbox.vm("compare missing.bc -O inline=false").exits(1).says("missing.bc");
    sandbox.vm("compare programs/fib.bc --crash-in interp -O inline=false").exits(1).says("with and without");
}

#[test]
fn one_pair_gives_no_verdict() {
    let run = Sandbox::new().vm("compare programs/hello.bc -O inline=false --runs 1").exits(0);
    run.prints("inline=true    inline=false").prints("total time").prints("speed: too few runs: one pair");
}

fn document(run: &Finished) -> Value {
    serde_json::from_str(&run.stdout).unwrap()
}

/// One field of every program.
fn each(document: &Value, field: &str) -> Value {
    document["programs"].as_array().unwrap().iter().map(|program| program[field].clone()).collect()
}

/// A sandbox with these files, which may be in folders.
fn with_files(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, text) in files {
        std::fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
        sandbox.write(name, text);
    }
    sandbox
}

fn sample(name: &str) -> String {
    Sandbox::new().read(&format!("programs/{name}.bc"))
}

#[test]
fn each_program_of_a_folder_has_its_own_arguments_input_and_flags() {
    let fib = sample("fib");
    let sandbox = with_files(&[
        ("set/a.bc", &format!("{fib}\n; args: 12\n")),
        ("set/b.bc", &fib),
        ("set/deeper/c.bc", &format!("{fib}\n; args: 12\n; flags: -O compile-limit=0\n")),
        ("more/mean.bc", &sample("mean")),
    ]);
    let found = document(&sandbox.vm("compare set more --tier hot -O inline=false --runs 1 --json -- 15").exits(1));
    assert_eq!(each(&found, "path"), json!(["set/a.bc", "set/b.bc", "set/deeper/c.bc", "more/mean.bc"]));
    assert_eq!(each(&found, "args"), json!([["12"], ["15"], ["12"], ["15"]]));
    assert_eq!(each(&found, "result"), json!(["same", "same", "same", "failed"]));
    let operations = |program: usize| found["programs"][program]["operations"]["with"].as_u64().unwrap();
    assert!(0 < operations(0) && operations(0) < operations(1), "{found:#}");
    assert_eq!([0, 2].map(|program| found["programs"][program]["bodies"]["with"].clone()), [2, 0]);

    // A file that is named alone reads our input, which is empty.
    let line = "--tier hot -O inline=false --runs 1 --json";
    let with_input = document(&sandbox.vm(&format!("compare more {line}")).exits(0));
    let without_input = document(&sandbox.vm(&format!("compare more/mean.bc {line}")).exits(0));
    assert_eq!(each(&with_input, "detail"), json!([""]));
    assert_ne!(each(&with_input, "operations"), each(&without_input, "operations"));
}

#[test]
fn a_list_stands_for_all_that_is_in_its_folder() {
    let sandbox = with_files(&[
        ("all/set/programs.txt", "\u{feff}# sizes\r\n\r\n'my fib.bc'\t5\r\n  'my fib.bc' 6  # again\r\n"),
        ("all/set/my fib.bc", &sample("fib")),
        ("all/set/other/broken.wasm", "no module"),
    ]);
    for folder in ["all/set", "all/"] {
        let found = document(&sandbox.vm(&format!("compare {folder} -O inline=false --runs 1 --json")).exits(0));
        assert_eq!(each(&found, "args"), json!([["5"], ["6"]]));
    }
    for (list, message) in
        [("\nfib.bc 5", "programs.txt:2: there is no file"), ("'my", "quote"), ("# none", "lists no")]
    {
        sandbox.write("all/set/programs.txt", list).vm("compare all -O inline=false").exits(1).says(message);
    }
    std::fs::create_dir(sandbox.path("empty")).unwrap();
    sandbox.vm("compare empty -O inline=false").exits(1).says("there is no .bc file");
}

#[test]
fn one_bad_program_does_not_stop_the_others() {
    let wrong = format!("{}\n; flags: --miscompile-in inline:Shop.order\n", sample("surprise"));
    let sandbox = with_files(&[
        ("set/broken.bc", "method"),
        ("set/cold.bc", &format!("{}\n; tiers: interp\n", sample("hello"))),
        ("set/hello.bc", &sample("hello")),
        ("set/refused.bc", "; error: expected\nmethod"),
        ("set/trap.bc", &sample("trap")),
        ("set/wrong.bc", &wrong),
    ]);
    let line = "compare set --tier hot --base inline=false -O inline=true --runs 2";
    let found = document(&sandbox.vm(&format!("{line} --json")).exits(1));
    assert_eq!(each(&found, "result"), json!(["failed", "skipped", "same", "skipped", "same", "differs"]));
    assert_eq!(found["passed"], false);

    let table = sandbox.vm(line).exits(1).prints("geometric mean").prints("speed: ");
    let table =
        table.prints("failed: set/broken.bc: ").prints("differs: set/wrong.bc: with the options, the run trapped");
    let table = table.prints("note: set/trap.bc: on both sides the program trapped");
    table.prints("behaviour: differs in 1 program, and is the same in 2; 1 failed, 2 skipped");
}

#[test]
fn the_mean_is_that_of_the_programs_that_count() {
    let sandbox = with_files(&[("programs.txt", "programs/fib.bc 28\nprograms/hello.bc\nprograms/collatz.bc 10000")]);
    let found = document(&sandbox.vm("compare . -O compile-limit=0 --runs 3 --json").exits(0));
    assert_eq!(
        [&found["version"], &found["runs"], &found["sides"]["with"]],
        [&json!(1), &json!(3), &json!("compile-limit=0")]
    );
    let mut counted = found["programs"].as_array().unwrap().clone();
    counted.retain(|program| program["inMean"] == true);
    assert!(counted.len() >= 2, "{found:#}");
    for time in ["runTime", "totalTime"] {
        let product: f64 = counted.iter().map(|program| program[time]["ratio"].as_f64().unwrap()).product();
        let [low, ratio, high] = ["low", "ratio", "high"].map(|field| found[time][field].as_f64().unwrap());
        assert!((product.powf(1.0 / counted.len() as f64) - ratio).abs() < 1e-9, "{found:#}");
        assert!(low <= ratio && ratio <= high, "{found:#}");
    }
    assert_eq!(found["compileTime"], Value::Null);
}

/// Makes `./other`, a shell script with these lines, in which `$VM` is this build.
fn make_other_build(sandbox: &Sandbox, lines: &str) {
    sandbox
        .write("other.txt", format!("#!/bin/sh\nVM='{VM}'\n[ \"$1\" = run ] || exec \"$VM\" \"$@\"\nshift\n{lines}\n"));
    // A file that this process writes may be held open by another test's child, and then cannot be run.
    assert!(
        Command::new("install").args(["other.txt", "other"]).current_dir(sandbox.path("")).status().unwrap().success()
    );
}

#[test]
fn another_build_is_the_baseline() {
    let sandbox = with_files(&[("programs.txt", "programs/fib.bc 15")]);
    make_other_build(&sandbox, r#"exec "$VM" run -O compile-limit=0 "$@""#);
    let found = document(&sandbox.vm("compare . --tier hot --against other --runs 2 --json").exits(0));
    assert_eq!(found["sides"], json!({ "without": "the other build", "with": "this build" }));
    assert_eq!(each(&found, "bodies"), json!([{ "without": 0, "with": 2 }]));

    make_other_build(&sandbox, r#"exec "$VM" run --miscompile-in inline:Shop.order "$@""#);
    let run = sandbox.vm("compare programs/surprise.bc --tier hot --against ./other").exits(1);
    run.prints("behaviour: differs").prints("The other build differs from this one's interpreter");
}

#[test]
fn a_tape_that_this_build_cannot_play_is_no_difference() {
    let sandbox = Sandbox::new();
    // This build finds nonsense on the tape, while the other keeps the true one beside it.
    let keeps_its_own_tape = r#"
        for word; do
            shift
            case $word in */tape) echo nonsense > "$word"; word=$word.own;; esac
            set -- "$@" "$word"
        done
        exec "$VM" run "$@""#;
    make_other_build(&sandbox, keeps_its_own_tape);
    std::fs::create_dir(sandbox.path("data")).unwrap();
    sandbox.vm("compare tests/modules/appends.wat --dir data::. --against other --runs 1").exits(0).prints("the same");
}

#[test]
fn the_report_of_an_earlier_build_is_read() {
    let report = r#"{"conclusion":"Ended","stats":{"code_bytes":7},"computing":{"secs":0,"nanos":5}}"#;
    assert_eq!(serde_json::from_str::<reprise_harness::child::Report>(report).unwrap().count("code_bytes"), 7);
}

#[test]
fn what_is_no_build_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.vm("compare programs --against missing").exits(1).says("--against: cannot run");
    sandbox.vm("compare programs --against /bin/true").exits(1).says("neither a build of `vm`");
}

#[test]
fn ctrl_c_ends_the_timing_with_a_report() {
    let sandbox = Sandbox::new();
    make_other_build(&sandbox, r#"echo >> runs; exec "$VM" run "$@""#);
    let running =
        Running::start(&mut sandbox.command("compare programs/hello.bc --against other --runs 1000000 --json"));
    // Four of those come before the timing.
    eventually("some pairs", || (sandbox.path("runs").metadata().ok()?.len() > 8).then_some(()));
    running.signal(Signal::SIGINT);
    let found = document(&running.finish().exits(130));
    assert_eq!(found["interrupted"], true);
    assert!(found["runs"].as_u64().unwrap() >= 3 && found["runTime"]["low"].is_f64(), "{found:#}");
}
