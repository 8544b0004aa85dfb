//! The bounds of `vm test`, and our own performance tests, which are made of them.

use crate::common::{Finished, Sandbox, Xml};
use reprise_jit::PASSES;

/// Interpreted, it runs 4 instructions in each of 10 trips, 2 in each call, and 2 at the end.
const LOOP: &str = "
method twice(x: i64) -> i64
    x = add x, x
    ret x
method main(x: i64, trips: i32)
next:
    x = call twice(x)
    x = add x, 1
    trips = sub trips, 1
    br_if trips, next
    call print_i64(x)
; args: 0 10
";

/// It makes a large array, and then a struct and a small array in each trip.
const ALLOCATES: &str = "
struct Box(value: i32)
array Words(i64)
global kept: ref any
method main(trips: i32)
    large = array.new Words, 0, 1_000_000
    global.set kept, large
next:
    box = struct.new Box, trips
    global.set kept, box
    words = array.new Words, 0, 3
    global.set kept, words
    trips = sub trips, 1
    br_if trips, next
; args: 150000
";

fn test(text: &str, flags: &str) -> Finished {
    Sandbox::new().write("t.bc", text).vm(&format!("test t.bc {flags}"))
}

#[test]
fn each_pass_has_a_program_that_fails_without_it() {
    let sandbox = Sandbox::new();
    sandbox.vm("test tests/performance").exits(0).prints(" passed, 0 failed, 0 skipped");
    for name in PASSES.iter().map(|pass| pass.name) {
        let run = sandbox.vm(&format!("test tests/performance/{name}.bc -O {name}=false")).exits(1);
        run.prints(&format!("expected `; rewrites: {name} >= 1`, but the count is 0"));
    }
}

/// So these would fail even if they still asked `decide`. The others trade operations for cheaper ones, or only move code.
#[test]
fn a_pass_that_saves_operations_is_held_to_that() {
    let saving = "prune guard-targets inline fold short-copies forward fold-offsets dead-code merge-blocks \
        guard-classes thread-jumps split-headers drop-casts drop-checks hoist peel hoist-bounds vectorise";
    for name in saving.split(' ') {
        let run = Sandbox::new().vm(&format!("test tests/performance/{name}.bc -O {name}=false"));
        run.exits(1).prints("expected `; operations: <=");
    }
}

#[test]
fn each_relation_holds_up_to_its_limit() {
    let holding = ["<= 62", "<= 63", "= 62", ">= 62", ">= 61"].map(|bound| (bound, 0));
    let broken = ["<= 61", "= 61", "= 63", ">= 63"].map(|bound| (bound, 1));
    for (bound, status) in holding.into_iter().chain(broken) {
        test(&format!("; tiers: interp\n; operations: {bound}{LOOP}"), "").exits(status);
    }
}

#[test]
fn operations_count_where_nothing_is_optimised() {
    for how in ["tiers: auto", "tiers: profiling", "flags: -O compile-limit=0"] {
        test(&format!("; {how}\n; operations: <= 61{LOOP}"), "").exits(1).prints("but the count is 62");
    }
}

#[test]
fn what_only_the_compiler_can_reach_is_not_asked_of_the_interpreter() {
    let program = format!("; operations: <= 50\n; rewrites: inline = 1\n; expect: 1023{LOOP}");
    test(&program, "").exits(0).prints("5 passed, 0 failed, 0 skipped");
    test(&program, "--tier interp").exits(0).prints("skipped 1: bounds that are about other tiers");
    test(&program, "--tier hot --stress").exits(0).prints("skipped 1: bounds, since `--stress`");
    test(&program, "--tier hot -O inline=false").exits(1).prints("operations: <= 50").prints("inline = 1");
}

#[test]
fn what_needs_a_profile_is_counted_in_the_tier_that_has_one() {
    let surprise = Sandbox::new().read("programs/surprise.bc");
    test(&format!("; rewrites: prune >= 1\n; deopts: >= 1\n{surprise}"), "").exits(0).prints("5 passed");
    test(&format!("; deopts: <= 0\n{surprise}"), "").exits(1).prints("FAIL t.bc [auto]").prints("4 passed, 1 failed");
    test(&format!("; tiers: hot\n; deopts: >= 1\n{surprise}"), "").exits(1).prints("but the count is 0");
}

#[test]
fn allocations_are_exact_in_every_tier() {
    for tier in ["interp", "profiling", "warm", "hot", "auto"] {
        test(&format!("; tiers: {tier}\n; allocations: = 300_001{ALLOCATES}"), "").exits(0).prints("1 passed");
    }
    test(&format!("; allocations: <= 300_000{ALLOCATES}"), "--tier hot").exits(1).prints("the count is 300001");
}

#[test]
fn counts_repeat_exactly() {
    let sandbox = Sandbox::new();
    let bounds = "; tiers: auto\n; rewrites: inline = 0\n; deopts: = 0\n; operations: = 0\n";
    sandbox.write("t.bc", bounds.to_owned() + &sandbox.read("programs/surprise.bc")).vm("test --refresh t.bc").exits(0);
    assert!(!sandbox.read("t.bc").contains("= 0\n"));
    sandbox.vm("test t.bc t.bc t.bc t.bc").exits(0).prints("4 passed");
}

#[test]
fn a_mistake_in_a_bound_is_named_and_prose_is_left_alone() {
    for (line, message) in [
        ("rewrites: inlien <= 5", "this build has no pass `inlien`"),
        ("rewrites: >= 1", "write `; rewrites: PASS <= N`"),
        ("rewrites: inline 1", "is no bound"),
        ("deopts: 0", "write `; deopts: <= N`"),
        ("deopts: < 5", "is no bound"),
        ("deopts: == 0", "is no bound"),
        ("operations: <= 1,000", "is no bound"),
        ("operations: <= -1", "is no bound"),
        ("allocations: Box <= 1", "is no bound"),
        ("deopts: <= 1\n; tiers: interp", "needs `hot`, `auto` or `warm`"),
        (
            "deopts: <= 1\n; flags: --crash-in host\n; signal: SIGSEGV\n; dump: identical\n; tiers: hot",
            "nothing was counted",
        ),
    ] {
        test(&format!("; {line}{LOOP}"), "").exits(1).prints(message);
    }
    let prose = "; operations: add and sub\n; allocations: 2 for each node\n; rewrites: it turns x = a into x = b";
    test(&format!("{prose}\n; expect: 1023{LOOP}"), "--tier hot").exits(0).prints("1 passed, 0 failed, 0 skipped");
    let untidy = "\u{feff};;  Rewrites :\tMerge_Blocks>=1_000  ; many\r";
    test(&format!("{untidy}{LOOP}"), "--tier hot").exits(1).prints("but the count is");
}

#[test]
fn bounds_alone_do_not_let_a_wrong_result_pass() {
    let program = format!("; flags: --miscompile-in ilgen:twice\n; deopts: <= 0{LOOP}");
    test(&program, "--tier hot").exits(1).prints("but the interpreter's is `1023`");
}

#[test]
fn refresh_corrects_an_exact_count_and_leaves_a_demand() {
    let file = |count: u32, result: u32| {
        let bounds = format!("; tiers: interp\n;Operations: = {count} ; of 7\n; operations: <= 7");
        format!("{bounds}\n; expect: {result}{LOOP}").replace('\n', "\r\n")
    };
    let sandbox = Sandbox::new();
    sandbox.write("t.bc", file(7, 0)).vm("test --refresh t.bc").exits(1).prints("`; operations: <= 7`");
    assert_eq!(sandbox.read("t.bc"), file(62, 1023));
}

#[test]
fn a_module_may_have_bounds_and_junit_says_which_has_failed() {
    let sandbox = Sandbox::new();
    let module = sandbox.read("tests/modules/prints-jvm.wat");
    sandbox.write("m.wat", format!(";; rewrites: inline >= 1\n{module}")).vm("test m.wat").exits(0).prints("5 passed");
    sandbox.vm("test m.wat --tier hot -O inline=false --junit junit.xml").exits(1);
    let junit = Xml { name: "junit.xml".into(), text: sandbox.read("junit.xml") };
    assert_eq!(junit.first("failure", "message"), "expected `; rewrites: inline >= 1`, but the count is 0");

    sandbox.write("m.wat", format!(";; allocations: = 9\n{module}")).vm("test --refresh m.wat").exits(0);
    assert_eq!(sandbox.read("m.wat"), format!(";; allocations: = 0\n{module}"));
}
