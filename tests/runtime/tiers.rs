//! Tiering: what is compiled when, speculation and its undoing, and the dump keeping up with both.

use crate::common::{self, Finished, Sandbox};
use libc::SIGSEGV;

/// Runs to a good end, and returns a reader of the statistics.
fn run_with_stats(line: &str) -> (Finished, impl Fn(&str) -> u64 + use<>) {
    let sandbox = Sandbox::new();
    let run = sandbox.vm(&format!("run --stats stats.json {line}")).exits(0);
    let stats: serde_json::Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
    (run, move |name: &str| stats[name].as_u64().unwrap())
}

fn interpreted(line: &str) -> String {
    Sandbox::new().vm(&format!("run --tier interp {line}")).exits(0).stdout
}

#[test]
fn a_hot_method_is_profiled_and_then_inlined_into_itself() {
    let (run, stat) = run_with_stats("programs/fib.bc --sync --verbose -- 25");
    run.prints("75025").says("profiling Fib.fib: body 0").says("hot Fib.fib: body 1 replaces 0");
    assert!(stat("inlined_calls") > 0);
}

#[test]
fn a_forced_tier_runs_nothing_elsewhere() {
    for tier in ["warm", "profiling", "hot"] {
        let (_, stat) = run_with_stats(&format!("programs/hello.bc --tier {tier}"));
        assert_eq!([stat(&format!("{tier}_bodies")), stat("methods_interpreted")], [1, 0]);
    }
    assert_eq!(run_with_stats("programs/fib.bc --tier interp -- 25").1("code_bytes"), 0);
}

#[test]
fn a_long_loop_is_entered_by_osr() {
    let (run, stat) = run_with_stats("programs/collatz.bc --sync --verbose");
    run.prints("77031").says("Collatz.longest (OSR at");
    assert!(stat("osr_entries") > 0);
}

#[test]
fn a_failed_guard_deoptimises_and_the_body_is_replaced() {
    for (program, reason) in [("programs/surprise.bc", "unseen-block"), ("programs/sort.bc", "unseen-target")] {
        let (run, stat) = run_with_stats(&format!("{program} --sync --verbose"));
        assert_eq!(run.says(reason).stdout, interpreted(program));
        assert!(stat("deoptimisations") > 0 && stat("invalidations") > 0);
    }
}

/// Each stretch of the run takes a case of the switch that no stretch before it took.
fn fickle_program(cases: usize) -> String {
    let labels: Vec<String> = (0..cases).map(|case| format!("case{case}")).collect();
    let arms: String =
        labels.iter().map(|label| format!("{label}:\n{}ret n\n", "n = mul n, 3\nn = add n, 1\n".repeat(9))).collect();
    format!(
        "method pick(n: i32) -> i32\ncase = divu n, 5000\nbr_table case, {}\n{arms}\
         method main()\nlocal n: i32, sum: i32\nagain:\nx = call pick(n)\nsum = add sum, x\nn = add n, 1\n\
         more = lt n, {}\nbr_if more, again\ncall print_i32(sum)",
        labels.join(", "),
        5000 * cases
    )
}

#[test]
fn recompilation_ends() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("fickle.bc", fickle_program(40)).path("fickle.bc").display().to_string();
    let (run, stat) = run_with_stats(&format!("{path} --sync --verbose --compile-only pick -O recompile-limit=3"));
    assert_eq!(run.says("speculate=false").stdout, interpreted(&path));
    assert_eq!(stat("invalidations"), 3);
}

#[test]
fn a_method_of_many_loops_in_a_row_does_not_need_a_body_for_each() {
    let repeat = |index| format!("n: i32 = 100_000\nloop{index}: x = add x, n\nn = sub n, 1\nbr_if n, loop{index}\n");
    let sandbox = Sandbox::new();
    sandbox.write("loops.bc", format!("method main()\nlocal x: i32\n{}", (0..40).map(repeat).collect::<String>()));
    let (run, stat) = run_with_stats(&format!(
        "{} --sync --verbose -O osr-limit=3,baseline=false",
        sandbox.path("loops.bc").display()
    ));
    assert!(run.stderr.lines().last().unwrap().contains("0 guards, speculate=false"), "{}", run.stderr);
    assert_eq!([stat("osr_bodies"), stat("deoptimisations")], [4, 3]);
}

#[test]
fn a_full_code_cache_leaves_the_rest_to_the_interpreter() {
    let (run, stat) = run_with_stats("programs/chain.bc --tier warm --verbose -O code-cache=1");
    run.prints("4200000").says("the code cache is full");
    // Each body takes one or two cache lines.
    assert!((8..=16).contains(&stat("warm_bodies")));
    assert_eq!(stat("warm_bodies") + stat("methods_interpreted"), 21);
}

#[test]
fn bodies_share_a_page() {
    let (run, stat) = run_with_stats("programs/chain.bc --tier warm -O code-cache=4");
    run.prints("4200000");
    assert_eq!([stat("warm_bodies"), stat("methods_interpreted")], [21, 0]);
}

#[test]
fn each_decision_has_a_reason_in_the_trace() {
    let (run, _) = run_with_stats("programs/sort.bc --sync --trace-jit Sort.partition");
    let run = run.says("guard Sort.ascending in Sort.partition at 3: common-target");
    run.says("inline Sort.ascending in Sort.partition at 3: tiny");
    let (run, _) = run_with_stats("programs/fib.bc --tier hot --trace-jit * -- 5");
    run.says("declined inline print_i64 in main at 1: host-function").says("too-recursive");
}

#[test]
fn extreme_thresholds_change_no_result() {
    let names = Sandbox::new().vm("options").exits(0).stdout;
    let numbers = names.lines().filter_map(|line| line.split_whitespace().next()?.split_once('='));
    for (name, _) in numbers.filter(|(name, value)| value.parse::<u32>().is_ok() && *name != "stack") {
        for value in [0, if name == "inline-depth" { 32 } else { u32::MAX }] {
            run_with_stats(&format!("programs/sort.bc --sync -O {name}={value} -- 1000")).0.prints("\n0\n");
        }
    }
}

#[test]
fn a_repeated_pattern_flag_adds_up() {
    let (_, stat) = run_with_stats("programs/chain.bc --tier warm --compile-only main --compile-only Chain.link7");
    assert_eq!(stat("warm_bodies"), 2);
}

#[test]
fn options_can_be_set_by_pattern() {
    let (run, _) = run_with_stats("programs/fib.bc --tier hot --verbose -O inline-depth=0,methods=Fib.* -- 5");
    let line = |method: &str| run.stderr.lines().find(|line| line.contains(&format!("hot {method}:"))).unwrap();
    assert!(line("Fib.fib").contains(" 0 inlined") && line("Fib.fib").contains("inline-depth=0"));
    assert!(!line("main").contains(" 0 inlined"));
    Sandbox::new().vm("run programs/fib.bc -O inline-depht=0").exits(2).says("no option `inline-depht`");
}

#[test]
fn every_body_replays_identically_however_far_its_profile_has_moved() {
    for program in ["sort", "surprise", "nbody", "calculator"] {
        let sandbox = Sandbox::new();
        sandbox.vm(&format!("run programs/{program}.bc --sync --dump events=vmstop,methods=*,trace=none")).exits(0);
        let dump = sandbox.dump();
        assert!(dump.all("recompilation", "level").contains(&"hot".into()));
        assert!(dump.results().iter().all(|result| result == "identical"), "{program}");
        sandbox.vm(&format!("replay {}", dump.name)).exits(0);
    }
}

#[test]
fn a_replaced_body_that_is_still_on_the_stack_is_replayed() {
    let sandbox = Sandbox::new();
    // The recursion is so deep that frames of every tier are still there.
    sandbox.write("deep.bc", "method main(n: i32)\nbr_unless n, done\nn = sub n, 1\ncall main(n)\ndone: ret");
    sandbox.vm("run deep.bc --crash-in main --crash-after 5000 -- 20000").dies_by(SIGSEGV);
    let dump = sandbox.dump();
    assert_eq!(dump.all("recompilation", "level"), ["hot", "profiling"]);
    assert_eq!(dump.all("body", "replaced"), ["0", ""]);
    assert_eq!(dump.results(), ["identical"; 2]);
}

#[test]
fn a_stack_shows_inlined_frames() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/surprise.bc --crash-in Shop.price --crash-after 50000").dies_by(SIGSEGV);
    let dump = sandbox.dump();
    assert_eq!(dump.all("frame", "method"), ["Shop.price", "Shop.order", "Shop.takings", "main"]);
    assert_eq!(dump.all("frame", "kind"), ["inlined", "inlined", "osr", "interpreted"]);
}

#[test]
fn a_crash_while_inlining_replays_the_outermost_method() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/surprise.bc --tier hot --crash-in inline:Shop.price").dies_by(SIGSEGV);
    let dump = sandbox.dump();
    assert_eq!([dump.first("event", "phase"), dump.first("recompilation", "method")], ["inline", "main"]);
    assert_eq!(dump.results(), ["crash-reproduced"]);
}

#[test]
fn crashes_in_osr_and_deoptimisation_replay_the_osr_body() {
    for place in ["osr", "deopt"] {
        let sandbox = Sandbox::new();
        sandbox.vm(&format!("run programs/surprise.bc --crash-in {place}:Shop.takings")).dies_by(SIGSEGV);
        let dump = sandbox.dump();
        assert_eq!([dump.first("frame", "kind"), dump.first("recompilation", "method")], [place, "Shop.takings"]);
        assert_ne!(dump.first("recompilation", "osr"), "");
        assert_eq!(dump.results(), ["identical"]);
    }
}

#[test]
fn a_trap_reads_the_same_in_every_tier_and_leaves_no_dump() {
    let sandbox = Sandbox::new();
    let mut programs = vec!["programs/trap.bc".to_owned()];
    programs.extend(common::files_in("tests/cases/traps"));
    for program in programs {
        let trace = |flags: &str| sandbox.vm(&format!("run {program} {flags}")).exits(3).stderr;
        let expected = trace("--tier interp");
        assert!(expected.contains(&format!("at main ({program}:")), "{expected}");
        for flags in ["--tier warm", "--tier profiling", "--tier hot", "--sync", "--stress"] {
            assert_eq!(trace(flags), expected, "{flags}");
        }
    }
    assert!(sandbox.dumps().is_empty());
}

#[test]
fn no_page_is_writable_and_executable() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("run programs/mean.bc --tier hot --verbose");
    let running = common::Running::start(command.stdin(std::process::Stdio::piped()));
    common::eventually("a body", || running.output()[1].contains("hot main").then_some(()));
    let maps = std::fs::read_to_string(format!("/proc/{}/maps", running.child.id())).unwrap();
    let is_code_cache = |line: &str| line.contains(" r-xp ") && line.split_whitespace().count() == 5;
    assert!(maps.lines().any(is_code_cache) && !maps.contains(" rwx"), "{maps}");
    running.finish().exits(0);
}
