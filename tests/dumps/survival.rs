//! The dump arrives in spite of what has broken other VMs' dumps. `anywhere.rs` has the cases that need a debugger,
//! and `runtime/embedded_dumps.rs` those that need a host.

use crate::common::dumps::{
    self, before_exec, echo, side_by_side, signal_thread, start_echo, thread_named, valid, wait_until_it_says,
    whole_dump, whole_dumps,
};
use crate::common::{Running, Sandbox, Xml, eventually};
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV, SIGSYS, SIGTRAP};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, Signal};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

const FIB: &str = "run programs/fib.bc 20 --tier warm";
/// Holds the first dump up at its first step, until the watchdog ends that. It is long enough for a test to act.
const SLOW_DUMP: &str = "--crash-in dump/event --crash-kind hang";

#[test]
fn a_signal_from_outside_is_dumped_on_any_thread() {
    for (thread, kind) in [("vm", "application"), ("compile", "compile"), ("diagnostic", "diagnostic")] {
        for signal in [SIGSEGV, SIGILL, SIGFPE, SIGBUS, SIGTRAP, SIGABRT, SIGSYS] {
            let sandbox = Sandbox::new();
            let mut vm = start_echo(&sandbox, "");
            let _open = vm.child.stdin.take();
            signal_thread(&vm, thread_named(&vm, thread), signal);
            vm.finish().dies_by(signal);
            let dump = whole_dump(&sandbox);
            assert_eq!(dump.all("event", "threadKind"), [kind]);
            assert_eq!(dump.first("event", "cause"), format!("sent by process {}", std::process::id()));
        }
    }
}

#[test]
fn a_signal_on_a_thread_of_the_profiler_is_dumped() {
    for thread in ["ticker", "profile"] {
        let sandbox = Sandbox::new();
        let mut vm = start_echo(&sandbox, "--profile p.folded");
        let _open = vm.child.stdin.take();
        signal_thread(&vm, thread_named(&vm, thread), SIGSEGV);
        vm.finish().dies_by(SIGSEGV);
        assert_eq!(whole_dump(&sandbox).all("event", "threadKind"), ["other"]);
    }
}

#[test]
fn a_program_that_ends_during_a_background_crash_waits_for_the_dump() {
    let sandbox = Sandbox::new();
    let vm = start_echo(&sandbox, SLOW_DUMP);
    signal_thread(&vm, thread_named(&vm, "compile"), SIGSEGV);
    wait_until_it_says(&vm, "SIGSEGV");
    vm.finish().dies_by(SIGSEGV).prints("a97\n");
    assert_eq!(whole_dump(&sandbox).all("event", "threadKind"), ["compile"]);
}

#[test]
fn a_crash_that_races_with_the_exit_gives_a_whole_dump_or_none() {
    for delay in 0..40 {
        let sandbox = Sandbox::new();
        let mut vm = start_echo(&sandbox, "");
        let compile = thread_named(&vm, "compile");
        drop(vm.child.stdin.take());
        std::thread::sleep(std::time::Duration::from_micros(10 * delay));
        signal_thread(&vm, compile, SIGSEGV);
        let (status, dumps) = (vm.finish().status, whole_dumps(&sandbox).len());
        assert!(status.success() && dumps == 0 || status.signal() == Some(SIGSEGV) && dumps == 1, "{status}, {dumps}");
    }
}

#[test]
fn a_busy_queue_and_a_waiting_application_do_not_hold_the_dump_up() {
    // The first compilation hangs until its watchdog aborts it. Meanwhile the program queues twenty more, ends, and waits.
    let sandbox = Sandbox::new();
    let line = "run programs/chain.bc -O compile-threads=1,baseline=false --crash-in regalloc --crash-kind hang \
                --dump step-time=2 -v";
    let run = sandbox.vm(line).dies_by(SIGABRT);
    assert!(!run.stderr.contains(": body "), "something else was compiled:\n{}", run.stderr);
    assert_eq!(whole_dump(&sandbox).results(), ["timeout"]);

    let sandbox = Sandbox::new();
    let run = sandbox.vm(&format!("{FIB} -O compile-threads=4 --crash-in regalloc:Fib.fib -v")).dies_by(SIGSEGV);
    assert!(run.stdout.is_empty() && !run.stderr.contains("Fib.fib: body"), "{run:?}");
    assert_eq!(whole_dump(&sandbox).results(), ["crash-reproduced"]);
}

#[test]
fn no_compilation_begins_after_a_crash() {
    let sandbox = Sandbox::new();
    let mut command = sandbox
        .write("echo.bc", dumps::ECHO)
        .command(&format!("run echo.bc --tier warm -O inline-depth=0 -v {SLOW_DUMP}"));
    let mut vm = Running::start(command.stdin(Stdio::piped()));
    wait_until_it_says(&vm, "Echo.all: body");
    signal_thread(&vm, thread_named(&vm, "diagnostic"), SIGSEGV);
    wait_until_it_says(&vm, "SIGSEGV");
    vm.child.stdin.take().unwrap().write_all(b"a").unwrap();
    assert!(!vm.finish().dies_by(SIGSEGV).stderr.contains("Leaf.add"));
    whole_dump(&sandbox);
}

#[test]
fn reruns_that_crash_and_hang_leave_the_later_ones() {
    let sandbox = Sandbox::new();
    let faults =
        [("Chain.link20", "segv"), ("dump:*20", "stack-overflow"), ("dump:*19", "hang"), ("dump:*17", "panic")];
    let faults = faults.map(|(place, kind)| format!("--crash-in {place} --crash-kind {kind}")).join(" ");
    sandbox
        .vm(&format!("run programs/chain.bc --tier warm -O inline-depth=0 --dump frames=4 {faults}"))
        .dies_by(SIGSEGV);
    let failed = "different-failure";
    assert_eq!(whole_dump(&sandbox).results(), [failed, "timeout", "identical", failed, "identical"]);
}

#[test]
fn a_step_that_fails_loses_only_its_item() {
    /// How many there are of each part.
    fn census(dump: &Xml) -> Vec<(&'static str, usize)> {
        let parts =
            ["event", "vm", "register", "frame", "codeAtPc", "log", "request", "clif", "verifier", "machine", "result"];
        parts.map(|part| (part, dump.texts(part).len())).into()
    }
    let steps = [
        ("Fib.fib", "event", 2, "vm", "vm"),
        ("Fib.fib", "register", 3, reprise_stack::arch::Cpu::HOST.register_names[2], "register"),
        ("Fib.fib", "frame", 2, "frame", "frame"),
        ("Fib.fib", "code", 1, "codeAtPc", "codeAtPc"),
        ("Fib.fib", "log", 1, "log", "log"),
        ("lower:Fib.fib", "il", 2, "clif", "clif"),
        ("emit:Fib.fib", "il", 4, "machine", "machine"),
    ];
    let cases = steps.into_iter().flat_map(|step| ["segv", "panic", "hang"].map(|kind| (step, kind)));
    side_by_side(cases, |((place, step, after, item, part), kind)| {
        let (plain, sandbox) = (Sandbox::new(), Sandbox::new());
        let line = format!("{FIB} --crash-in {place} --crash-kind ill --crash-after 1");
        plain.vm(&line).dies_by(SIGILL);
        let run = sandbox.vm(&format!("{line} --crash-in dump/{step} --crash-kind {kind} --crash-after {after}"));
        run.dies_by(SIGILL).says(&format!("the dump has lost: {item}\n"));
        let (mut expected, dump) = (census(&plain.dump()), whole_dump(&sandbox));
        expected.iter_mut().find(|(name, _)| *name == part).unwrap().1 -= 1;
        assert_eq!(census(&dump), expected);
        assert_eq!(dump.all("lost", "item"), [item]);
    });
}

#[test]
fn the_crashed_thread_may_hold_any_lock() {
    for lock in ["queue", "code-cache", "method", "stderr"] {
        let sandbox = Sandbox::new();
        let run =
            sandbox.vm(&format!("run programs/surprise.bc --crash-in deopt --crash-holding {lock} --dump methods=*"));
        run.dies_by(SIGSEGV).says("dump written to");
        let results = whole_dump(&sandbox).results();
        assert!(results.len() > 1 && results.iter().all(|result| result == "identical"), "{lock}: {results:?}");
    }
}

#[test]
fn a_live_replay_needs_no_lock_either() {
    for lock in ["queue", "code-cache", "method"] {
        let sandbox = Sandbox::new();
        let fault = format!("--crash-in deopt --crash-holding {lock}");
        sandbox.vm(&format!("run programs/surprise.bc {fault} --dump methods=*,replay=live")).dies_by(SIGSEGV);
        let dump = whole_dump(&sandbox);
        let replays = dump.all("recompilation", "replay");
        assert!(replays.len() > 1 && replays.iter().all(|replay| replay == "live"), "{lock}: {replays:?}");
    }
}

#[test]
fn the_crashed_thread_may_hold_the_only_lock_of_malloc() {
    for (place, result) in [("host", "identical"), ("Fib.fib", "identical"), ("regalloc", "crash-reproduced")] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&format!("{FIB} --crash-in {place} --crash-kind heap --dump trace=verbose"));
        Running::start(command.env("MALLOC_ARENA_MAX", "1")).finish().dies_by(SIGABRT).says("dump written to");
        let dump = whole_dump(&sandbox);
        assert_eq!((dump.results()[0].as_str(), dump.texts("lost").len()), (result, 0));
    }
}

#[test]
fn a_limit_on_address_space_leaves_room_for_the_program_and_for_the_heap_of_its_dump() {
    for gib in [9, 17, 20, 24] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&format!("{FIB} --crash-in Fib.fib --crash-kind heap"));
        before_exec(&mut command, move || setrlimit(Resource::RLIMIT_AS, gib << 30, gib << 30));
        Running::start(command.env("MALLOC_ARENA_MAX", "1")).finish().dies_by(SIGABRT);
        assert_eq!(whole_dump(&sandbox).results(), ["identical"; 2], "{gib} GiB");
    }
}

#[test]
fn a_panic_in_a_step_needs_no_malloc_either() {
    let sandbox = Sandbox::new();
    let mut command =
        sandbox.command(&format!("{FIB} --crash-in Fib.fib --crash-kind heap --crash-in dump --crash-kind panic"));
    Running::start(command.env("MALLOC_ARENA_MAX", "1")).finish().dies_by(SIGABRT);
    assert_eq!(whole_dump(&sandbox).results(), ["different-failure", "identical"]);
}

#[test]
fn of_several_crashes_the_first_leads_and_all_are_reported() {
    let sandbox = Sandbox::new();
    let mut vm = start_echo(&sandbox, SLOW_DUMP);
    let _open = vm.child.stdin.take();
    signal_thread(&vm, thread_named(&vm, "compile"), SIGBUS);
    wait_until_it_says(&vm, "SIGBUS");
    signal_thread(&vm, thread_named(&vm, "vm"), SIGILL);
    signal_thread(&vm, thread_named(&vm, "diagnostic"), SIGFPE);
    vm.finish().dies_by(SIGBUS).says("also SIGILL").says("also SIGFPE");
    let dump = whole_dump(&sandbox);
    assert_eq!((dump.first("event", "signal").as_str(), dump.texts("otherCrash").len()), ("SIGBUS", 2));
    assert_eq!(
        (dump.first("recompilation", "method").as_str(), dump.results()),
        ("Echo.all", vec!["identical".into()])
    );
}

#[test]
fn a_flood_of_signals_does_not_end_the_dump() {
    let sandbox = Sandbox::new();
    let mut vm = start_echo(&sandbox, SLOW_DUMP);
    let (_open, application) = (vm.child.stdin.take(), thread_named(&vm, "vm"));
    signal_thread(&vm, application, SIGBUS);
    wait_until_it_says(&vm, "SIGBUS");
    for _ in 0..200 {
        signal_thread(&vm, application, SIGSEGV);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    vm.finish().dies_by(SIGBUS);
    assert_eq!(whole_dump(&sandbox).results(), ["identical"; 2]);
}

#[test]
fn a_crash_during_a_user_dump_gets_a_dump_of_its_own() {
    side_by_side([("vm", "application"), ("compile", "compile"), ("diagnostic", "diagnostic")], |(thread, kind)| {
        let sandbox = Sandbox::new();
        let mut vm = start_echo(&sandbox, &format!("{SLOW_DUMP} --dump events=user"));
        let _open = vm.child.stdin.take();
        vm.signal(Signal::SIGQUIT);
        wait_until_it_says(&vm, "SIGQUIT");
        signal_thread(&vm, thread_named(&vm, thread), SIGSEGV);
        vm.finish().dies_by(SIGSEGV);
        let [user, crash] = &whole_dumps(&sandbox)[..] else { panic!("{:?}", sandbox.dumps()) };
        assert_eq!([user.first("event", "kind"), crash.first("event", "kind")], ["user", "gpf"]);
        assert_eq!(crash.first("event", "threadKind"), kind);
    });
}

#[test]
fn a_native_stack_overflow_is_a_crash_and_the_programs_own_is_a_trap() {
    for (place, thread, result) in [("ilgen", "compile", "crash-reproduced"), ("host", "application", "identical")] {
        let sandbox = Sandbox::new();
        sandbox
            .vm(&format!("{FIB} --crash-in {place} --crash-kind stack-overflow"))
            .dies_by(SIGSEGV)
            .says("stack overflow");
        let dump = whole_dump(&sandbox);
        assert_eq!([dump.first("event", "threadKind"), dump.results().remove(0)], [thread, result]);
    }
    let sandbox = Sandbox::new();
    sandbox.write("deep.bc", "method main()\n call main()\n").vm("run deep.bc --tier warm").exits(3);
    assert!(sandbox.dumps().is_empty());
}

#[test]
fn a_rerun_that_fails_otherwise_is_a_different_failure() {
    for kind in ["segv", "ill"] {
        let sandbox = Sandbox::new();
        sandbox
            .vm(&format!("{FIB} --crash-in regalloc --crash-kind segv --crash-in dump --crash-kind {kind}"))
            .dies_by(SIGSEGV);
        let dump = whole_dump(&sandbox);
        assert_eq!(dump.results(), ["different-failure"]);
        sandbox.vm(&format!("replay {}", dump.name)).exits(0).prints("crash-reproduced");
        for other in ["emit=segv", "regalloc=bus", "regalloc=stack-overflow"] {
            sandbox.write("other.xml", dump.text.replace("regalloc=segv", other));
            sandbox.vm("replay other.xml").exits(1).prints("different-failure");
        }
    }
}

#[test]
fn a_hundred_user_dumps_leak_nothing() {
    let sandbox = Sandbox::new();
    let mut command = sandbox
        .write("echo.bc", dumps::ECHO)
        .command("run echo.bc --tier warm -O inline-depth=0 -v --dump events=user");
    let mut vm = Running::start(command.stdin(Stdio::piped()));
    wait_until_it_says(&vm, "Echo.all: body");
    let process = format!("/proc/{}", vm.child.id());
    let use_after = |dumps: std::ops::Range<usize>| {
        for done in dumps {
            vm.signal(Signal::SIGQUIT);
            eventually("a dump", || (vm.output()[1].matches("next: ").count() > done).then_some(()));
        }
        let count = |folder: &str| std::fs::read_dir(format!("{process}/{folder}")).unwrap().count();
        let status = std::fs::read_to_string(format!("{process}/status")).unwrap();
        let kib =
            status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next()?.parse().ok());
        (count("fd"), count("task"), kib.unwrap())
    };
    let (early, late): ((_, _, usize), _) = (use_after(0..10), use_after(10..100));
    // The last dump's file may still be open. A leak of 3 KiB a dump would show.
    assert!(late.0 <= early.0 + 1 && late.1 == early.1 && late.2 < early.2 + 256, "{early:?} became {late:?}");
    echo(&mut vm);
    assert_eq!(vm.finish().exits(0).says("Leaf.add: body").stdout, "a97\n");
    let dumps = whole_dumps(&sandbox);
    assert_eq!(dumps.len(), 100);
    assert!(dumps.iter().all(|dump| dump.results().iter().all(|result| result == "identical")));
    assert_eq!(dumps[99].results().len(), 2);
}

#[test]
fn a_full_disk_leaves_a_well_formed_part() {
    let mut replayed = 0;
    for room in [100, 1000, 3000, 6000, 8000, 12000] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&format!("{FIB} --crash-in Fib.fib"));
        let run = before_exec(&mut command, move || setrlimit(Resource::RLIMIT_FSIZE, room, room)).output().unwrap();
        assert_eq!(run.status.signal(), Some(SIGSEGV));
        assert!(String::from_utf8_lossy(&run.stderr).contains("is incomplete: File too large"));
        let dump = valid(sandbox.dump());
        assert!(dump.texts("end").is_empty());
        let replay = sandbox.vm(&format!("replay {}", dump.name)).says("torn");
        if let requests @ 1.. = dump.texts("request").len() {
            replay.prints(&format!("{requests} identical"));
            replayed += 1;
        }
    }
    assert!(replayed > 0);
}

#[test]
fn standard_error_may_be_closed_broken_or_never_read() {
    side_by_side(["closed", "broken", "full"], |state| {
        let sandbox = Sandbox::new();
        let (reader, mut writer) = std::io::pipe().unwrap();
        let _reader = (state == "full").then_some(reader).inspect(|reader| {
            let room = nix::fcntl::fcntl(reader, nix::fcntl::FcntlArg::F_GETPIPE_SZ).unwrap();
            writer.write_all(&vec![0; room as usize]).unwrap();
        });
        let mut command = sandbox.command(&format!("{FIB} --crash-in Fib.fib"));
        let close = move || if state == "closed" { nix::unistd::close(2) } else { Ok(()) };
        assert_eq!(before_exec(command.stderr(writer), close).status().unwrap().signal(), Some(SIGSEGV));
        assert_eq!(whole_dump(&sandbox).results(), ["identical"; 2]);
    });
}

#[test]
fn a_kill_in_mid_dump_leaves_what_replay_needs() {
    let sandbox = Sandbox::new();
    let line = format!(
        "{FIB} --crash-in Fib.fib --crash-kind segv --crash-in dump:main --crash-kind hang --dump step-time=1000,time=1000"
    );
    let vm = Running::start(&mut sandbox.command(&line));
    wait_until_it_says(&vm, "recompiled Fib.fib");
    eventually("the second re-run", || sandbox.dump().text.contains("<recompilation request=\"2\"").then_some(()));
    vm.signal(Signal::SIGKILL);
    vm.finish().dies_by(SIGKILL);
    let dump = valid(sandbox.dump());
    assert_eq!((dump.all("result", "is"), dump.texts("end").len()), (vec!["identical".into()], 0));
    sandbox.vm(&format!("replay {}", dump.name)).says("torn").prints("2 identical");

    let in_second_request = dump.text.rfind("<body ").unwrap();
    sandbox.write("cut.xml", &dump.text[..in_second_request]).vm("replay cut.xml").says("torn").prints("1 identical");
}

#[test]
fn a_hostile_inheritance_changes_nothing() {
    let limits: [fn() -> nix::Result<()>; 2] =
        [|| SigSet::all().thread_block(), || setrlimit(Resource::RLIMIT_SIGPENDING, 0, 0)];
    for (prepare, place) in limits.into_iter().flat_map(|prepare| [(prepare, "Fib.fib"), (prepare, "regalloc")]) {
        let sandbox = Sandbox::new();
        Running::start(before_exec(&mut sandbox.command(&format!("{FIB} --crash-in {place}")), prepare))
            .finish()
            .dies_by(SIGSEGV);
        assert!(!whole_dump(&sandbox).results().is_empty());
    }
}

#[test]
fn any_method_name_comes_back_the_same() {
    for name in [
        "a<b>&amp;c",
        "]]><!--",
        "\"it's\"",
        " tab\tline\nreturn\r\n ",
        "nul\0bell\x07escape\x1b[2J",
        "é\u{85}\u{2028}\u{ffff}🙂",
    ] {
        let quoted: String = name.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
        let program = format!("method \"{quoted}\"()\n ret\nmethod main()\n call \"{quoted}\"()\n");
        for place in ["body", "lower"] {
            let sandbox = Sandbox::new();
            let line = format!("run odd.bc --tier warm -O inline-depth=0 --crash-in {place} --crash-after 2");
            let run = sandbox.write("odd.bc", &program).vm(&line).dies_by(SIGSEGV);
            assert!(!run.stderr.contains(['\x1b', '\0', '\r']));
            let dump = whole_dump(&sandbox);
            for element in ["event", "request", "recompilation"] {
                match dump.first(element, "methodHex").as_str() {
                    "" => assert_eq!(dump.first(element, "method"), name),
                    exact => assert_eq!(exact, quoted.replace("\\x", "")),
                }
            }
            let read = reprise_dump::format::Dump::parse(dump.text.as_bytes()).unwrap();
            assert_eq!(read.compilation(read.requests().next().unwrap()).unwrap().request.name(), name);
            sandbox.vm(&format!("replay {}", dump.name)).exits(0);
        }
    }
}
