//! `vm dump --pid`.

use crate::common::cores::{ENDLESS_FIB, allow_tracing, let_fib_get_hot};
use crate::common::dumps::{ECHO, echo, whole_dump};
use crate::common::{self, Finished, Running, Sandbox, Xml, eventually};
use nix::sys::ptrace;
use nix::sys::signal::Signal;
use nix::unistd::{Pid, Uid};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

fn start(sandbox: &Sandbox, line: &str) -> Running {
    Running::start(allow_tracing(&mut sandbox.command(line)).stdin(Stdio::piped()))
}

fn start_echo(sandbox: &Sandbox, flags: &str) -> Running {
    let mut vm = start(sandbox.write("echo.bc", ECHO), &format!("run echo.bc --tier warm --dump none {flags}"));
    echo(&mut vm);
    let call = || std::fs::read_to_string(format!("/proc/{}/syscall", vm.child.id())).unwrap();
    eventually("the next read", || crate::common::is_call_on(&call(), libc::SYS_read, 0).then_some(()));
    vm
}

fn look(pid: u32, flags: &str) -> Xml {
    let sandbox = Sandbox::new();
    sandbox.vm(&format!("dump --pid {pid} {flags}")).exits(0).says("stood still for");
    let dump = whole_dump(&sandbox);
    assert!(dump.all("lost", "item").is_empty(), "{}", dump.text);
    sandbox.vm(&format!("replay {}", dump.name)).exits(0);
    dump
}

fn refusal(pid: u32) -> Finished {
    let sandbox = Sandbox::new();
    let run = sandbox.vm(&format!("dump --pid {pid}")).exits(1);
    assert!(sandbox.dumps().is_empty());
    run
}

fn status(pid: u32, field: &str) -> String {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix(field)).unwrap().trim().into()
}

#[test]
fn a_busy_program_gives_its_stack_and_its_bodies() {
    let sandbox = Sandbox::new();
    let vm = start(&sandbox, ENDLESS_FIB);
    let_fib_get_hot(&vm);
    let dump = look(vm.child.id(), "--methods 'Fib.*'");
    assert_eq!([dump.first("event", "kind"), dump.first("vm", "from")], ["user", "process"]);
    assert!(dump.all("frame", "method").ends_with(&["Fib.fib".into(), "main".into()]));
    assert_eq!(dump.all("recompilation", "level"), ["profiling", "hot"]);
    assert_eq!(dump.results(), ["identical"; 2]);
    assert!(
        dump.all("entry", "kind").contains(&"replaced".into())
            && dump.all("register", "name").len() == reprise_stack::arch::Cpu::HOST.register_names.len()
    );
    let_fib_get_hot(&vm);
}

#[test]
fn a_program_that_waits_for_input_goes_on_as_before() {
    let sandbox = Sandbox::new();
    let mut vm = start_echo(&sandbox, "");
    let dump = look(vm.child.id(), "");
    assert_eq!(dump.all("frame", "method"), ["read_byte", "Echo.all", "main"]);
    assert_eq!(dump.all("frame", "source")[1..], ["echo.bc:9", "echo.bc:18"]);
    echo(&mut vm);
    assert_eq!(vm.finish().exits(0).stdout, "aa194\n");
}

#[test]
fn names_and_lines_come_from_dwarf_that_the_vm_never_read() {
    let sandbox = Sandbox::new();
    let mut module = std::fs::read(sandbox.path("tests/lines/divides-O0.wasm")).unwrap();
    let name_section = module.windows(5).rposition(|bytes| bytes == b"\x04name").unwrap();
    module[name_section + 1] = b'x';
    let vm = start(sandbox.write("a.wasm", module), "run a.wasm --tier warm -- 2000000000");
    eventually("the inner loop", || {
        sandbox.vm(&format!("dump --pid {} -o x.xml", vm.child.id())).stderr.contains("recompiled party").then_some(())
    });
    let dump = Xml { name: "x.xml".into(), text: sandbox.read("x.xml") };
    assert_eq!(dump.all("frame", "source").last().unwrap(), "divides.c:16");
    assert!(dump.all("place", "function").contains(&"party".into()));
}

#[test]
fn a_compilation_that_is_under_way_is_run_too() {
    let sandbox = Sandbox::new();
    let steps = " n = mul n, n\n n = add n, 1\n".repeat(2000);
    sandbox.write("p.bc", format!("method main()\n n = call read_byte()\n{steps} call print_i32(n)\n"));
    // Nobody reads the trace, so the compiler waits when the pipe is full.
    let mut command = sandbox.command("run p.bc --tier warm --trace-jit main");
    let mut vm = allow_tracing(&mut command).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let threads = || std::fs::read_dir(format!("/proc/{}/task", vm.id())).unwrap().flatten();
    let is_writing = |task: std::fs::DirEntry| {
        std::fs::read_to_string(task.path().join("syscall"))
            .is_ok_and(|call| crate::common::is_call_on(&call, libc::SYS_write, 2))
    };
    eventually("a full pipe", || threads().any(is_writing).then_some(()));
    let dump = look(vm.id(), "--trace none");
    std::io::copy(&mut vm.stderr.take().unwrap(), &mut std::io::sink()).unwrap();
    assert!(vm.wait().unwrap().success());
    assert_eq!(dump.all("event", "threadKind"), ["application", "compile"]);
    assert_eq!((dump.texts("otherThread").len(), dump.texts("unfinished").len()), (1, 1));
    assert_eq!(dump.results(), ["compiled"]);
}

#[test]
fn a_stopped_program_stays_stopped() {
    let sandbox = Sandbox::new();
    let vm = start_echo(&sandbox, "");
    let is_stopped = || status(vm.child.id(), "State:").starts_with('T').then_some(());
    vm.signal(Signal::SIGSTOP);
    eventually("the stop", is_stopped);
    assert_eq!(look(vm.child.id(), "").results(), ["identical"; 2]);
    eventually("the stop again", is_stopped);
    vm.signal(Signal::SIGCONT);
    assert_eq!(vm.finish().exits(0).stdout, "a97\n");
}

#[test]
fn killing_it_at_any_moment_leaves_the_program_as_it_was() {
    let sandbox = Sandbox::new();
    let mut vm = start_echo(&sandbox, "--profile p.folded");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let looker = Running::start(&mut sandbox.command(&format!("dump --pid {} -o x.xml", vm.child.id())));
        std::thread::sleep(Duration::from_micros(random.u64(..5000)));
        drop(looker);
        echo(&mut vm);
    }
    assert_eq!(vm.finish().exits(0).stdout, "a".repeat(101) + "9797\n");
}

#[test]
fn a_signal_that_comes_meanwhile_is_not_lost() {
    const SIGNALS: usize = 300;
    let sandbox = Sandbox::new();
    let mut vm = start(sandbox.write("echo.bc", ECHO), "run echo.bc --tier interp --dump events=user");
    echo(&mut vm);
    let pid = vm.child.id();
    std::thread::scope(|scope| {
        let sender = scope.spawn(|| {
            for sent in 1..=SIGNALS {
                vm.signal(Signal::SIGQUIT);
                eventually("its dump", || (sandbox.dumps().len() == sent).then_some(()));
            }
        });
        while !sender.is_finished() {
            sandbox.vm(&format!("dump --pid {pid} -o x.xml")).exits(0);
        }
    });
    vm.finish().exits(0);
}

#[test]
fn another_program_is_left_alone() {
    let other = Running::start(allow_tracing(Command::new("sleep").arg("1000")));
    let pid = other.child.id();
    let call = || std::fs::read_to_string(format!("/proc/{pid}/syscall")).unwrap();
    eventually("its sleep", || call().starts_with(&format!("{} ", libc::SYS_clock_nanosleep)).then_some(()));
    let switches = status(pid, "voluntary_ctxt_switches:");
    refusal(pid).says("this is no Reprise VM (sleep); it was left alone");
    assert_eq!(status(pid, "voluntary_ctxt_switches:"), switches);

    other.signal(Signal::SIGKILL);
    eventually("its end", || status(pid, "State:").starts_with('Z').then_some(()));
    refusal(pid).says("it ended");
    refusal(u32::MAX).says("there is no such process");
}

#[test]
fn a_vm_without_a_program_says_so() {
    let sandbox = Sandbox::new();
    let reader = start(&sandbox, "check /dev/stdin");
    let call = || std::fs::read_to_string(format!("/proc/{}/syscall", reader.child.id())).unwrap();
    eventually("its read", || call().starts_with(&format!("{} ", libc::SYS_read)).then_some(()));
    refusal(reader.child.id()).says("runs no program at the moment");
}

#[test]
fn a_debugger_that_is_in_the_way_is_named() {
    let sandbox = Sandbox::new();
    let vm = start_echo(&sandbox, "");
    ptrace::seize(Pid::from_raw(vm.child.id() as i32), ptrace::Options::empty()).unwrap();
    refusal(vm.child.id()).says(&format!("process {} is tracing it", nix::unistd::gettid()));
    assert_eq!(vm.finish().exits(0).stdout, "a97\n");
}

#[test]
fn if_attaching_is_forbidden_it_says_what_to_do() {
    const NOBODY: u32 = 65534;
    if !Uid::effective().is_root() {
        return eprintln!("skipped: only root can run a command as another user");
    }
    let sandbox = Sandbox::new();
    let vm = start_echo(&sandbox, "");
    // The other user may be unable to reach the program by its name.
    let program = std::fs::File::open(common::VM).unwrap();
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&program);
    let mut command = Command::new(format!("/proc/self/fd/{descriptor}"));
    std::fs::set_permissions(sandbox.path(""), std::fs::Permissions::from_mode(0o755)).unwrap();
    command.args(["dump", "--pid", &vm.child.id().to_string()]).current_dir(sandbox.path("")).uid(NOBODY);
    Running::start(&mut command).finish().exits(1).says("forbids attaching").says("ptrace_scope");
}

#[test]
fn of_a_very_deep_stack_the_innermost_part_is_copied() {
    let program = "method down(n: i32)\n br_unless n, bottom\n n = sub n, 1\n call down(n)\n ret\n\
                   bottom:\n call write_byte(97)\n byte = call read_byte()\n\
                   method main()\n call down(300_000)\n";
    let sandbox = Sandbox::new();
    let vm = start(sandbox.write("p.bc", program), "run p.bc --tier warm");
    eventually("the bottom", || (vm.output()[0] == "a").then_some(()));
    let dump = look(vm.child.id(), "");
    assert_eq!(dump.first("stack", "depth"), "100000");
    assert_eq!([dump.first("stack", "problem"), dump.first("result", "is")], ["too-deep", "identical"]);
    vm.finish().exits(0);
}
