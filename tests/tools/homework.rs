//! `vm homework` plants bugs that show, nothing that a student sees says where, and the key is the tools' verdict.

use crate::common::Sandbox;
use reprise_jit::fault::Miscompile;
use serde_json::Value;
use std::collections::BTreeSet;

/// No bug can make it hang, so its answers are soon found.
const SMALL: &str = "
memory 1
method Mix.blend(a: i64, b: i64) -> i64
    store.i64 [8], a
    c = load.i64 [8]
    c = shl c, 3
    c = sub c, b
    ret c
method Mix.half(x: i64) -> f64
    y = to_f64 x
    y = mul y, 0.5
    ret y
method main(a: i64, b: i64)
    c = call Mix.blend(a, b)
    less = lt b, a
    c = select less, c, b
    y = call Mix.half(c)
    call print_f64(y)
args 7, 3
";

fn with_small() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("p.bc", SMALL);
    sandbox
}

/// What follows `vm run` in each command that is printed.
fn commands(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let printed = sandbox.vm(&format!("homework {flags}")).exits(0).stdout;
    printed.lines().map(|line| line.strip_prefix("vm run ").unwrap().into()).collect()
}

fn class(sandbox: &Sandbox, flags: &str) -> Value {
    serde_json::from_str(&sandbox.vm(&format!("homework --json {flags}")).exits(0).stdout).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[track_caller]
fn check_against_the_tools(sandbox: &Sandbox, student: &Value) {
    let key = &student["key"];
    let line = text(&student["command"]).strip_prefix("vm run ").unwrap();
    let method = text(&key["method"]);
    let verdict = format!("guilty: {method}, in step {}\n", text(&key["step"]));
    assert!(text(&key["planted"]).ends_with(&format!(":{method}")), "{key}");
    sandbox.vm(&format!("bisect {line}")).exits(0).prints(&verdict);
    let reduced = sandbox.vm(&format!("reduce -o case.bc {line}")).exits(0).prints(&verdict);
    if let Some(index) = key["instruction"]["index"].as_u64() {
        reduced.prints(&format!("{}, instruction {index} of {method}", text(&key["instruction"]["source"])));
    }
}

#[test]
fn every_key_of_a_class_is_what_the_tools_say() {
    let sandbox = with_small();
    let class = class(&sandbox, "p.bc --tier hot --seed 1 --students 30");
    let answers = class["answers"].as_u64().unwrap() as usize;
    let students = class["students"].as_array().unwrap();
    assert_eq!([&class["version"], &class["untried"], &students[29]["seed"]], [1, 0, 30]);
    assert!((12..30).contains(&answers), "{class:#}");

    let different = |field: fn(&Value) -> &Value| BTreeSet::from_iter(students.iter().map(field).map(text));
    assert_eq!(different(|student| &student["command"]).len(), 30);
    assert_eq!(different(|student| &student["key"]["planted"]).len(), answers);
    assert_eq!(Vec::from_iter(different(|student| &student["key"]["step"])), ["build", "egraph", "ilgen", "inline"]);

    let right = sandbox.vm("run p.bc").stdout;
    for student in &students[..answers] {
        let hidden = sandbox.vm(text(&student["command"]).strip_prefix("vm ").unwrap());
        let open = sandbox.vm(&format!("run p.bc --tier hot --miscompile-in {}", text(&student["key"]["planted"])));
        assert_ne!(hidden.stdout, right);
        assert_eq!(hidden.stdout, open.stdout);
        check_against_the_tools(&sandbox, student);
    }
}

#[test]
fn the_key_to_a_bug_that_needs_a_profile_is_what_the_tools_say() {
    let never_ran = "    n = add n, n\n".repeat(10);
    let program = format!(
        "method bonus(n: i64) -> i64\n    profile 1000 calls\n    large = ge n, 100\n    br_unless large, none\n\
         profile 1000 taken\n{never_ran}none:\n    ret n\n\
         method main(n: i64)\n    n = call bonus(n)\n    call print_i64(n)\n"
    );
    let sandbox = Sandbox::new();
    sandbox.write("p.bc", program);
    for place in [Miscompile::Guard, Miscompile::Deopt] {
        let line = format!("p.bc --tier hot --miscompile-in hidden-{} -- 500", place.hidden(1, "bonus"));
        check_against_the_tools(&sandbox, &class(&sandbox, &line)["students"][0]);
    }
}

#[test]
fn one_method_has_many_answers_and_none_of_them_hangs() {
    let sandbox = Sandbox::new();
    let right = sandbox.vm("run programs/calculator.bc").stdout;
    let run = sandbox.vm("homework programs/calculator.bc --seed 1 --students 60").exits(0).says("get the same bug");
    let answers: usize = run.stderr.split(' ').find_map(|word| word.parse().ok()).unwrap();
    assert!(answers >= 20, "{}", run.stderr);
    for command in run.stdout.lines().take(answers) {
        let wrong = sandbox.vm(command.strip_prefix("vm ").unwrap());
        assert!(wrong.status.code().is_some() && wrong.stdout != right, "{command}");
    }
}

#[test]
fn a_seed_gives_the_same_alone_in_a_class_and_with_its_answer() {
    let sandbox = with_small();
    let line = commands(&sandbox, "p.bc --tier hot --seed 3 --students 5 -j 1").pop().unwrap();
    let with_key = sandbox.vm("homework p.bc --tier hot --seed 7 --answer").exits(0).stdout;
    assert!(with_key.starts_with(&format!("vm run {line}\nplanted: --miscompile-in ")), "{with_key}");
    assert!(with_key.lines().last().unwrap().starts_with("answer: "));
    assert_eq!(sandbox.vm(&format!("homework --answer {line}")).exits(0).stdout, with_key);
    sandbox.vm("homework p.bc --tier hot --seed 7 --tries 4").exits(0).says("has at least").says("among 4 bugs");
}

#[test]
fn a_code_that_an_earlier_build_handed_out_keeps_its_bug() {
    let line = "programs/surprise.bc --sync --miscompile-in hidden-fb95a6a764e5 -- 60000";
    let run = Sandbox::new().vm(&format!("homework --answer {line}")).exits(0);
    run.prints("planted: --miscompile-in inline:Shop.order (").prints("answer: Shop.order, in step inline");
}

#[test]
fn neither_a_message_nor_a_dump_gives_it_away() {
    let sandbox = with_small();
    let line = commands(&sandbox, "p.bc --tier hot --seed 1").remove(0);
    assert_eq!(sandbox.vm(&format!("run {}", line.replace("hot", "interp"))).exits(0).stderr, "");

    sandbox.vm(&format!("run --dump events=vmstop,methods=* {line}"));
    let dump = sandbox.dump();
    let marks: BTreeSet<String> = dump.all("unit", "miscompile").into_iter().collect();
    assert_eq!(marks.len(), 1, "{marks:?}");
    assert!(line.contains(marks.first().unwrap()) && marks.first().unwrap().starts_with("hidden-"));
    sandbox.vm(&format!("replay {}", dump.name)).exits(0).prints("identical");
}

#[test]
fn a_program_that_collects_may_get_a_wrong_map_or_a_missed_barrier() {
    // Only baseline code has no other bugs to plant.
    const LIST: &str = "programs/list.bc --tier profiling -O nursery=256,verify-heap=true --seed 1 -- 2000";
    let sandbox = Sandbox::new();
    sandbox.vm(&format!("run --dump none {}", commands(&sandbox, LIST)[0])).dies_by(libc::SIGABRT);
}

/// Each trip leaves the body and enters it again, with many registers. That takes far longer than the interpreter is
/// given before it counts as hung.
#[test]
fn the_time_limit_grows_with_what_the_compilers_cost() {
    let each = |line: &str| String::from_iter((0..60).map(|number| line.replace('#', &number.to_string())));
    // The first call of `sum` gets it compiled.
    let call = format!("call sum({}0)\n", each("r#, "));
    let program = format!(
        "method sum({}total: i64)\n{}call print_i64(total)\n\
         method main(trips: i32)\n{}next:\ntrips = sub trips, 1\nbr_if trips, next\n{call}{call}",
        each("r#: i64, "),
        each("total = add total, r#\n"),
        each("r# = to_i64 trips\n"),
    );
    let flags = "--stress -O stress=1,deopt-limit=4000000000,inline=false --seed 1 --tries 3 -- 3000000";
    Sandbox::new().write("p.bc", program).vm(&format!("homework p.bc {flags}")).exits(0).says("has at least");
}

#[test]
fn mistakes_are_explained() {
    let sandbox = Sandbox::new();
    sandbox.vm("homework programs/fib.bc --seed 1 -- 2").exits(1).says("let it run longer");
    sandbox.vm("homework programs/fib.bc -- 2").exits(2).says("--seed");
    sandbox.vm("homework programs/fib.bc --seed 1 --miscompile-in ilgen:main").exits(2).says("plants the bug itself");
    sandbox.vm("homework programs/fib.bc --answer --miscompile-in ilgen:main").exits(2).says("hidden-CODE");
    sandbox.vm("homework programs/fib.bc --answer --miscompile-in hidden-000000000000 -- 2").exits(1).says("no bug");
    sandbox.vm("run programs/fib.bc --miscompile-in hidden-000000000000 -- 2").exits(0).says("check the code");
    sandbox.vm("run programs/fib.bc --miscompile-in hidden-12 -- 2").exits(2);
}
