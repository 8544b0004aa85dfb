//! `--miscompile-in` plants just the wrong code that it promises, and the manual controls keep that code out.

use crate::common::Sandbox;

const DIFFERENCE: &str = "
method Calc.difference(a: i64, b: i64) -> i64
    a = sub a, b
    ret a

method main()
    d = call Calc.difference(7, 3)
    call print_i64(d)
";

/// Only the last call takes the long way, which by then has been left to a guard. That call gives 1,024 times 99,999.
const LATE_BRANCH: &str = "
method Late.bonus(n: i64) -> i64
    last = eq n, 99_999
    br_unless last, none
    n = add n, n
    n = add n, n
    n = add n, n
    n = add n, n
    n = add n, n
    n = add n, n
    n = add n, n
    n = add n, n
    n = add n, n
    n = add n, n
    ret n
none:
    ret 0

method main()
    local n: i64, total: i64
next:
    bonus = call Late.bonus(n)
    total = add total, bonus
    n = add n, 1
    more = lt n, 100_000
    br_if more, next
    call print_i64(total)
";

/// Only the last call goes to the second method.
const LATE_TARGET: &str = "
type Number() -> i64
table numbers = Late.zero, Late.seven

method Late.zero() -> i64
    ret 0

method Late.seven() -> i64
    ret 7

method main()
    local n: i64, total: i64
next:
    last = eq n, 99_999
    number = call_indirect numbers[last]() as Number
    total = add total, number
    n = add n, 1
    more = lt n, 100_000
    br_if more, next
    call print_i64(total)
";

#[track_caller]
fn result(program: &str, flags: &str) -> i64 {
    let run = Sandbox::new().write("p.bc", program).vm(&format!("run p.bc --sync {flags}")).exits(0);
    run.stdout.trim().parse().unwrap()
}

#[test]
fn ilgen_adds_one_to_the_result_in_every_body_that_has_an_ir() {
    for (tier, expected) in [("interp", 4), ("warm", 5), ("profiling", 4), ("hot", 5)] {
        assert_eq!(result(DIFFERENCE, &format!("--tier {tier} --miscompile-in ilgen:Calc.difference")), expected);
    }
}

#[test]
fn a_place_with_an_index_spoils_that_instruction_alone() {
    let program = "
method main(a: i64, b: i64)
    x = mul a, b
    y = mul a, b
    less = lt b, a
    y = select less, y, 0
    x = sub x, y
    call print_i64(x)
args 7, 3
";
    for (place, expected) in [("ilgen@0", 1), ("ilgen@1", -1), ("clif@0", -11), ("optimize@1", 11), ("clif@2", 21)] {
        assert_eq!(result(program, &format!("--tier warm --miscompile-in {place}:main")), expected, "{place}");
    }
    assert_eq!(result(program, "--tier warm --miscompile-in optimize@1:main -O opt-level=none"), 0);

    let sandbox = Sandbox::new();
    sandbox.write("p.bc", program);
    for place in ["clif@3", "ilgen@5", "ilgen@99"] {
        sandbox.vm(&format!("run p.bc --tier warm --miscompile-in {place}:main")).exits(0).says("was never planted");
    }
    for place in ["guard@1", "ilgen@", "ilgen@x"] {
        sandbox.vm(&format!("run p.bc --miscompile-in {place}:main")).exits(2).says("ilgen@N");
    }
}

#[test]
fn inline_swaps_arguments_only_where_the_method_is_inlined() {
    assert_eq!(result(DIFFERENCE, "--tier hot --miscompile-in inline:Calc.difference"), -4);
    assert_eq!(result(DIFFERENCE, "--tier warm --miscompile-in inline:Calc.difference"), 4);
}

#[test]
fn guard_never_leaves_the_path_that_the_profile_saw() {
    assert_eq!(result(LATE_BRANCH, ""), 1024 * 99_999);
    assert_eq!(result(LATE_BRANCH, "--miscompile-in guard:Late.bonus"), 0);
    assert_eq!(result(LATE_TARGET, ""), 7);
    assert_eq!(result(LATE_TARGET, "--miscompile-in guard:main"), 0);
}

#[test]
fn deopt_hands_the_interpreter_a_value_that_is_one_too_high() {
    assert_eq!(result(LATE_BRANCH, "--miscompile-in deopt:Late.bonus"), 1024 * 100_000);
    assert_eq!(result(LATE_BRANCH, "--miscompile-in deopt:Late.bonus -O speculate=false"), 1024 * 99_999);
}

#[test]
fn the_manual_controls_let_in_just_what_they_name() {
    let warm = |control| result(DIFFERENCE, &format!("--tier warm --miscompile-in ilgen:Calc.difference {control}"));
    assert_eq!([warm("--compile-only main"), warm("--compile-only 'Calc.*'")], [4, 5]);
    assert_eq!([warm("-O compile-limit=1"), warm("-O compile-limit=2")], [4, 5]);

    let hot = |rule| result(DIFFERENCE, &format!("--tier hot --miscompile-in inline:Calc.difference -O {rule}"));
    assert_eq!([hot("transform-limit=1,compilation=1"), hot("transform-limit=2,compilation=1")], [4, -4]);
    assert_eq!(hot("transform-limit=0,compilation=2"), -4);
}
