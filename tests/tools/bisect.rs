//! `vm bisect`, on planted miscompiles with every kind of symptom.

use crate::common::{self, Finished, Running, Sandbox};
use std::io::Write;
use std::process::Stdio;

/// Once `Loop.more` is one too high it never says no. Each test puts a body in the loop.
fn looping(body: &str) -> String {
    format!(
        "memory 1
method Loop.more(n: i32) -> i32
    more = lt n, 20_000
    ret more

method main()
    local n: i32
next:
    {body}
    n = add n, 1
    more = call Loop.more(n)
    br_if more, next
"
    )
}

/// Writes 16 random bytes to a stream, and exits with what `$answer` gives.
fn random(stream: u32) -> String {
    format!(
        r#"(module
  (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\20\00\00\00\10\00\00\00")
  (func $answer (result i32) (i32.const 1))
  (func (export "_start")
    (drop (call $random (i32.const 32) (i32.const 16)))
    (drop (call $write (i32.const {stream}) (i32.const 0) (i32.const 1) (i32.const 8)))
    (call $exit (call $answer))))"#
    )
}

const DOUBLER: &str = "
method Twice.of(n: i64) -> i64
    n = add n, n
    ret n

method main()
    n, found = call read_i64()
    br_unless found, done
    n = call Twice.of(n)
    call print_i64(n)
done:
    ret
";

/// It prints whether two calls agree, which they do as long as both use the same wrong body of `Key.of`.
const CONSISTENTLY_WRONG: &str = "
type Key(i64) -> i64
table keys = Key.of, Key.again

method Key.mix(a: i64, b: i64) -> i64
    a = sub a, b
    ret a

method Key.of(n: i64) -> i64
    n = call Key.mix(n, 1)
    ret n

method Key.again(n: i64) -> i64
    n = call Key.of(n)
    ret n

method main()
    first = call_indirect keys[0](5) as Key
    second = call_indirect keys[1](5) as Key
    same = eq first, second
    call print_i32(same)
";

#[track_caller]
fn blames(run: Finished, method: &str, step: &str) -> Finished {
    let run = run.exits(0);
    assert_eq!(run.stdout.lines().last(), Some(&*format!("guilty: {method}, in step {step}")), "{run:#?}");
    run
}

#[track_caller]
fn field<'a>(run: &'a Finished, name: &str) -> &'a str {
    run.stdout.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim_start()
}

#[test]
fn it_names_the_method_and_the_step_for_each_kind_of_miscompile() {
    for (program, planted, step) in [
        ("fib.bc 22", "ilgen:Fib.fib", "build"),
        ("surprise.bc", "inline:Shop.order", "inline"),
        ("surprise.bc", "guard:Shop.price", "prune"),
        ("surprise.bc", "deopt:Shop.price", "prune"),
        ("sort.bc 2000", "guard:Sort.partition", "guard-targets"),
    ] {
        let run = Sandbox::new().vm(&format!("bisect programs/{program} --miscompile-in {planted}"));
        blames(run, planted.split_once(':').unwrap().1, step);
    }
}

#[test]
fn a_verdict_on_a_pass_is_checked_by_leaving_the_pass_out() {
    let run = Sandbox::new().vm("bisect programs/surprise.bc --miscompile-in guard:Shop.price");
    blames(run, "Shop.price", "prune").prints("#4 prune in Shop.price").prints("whole run is right with prune=false");
}

#[test]
fn a_method_that_runs_only_inlined_is_guilty_and_its_host_is_named() {
    let run = Sandbox::new().vm("bisect programs/surprise.bc --miscompile-in ilgen:Shop.order");
    assert!(field(&blames(run, "Shop.order", "build"), "body:").starts_with("Shop.takings (hot, OSR"));
}

#[test]
fn a_wrong_frame_is_blamed_on_its_own_method_and_not_on_the_inlinee_with_the_guard() {
    let run = Sandbox::new().vm("bisect programs/surprise.bc --miscompile-in deopt:Shop.takings");
    blames(run, "Shop.takings", "prune").prints("prune in Shop.price");
}

#[test]
fn right_code_that_exposes_an_earlier_wrong_body_is_not_blamed() {
    let line = "bisect p.bc --tier hot -O inline-depth=1 --miscompile-in inline:Key.mix";
    let run = Sandbox::new().write("p.bc", CONSISTENTLY_WRONG).vm(line).says("compilation 3 is Key.again");
    assert_eq!(field(&blames(run, "Key.mix", "inline"), "body:"), "Key.of (hot), from compilation 2");
}

#[test]
fn it_finds_a_hang_a_flood_and_a_trap() {
    for (body, symptom) in [
        ("", "the run does not end"),
        ("call print_i32(n)", "line 20001 of the output is `20000`, but the interpreter's is missing"),
        ("store.i32 [n], 0", "the run trapped"),
    ] {
        let sandbox = Sandbox::new();
        let run = sandbox.write("p.bc", looping(body)).vm("bisect p.bc --tier warm --miscompile-in ilgen:Loop.more");
        blames(run, "Loop.more", "build").prints(symptom);
        assert!(sandbox.dump().all("request", "method").contains(&"Loop.more".into()));
    }
}

#[test]
fn it_finds_a_crash_in_code_or_in_the_compiler_and_leaves_one_dump() {
    let in_code = ("body", "baseline", &["identical"][..]);
    let in_compiler = ("regalloc", "regalloc", &["identical", "crash-reproduced"][..]);
    for (place, step, results) in [in_code, in_compiler] {
        let sandbox = Sandbox::new();
        let run = sandbox.vm(&format!("bisect programs/fib.bc --crash-in {place}:Fib.fib -- 22"));
        blames(run, "Fib.fib", step).prints("died by SIGSEGV");
        assert_eq!(sandbox.dump().results(), results);
    }
}

#[test]
fn the_command_reproduces_it_through_a_shell_and_the_dump_replays() {
    let sandbox = Sandbox::new();
    sandbox.write("it's $here.bc", sandbox.read("programs/fib.bc"));
    let line = r#"bisect "it's $here.bc" -v --stats s.json --dump-dir out --miscompile-in 'ilgen:Fib.f*' -- 22"#;
    let run = blames(sandbox.vm(line), "Fib.fib", "build");

    let script = format!("vm() {{ \"$0\" \"$@\"; }}; {}", field(&run, "reproduce:"));
    let mut shell = std::process::Command::new("sh");
    let again = Running::start(shell.args(["-c", &script, common::VM]).current_dir(sandbox.path(""))).finish().exits(0);
    let symptom = format!("line 1 of the output is `{}`, but the interpreter's is `17711`", again.stdout.trim());
    assert_eq!(field(&run, "symptom:"), symptom);

    let dump = field(&run, "dump:").split(' ').next().unwrap();
    sandbox.vm(&format!("replay {dump}")).exits(0).prints("Fib.fib");
    let count = |folder| sandbox.path(folder).read_dir().unwrap().count();
    assert_eq!((count("out"), count("")), (1, 4), "beside `out` there are only the two links and the program");
}

#[test]
fn every_run_gets_the_same_input_even_if_it_is_never_closed() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.write("p.bc", DOUBLER).command("bisect p.bc --tier warm --miscompile-in ilgen:Twice.of");
    let mut running = Running::start(command.stdin(Stdio::piped()));
    let mut input = running.child.stdin.take().unwrap();
    input.write_all(b"21\n").unwrap();
    blames(running.finish(), "Twice.of", "build")
        .prints("`43`, but the interpreter's is `42`")
        .prints("standard input");
}

#[test]
fn nothing_differs_if_the_code_is_right_or_is_never_compiled() {
    let sandbox = Sandbox::new();
    for line in ["surprise.bc", "trap.bc", "fib.bc --miscompile-in ilgen:Fib.fib -- 5"] {
        let run = sandbox.vm(&format!("bisect programs/{line}")).exits(0).prints("--tier");
        assert!(run.stdout.lines().last().unwrap().starts_with("nothing differs"), "{run:#?}");
    }
    assert!(sandbox.dumps().is_empty());
    blames(sandbox.vm("bisect programs/fib.bc --miscompile-in ilgen:Fib.fib --tier hot -- 5"), "Fib.fib", "build");
}

#[test]
fn every_run_gets_the_same_random_numbers() {
    for stream in [1, 2] {
        let run =
            Sandbox::new().write("p.wat", random(stream)).vm("bisect p.wat --tier warm --miscompile-in ilgen:answer");
        blames(run, "answer", "build").prints("exited with status 2, but the interpreter's exited with status 1");
    }
}

#[test]
fn a_program_that_writes_like_the_vm_is_still_compared() {
    let run = Sandbox::new().vm("bisect tests/modules/prints-jvm.wat --tier warm --miscompile-in ilgen:digit");
    blames(run, "digit", "build").prints("standard error is `jvm: 2`, but the interpreter's is `jvm: 1`");
}

#[test]
fn a_wrong_file_is_a_symptom_and_the_users_folder_stays_as_it_was() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("data")).unwrap();
    sandbox.write("data/log", "old");
    let run = sandbox.vm("bisect tests/modules/appends.wat --dir data --tier warm --miscompile-in ilgen:digit");
    blames(run, "digit", "build").prints("gives `fd_write` other bytes than were recorded").prints("--dir data ");
    assert_eq!(sandbox.read("data/log"), "old");
}

#[test]
fn what_cannot_be_searched_is_explained() {
    let sandbox = Sandbox::new();
    sandbox.vm("bisect").exits(2);
    sandbox.vm("bisect missing.bc").exits(1).says("missing.bc");
    sandbox.vm("bisect programs/fib.bc --compile-only Nobody").exits(2).says("no method");
    sandbox.vm("bisect programs/fib.bc --crash-in interp:Fib.fib").exits(1).says("the compiler is not to blame");
    sandbox
        .write("p.bc", "method main()\nagain:\n    br again\n")
        .vm("bisect p.bc --timeout 1")
        .exits(1)
        .says("not end");
    assert!(sandbox.dumps().is_empty());
}
