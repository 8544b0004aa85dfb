//! `vm reduce PROGRAM`: its test is small, fails with the planted bug and passes without, and its verdict is right.

use crate::common::{Finished, Sandbox};
use cranelift_codegen::data_value::DataValue;
use cranelift_interpreter::environment::FunctionStore;
use cranelift_interpreter::interpreter::{Interpreter, InterpreterState};
use cranelift_interpreter::step::ControlFlow;
use reprise_bytecode::text;

/// An interpreter's loop that runs as long as the program does. Only late does it come to the case that multiplies.
const LATE: &str = "
memory 1
data factor at 4096 \"\\x07\"

method Loop.run(rounds: i32)
    local n: i32, sum: i64
next:
    n = add n, 1
    case = shru n, 15
    br_table case, adds, multiplies, adds
adds:
    wide = to_u64 n
    sum = add sum, wide
    br joins
multiplies:
    factor = load.i64.u8 [4096]
    sum = mul sum, factor
joins:
    store.i64 [8], sum
    more = lt n, rounds
    br_if more, next

method main()
    call Loop.run(70_000)
    sum = load.i64 [8]
    call print_i64(sum)
";

/// Once `Loop.more` is one too high it never says no.
const ENDLESS: &str = "
method Loop.more(n: i32) -> i32
    more = lt n, 100
    ret more

method main()
    local n: i32
next:
    n = add n, 1
    more = call Loop.more(n)
    br_if more, next
";

/// Reduces to `case.bc`, and checks all that is promised of such a test.
#[track_caller]
fn reduce(sandbox: &Sandbox, run: &str, method: &str, step: &str) -> Finished {
    reduce_within(12, sandbox, run, method, step)
}

/// The same for a test of at most so many instructions.
#[track_caller]
pub fn reduce_within(most: usize, sandbox: &Sandbox, run: &str, method: &str, step: &str) -> Finished {
    let run = sandbox.vm(&format!("reduce -o case.bc {run}")).exits(0).prints("values from the program's memory");
    let case = sandbox.read("case.bc");
    assert_eq!(run.stdout.lines().last(), Some(&*format!("guilty: {method}, in step {step}")), "{run:#?}\n{case}");
    assert!(instructions(&case).len() <= most, "{case}");
    sandbox.vm("test case.bc --timeout 20").exits(1).prints("1 passed, 1 failed");
    sandbox.write("mended.bc", without_faults(&case)).vm("test mended.bc").exits(0).prints("2 passed, 0 failed");
    run
}

fn without_faults(case: &str) -> String {
    let mut mended = String::new();
    for line in case.lines() {
        let kept = ["--miscompile-in", "--crash-in"].iter().filter_map(|flag| line.find(flag)).min();
        mended += &format!("{}\n", &line[..kept.unwrap_or(line.len())]);
    }
    mended
}

fn instructions(case: &str) -> Vec<&'static str> {
    let program = text::parse(case).unwrap();
    let code = program.declarations().method_ids().filter_map(|method| program.code(method));
    code.flat_map(|code| &code.insts).map(|inst| inst.mnemonic()).collect()
}

#[test]
fn a_dropped_guard_is_traced_to_its_branch_and_its_line() {
    reduce(&Sandbox::new(), "programs/surprise.bc --miscompile-in guard:Shop.price", "Shop.price", "prune")
        .prints("goes the wrong way")
        .prints("programs/surprise.bc:12");
}

#[test]
fn a_bug_that_needs_a_failed_guard_keeps_its_profile() {
    let sandbox = Sandbox::new();
    reduce(&sandbox, "programs/surprise.bc --miscompile-in deopt:Shop.price", "Shop.price", "prune");
    assert!(sandbox.read("case.bc").contains("profile 100 calls"));
}

#[test]
fn a_bug_that_needs_inlining_keeps_the_caller() {
    let sandbox = Sandbox::new();
    reduce(&sandbox, "programs/surprise.bc --miscompile-in inline:Shop.order", "Shop.order", "inline");
    assert!(sandbox.read("case.bc").contains("method Shop.takings"));
}

#[test]
fn a_crash_that_needs_osr_is_entered_by_osr() {
    for (flags, step) in [("", "baseline"), ("-O baseline=false", "build")] {
        let sandbox = Sandbox::new();
        let run = format!("programs/surprise.bc {flags} --crash-in osr:Shop.takings");
        reduce(&sandbox, &run, "Shop.takings", step).prints("died by SIGSEGV");
        assert!(sandbox.read("case.bc").contains("; tiers: interp auto"));
    }
}

#[test]
fn a_hang_becomes_a_wrong_value() {
    let sandbox = Sandbox::new();
    sandbox.write("p.bc", ENDLESS);
    reduce(&sandbox, "p.bc --tier warm --miscompile-in ilgen:Loop.more", "Loop.more", "build")
        .says("does not end")
        .prints("symptom:    the run does not end\nin test:    line 1 of the output");
}

#[test]
fn one_moment_is_cut_out_of_a_long_activation_and_the_lowering_is_blamed() {
    let sandbox = Sandbox::new();
    sandbox.write("p.bc", LATE);
    reduce(&sandbox, "p.bc --tier warm --miscompile-in clif:Loop.run", "Loop.run", "ilgen")
        .prints("`sum = mul sum, factor` in Loop.run gives")
        .prints("p.bc:17");
    assert_eq!(instructions(&sandbox.read("case.bc")), ["mul", "ret", "call", "call", "ret"]);
    assert!(!sandbox.path("case.clif").exists());
}

/// Runs each check of a CLIF test in Cranelift's interpreter.
fn checks_of(clif: &str) -> Vec<bool> {
    let file = cranelift_reader::parse_test(clif, Default::default()).unwrap();
    assert!(file.commands.iter().any(|command| command.command == "run"), "{clif}");
    let mut functions = FunctionStore::default();
    for (function, _) in &file.functions {
        functions.add(function.name.to_string(), function);
    }
    let mut results = Vec::new();
    for (check, _) in &file.functions[1..] {
        let mut interpreter = Interpreter::new(InterpreterState::default().with_function_store(functions.clone()));
        let flow = interpreter.call_by_name(&check.name.to_string(), &[]).unwrap();
        results.push(matches!(flow, ControlFlow::Return(values) if values[..] == [DataValue::I8(1)]));
    }
    results
}

#[test]
fn cranelifts_optimiser_and_back_end_are_told_apart_and_get_a_run_test() {
    let program = "method Area.of(a: i64, b: i64) -> i64\n a = mul a, b\n ret a\n\
                   method main() -> i64\n a = call Area.of(6, 7)\n ret a\n";
    for (place, step) in [("optimize", "egraph"), ("emit", "back-end")] {
        let sandbox = Sandbox::new();
        sandbox.write("p.bc", program);
        reduce(&sandbox, &format!("p.bc --tier warm --miscompile-in {place}:Area.of"), "Area.of", step)
            .prints("case.clif");
        let clif = sandbox.read("case.clif");
        assert_eq!(checks_of(&clif), [true], "{clif}");
        assert_eq!(checks_of(&clif.replace("imul", "iadd")), [false], "{clif}");
    }
}

#[test]
fn a_program_that_uses_the_world_is_reduced_and_writes_nothing() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("data")).unwrap();
    let run = "tests/modules/uses-the-world.wat --dir data --tier warm";
    reduce(&sandbox, &format!("{run} --miscompile-in clif:stamp"), "stamp", "ilgen")
        .says("other bytes than were recorded");
    assert!(!sandbox.read("case.bc").contains("wasi"));

    sandbox.vm(&format!("bisect {run} --miscompile-in ilgen:keeps")).exits(0).prints("ends without the recorded call");
    sandbox.vm(&format!("compare {run} -O inline=false --runs 1")).exits(0).prints("behaviour: the same");
    assert_eq!(sandbox.path("data").read_dir().unwrap().count(), 0);
}

#[test]
fn a_run_that_crashes_the_compiler_gives_a_test_that_fails_until_the_fix() {
    let sandbox = Sandbox::new();
    let run = sandbox.vm("reduce programs/fib.bc --crash-in regalloc:Fib.fib -o case.bc -- 22");
    run.exits(0).prints("guilty: Fib.fib, in step regalloc");
    sandbox.vm("test case.bc").exits(1);
    sandbox.write("mended.bc", without_faults(&sandbox.read("case.bc"))).vm("test mended.bc").exits(0);
}

#[test]
fn a_command_decides_what_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.vm("reduce programs/sort.bc --test 'grep -q call_indirect' -o small.bc").exits(0).prints("down to 3");
    assert_eq!(instructions(&sandbox.read("small.bc")), ["call_indirect", "ret", "ret"]);

    sandbox
        .vm("reduce programs/fib.bc --test 'grep -q nothing' -o none.bc")
        .exits(1)
        .says("must succeed on the program");
    assert!(!sandbox.path("none.bc").exists());
}

#[test]
fn what_cannot_be_reduced_is_explained() {
    let sandbox = Sandbox::new();
    sandbox.vm("reduce programs/hello.bc -o case.bc").exits(1).prints("nothing differs");
    sandbox.vm("reduce missing.bc -o case.bc").exits(1).says("missing.bc");
    sandbox.vm("reduce programs/hello.bc -o nowhere/case.bc").exits(1).says("no such folder");
    sandbox.vm("reduce programs/hello.bc --test true --tier hot -o case.bc").exits(2).says("belong in the command");
    sandbox.vm("reduce crash.xml --test true -o case.bc").exits(2).says("not a dump");
    sandbox.write("p.bc", ENDLESS).vm("reduce p.bc -o p.bc").exits(2).says("would overwrite");
    assert!(!sandbox.path("case.bc").exists());
}

#[test]
fn the_last_body_is_entered_only_as_often_as_the_limit_says() {
    let sandbox = Sandbox::new();
    let program = "method one() -> i32\n ret 1\nmethod main()\n local n: i32\nnext:\n x = call one()\n\
                   call print_i32(x)\n n = add n, 1\n more = lt n, 4\n br_if more, next\n";
    let line = "run p.bc --tier warm --miscompile-in ilgen:one -O compile-limit=2,entry-limit=3";
    assert_eq!(sandbox.write("p.bc", program).vm(line).exits(0).stdout, "2\n2\n2\n1\n");
}

/// Every frame of `down` deoptimises on the way back.
const DEEP: &str = "
global late: i32

method down(depth: i64) -> i64
    goes_on = gt depth, 0
    br_if goes_on, deeper
    ret 1
deeper:
    less = sub depth, 1
    s = call down(less)
    is_late = global.get late
    br_unless is_late, done
    s = mul s, 3
    s = xor s, depth
    s = rotl s, 5
    s = mul s, 7
    s = xor s, depth
    s = rotl s, 5
    s = mul s, 11
    s = xor s, depth
done:
    s = add s, depth
    ret s

method main(depth: i64) -> i64
    local round: i32
again:
    s = call down(100)
    round = add round, 1
    more = lt round, 200
    br_if more, again
    global.set late, 1
    s = call down(depth)
    ret s
";

#[test]
fn an_activation_whose_calls_nest_very_deeply_is_reduced_and_the_symptom_is_the_users() {
    let sandbox = Sandbox::new();
    let right = sandbox.write("deep.bc", DEEP).vm("run deep.bc --tier interp -- 500000").exits(0).stdout;
    let run = reduce(&sandbox, "deep.bc --miscompile-in deopt:down -- 500000", "down", "prune");
    let symptom = run.stdout.lines().next().unwrap();
    assert!(symptom.starts_with("symptom:") && symptom.ends_with(&format!("interpreter's is `{}`", right.trim())));
    run.prints("\nin test:    line 1 of the output is");
}

/// Once `which` is one too high, the same trap comes from another line.
const TWO_TRAPS: &str = "
; trap: unreachable
method which() -> i32
    ret 0

method main()
    way = call which()
    br_if way, other
    unreachable
other:
    unreachable
";

#[test]
fn a_trap_in_another_place_fails_a_test_and_is_hunted_down() {
    let sandbox = Sandbox::new();
    sandbox.write("right.bc", TWO_TRAPS).vm("test right.bc").exits(0);
    sandbox.write("p.bc", format!("; flags: --miscompile-in ilgen:which{TWO_TRAPS}"));
    sandbox.vm("test p.bc --tier warm").exits(1).prints("frame 1 of the trap is at main (").prints("p.bc:11), but");

    let run = "p.bc --tier warm --miscompile-in ilgen:which";
    sandbox.vm(&format!("bisect {run}")).exits(0).prints("guilty: which, in step build");
    sandbox.vm(&format!("reduce {run} -o case.bc")).exits(0).prints("symptom:    frame 1 of the trap");
    sandbox.vm("test case.bc").exits(1).prints("1 passed, 1 failed");
}
