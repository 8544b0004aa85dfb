//! `--trace-methods`: the same events in the same order, wherever the code runs and wherever it came from.

use crate::common::sharing::{self, start_server, stat};
use crate::common::{self, Finished, Sandbox};

/// The cache is named twice: the first run fills it, and the second loads.
const MODES: [&str; 11] = [
    "--tier warm",
    "--tier profiling",
    "--tier hot",
    "--tier hot --stress",
    "--stress",
    "-O tick-period=2,compile-heat=0,compile-heat-per-size=0",
    "--stress --aot-cache cache",
    "--stress --aot-cache cache",
    "--tier hot --aot-cache cache",
    "--tier hot --aot-cache cache",
    "--stress --jit-server jit.sock",
];

/// Returns the interpreter's run.
#[track_caller]
fn same_in_every_mode(sandbox: &Sandbox, program: &str, pattern: &str, args: &str) -> Finished {
    let run = |mode: &str| sandbox.vm(&format!("run {program} --trace-methods '{pattern}' {mode} -- {args}"));
    let expected = run("--tier interp");
    assert!(expected.stderr.starts_with("> "), "{program}: {}", expected.stderr);
    for mode in MODES {
        let actual = run(mode);
        let difference = actual.stderr.lines().zip(expected.stderr.lines()).enumerate().find(|(_, (a, b))| a != b);
        assert_eq!(difference, None, "{program} {mode}");
        assert_eq!(
            (actual.stderr.len(), actual.status, &actual.stdout),
            (expected.stderr.len(), expected.status, &expected.stdout),
            "{program} {mode}"
        );
    }
    expected
}

#[test]
fn every_sample_has_one_trace() {
    let sandbox = Sandbox::new();
    let _server = start_server(&sandbox, "");
    for sample in common::samples() {
        let args = match sample.as_str() {
            "programs/surprise.bc" | "programs/trap.bc" => "300",
            "programs/fib.bc" | "programs/sort.bc" | "programs/collatz.bc" => "13",
            _ if sandbox.read(&sample).contains("\nargs ") => "5",
            _ => "",
        };
        same_in_every_mode(&sandbox, &sample, "*", args);
    }
}

#[test]
fn a_trace_shows_depth_arguments_and_results() {
    let run = Sandbox::new().vm("run programs/fib.bc --trace-methods '*' -- 2").exits(0);
    let expected = "\
> main(2)
  > Fib.fib(2)
    > Fib.fib(1)
    < Fib.fib = 1
    > Fib.fib(0)
    < Fib.fib = 0
  < Fib.fib = 1
< main
";
    assert_eq!((&*run.stdout, &*run.stderr), ("1\n", expected));
}

#[test]
fn only_matching_methods_report_through_inlining_osr_and_deoptimisation() {
    let sandbox = Sandbox::new();
    let _server = start_server(&sandbox, "");
    for method in ["Shop.price", "Shop.order", "Shop.takings"] {
        let run = same_in_every_mode(&sandbox, "programs/surprise.bc", method, "300");
        assert!(run.stderr.lines().all(|line| line[2..].starts_with(method)), "{}", run.stderr);
        let stressed = sandbox.vm(&format!("run programs/surprise.bc --stress --trace-methods {method} --stats - 300"));
        for name in ["inlined_calls", "osr_entries", "deoptimisations"] {
            assert!(stat(&stressed, name) > 0, "no {name}");
        }
    }
}

/// More arguments than there are registers for, of every type, and several results. `how` picks the ending.
const WIDE: &str = "
memory 1

method Wide.turn(a: i32, b: i64, c: f32, d: f64, e: i32, f: i64, g: f64) -> f64, i32, i64, f32
    ret g, e, f, c

method Wide.end(how: i32, left: i32)
    br_if left, fine
    br_table how, fine, divide, stray, leave, stop
divide:
    left = div how, left
    br fine
stray:
    left = load.i32 [-8]
    br fine
leave:
    call exit(7)
stop:
    unreachable
fine:
    ret

method Wide.step(how: i32, left: i32)
    g, e, f, c = call Wide.turn(-1, -2, 0.5, -0.25, left, 9_000_000_000, 1.5)
    call Wide.end(how, e)
    ret

method main(how: i32)
    local left: i32
    left = 40
next:
    left = sub left, 1
    call Wide.step(how, left)
    br_if left, next
";

#[test]
fn wide_calls_traps_and_exits_report_alike() {
    let sandbox = Sandbox::new();
    let _server = start_server(sandbox.write("wide.bc", WIDE), "");
    for (how, status) in [("0", 0), ("1", 3), ("2", 3), ("3", 7), ("4", 3)] {
        let run = same_in_every_mode(&sandbox, "wide.bc", "*", how).exits(status);
        let run = run.says("> Wide.turn(-1, -2, 0.5, -0.25, 39, 9000000000, 1.5)\n");
        let run = run.says("< Wide.turn = 1.5, 39, 9000000000, 0.5\n");
        if status != 0 {
            run.says("\n    < Wide.end unwound\n  < Wide.step unwound\n< main unwound\n");
        }
    }
}

/// How deep a stack can grow depends on the tier, so here the traces differ in length.
#[test]
fn every_entry_has_one_exit_when_the_stack_runs_out() {
    let sandbox = Sandbox::new();
    let program = "
method down(n: i64) -> i64
    n = call across(n)
    ret n
method across(n: i64) -> i64
    n = add n, 1
    n = call down(n)
    ret n
method main()
    n = call down(0)
";
    sandbox.write("deep.bc", program);
    for mode in ["--tier interp", "--tier warm", "--tier hot", "--stress", "--tier hot --stress"] {
        for pattern in ["*", "down"] {
            let run = sandbox.vm(&format!("run deep.bc --trace-methods '{pattern}' -O stack=400 {mode}")).exits(3);
            let mut active = Vec::new();
            for line in run.stderr.lines().map(str::trim_start) {
                if let Some(entry) = line.strip_prefix("> ") {
                    active.push(entry.split('(').next().unwrap());
                } else if let Some(exit) = line.strip_prefix("< ") {
                    assert_eq!(active.pop(), exit.strip_suffix(" unwound"), "{mode} {pattern}");
                }
            }
            assert!(active.is_empty() && run.stderr.contains("< down unwound"), "{mode} {pattern}: {active:?}");
        }
    }
}

#[test]
fn a_method_that_is_not_traced_has_the_code_that_it_always_has() {
    let sandbox = Sandbox::new();
    let code = |flags: &str| {
        sandbox.vm(&format!("run programs/fib.bc --tier warm {} {flags} -- 3", sharing::DUMP_ALL)).exits(0);
        sharing::take_dump(&sandbox).texts("body")
    };
    let (plain, traced) = (code(""), code("--trace-methods main"));
    assert_ne!(plain[0], traced[0]);
    assert_eq!(plain[1], traced[1]);
}

#[test]
fn a_trace_that_nobody_reads_ends_the_run() {
    use std::os::unix::process::ExitStatusExt;
    for tier in ["interp", "hot"] {
        let (sandbox, (reader, writer)) = (Sandbox::new(), std::io::pipe().unwrap());
        drop(reader);
        let mut command = sandbox.command(&format!("run programs/fib.bc --tier {tier} --trace-methods Fib.fib -- 28"));
        assert_eq!(command.stderr(writer).status().unwrap().signal(), Some(libc::SIGPIPE));
    }
}
