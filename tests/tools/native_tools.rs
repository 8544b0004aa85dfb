//! `--gdb` and `--perf-jitdump`.

use crate::common::{Finished, Running, Sandbox, VM};
use std::process::Command;

fn tool(sandbox: &Sandbox, program: &str, args: &[&str]) -> Finished {
    let mut command = Command::new(program);
    // perf keeps a cache in the home folder.
    command.args(args).current_dir(sandbox.path(".")).env("HOME", sandbox.path(".")).env_remove("DEBUGINFOD_URLS");
    Running::start(command.stdin(std::process::Stdio::null())).finish()
}

/// The frames that gdb prints, each as `function file:line`, as far as they are the program's.
fn backtrace(commands: &[&str], run: &str) -> Vec<String> {
    let mut args = vec!["-batch", "-nx", "-ex", "set breakpoint pending on"];
    for command in commands.iter().chain(&["bt"]) {
        args.extend(["-ex", command]);
    }
    args.extend(["--args", VM, "run", "--gdb"]);
    args.extend(run.split(' '));
    let gdb = tool(&Sandbox::new(), "gdb", &args).exits(0).prints("reprise_enter");
    assert!(!gdb.stdout.contains("??"), "{}", gdb.stdout);
    let mut frames = Vec::new();
    for line in gdb.stdout.lines().filter(|line| line.starts_with('#')) {
        let Some((before, place)) = line.split_once(" () at ") else { break };
        frames.push(format!("{} {place}", before.rsplit(' ').next().unwrap()));
    }
    frames
}

#[test]
#[ignore = "needs gdb"]
fn gdb_stops_in_a_method_by_its_name_and_by_a_line() {
    let run = "programs/fib.bc --tier warm -O inline=false -- 10";
    let frames = backtrace(&["break Fib.fib", "run", "continue"], run);
    assert_eq!(frames, ["Fib.fib programs/fib.bc:8", "Fib.fib programs/fib.bc:11", "main programs/fib.bc:19"]);
    assert_eq!(
        backtrace(&["tbreak Fib.fib", "run", "break fib.bc:13", "continue"], run)[0],
        "Fib.fib programs/fib.bc:13"
    );
}

#[test]
#[ignore = "needs gdb"]
fn gdb_shows_what_both_compilers_have_inlined() {
    for module in ["divides-O0.wasm", "divides-O2.wasm"] {
        for tier in ["warm", "hot"] {
            let frames = backtrace(&["break share", "run"], &format!("tests/lines/{module} --tier {tier} -- 9"));
            assert!(frames[0].starts_with("share divides.c:"), "{module} {tier}: {frames:?}");
            assert_eq!(frames[1..], ["party divides.c:11", "feast divides.c:16"], "{module} {tier}");
        }
    }
}

#[test]
#[ignore = "needs gdb"]
fn gdb_stops_at_a_trap() {
    let frames = backtrace(&["run"], "tests/lines/divides-O0.wasm --tier warm -O inline=false -- 9");
    assert_eq!(frames, ["share divides.c:4", "party divides.c:11", "feast divides.c:16"]);
}

#[test]
fn telling_the_tools_changes_no_run() {
    let sandbox = Sandbox::new();
    sandbox
        .write("odd.bc", "method \"a\\0b\"() -> i32\n  ret 7\nmethod main() -> i32\n  x = call \"a\\0b\"()\n  ret x");
    for run in ["odd.bc --tier warm", "programs/surprise.bc --sync", "tests/lines/divides-O2.wasm --tier hot -- 9"] {
        let plain = sandbox.vm(&format!("run {run}"));
        let told = sandbox.vm(&format!("run --gdb --perf-jitdump {run}"));
        assert_eq!((plain.status, plain.stdout, plain.stderr), (told.status, told.stdout, told.stderr));
    }
}

fn number<const N: usize>(bytes: &[u8], at: usize) -> u64 {
    let mut word = [0; 8];
    word[..N].copy_from_slice(&bytes[at..at + N]);
    u64::from_le_bytes(word)
}

#[test]
fn perfs_jitdump_has_the_lines_and_then_the_code_of_a_body() {
    let sandbox = Sandbox::new();
    let line =
        "run tests/lines/divides-O2.wasm --perf-jitdump --tier warm --compile-only party --dump events=trap -- 9";
    let running = Running::start(&mut sandbox.command(line));
    let path = sandbox.path(&format!("jit-{}.dump", running.child.id()));
    running.finish().exits(3);
    let file = std::fs::read(path).unwrap();
    assert_eq!(&file[..4], b"DTiJ");
    let mut rest = &file[number::<4>(&file, 8) as usize..];
    let mut records = Vec::new();
    while !rest.is_empty() {
        let (record, after) = rest.split_at(number::<4>(rest, 4) as usize);
        records.push(record);
        rest = after;
    }
    let [_trampolines, lines, load] = records[..] else { panic!("{} records", records.len()) };
    assert_eq!([number::<4>(lines, 0), number::<4>(load, 0)], [2, 0]);
    assert_eq!(number::<8>(lines, 16), number::<8>(load, 32));
    let line_4 = b"\x04\0\0\0\0\0\0\0/src/divides.c\0";
    assert!(lines.windows(line_4.len()).any(|window| window == line_4));
    let code = load[56..].strip_prefix(b"party_[warm]\0").unwrap();
    let in_hex: String = code.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(in_hex, sandbox.dump().texts("body")[0].split_whitespace().collect::<String>());
}

#[test]
#[ignore = "needs perf"]
fn perf_annotates_a_body_with_its_source() {
    let sandbox = Sandbox::new();
    let perf = |line: &str| tool(&sandbox, "perf", &line.split(' ').collect::<Vec<&str>>());
    let record = ["record", "-k", "mono", "-e", "cpu-clock:u", VM, "run", "programs/fib.bc", "--perf-jitdump"];
    tool(&sandbox, "perf", &[&record[..], &["--tier", "hot", "--", "36"]].concat()).exits(0);
    perf("inject --jit -i perf.data -o jit.data").exits(0);
    perf("report -i jit.data --stdio").exits(0).prints("Fib.fib_[hot]");
    let annotated = perf("annotate -i jit.data --stdio -s Fib.fib_[hot]").exits(0);
    annotated.prints(crate::common::arch::PROLOGUE_IN_OBJDUMP).prints("small = lt n, 2");
}
