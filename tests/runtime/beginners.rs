//! The mistakes that people make in their first `.bc` files get a message that names the mistake.

use crate::common::{Sandbox, samples};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use reprise_bytecode::text;

const HEADER: &str = "memory 1\nmethod f(n: i64, p: i32, i: i32, x: f64, y: f32) -> i64\n";

#[test]
fn a_habit_from_another_language_is_named() {
    let cases = [
        ("a = load.i64 [p + i]", 19, "an offset must be a constant, and `i` is a register"),
        ("store.i64 [p + i], n", 16, "an offset must be a constant"),
        ("a = load.i64 [p * 8]", 17, "as in `[address]` or `[address + 8]`"),
        ("v = i32x4(1, i, 3, 4)", 14, "must be a constant, and `i` is a register: use `splat`"),
        ("ret add n, 1", 5, "expressions do not nest: write `t = add ...` on a line above"),
        ("br_if lt i, 10, l", 7, "expressions do not nest"),
        ("a = add mul n, 2, 1", 9, "expressions do not nest"),
        ("a = add n, load.i64 [p]", 12, "expressions do not nest"),
        ("ret call read_byte()", 5, "expressions do not nest"),
        ("call print_i32(read_byte())", 16, "write `t = call read_byte(...)`"),
        ("ret n + 1", 7, "write `add a, b` for `a + b`, on a line of its own, since expressions do not nest"),
        ("br_if i <= 10, l", 9, "write `le a, b` for `a <= b`"),
        ("a = n * 2", 5, "write `mul a, b` for `a * b`"),
        ("// hi", 1, "a comment begins with `;`, and not with `//`"),
        ("ret n // it's n", 7, "a comment begins with `;`"),
        ("a = 1 # one", 7, "a comment begins with `;`, and not with `#`"),
        ("/* hi */", 1, "a comment begins with `;`"),
        ("again\nbr again", 1, "a label ends in a colon: write `again:`"),
        ("start\nbr start", 1, "a label ends in a colon: write `start:`"),
        ("unused", 1, "a label ends in a colon, as in `unused:`"),
        ("call write_string(\"hi\")", 19, "a string is not a value: put it in memory with `data"),
        ("call print_i64(\"hi\")", 16, "a string is not a value"),
        ("print(\"hi\")", 7, "a string is not a value"),
        ("a = \"hi\"", 5, "a string is not a value"),
        ("print(n)", 1, "`n` is i64: write `call print_i64(n)`"),
        ("call print(i)", 6, "`i` is i32: write `call print_i32(i)`"),
        ("print x", 1, "`x` is f64: write `call print_f64(x)`"),
        ("call println(1.5)", 6, "write `call print_f64(1.5)`"),
        ("call print(y)", 6, "write `wide = to_f64 y` and then `call print_f64(wide)`"),
        ("call print_i64(i)", 6, "write `call print_i32(i)`"),
    ];
    let sandbox = Sandbox::new();
    for (lines, column, message) in cases {
        sandbox.write("a.bc", format!("{HEADER}{lines}\nl: ret n\n"));
        for command in ["run", "check"] {
            let refusal = sandbox.vm(&format!("{command} a.bc")).exits(1);
            let stderr = refusal.says(&format!("a.bc:3:{column}: ")).says(message).stderr;
            assert_eq!(stderr.matches("error:").count(), 1, "{stderr}");
        }
    }
    sandbox.write("a.bc", "// hi\nmethod main()").vm("run a.bc").exits(1).says("a.bc:1:1: a comment begins with `;`");
}

#[test]
fn a_name_that_looks_like_a_habit_keeps_its_own_error() {
    let cases = [
        ("a = call add(n)\nret n\nmethod add(a: i64, b: i64) -> i64\nret a", "`add` takes (i64, i64), but is given 1"),
        ("call print(i)\nret n\nmethod print(a: i64)", "expected i64, but `i` is i32"),
        ("max = 1\na = add max, i\nret a", "expected i64, but `i` is i32"),
        ("\"a b\" = 1\ncall write_f64(\"a b\")\nret n", "takes (f64, i32), but is given 1"),
        ("store.i64 [p + 8], i\nret n", "expected i64, but `i` is i32"),
    ];
    for (lines, message) in cases {
        let error = text::parse(&format!("{HEADER}{lines}")).err().unwrap();
        assert!(error.message.contains(message), "{lines}: {error}");
    }
}

/// The line of each message that begins with `kind`.
fn lines_of(kind: &str, stderr: &str) -> Vec<usize> {
    let line = |message: &str| message.strip_prefix(kind)?.strip_prefix(": a.bc:")?.split(':').next()?.parse().ok();
    stderr.lines().filter_map(line).collect()
}

#[test]
fn check_reports_each_error_but_none_that_follows_from_another() {
    let text = "\
global count: int
method broken(a: i64) -> frob
    ret a
method main() -> i64
    a = frob 1
    b = add a, 1
    c = global.get count
    d = call broken(c)
again
    br_if 1, again
    br_if 1, nowhere
    br_if 1, nowhere
    ret add 1, 2
method other()
    e = add a, 1
";
    let sandbox = Sandbox::new();
    let check = sandbox.write("a.bc", text).vm("check a.bc").exits(1).says("a.bc: 7 errors\n");
    assert_eq!(lines_of("error", &check.stderr), [1, 2, 5, 9, 11, 13, 15]);
    assert_eq!(lines_of("error", &sandbox.vm("run a.bc").exits(1).stderr), [1]);

    let endless = format!("method main()\n{}", "frob 1\n".repeat(10_000));
    sandbox.write("a.bc", endless).vm("check a.bc").exits(1).says("20 errors, and there may be more");
}

#[test]
fn check_warns_of_a_register_that_is_never_read() {
    let text = "\
method main(unused_parameter: i64)
    local spare: i32
    total = 0
    totl = add total, 1
    _byte = call read_byte()
    call print_i64(total)
";
    let sandbox = Sandbox::new();
    let check = sandbox.write("a.bc", text).vm("check a.bc").exits(0).prints("ok").says("`totl` is never read");
    assert_eq!(lines_of("warning", &check.stderr), [2, 4]);
    assert_eq!(sandbox.vm("run a.bc -- 1").exits(0).stderr, "");
    assert_eq!(sandbox.vm(&format!("check {}", samples().join(" "))).exits(0).stderr, "");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn going_on_after_errors_refuses_the_same_programs(moves: [(prop::sample::Index, prop::sample::Index); 4], version: bool) {
        let text = if version { include_str!("../formats/version1.bc") } else { include_str!("../formats/version2.bc") };
        let mut words: Vec<&str> = text.split_inclusive([' ', '\n', '(', ',']).collect();
        for (from, to) in moves {
            let to = to.index(words.len());
            words[to] = *from.get(&words);
        }
        let text = words.concat();
        let checked = text::check(&text);
        prop_assert_eq!(checked.program.is_some(), checked.errors.is_empty());
        match text::parse(&text) {
            Ok(_) => prop_assert!(checked.errors.is_empty()),
            Err(first) => prop_assert!(checked.errors.contains(&first)),
        }
    }
}
