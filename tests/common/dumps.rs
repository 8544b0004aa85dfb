//! What the tests of the dump agent share: a program to send signals to, and the check that every dump gets.
#![expect(unsafe_code)]

use super::{Running, Sandbox, Xml, eventually, in_project};
use nix::sys::signal::{SigHandler, Signal, signal};
use std::io::Write;
use std::process::{Command, Output, Stdio};

/// Copies its input to its output, and then prints the sum of the bytes.
pub const ECHO: &str = "
memory 1
method Leaf.add(total: i32, byte: i32) -> i32
    total = add total, byte
    ret total
method Echo.all() -> i32
    local total: i32
next:
    byte = call read_byte()
    over = lt byte, 0
    br_if over, done
    total = call Leaf.add(total, byte)
    call write_byte(byte)
    br next
done:
    ret total
method main()
    total = call Echo.all()
    call print_i32(total)
";

/// Runs [`ECHO`] with all its methods compiled and none inlined, until it has copied one `a` and waits for more.
pub fn start_echo(sandbox: &Sandbox, flags: &str) -> Running {
    let mut command =
        sandbox.write("echo.bc", ECHO).command(&format!("run echo.bc --tier warm -O inline-depth=0 {flags}"));
    // A shell has a job in the background ignore SIGQUIT, and so would its children.
    // SAFETY: the default action is no handler.
    before_exec(&mut command, || unsafe { signal(Signal::SIGQUIT, SigHandler::SigDfl) }.map(drop));
    let mut vm = Running::start(command.stdin(Stdio::piped()));
    echo(&mut vm);
    vm
}

/// Returns when the program has copied one more `a`.
pub fn echo(vm: &mut Running) {
    let before = vm.output()[0].len();
    vm.child.stdin.as_ref().unwrap().write_all(b"a").unwrap();
    eventually("the echo", || (vm.output()[0].len() > before).then_some(()));
}

#[track_caller]
pub fn wait_until_it_says(vm: &Running, text: &str) {
    eventually(text, || vm.output()[1].contains(text).then_some(()));
}

/// The id of a thread with this name.
pub fn thread_named(vm: &Running, name: &str) -> i32 {
    eventually(name, || {
        let mut tasks = std::fs::read_dir(format!("/proc/{}/task", vm.child.id())).unwrap().flatten();
        let named =
            tasks.find(|task| std::fs::read_to_string(task.path().join("comm")).is_ok_and(|comm| comm.trim() == name));
        named?.file_name().to_str()?.parse().ok()
    })
}

/// Sends a signal to one thread of a child that has not been waited for. Returns whether that thread still exists.
pub fn signal_thread(vm: &Running, thread: i32, signal: i32) -> bool {
    // SAFETY: it takes only numbers.
    unsafe { libc::syscall(libc::SYS_tgkill, vm.child.id(), thread, signal) == 0 }
}

/// Has the child call `prepare`, which must be async-signal-safe, before it becomes `vm`.
pub fn before_exec(
    command: &mut Command,
    prepare: impl Fn() -> nix::Result<()> + Send + Sync + 'static,
) -> &mut Command {
    // SAFETY: the tests pass single system calls.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, move || Ok(prepare()?)) }
}

/// An error means that there is no `xmllint`.
pub fn xmllint(text: &str) -> std::io::Result<Output> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    Command::new("xmllint").args(["--noout", "--schema"]).arg(in_project("docs/jitdump.xsd")).arg(file.path()).output()
}

/// Demands that the dump is well-formed and, where `xmllint` is installed, that it follows the schema.
#[track_caller]
pub fn valid(dump: Xml) -> Xml {
    assert_eq!(dump.all("jitDump", "version"), ["6"]);
    if let Ok(checked) = xmllint(&dump.text) {
        assert!(checked.status.success(), "{}", String::from_utf8_lossy(&checked.stderr));
    }
    dump
}

/// The sandbox's dumps, oldest first. Each must be valid and whole.
#[track_caller]
pub fn whole_dumps(sandbox: &Sandbox) -> Vec<Xml> {
    let dumps: Vec<Xml> =
        sandbox.dumps().into_iter().map(|name| valid(Xml { text: sandbox.read(&name), name })).collect();
    dumps.iter().for_each(|dump| assert_eq!(dump.texts("end").len(), 1, "{} is torn", dump.name));
    dumps
}

#[track_caller]
pub fn whole_dump(sandbox: &Sandbox) -> Xml {
    assert_eq!(sandbox.dumps().len(), 1, "expected one dump: {:?}", sandbox.dumps());
    whole_dumps(sandbox).remove(0)
}

/// Runs all the cases at once, since some spend their time waiting for a watchdog. A failure names its case.
pub fn side_by_side<T: Send + std::fmt::Debug>(cases: impl IntoIterator<Item = T>, check: impl Fn(T) + Sync) {
    std::thread::scope(|scope| {
        for case in cases {
            std::thread::Builder::new().name(format!("{case:?}")).spawn_scoped(scope, || check(case)).unwrap();
        }
    });
}
