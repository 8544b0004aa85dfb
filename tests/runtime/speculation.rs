//! What a profile knows, and profiles that a `.bc` file states.

use crate::common::Sandbox;

/// The references of `a` and `e` differ by four, so they share a way of the profile.
const COLLIDING: &str = "
type T(i32) -> i32
table t = a, e
method a(x: i32) -> i32
    ret 1
method b()
method c()
method d()
method e(x: i32) -> i32
    ret 2
method pick(i: i32) -> i32
    k = and i, 1
    r = call_indirect t[k](i) as T
    ret r
method main()
    local i: i32, sum: i32
again:
    r = call pick(i)
    sum = add sum, r
    i = add i, 1
    more = lt i, 100000
    br_if more, again
    call print_i32(sum)
";

#[test]
fn a_profile_knows_when_two_targets_have_shared_a_way() {
    let by_interpreter = "-O baseline=false";
    let by_baseline = "--compile-only pick -O tick-period=1,baseline-heat=0,baseline-heat-per-size=0";
    for flags in [by_interpreter, by_baseline] {
        let sandbox = Sandbox::new();
        sandbox.write("p.bc", COLLIDING);
        let run = sandbox.vm(&format!("run p.bc --sync --trace-jit pick --stats - {flags}")).exits(0);
        run.prints("150000").says("targets-missed").says("\"deoptimisations\": 0,");
    }
}

/// The divisor changes halfway, and only in its high half.
const NEW_DIVISOR: &str = "
method rest(n: i64, divisor: i64) -> i64
    n = mul n, 1_000_003
    n = remu n, divisor
    ret n
method main()
    local i: i64, sum: i64
again:
    is_late = ge i, 500_000
    divisor: i64 = select is_late, 0x1_0000_0007, 7
    r = call rest(i, divisor)
    sum = add sum, r
    i = add i, 1
    more = lt i, 1_000_000
    br_if more, again
    call print_i64(sum)
";

#[test]
fn a_divisor_is_guarded_until_it_changes() {
    let sandbox = Sandbox::new();
    let expected = sandbox.write("p.bc", NEW_DIVISOR).vm("run p.bc --tier interp").exits(0).stdout;
    let run = sandbox.vm("run p.bc --sync --compile-only rest --verbose --trace-jit rest --stats -").exits(0);
    let run = run.says("unseen-value in rest at 1").says("\"invalidations\": 1,").says("\"deoptimisations\": 50,");
    assert_eq!(run.stdout, expected);
    let (before, after) = run.stderr.split_once("unseen-value in rest at 1").unwrap();
    assert!(before.contains("only-divisor (divisor 7,") && !before.contains("divisor-changes"), "{before}");
    assert!(after.contains("divisor-changes") && !after.contains("only-divisor"), "{after}");
}

const NEW_CLASS: &str = "
struct Shape(x: i32)
struct Round(radius: i32) extends Shape
struct Ball() extends Round
struct Box() extends Shape
method weigh(thing: ref any) -> i32
    shape = ref.cast_or_null Shape, thing
    is_round = ref.test Round, shape
    is_ball = ref.test Ball, shape
    weight = add is_round, is_ball
    ret weight
method main(late: i32)
    local i: i32, total: i32, other: ref any
    thing: ref any = struct.new Ball, 1, 2
    br_unless late, again
    other = struct.new Box, 1
again:
    weight = call weigh(thing)
    total = add total, weight
    i = add i, 1
    is_late = eq i, 50_000
    thing = select is_late, other, thing
    more = lt i, 100_000
    br_if more, again
    call print_i32(total)
";

#[test]
fn a_class_is_guarded_until_another_or_null_comes() {
    let sandbox = Sandbox::new();
    sandbox.write("p.bc", NEW_CLASS);
    for counted_by in ["baseline=true", "baseline=false"] {
        for late in [0, 1] {
            let flags = format!("--sync --compile-only weigh --verbose --trace-jit weigh --stats - -O {counted_by}");
            let run = sandbox.vm(&format!("run p.bc {flags} -- {late}")).exits(0).prints("100000");
            let run = run.says("\"invalidations\": 1,").says("\"deoptimisations\": 50,");
            let (before, after) = run.stderr.split_once("unseen-value in weigh at 0").unwrap();
            assert!(before.contains("only-class (later-checks 2;") && !before.contains("class-changes"), "{before}");
            assert!(after.contains("(hot): plan") && !after.contains("only-class"), "{after}");
        }
    }
}

const STATED: &str = "
type Step(i64) -> i64
table steps = up, down
method up(x: i64) -> i64
    x = add x, 1
    ret x
method down(x: i64) -> i64
    x = sub x, 1
    ret x
method apply(which: i32, x: i64) -> i64
    profile 1_000 calls
    br_table which, on, on
    profile 1000 case 0
on:
    br_if 0, on
    profile 1000 not_taken
    x = call_indirect steps[which](x) as Step
    profile 1000 to up
    k = div 1, x
    profile 1000 divisor -5, 3 divisor_changes
    ret x
method main()
    x = call apply(0, 10)
    x = call apply(1, x)
    x = call apply(1, x)
    call print_i64(x)
";

#[test]
fn a_stated_profile_speculates_without_a_warm_up_and_survives_printing_and_replay() {
    let sandbox = Sandbox::new();
    sandbox.write("stated.bc", STATED).vm("import stated.bc -o printed.bc").exits(0);
    assert!(sandbox.read("printed.bc").contains("profile 1000 divisor -5, 3 divisor_changes"));
    for file in ["stated.bc", "printed.bc"] {
        let run = sandbox.vm(&format!("run {file} --tier hot --verbose --stats -")).exits(0);
        run.prints("9\n").says("unseen-target in apply at 2").says("\"deoptimisations\": 1,");
    }
    for tier in ["warm", "hot"] {
        let dump = format!("{tier}.xml");
        sandbox.vm(&format!("run stated.bc --tier {tier} --dump events=vmstop,methods=*,file={dump}")).exits(0);
        sandbox.vm(&format!("replay {dump}")).exits(0);
    }
}

#[test]
fn a_count_that_does_not_fit_its_place_is_refused() {
    for (right, wrong, complaint) in [
        ("profile 1_000 calls", "", "a profile begins above the first instruction"),
        ("profile 1_000 calls", "profile 0 calls", "a profile begins above the first instruction"),
        ("profile 1000 case 0", "profile 1000 case 2", "the index of one of its labels"),
        ("profile 1000 case 0", "profile 1000 taken", "`taken` must follow a `br`"),
        ("profile 1000 not_taken", "profile 5 missed", "`missed` must follow a `call_indirect`"),
        ("profile 1000 not_taken", "profile 5 times", "expected `calls`, `taken`"),
        ("profile 1000 to up", "profile 1000 divisor 3", "`divisor` must follow a `div`"),
        ("div 1, x", "div x, 1", "whose divisor is a register"),
        ("divisor -5", "divisor 2.5", "not a number that fits in i64"),
        ("profile 1000 to up", "profile 1000 to upp", "there is no method `upp`"),
    ] {
        Sandbox::new().write("p.bc", STATED.replace(right, wrong)).vm("check p.bc").exits(1).says(complaint);
    }
}

#[test]
fn a_replay_that_needs_a_callee_that_was_not_recorded_is_incomplete() {
    let sandbox = Sandbox::new();
    let record = "run programs/surprise.bc --sync -O inline-depth=0 --dump events=vmstop,methods=*,trace=none";
    sandbox.vm(&format!("{record},file=bare.xml")).exits(0);
    sandbox.vm("replay bare.xml").exits(0);
    sandbox.vm("replay bare.xml -O inline-depth=5").exits(1).prints("incomplete").prints("record-depth=5");

    sandbox.vm(&format!("{record},file=deep.xml -O record-depth=5")).exits(0);
    sandbox.vm("replay deep.xml").exits(0);
    let experiment = sandbox.vm("replay deep.xml -O inline-depth=5").prints("diverged");
    assert!(!experiment.stdout.contains("incomplete"), "{}", experiment.stdout);
}

#[test]
fn inlining_cannot_be_asked_to_go_deeper_than_it_can() {
    Sandbox::new().vm("run programs/hello.bc -O inline-depth=32").exits(0);
    Sandbox::new().vm("run programs/hello.bc -O inline-depth=33").exits(2).says("from 0 to 32");
}

/// `f` goes round a loop so many times. After so many calls it does that in a case that never ran before.
fn new_cases(trips: u32, calls: u32) -> String {
    let labels: Vec<String> = (0..40).map(|case| format!("c{case}")).collect();
    let arm =
        |case: usize| format!("c{case}:\n{}br end\n", format!("s = mul s, {}\ns = xor s, n\n", 2 * case + 3).repeat(3));
    format!(
        "method f(k: i32, n: i64) -> i64\ns: i64 = 1\ntop:\nbr_table k, {}\n{}end:\n\
         n = sub n, 1\nmore = gt n, 0\nbr_if more, top\nret s\n\
         method main()\nlocal turn: i32, sum: i64\nagain:\nk = div turn, {calls}\ns = call f(k, {trips})\n\
         sum = add sum, s\nturn = add turn, 1\nmore = lt k, 39\nbr_if more, again\ncall print_i64(sum)",
        labels.join(", "),
        (0..40).map(arm).collect::<String>()
    )
}

#[test]
fn an_invalid_body_that_nothing_can_replace_is_retired() {
    for (trips, calls) in [(100_000, 1), (1, 50_000)] {
        let sandbox = Sandbox::new();
        let expected = sandbox.write("p.bc", new_cases(trips, calls)).vm("run p.bc --tier interp").exits(0).stdout;
        sandbox.vm("run p.bc --sync --compile-only f -O compile-limit=2 --stats s.json").exits(0);
        let stats: serde_json::Value = serde_json::from_str(&sandbox.read("s.json")).unwrap();
        let with_alignment = stats["code_bytes"].as_u64().unwrap() + 128;
        let room_for_two = format!("code-cache={}", with_alignment.div_ceil(1024));
        for no_more_bodies in [&room_for_two, "compile-limit=2", "compile-limit=1,baseline=false"] {
            let flags = format!("--sync --verbose --compile-only f -O {no_more_bodies} --stats s.json");
            let run = sandbox.vm(&format!("run p.bc {flags}")).exits(0);
            assert_eq!(run.says("retired: body").stdout, expected);
            let stats: serde_json::Value = serde_json::from_str(&sandbox.read("s.json")).unwrap();
            assert!(stats["deoptimisations"].as_u64().unwrap() < 500, "{no_more_bodies}: {stats}");
        }
    }
}
