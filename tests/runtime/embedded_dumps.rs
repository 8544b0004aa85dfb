//! Dumps in a program that embeds the VM. Each test runs its host in a copy of this process.
#![expect(unsafe_code)]

use crate::common::cores::{collect, start};
use crate::common::dumps::whole_dump;
use crate::common::{self, Finished, Running, Sandbox};
use libc::{SIGABRT, SIGSEGV};
use reprise::{Program, Tier, Vm};
use reprise_dump::agent::{self, DumpFault, DumpStep, Settings};
use reprise_jit::fault::Kind;
use std::sync::Barrier;

const IS_HOST: &str = "REPRISE_TEST_HOST";

/// Runs `host` in a new process, in which only the calling test runs and does nothing else.
fn in_a_process(host: impl FnOnce()) -> (Sandbox, Finished) {
    let (sandbox, mut command) = command_for(host);
    let finished = Running::start(&mut command).finish();
    (sandbox, finished)
}

/// As [`in_a_process`], for a host that dies and leaves a core.
fn core_of(host: impl FnOnce()) -> Sandbox {
    let (sandbox, mut command) = command_for(host);
    collect(&sandbox, start(&mut command));
    sandbox
}

/// In the new process this runs `host` instead, and never returns.
fn command_for(host: impl FnOnce()) -> (Sandbox, std::process::Command) {
    if std::env::var_os(IS_HOST).is_some() {
        host();
        std::process::exit(0);
    }
    let (sandbox, mut command) = (Sandbox::new(), std::process::Command::new(std::env::current_exe().unwrap()));
    command
        .args([std::thread::current().name().unwrap(), "--include-ignored", "--exact", "--nocapture"])
        .env(IS_HOST, "1");
    command.current_dir(sandbox.path(""));
    (sandbox, command)
}

fn start_agents(specs: &[&str]) {
    reprise::dump_agents(".", specs).unwrap();
}

/// Calls `function` as a host function, from compiled code.
fn call_from_compiled_code(function: impl Fn() + 'static) {
    let program = Program::from_text("import outside()\nmethod inside()\n call outside()\n").unwrap();
    let builder = Vm::builder().tier(Tier::Warm).host("reprise", "outside", &[], &[], move |_, _| {
        function();
        Ok(Vec::new())
    });
    builder.build(&program).unwrap().call("inside", &[]).unwrap();
}

#[track_caller]
fn shows_the_host_function(sandbox: &Sandbox, cause: &str) {
    let dump = whole_dump(sandbox);
    assert_eq!([dump.first("event", "phase"), dump.first("event", "cause")], ["host", cause]);
    assert_eq!(dump.all("frame", "method"), ["outside", "inside"]);
    assert_eq!(dump.results(), ["identical"]);
}

#[test]
fn a_stack_overflow_in_a_host_function_is_a_crash() {
    let (sandbox, run) = in_a_process(|| {
        start_agents(&[]);
        call_from_compiled_code(|| Kind::StackOverflow.strike());
    });
    run.dies_by(SIGSEGV);
    shows_the_host_function(&sandbox, "stack overflow");
}

#[test]
fn a_panic_without_an_agent_still_shows_its_message() {
    let (sandbox, run) = in_a_process(|| call_from_compiled_code(|| panic!("out of biscuits")));
    run.dies_by(SIGABRT).says("out of biscuits");
    assert!(sandbox.dumps().is_empty());
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn the_core_of_a_host_without_an_agent_gives_a_dump() {
    let sandbox = core_of(|| call_from_compiled_code(|| panic!("out of biscuits")));
    sandbox.vm("dump --core core").exits(0);
    shows_the_host_function(&sandbox, "panic: out of biscuits");
    assert!(sandbox.dump().first("event", "panicAt").starts_with("tests/runtime/embedded_dumps.rs:"));
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn the_core_of_a_crash_on_a_thread_of_the_host_shows_the_vm_beside_it() {
    let sandbox = core_of(|| call_from_compiled_code(|| std::thread::spawn(|| Kind::Ill.strike()).join().unwrap()));
    sandbox.vm("dump --core core").exits(0).says("SIGILL on the other thread");
    let dump = whole_dump(&sandbox);
    assert_eq!(dump.all("event", "threadKind"), ["other", "application"]);
    assert_eq!(dump.all("frame", "method"), ["outside", "inside"]);
    assert_eq!(dump.results(), ["identical"]);
}

#[test]
fn a_wild_store_into_the_record_of_the_crash_costs_nothing() {
    let (sandbox, run) = in_a_process(|| {
        start_agents(&[]);
        let fault = &reprise_stack::root::ROOT.fault;
        fault.tid.store(u32::MAX, std::sync::atomic::Ordering::SeqCst);
        fault.signal.store(libc::SIGSTOP as u32, std::sync::atomic::Ordering::SeqCst);
        call_from_compiled_code(|| Kind::Segv.strike());
    });
    run.dies_by(SIGSEGV);
    shows_the_host_function(&sandbox, "");
}

#[test]
fn the_host_may_have_used_every_descriptor() {
    let (sandbox, run) = in_a_process(|| {
        start_agents(&[]);
        call_from_compiled_code(|| {
            nix::sys::resource::setrlimit(nix::sys::resource::Resource::RLIMIT_NOFILE, 64, 64).unwrap();
            let _all: Vec<std::fs::File> = std::iter::from_fn(|| std::fs::File::open("/dev/null").ok()).collect();
            panic!("no descriptors");
        });
    });
    run.dies_by(SIGABRT);
    shows_the_host_function(&sandbox, "panic: no descriptors");
}

#[test]
fn the_dump_does_not_become_a_standard_error_that_the_host_closed() {
    let (sandbox, run) = in_a_process(|| {
        start_agents(&[]);
        call_from_compiled_code(|| nix::unistd::close(2).map(|()| Kind::Segv.strike()).unwrap());
    });
    run.dies_by(SIGSEGV);
    shows_the_host_function(&sandbox, "");
}

/// Starts agents whose first dump hangs at one register until its watchdog ends that, which gives other threads time.
fn start_slow_agents() {
    let (step, methods) = (DumpStep::Register, "*".parse().unwrap());
    let faults = vec![DumpFault { step, methods, kind: Kind::Hang, after: 1, reached: Default::default() }];
    agent::configure(Settings { faults, ..Settings::new(["trace=none"]).unwrap() }).unwrap();
}

/// Returns once a crash on another thread is being dumped.
fn crash_in_the_background() {
    start_slow_agents();
    std::thread::spawn(|| call_from_compiled_code(|| Kind::Segv.strike()));
    common::eventually("the dump to begin", || (agent::dumps() > 0).then_some(()));
}

#[test]
fn a_host_that_exits_waits_for_the_dump() {
    let (sandbox, run) = in_a_process(crash_in_the_background);
    run.dies_by(SIGSEGV);
    shows_the_host_function(&sandbox, "");
}

#[test]
fn a_crash_of_the_hosts_own_does_not_cut_a_dump_short() {
    let (sandbox, run) = in_a_process(|| {
        crash_in_the_background();
        Kind::Segv.strike();
    });
    run.dies_by(SIGSEGV);
    assert_eq!(whole_dump(&sandbox).all("event", "threadKind"), ["application", "other"]);
}

#[test]
fn threads_that_crash_at_once_share_one_dump() {
    const THREADS: usize = 70;
    static TOGETHER: Barrier = Barrier::new(THREADS);
    let (sandbox, run) = in_a_process(|| {
        start_slow_agents();
        let crash = || {
            TOGETHER.wait();
            Kind::Segv.strike();
        };
        std::thread::scope(|scope| (0..THREADS).for_each(|_| _ = scope.spawn(move || call_from_compiled_code(crash))));
    });
    run.dies_by(SIGSEGV);
    let dump = whole_dump(&sandbox);
    let threads: std::collections::BTreeSet<String> = dump.all("event", "thread").into_iter().collect();
    assert_eq!((threads.len(), dump.texts("otherCrash").len()), (THREADS, THREADS - 1));
    assert_eq!(dump.results(), ["identical"; THREADS]);
}

#[test]
fn a_signal_on_a_thread_that_is_not_the_vms_is_fatal_without_a_dump() {
    let (sandbox, run) = in_a_process(|| {
        start_agents(&[]);
        nix::sys::signal::raise(nix::sys::signal::Signal::SIGSEGV).unwrap();
    });
    run.dies_by(SIGSEGV);
    assert!(sandbox.dumps().is_empty());
}

#[test]
fn a_handler_of_the_hosts_keeps_its_signals() {
    extern "C" fn leave(_: i32) {
        // SAFETY: it is async-signal-safe.
        unsafe { libc::_exit(42) }
    }
    let (sandbox, run) = in_a_process(|| {
        // SAFETY: so is the handler.
        unsafe { libc::signal(SIGSEGV, leave as *const () as usize) };
        start_agents(&[]);
        Kind::Segv.strike();
    });
    run.exits(42);
    assert!(sandbox.dumps().is_empty());
}
