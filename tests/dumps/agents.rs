//! `--dump`: the events, the settings of an agent, and the files that it writes.

use crate::common::dumps::{echo, start_echo, valid, wait_until_it_says, whole_dump, whole_dumps};
use crate::common::{Running, Sandbox, Xml};
use libc::{SIGABRT, SIGQUIT, SIGSEGV};
use nix::sys::signal::Signal;
use std::os::unix::fs::PermissionsExt;

const FIB: &str = "run programs/fib.bc 20 --tier warm";
const CHAIN: &str = "run programs/chain.bc --tier warm -O inline-depth=0 --crash-in Chain.link20";

/// Asks for a dump five times.
const ASKS: &str = "
method main()
    local asked: i32
again:
    call dump()
    asked = add asked, 1
    call print_i32(asked)
    more = lt asked, 5
    br_if more, again
";

fn crash(line: &str) -> Xml {
    let sandbox = Sandbox::new();
    sandbox.vm(line).dies_by(SIGSEGV);
    whole_dump(&sandbox)
}

#[test]
fn only_crashes_are_dumped_by_default() {
    let sandbox = Sandbox::new();
    sandbox.write("asks.bc", ASKS).vm("run asks.bc").exits(0);
    sandbox.vm("run programs/trap.bc").exits(3);
    let vm = start_echo(&sandbox, "");
    vm.signal(Signal::SIGQUIT);
    vm.finish().dies_by(SIGQUIT);
    assert!(sandbox.dumps().is_empty());
}

#[test]
fn sigquit_adds_a_dump_and_the_program_runs_on() {
    let sandbox = Sandbox::new();
    let mut vm = start_echo(&sandbox, "--dump events=user");
    vm.signal(Signal::SIGQUIT);
    wait_until_it_says(&vm, "dump written");
    echo(&mut vm);
    assert_eq!(vm.finish().exits(0).stdout, "aa194\n");
    let dump = whole_dump(&sandbox);
    assert_eq!([dump.first("event", "kind"), dump.first("event", "signal")], ["user", "SIGQUIT"]);
    assert_eq!(dump.all("recompilation", "method"), ["Echo.all", "main"]);
    assert_eq!(dump.results(), ["identical"; 2]);
}

#[test]
fn a_trap_dump_changes_neither_the_message_nor_the_status() {
    let sandbox = Sandbox::new();
    let plain = sandbox.vm("run programs/trap.bc 10 --tier warm").exits(3);
    let dumped = sandbox.vm("run programs/trap.bc 10 --tier warm --dump events=trap").exits(3).says(&plain.stderr);
    assert_eq!(dumped.stdout, plain.stdout);
    let dump = whole_dump(&sandbox);
    assert_eq!([dump.first("event", "kind"), dump.first("event", "method")], ["trap", "Trap.share"]);
    assert!(dump.first("codeAtPc", "bytecode").contains("div"));
    assert_eq!(dump.results()[0], "identical");
}

#[test]
fn vmstop_dumps_every_body_of_the_chosen_methods() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/fib.bc 25 --sync --dump events=vmstop,methods=Fib.*").exits(0).prints("75025\n");
    let dump = whole_dump(&sandbox);
    assert_eq!(dump.first("event", "kind"), "vmstop");
    assert_eq!(dump.all("recompilation", "level"), ["profiling", "hot"]);
    assert_eq!(dump.results(), ["identical"; 2]);
}

#[test]
fn chosen_methods_come_first_and_only_once() {
    let dump = crash(&format!("{CHAIN} --dump methods=main|Chain.link19,frames=2"));
    assert_eq!(dump.all("recompilation", "method"), ["main", "Chain.link19", "Chain.link20", "Chain.link18"]);
}

#[test]
fn frames_limits_the_reruns_and_not_the_stack() {
    for (flags, reruns) in [("", 17), ("--dump frames=0", 1), ("--dump frames=100", 21)] {
        let dump = crash(&format!("{CHAIN} {flags}"));
        assert_eq!((dump.results().len(), dump.all("frame", "method").len()), (reruns, 21));
    }
}

#[test]
fn range_picks_occurrences_and_files_are_numbered() {
    for (range, count) in [("2..3", 2), ("4..", 2), ("5", 1), ("6..", 0)] {
        let sandbox = Sandbox::new();
        let run = sandbox.write("asks.bc", ASKS).vm(&format!("run asks.bc --dump events=user,range={range}")).exits(0);
        assert_eq!(run.stdout, "1\n2\n3\n4\n5\n");
        let dumps = whole_dumps(&sandbox);
        assert_eq!(dumps.len(), count, "{range}");
        assert!(dumps.iter().zip(1..).all(|(dump, number)| dump.name.ends_with(&format!(".{number:04}.xml"))));
    }
}

#[test]
fn trace_chooses_the_passes() {
    let passes =
        |trace: &str| crash(&format!("{FIB} --crash-in Fib.fib --dump frames=0,trace={trace}")).all("pass", "name");
    let has = |trace: &str| {
        ["disassembly", "ilgen", "allocator-log"].map({
            let passes = passes(trace);
            move |pass| passes.contains(&pass.into())
        })
    };
    assert!(passes("none").is_empty());
    assert_eq!(["brief", "full", "verbose"].map(has), [[true, false, false], [true, true, false], [true; 3]]);
}

#[test]
fn size_cuts_the_traces_and_keeps_the_results() {
    let dump = crash(&format!("{FIB} --crash-in Fib.fib --dump size=0"));
    assert_eq!(dump.all("pass", "cut"), ["true"; 2]);
    assert_eq!(dump.results(), ["identical"; 2]);
}

#[test]
fn time_bounds_the_whole_dump_and_replay_finishes_it() {
    let sandbox = Sandbox::new();
    sandbox
        .vm(&format!(
            "{CHAIN} --crash-kind segv --crash-in dump --crash-kind hang --dump time=3,step-time=1000,frames=2"
        ))
        .dies_by(SIGSEGV);
    let dump = whole_dump(&sandbox);
    assert_eq!(dump.results(), ["timeout"; 3]);
    assert!(dump.all("result", "detail")[2].contains("ran out of time"));
    sandbox.vm(&format!("replay {}", dump.name)).exits(0).prints("3 identical");
}

#[test]
fn none_leaves_only_the_signal_and_a_line() {
    let sandbox = Sandbox::new();
    sandbox
        .vm(&format!("{FIB} --crash-in Fib.fib --dump none"))
        .dies_by(SIGSEGV)
        .says("SIGSEGV on the application thread");
    sandbox.vm(&format!("{FIB} --crash-in Fib.fib --dump none --dump events=abort")).dies_by(SIGSEGV);
    assert!(sandbox.dumps().is_empty());
}

#[test]
fn list_shows_the_agents_as_flags_that_make_them() {
    let list = |flags: &str| Sandbox::new().vm(&format!("run {flags} --dump list")).exits(0).stdout;
    assert!(list("--dump 'methods=P<int, long>::f*,frames=3'").contains("methods=P<int, long>::f*,file="));
    let listed = list("--dump 'events=user+gpf,methods=f(i32,i64)' --dump frames=3");
    let lines: Vec<&str> = listed.lines().collect();
    assert!(
        lines[0].starts_with("--dump events=abort,")
            && lines[1].starts_with("--dump events=user+gpf,methods=f(i32,i64),")
    );
    assert!(lines.len() == 2 && lines.iter().all(|line| line.contains(",frames=3,")));
    assert_eq!(list(&format!("--dump none {}", lines.join(" "))), listed);
    assert_eq!(list("--dump none"), "");
}

#[test]
fn bad_settings_are_usage_errors() {
    for spec in
        ["events=lunch", "colour=red", "range=3..2", "frames=-1", "time=0", "trace=all", "file=", "methods=Nobody"]
    {
        Sandbox::new().vm(&format!("{FIB} --dump {spec}")).exits(2).says("--dump");
    }
}

#[test]
fn a_file_name_takes_the_date_the_pid_and_the_sequence() {
    let sandbox = Sandbox::new();
    sandbox.vm(&format!("{FIB} --dump events=vmstop,file=jitdump.%Y-%m-%d.%pid.%seq.%%")).exits(0);
    let dump = whole_dump(&sandbox);
    let [_, date, pid, "0001", "%"] = dump.name.split('.').collect::<Vec<&str>>()[..] else { panic!("{}", dump.name) };
    assert_eq!(date.replace(|c: char| c.is_ascii_digit(), "9"), "9999-99-99");
    assert_eq!(pid, dump.first("vm", "pid"));
}

#[test]
fn files_are_private_and_never_overwrite_or_follow_another() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("out")).unwrap();
    std::os::unix::fs::symlink("elsewhere", sandbox.write("out/d.xml", "precious").path("out/d.1.xml")).unwrap();
    sandbox
        .vm(&format!("{FIB} --dump events=vmstop,file=d.xml --dump-dir out"))
        .exits(0)
        .says("written to out/d.2.xml");
    assert_eq!(sandbox.read("out/d.xml"), "precious");
    assert!(!sandbox.path("out/elsewhere").exists());
    assert_eq!(sandbox.path("out/d.2.xml").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_dump_holds_no_guest_memory() {
    let program = "memory 1\ndata key at 0 \"swordfish\"\nmethod main()\n call write_string(key.at, key.len)\n";
    let sandbox = Sandbox::new();
    sandbox.write("secret.bc", program).vm("run secret.bc --tier warm --crash-in host").dies_by(SIGSEGV);
    let dump = whole_dump(&sandbox);
    assert_eq!(dump.results(), ["identical"]);
    assert!(!dump.text.contains("swordfish") && !dump.text.contains("73776f7264"));
}

#[test]
fn a_folder_that_cannot_be_written_gives_way_to_the_temporary_one() {
    let (sandbox, temporary) = (Sandbox::new(), Sandbox::new());
    let mut command = sandbox.write("a-file", "").command(&format!("{FIB} --crash-in Fib.fib --dump-dir a-file/dumps"));
    Running::start(command.env("TMPDIR", temporary.path("")))
        .finish()
        .dies_by(SIGSEGV)
        .says("using the temporary folder");
    assert_eq!(whole_dump(&temporary).results(), ["identical"; 2]);
}

#[test]
fn a_missing_folder_is_made() {
    let sandbox = Sandbox::new();
    sandbox.vm(&format!("{FIB} --crash-in Fib.fib --dump-dir a/b --dump file=d.xml")).dies_by(SIGSEGV);
    assert_eq!(valid(Xml { name: "d.xml".into(), text: sandbox.read("a/b/d.xml") }).results(), ["identical"; 2]);
}

#[test]
fn a_compiler_panic_can_be_survived() {
    let line = "run programs/chain.bc 3 --tier warm -O inline-depth=0 --crash-in lower:Chain.link3 --crash-kind panic";
    Sandbox::new().vm(line).dies_by(SIGABRT);
    let sandbox = Sandbox::new();
    let run = sandbox.vm(&format!("{line} --survive-compiler-panics --verbose")).exits(0).prints("630\n");
    let run = run.says("the program runs on").says("not compiled: Chain.link3").says("warm Chain.link20: body");
    assert!(!run.stderr.contains("warm Chain.link3:"));
    assert_eq!(whole_dump(&sandbox).results(), ["crash-reproduced"]);
}

#[test]
fn only_a_panic_is_survived() {
    Sandbox::new().vm(&format!("{FIB} --crash-in lower --survive-compiler-panics")).dies_by(SIGSEGV);
}

#[test]
fn methods_that_have_no_body_of_their_own_are_accounted_for() {
    let run = |methods: &str| {
        let sandbox = Sandbox::new();
        let line = format!("run programs/surprise.bc --sync --dump events=vmstop,methods={methods},trace=none");
        let run = sandbox.vm(&format!("{line} --compile-only Shop.takings")).exits(0);
        (run, whole_dump(&sandbox).all("request", "method"))
    };
    let (inlined, requests) = run("Shop.order");
    inlined.says("Shop.order was only inlined, so the dump has the bodies of Shop.takings");
    assert!(!requests.is_empty() && requests.iter().all(|method| method == "Shop.takings"), "{requests:?}");

    let (interpreted, requests) = run("main");
    interpreted.says("`methods=main` adds nothing to the dump: it was never compiled or inlined");
    assert!(requests.is_empty());

    let (compiled, _) = run("Shop.takings");
    assert!(!compiled.stderr.contains("inlined"), "{}", compiled.stderr);
}

#[test]
fn a_live_replay_that_cannot_be_made_says_so() {
    let sandbox = Sandbox::new();
    let faults = "--crash-in Fib.fib --crash-in dump/request --crash-after 1 --crash-after 2";
    let run = sandbox.vm(&format!("run programs/fib.bc 20 --tier warm {faults} --dump replay=live,frames=0"));
    run.dies_by(libc::SIGSEGV).says("cannot replay Fib.fib (warm) live (SIGSEGV); using its frozen request");
    let dump = whole_dump(&sandbox);
    assert_eq!(dump.all("lost", "item"), ["live request"]);
    assert_eq!(dump.all("recompilation", "replay"), [""]);
    assert_eq!(dump.results(), ["identical"]);
}
