//! Heat counts all that a method runs, and the user hears of a method that is not where they look for it.

use crate::common::Sandbox;

/// `f` has so many checks that all branch to one label, and never do. `main` calls it so many times.
fn checks(count: usize, calls: usize) -> String {
    let body: String = (1..=count).map(|check| format!("x = add x, i\nc = eq x, -{check}\nbr_if c, end\n")).collect();
    format!(
        "method f(x: i64, i: i64) -> i64\nlocal c: i32\n{body}end:\nret x\n\
         method main()\nlocal i: i64, s: i64\nagain:\ns = call f(s, i)\ni = add i, 1\nc = lt i, {calls}\n\
         br_if c, again\ncall print_i64(s)"
    )
}

#[test]
fn code_after_a_branch_that_is_not_taken_counts_as_heat() {
    let sandbox = Sandbox::new();
    sandbox.write("checks.bc", checks(200, 600));
    for flags in ["-O baseline=false", "-O baseline=true"] {
        sandbox
            .vm(&format!("run checks.bc --sync --verbose -O compile-heat-per-size=150 {flags}"))
            .exits(0)
            .says("hot f: body");
    }
}

#[test]
fn code_after_a_branch_that_is_always_taken_does_not() {
    let sandbox = Sandbox::new();
    sandbox.write("skips.bc", checks(200, 600).replace("c = eq x,", "c = ne x,"));
    let run = sandbox.vm("run skips.bc --sync --verbose").exits(0);
    assert!(!run.stderr.contains(" f: body"), "{}", run.stderr);
}

#[test]
fn a_refused_method_is_reported_once_if_it_matters() {
    const LINE: &str = "vm: f stays interpreted: its size of";
    let sandbox = Sandbox::new();
    sandbox.write("long.bc", checks(200, 60_000)).write("short.bc", checks(200, 600));
    let reports = |line: &str| {
        let run = sandbox.vm(&format!("run {line} -O compile-size=100")).exits(0);
        run.stderr.matches(LINE).count()
    };
    assert_eq!(reports("long.bc"), 1);
    assert_eq!(reports("short.bc"), 0);
    assert_eq!(reports("short.bc --tier warm"), 1);
    assert_eq!(reports("long.bc --compile-only main"), 0);
}

#[test]
fn trace_jit_shows_the_bodies_that_inline_a_method() {
    let run = Sandbox::new().vm("run programs/surprise.bc --tier hot --compile-only main --trace-jit Shop.price");
    let run = run.exits(0).says("Shop.price is inlined into hot main").says("=== main (hot): disassembly ===");
    run.says("`Shop.price` was only inlined, into hot main");
}

#[test]
fn trace_jit_says_when_a_method_was_never_compiled() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/fib.bc --trace-jit Fib.fib -- 3").exits(0).says("`Fib.fib` was never compiled");
    let run = sandbox.vm("run programs/fib.bc --trace-jit Fib.fib --tier warm -- 3").exits(0);
    assert!(!run.stderr.contains("vm: --trace-jit"), "{}", run.stderr);
}

#[test]
fn a_crash_reaches_a_compilation_through_the_name_of_an_inlined_method() {
    let line = "run programs/surprise.bc --tier hot --compile-only main --crash-in regalloc:Shop.price";
    let sandbox = Sandbox::new();
    sandbox.vm(line).dies_by(libc::SIGSEGV);
    let dump = sandbox.dump();
    assert_eq!([dump.first("event", "phase"), dump.first("recompilation", "method")], ["regalloc", "main"]);
    assert_eq!(dump.results(), ["crash-reproduced"]);
    Sandbox::new().vm(&format!("{line} -O inline-depth=0")).exits(0).says("never fired");
}

#[test]
fn record_depth_lets_a_replay_inline_what_the_run_did_not_and_changes_no_code() {
    let record = |options: &str| {
        let sandbox = Sandbox::new();
        let run = "run programs/surprise.bc --tier hot --compile-only main";
        sandbox.vm(&format!("{run} --dump events=vmstop,methods=main,trace=none -O {options}")).exits(0);
        assert_eq!(sandbox.dump().results(), ["identical"]);
        sandbox
    };
    let code = |sandbox: &Sandbox| sandbox.dump().first("body", "hash");
    let inlining = record("inline-depth=5");
    let lean = record("inline-depth=0");
    let recorded = record("inline-depth=0,record-depth=5");
    assert_eq!(code(&recorded), code(&lean));
    assert_ne!(code(&recorded), code(&inlining));

    let new_size = inlining.dump().first("body", "size");
    let replay = recorded.vm(&format!("replay {} -O inline-depth=5", recorded.dump().name));
    assert!(replay.stdout.replace(',', "").contains(&new_size), "{new_size}\n{}", replay.stdout);
}

#[test]
fn a_method_of_one_loop_after_another_comes_to_run_in_a_hot_body() {
    let each_loop = |k| format!("j = 3000\nL{k}:\nx = add x, j\nj = sub j, 1\nc = gt j, 0\nbr_if c, L{k}\n");
    let loops: String = (0..1000).map(each_loop).collect();
    let sandbox = Sandbox::new();
    sandbox.write("phases.bc", format!("method main()\nlocal x: i64, j: i64\n{loops}call print_i64(x)"));
    // With no miss allowed, the outcome does not depend on how fast the compile thread is.
    let flags = "-O osr-misses=0,compile-heat-per-size=10,one-core-factor=1 --dump events=vmstop";
    sandbox.vm(&format!("run phases.bc {flags} --stats -")).exits(0).prints("4501500000").says("\"hot_bodies\": 1,");
    let dump = sandbox.dump();
    let events: Vec<(String, String)> = dump.all("entry", "kind").into_iter().zip(dump.all("entry", "body")).collect();
    let hot_body = &events.iter().rfind(|(kind, _)| kind == "installed").unwrap().1;
    assert_eq!(events.last(), Some(&("osr-entry".into(), hot_body.clone())));
}
