//! What every program gets: arguments, variables, clocks and the standard streams.

use crate::common::{Running, Sandbox, eventually};
use nix::fcntl::OFlag;
use std::io::{Read, Write};
use std::process::Stdio;

/// A module with these WASI functions, each given as its name and parameters, and `$print (address, length)`.
fn module(imports: &[(&str, &str)], main: &str) -> String {
    let import = |(name, params): &(&str, &str)| {
        let result = if *name == "proc_exit" { "" } else { "(result i32)" };
        format!(r#"(import "wasi_snapshot_preview1" "{name}" (func ${name} (param {params}) {result}))"#)
    };
    let imports: String = imports.iter().chain(&[("fd_write", "i32 i32 i32 i32")]).map(import).collect();
    format!(
        r#"(module {imports} (memory 1) (data (i32.const 32) "out\n")
           (func $print (param i32 i32) (i32.store (i32.const 0) (local.get 0)) (i32.store (i32.const 4) (local.get 1))
             (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))
           (func (export "_start") {main}))"#
    )
}

#[test]
fn a_program_gets_its_arguments_and_only_the_variables_that_are_passed() {
    let strings = |kind: &str, flags: &str| {
        let (sizes, get) = (format!("{kind}_sizes_get"), format!("{kind}_get"));
        let main = format!(
            "(drop (call ${sizes} (i32.const 16) (i32.const 20))) (drop (call ${get} (i32.const 64) (i32.const 256)))
             (call $print (i32.const 256) (i32.load (i32.const 20)))"
        );
        let sandbox = Sandbox::new();
        sandbox.write("m.wat", module(&[(&sizes, "i32 i32"), (&get, "i32 i32")], &main));
        Running::start(sandbox.command(&format!("run m.wat {flags}")).env("OURS", "1")).finish().exits(0).stdout
    };
    assert_eq!(strings("args", "-- --tier 'é b' ''"), "m.wat\0--tier\0é b\0\0");
    assert_eq!(strings("environ", ""), "");
    assert_eq!(strings("environ", "--env A=b=c --env OURS --env UNSET_HERE"), "A=b=c\0OURS=1\0");
}

#[test]
fn standard_input_can_be_copied_to_standard_output() {
    let main = "(loop (i64.store (i32.const 16) (i64.const 0x100_0000_0100))
        (drop (call $fd_read (i32.const 0) (i32.const 16) (i32.const 1) (i32.const 24)))
        (call $print (i32.const 256) (i32.load (i32.const 24))) (br_if 0 (i32.load (i32.const 24))))";
    let (sandbox, text) = (Sandbox::new(), "größer\r\n".repeat(500));
    sandbox.write("cat.wat", module(&[("fd_read", "i32 i32 i32 i32")], main));
    let mut running = Running::start(sandbox.command("run cat.wat").stdin(Stdio::piped()));
    running.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    assert_eq!(running.finish().exits(0).stdout, text);
}

#[test]
fn clocks_and_random_numbers_are_real() {
    let result = |import: (&str, &str), args: &str| {
        let main = format!("(result i64) (drop (call ${} {args})) (i64.load (i32.const 64))", import.0);
        let run = Sandbox::new().write("m.wat", module(&[import], &main)).vm("run m.wat").exits(0);
        run.stdout.trim().parse::<i64>().unwrap()
    };
    let now = || std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos() as i64;
    let before = now();
    let time = result(("clock_time_get", "i32 i64 i32"), "(i32.const 0) (i64.const 1) (i32.const 64)");
    assert!((before..now()).contains(&time));
    let random = || result(("random_get", "i32 i32"), "(i32.const 64) (i32.const 8)");
    assert_ne!(random(), random());
}

#[test]
fn files_sockets_and_bad_pointers_get_the_specified_errors() {
    let (badf, fault, inval, notsock, spipe) = (8, 21, 28, 57, 70);
    let cases = [
        ("fd_prestat_get", "i32 i32", "3 64", badf),
        ("path_open", "i32 i32 i32 i32 i32 i64 i64 i32 i32", "3 0 32 3 0 0 0 0 64", badf),
        ("sock_accept", "i32 i32 i32", "1 0 64", notsock),
        ("fd_seek", "i32 i64 i32 i32", "1 0 0 64", spipe),
        ("fd_read", "i32 i32 i32 i32", "1 0 0 64", badf),
        ("fd_read", "i32 i32 i32 i32", "0 32 1 65533", fault),
        ("fd_read", "i32 i32 i32 i32", "0 32 1 64", fault),
        ("args_get", "i32 i32", "64 -1", fault),
        ("random_get", "i32 i32", "65535 2", fault),
        ("clock_time_get", "i32 i64 i32", "0 0 65529", fault),
        ("clock_time_get", "i32 i64 i32", "9 0 64", inval),
        ("poll_oneoff", "i32 i32 i32 i32", "0 0 -1 64", fault),
    ];
    for (name, params, args, errno) in cases {
        let args: String =
            params.split(' ').zip(args.split(' ')).map(|(ty, arg)| format!("({ty}.const {arg})")).collect();
        let text = module(&[(name, params)], &format!("(result i32) (call ${name} {args})"));
        assert_eq!(Sandbox::new().write("m.wat", text).vm("run m.wat").exits(0).stdout, format!("{errno}\n"), "{name}");
    }
}

#[test]
fn output_outlives_an_exit_a_trap_and_a_crash() {
    let run = |ending: &str, flags: &str| {
        let text = module(&[("proc_exit", "i32")], &format!("(call $print (i32.const 32) (i32.const 3)) {ending}"));
        Sandbox::new().write("m.wat", text).vm(&format!("run m.wat {flags}")).prints("out")
    };
    run("(call $proc_exit (i32.const 42))", "").exits(42);
    run("unreachable", "").exits(3);
    run("(call $proc_exit (i32.const 0))", "--crash-in host:proc_exit").dies_by(libc::SIGSEGV);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let sandbox = Sandbox::new();
    sandbox.write("yes.wat", module(&[], "(loop (call $print (i32.const 32) (i32.const 4)) (br 0))"));
    sandbox.write("yes.bc", "method main()\nagain: call print_i32(1)\nbr again");
    for program in ["yes.wat", "yes.bc"] {
        let mut command = sandbox.command(&format!("run {program}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(std::os::unix::process::ExitStatusExt::signal(&output.status), Some(libc::SIGPIPE));
        assert!(output.stderr.is_empty() && sandbox.dumps().is_empty());
    }
}

#[test]
fn a_read_waits_even_on_a_stream_that_does_not_block() {
    let main = "(i64.store (i32.const 16) (i64.const 0x100_0000_0100))
        (drop (call $fd_read (i32.const 0) (i32.const 16) (i32.const 1) (i32.const 24)))
        (call $print (i32.const 256) (i32.load (i32.const 24)))";
    let sandbox = Sandbox::new();
    sandbox.write("echo.wat", module(&[("fd_read", "i32 i32 i32 i32")], main));
    sandbox.write("echo.bc", "method main()\nn, found = call read_i64()\ncall print_i64(n)");
    for program in ["echo.wat", "echo.bc"] {
        let (theirs, ours) = nix::unistd::pipe2(OFlag::O_NONBLOCK | OFlag::O_CLOEXEC).unwrap();
        let running = Running::start(sandbox.command(&format!("run {program}")).stdin(theirs));
        let stat = || std::fs::read_to_string(format!("/proc/{}/stat", running.child.id())).unwrap();
        eventually("it to wait or end", || ["(vm) S", "(vm) Z"].into_iter().find(|state| stat().contains(state)));
        nix::unistd::write(ours, b"42\n").unwrap();
        assert_eq!(running.finish().exits(0).stdout, "42\n");
    }
}

#[test]
fn a_library_is_initialised_once_before_the_invoked_method() {
    let library = r#"(module (global $runs (mut i32) (i32.const 0))
        (func (export "_initialize") (if (global.get $runs) (then unreachable)) (global.set $runs (i32.const 1)))
        (func (export "runs") (result i32) (global.get $runs)))"#;
    let sandbox = Sandbox::new();
    sandbox.write("l.wat", library).vm("import l.wat -o l.bc").exits(0);
    for file in ["l.wat", "l.bc"] {
        assert_eq!(sandbox.vm(&format!("run {file} --invoke runs")).exits(0).stdout, "1\n");
        sandbox.vm(&format!("run {file} --invoke _initialize")).exits(0);
    }
}
