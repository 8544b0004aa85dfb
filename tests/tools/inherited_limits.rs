//! The tools under what a parent process can leave them: an ignored SIGCHLD, and a limit on the size of files.

use crate::common::{Finished, Running, Sandbox, VM};
use std::process::{Command, Stdio};

/// Runs `vm` from a shell, after `setup`.
fn vm_after(sandbox: &Sandbox, setup: &str, line: &str) -> Finished {
    let mut shell = Command::new("bash");
    shell.args(["-c", &format!("{setup}; exec \"$0\" {line}"), VM]);
    Running::start(shell.current_dir(sandbox.path("")).stdin(Stdio::null())).finish()
}

#[test]
fn an_ignored_sigchld_does_not_hide_how_runs_ended() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/fib.bc --tier warm --crash-in emit:Fib.fib --dump file=crash.xml");
    for (line, result) in [
        ("test programs/trap.bc", "5 passed"),
        ("bisect programs/fib.bc --tier warm --miscompile-in ilgen:Fib.fib -- 5", "guilty: Fib.fib"),
        ("compare programs/hello.bc -O inline=false --runs 1", "behaviour: the same"),
        ("reduce crash.xml -o case.bc", "and still SIGSEGV"),
    ] {
        vm_after(&sandbox, "trap '' CHLD", line).exits(0).prints(result);
    }
}

#[test]
fn a_file_past_the_size_limit_is_an_error_that_names_it() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/fib.bc --tier warm --crash-in emit:Fib.fib --dump file=crash.xml");
    for (line, file) in [
        ("import programs/nbody.bc -o out.bc", "out.bc"),
        ("view crash.xml -o out.html", "out.html"),
        ("test --tier interp --junit out.xml $(yes programs/hello.bc | head -n 20)", "out.xml"),
        ("run programs/fib.bc --tier interp --profile out.svg --profile-rate 20000", "out.svg"),
    ] {
        vm_after(&sandbox, "ulimit -f 1", line).exits(1).says(&format!("cannot write {file}: File too large"));
    }
}

#[test]
fn a_refresh_past_the_size_limit_leaves_the_file_as_it_was() {
    let sandbox = Sandbox::new();
    let program = format!("; expect: 1\n; {}\nmethod main()\n", "long ".repeat(500));
    sandbox.write("t.bc", &program);
    vm_after(&sandbox, "ulimit -f 1", "test --refresh t.bc").exits(1).says("cannot refresh t.bc");
    assert_eq!(sandbox.read("t.bc"), program);
}
