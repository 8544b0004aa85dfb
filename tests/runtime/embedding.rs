//! The library, through its public API alone. Tests of what is process-wide run again as a child process.
#![expect(unsafe_code, reason = "an embedding program has signal handlers of its own")]

#[path = "../../examples/embed.rs"]
mod example;

use crate::common::sharing;
use crate::common::{self, Finished, Running, Sandbox, in_project};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, raise, sigaction};
use reprise::{Builder, Error, HookSlot, Hooks, Program, Tier, Type, Value, Vm};
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};

pub fn modes() -> Vec<Builder> {
    let forced = [Tier::Interp, Tier::Warm, Tier::Profiling, Tier::Hot].map(|tier| Vm::builder().tier(tier));
    let tiered = [Vm::builder(), Vm::builder().sync(), Vm::builder().stress(), Vm::builder().tier(Tier::Hot).stress()];
    forced.into_iter().chain(tiered).collect()
}

#[derive(Default)]
struct Log(Mutex<Vec<String>>);

impl Hooks for Log {
    fn enter(&self, method: &str, args: &[Value]) {
        self.0.lock().unwrap().push(format!("> {method} {}", list(args)));
    }

    fn exit(&self, method: &str, results: Option<&[Value]>) {
        self.0.lock().unwrap().push(format!("< {method} {}", results.map_or("unwound".into(), list)));
    }
}

fn list(values: &[Value]) -> String {
    values.iter().map(Value::to_string).collect::<Vec<String>>().join(" ")
}

/// The events of one call.
fn events(builder: Builder, program: &Program, method: &str, args: &[Value]) -> Vec<String> {
    let (slot, log) = (HookSlot::default(), Arc::new(Log::default()));
    let mut vm = builder.hooks(&slot).build(program).unwrap();
    slot.attach(log.clone());
    let _ = vm.call(method, args);
    std::mem::take(&mut log.0.lock().unwrap())
}

fn sample(name: &str) -> Program {
    Program::load(in_project(&format!("programs/{name}.bc"))).unwrap()
}

#[test]
fn hooks_see_the_same_events_in_every_tier() {
    for (name, method, argument, last) in [
        ("fib", "Fib.fib", 15_i64, "< Fib.fib 610"),
        ("surprise", "Shop.takings", 20_000, "< Shop.takings 407896250"),
        ("trap", "Trap.party", 9000, "< Trap.party unwound"),
    ] {
        let program = sample(name);
        let mut all = modes().into_iter().map(|builder| events(builder, &program, method, &[argument.into()]));
        let expected = all.next().unwrap();
        assert_eq!(expected.last().unwrap(), last);
        all.enumerate().for_each(|(mode, actual)| assert!(actual == expected, "{name} in mode {}", mode + 1));
    }
}

#[test]
fn hooks_see_one_exit_for_each_entry_when_the_stack_runs_out() {
    let program = Program::from_text("method down(n: i64) -> i64\n n = add n, 1\n n = call down(n)\n ret n").unwrap();
    for builder in modes() {
        let events = events(builder.option("stack=400").unwrap(), &program, "down", &[0_i64.into()]);
        let exits = events.iter().filter(|event| *event == "< down unwound").count();
        assert!(exits > 100 && events.len() == 2 * exits, "{exits} of {}", events.len());
    }
}

const SWITCHED: &str = "
import switch(n: i64)
method inner(n: i64) -> i64
    call switch(n)
    ret n
method outer(count: i64) -> i64
    local n: i64
next:
    n = call inner(n)
    n = add n, 1
    more = lt n, count
    br_if more, next
    ret n
";

#[test]
fn hooks_come_and_go_in_the_middle_of_a_compiled_loop() {
    let program = Program::from_text(SWITCHED).unwrap();
    for builder in modes() {
        let (slot, log) = (HookSlot::default(), Arc::new(Log::default()));
        let (switch, hooks) = (slot.clone(), log.clone());
        let builder = builder.hooks(&slot).host("reprise", "switch", &[Type::I64], &[], move |_, args| {
            match i64::try_from(args[0]).unwrap() {
                15_000 | 19_999 => switch.attach(hooks.clone()),
                15_002 => switch.detach(),
                _ => {}
            }
            Ok(Vec::new())
        });
        builder.build(&program).unwrap().call("outer", &[20_000_i64.into()]).unwrap();
        let expected =
            ["< inner 15000", "> inner 15001", "< inner 15001", "> inner 15002", "< inner 19999", "< outer 20000"];
        assert_eq!(*log.0.lock().unwrap(), expected);
    }
}

#[test]
fn another_thread_attaches_and_detaches_hooks_while_the_vm_runs() {
    struct Seen(AtomicBool);
    impl Hooks for Seen {
        fn enter(&self, _: &str, _: &[Value]) {
            self.0.store(true, SeqCst);
        }
        fn exit(&self, _: &str, _: Option<&[Value]>) {}
    }

    let (program, slot, done) = (sample("surprise"), HookSlot::default(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut vm = Vm::builder().sync().hooks(&slot).build(&program).unwrap();
            while !done.load(SeqCst) {
                assert_eq!(vm.call("Shop.takings", &[20_000_i64.into()]), Ok(vec![407_896_250_i64.into()]));
            }
        });
        for _ in 0..50 {
            let seen = Arc::new(Seen(AtomicBool::new(false)));
            slot.attach(seen.clone());
            common::eventually("an event", || seen.0.load(SeqCst).then_some(()));
            slot.detach();
        }
        done.store(true, SeqCst);
    });
}

#[test]
fn host_functions_have_the_memory_and_can_end_the_call() {
    let text = "memory 1\nimport fill(at: i32) -> i32\nmethod go(at: i32) -> i32\n at = call fill(at)\n x = load.i32 [at]\n ret x";
    let program = Program::from_text(text).unwrap();
    for builder in modes() {
        let builder = builder.host("reprise", "fill", &[Type::I32], &[Type::I32], |caller, args| {
            let at = args[0].bits() as usize;
            *caller.memory().get_mut(at).ok_or(Error::trap("too far"))? = 42;
            Ok(if at == 0 { vec![1.5_f64.into()] } else { args.to_vec() })
        });
        let mut vm = builder.build(&program).unwrap();
        let mut failure = |args: &[Value]| vm.call("go", args).unwrap_err().to_string();
        assert!(failure(&[70_000.into()]).starts_with("trap: too far\n    at fill"));
        assert!(failure(&[65_535.into()]).contains("out of bounds"));
        assert!(failure(&[0.into()]).contains("results do not fit"));
        assert!(failure(&[]).contains("arguments do not fit"));
        assert!(matches!(vm.call("gone", &[]), Err(Error::Usage(_))));
        assert_eq!(vm.call("go", &[8.into()]), Ok(vec![42.into()]));
    }
    assert!(matches!(Vm::builder().build(&program), Err(Error::Load(text)) if text.contains("unknown import")));
    assert!(matches!(Vm::builder().option("speed=11"), Err(Error::Usage(_))));
    assert!(matches!(Program::from_wasm(b"\0asm"), Err(Error::Load(_))));
}

#[test]
fn a_host_function_can_run_another_vm_that_traps() {
    let (outer, inner) = (Program::from_text(SWITCHED).unwrap(), sample("trap"));
    for (builder, nested) in modes().into_iter().zip(modes()) {
        let mut nested = nested.build(&inner).unwrap();
        let builder = builder.host("reprise", "switch", &[Type::I64], &[], move |_, args| {
            let Err(Error::Trap { stack, .. }) = nested.call("Trap.party", args) else { panic!("no trap") };
            assert_eq!(stack.len(), 2);
            Ok(Vec::new())
        });
        assert_eq!(builder.build(&outer).unwrap().call("outer", &[30_i64.into()]), Ok(vec![30_i64.into()]));
    }
}

/// Runs the calling test again in a process of its own, where this returns what the parent passed as `part`.
fn part() -> Option<String> {
    std::env::var("EMBEDDING_TEST_PART").ok()
}

#[track_caller]
fn child(sandbox: &Sandbox, part: &str) -> Finished {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
    Running::start(command.env("EMBEDDING_TEST_PART", part).current_dir(sandbox.path(""))).finish()
}

#[test]
fn the_example_runs() {
    if part().is_some() {
        return example::main().unwrap();
    }
    let run = child(&Sandbox::new(), "").exits(0).prints("the program reports 333833500\n");
    let run = run.prints("calls: {\"square\": 1000, \"sum_of_squares\": 1}\n");
    run.prints("trap: integer divide by zero\n    at share").prints("a seventh is 47690500\n");
}

#[test]
fn code_with_hooks_is_the_same_from_the_jit_the_cache_and_the_server() {
    if let Some(part) = part() {
        reprise::dump_agents(".", &["events=vmstop,methods=*,trace=none"]).unwrap();
        let builder = match Vm::builder().tier(Tier::Hot) {
            builder if part.contains("cache") => builder.aot_cache("cache").unwrap(),
            builder if part.contains("server") => builder.jit_server("jit.sock"),
            builder => builder,
        };
        let (program, args) = (sample("fib"), [5_i64.into()]);
        return match part.contains("hooks") {
            true => assert_eq!(events(builder, &program, "Fib.fib", &args).len(), 30),
            false => assert_eq!(builder.build(&program).unwrap().call("Fib.fib", &args), Ok(args.to_vec())),
        };
    }
    let sandbox = Sandbox::new();
    let _server = sharing::start_server(&sandbox, "");
    let body = |part: &str| {
        child(&sandbox, part).exits(0);
        let dump = sharing::take_dump(&sandbox);
        let origin = ["aot", "remote"].into_iter().find(|name| dump.first("body", name) == "true");
        (dump.texts("body").remove(0), origin)
    };
    let (plain, hooked) = (body("").0, body("hooks").0);
    assert_ne!(plain, hooked);
    assert_eq!(body("hooks server"), (hooked.clone(), Some("remote")));
    assert_eq!(body("cache"), (plain.clone(), None));
    assert_eq!(body("hooks cache"), (hooked.clone(), None), "a body without hooks must be rejected");
    assert_eq!(body("hooks cache"), (hooked.clone(), Some("aot")));
    assert_eq!(body("cache"), (plain, Some("aot")));

    std::fs::remove_dir_all(sandbox.path("cache")).unwrap();
    body("hooks cache");
    assert_eq!(body("cache"), (hooked, Some("aot")), "a body with hooks serves a run without");
}

static HANDLED: AtomicU32 = AtomicU32::new(0);

/// Opens the page that a fault names, as a collector's barrier would.
extern "C" fn open_page(_: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    HANDLED.fetch_add(1, SeqCst);
    // SAFETY: the kernel passes `info`, and the only faults that come here are on pages from `touch_closed_page`.
    unsafe {
        if (*info).si_code > 0 {
            libc::mprotect((*info).si_addr(), 1, libc::PROT_READ | libc::PROT_WRITE);
        }
    }
}

fn touch_closed_page() {
    // SAFETY: the page is new. The store faults, which is the point.
    unsafe {
        let page = libc::mmap(std::ptr::null_mut(), 1, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0);
        page.cast::<u8>().write_volatile(1);
    }
}

fn vm_that_has_trapped() -> Vm {
    reprise::dump_agents(".", &[]).unwrap();
    let program = Program::from_text("memory 1\nmethod stray() -> i32\n x = load.i32 [-8]\n ret x").unwrap();
    let mut vm = Vm::builder().tier(Tier::Warm).build(&program).unwrap();
    assert!(matches!(vm.call("stray", &[]), Err(Error::Trap { .. })));
    vm
}

#[test]
fn foreign_signals_go_to_the_handler_that_was_there_before() {
    if part().is_some() {
        let action = SigAction::new(SigHandler::SigAction(open_page), SaFlags::empty(), SigSet::empty());
        let signals = [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL, Signal::SIGFPE, Signal::SIGQUIT];
        // SAFETY: the handler is async-signal-safe.
        signals.into_iter().for_each(|signal| _ = unsafe { sigaction(signal, &action) }.unwrap());
        let mut vm = vm_that_has_trapped();
        assert_eq!(HANDLED.load(SeqCst), 0);
        touch_closed_page();
        std::thread::spawn(touch_closed_page).join().unwrap();
        signals.into_iter().for_each(|signal| raise(signal).unwrap());
        assert!(matches!(vm.call("stray", &[]), Err(Error::Trap { .. })));
        return println!("handled {}", HANDLED.load(SeqCst));
    }
    let sandbox = Sandbox::new();
    child(&sandbox, "").exits(0).prints("handled 7");
    assert!(sandbox.dumps().is_empty());
}

#[test]
fn only_crashes_in_the_vm_are_dumped() {
    match part().as_deref() {
        Some("fault") => return drop((vm_that_has_trapped(), touch_closed_page())),
        Some("panic") => return drop((vm_that_has_trapped(), std::thread::spawn(|| panic!("mine")).join())),
        Some(_) => {
            reprise::dump_agents(".", &[]).unwrap();
            let builder = Vm::builder().tier(Tier::Warm).host("reprise", "switch", &[Type::I64], &[], |_, _| {
                touch_closed_page();
                Ok(Vec::new())
            });
            return drop(builder.build(&Program::from_text(SWITCHED).unwrap()).unwrap().call("outer", &[1_i64.into()]));
        }
        None => {}
    }
    let sandbox = Sandbox::new();
    child(&sandbox, "fault").dies_by(libc::SIGSEGV);
    child(&sandbox, "panic").exits(0).says("mine");
    assert!(sandbox.dumps().is_empty());
    child(&sandbox, "host").dies_by(libc::SIGSEGV);
    let dump = sharing::take_dump(&sandbox);
    assert_eq!(dump.all("frame", "method"), ["switch", "inner", "outer"]);
    assert_eq!(dump.results(), ["identical", "identical"]);
}

#[test]
fn vms_that_live_at_once_keep_to_their_own_memories() {
    let text = "memory 1\nglobal sum: i64\nmethod add(n: i64) -> i64, i64\n\
                a = load.i64 [8]\na = add a, n\nstore.i64 [8], a\nb = global.get sum\nb = sub b, n\nglobal.set sum, b\nret a, b";
    let program = Program::from_text(text).unwrap();
    // At most one of them has its context at the fixed address.
    let mut vms = [(); 3].map(|()| Vm::builder().tier(Tier::Hot).build(&program).unwrap());
    for round in 1..=2 {
        for (n, vm) in (1_i64..).zip(&mut vms) {
            assert_eq!(vm.call("add", &[n.into()]).unwrap(), [Value::from(round * n), Value::from(-round * n)]);
        }
    }
}

#[test]
fn values_convert_and_print() {
    assert_eq!(i32::try_from(Value::from(-1_i32)), Ok(-1));
    assert_eq!(i64::try_from(Value::from(-1_i64)), Ok(-1));
    assert_eq!(f32::try_from(Value::from(0.5_f32)), Ok(0.5));
    assert_eq!(f64::try_from(Value::from(0.5_f64)), Ok(0.5));
    assert_eq!(i32::try_from(Value::from(0.5_f64)), Err(Type::F64));
    assert_eq!(Value::from(f64::NAN), Value::from(f64::NAN));
    assert_ne!(Value::from(0.0_f64), Value::from(-0.0_f64));
    let values = [Value::from_bits(Type::I32, u64::MAX), 1.0_f32.into(), Value::from_bits(Type::F32, 0xff80_0001)];
    assert_eq!(values.map(|value| value.to_string()), ["-1", "1.0", "-nan.0x1"]);
}

#[test]
fn programs_and_hooks_can_be_shared_between_threads() {
    let program = Program::from_text("method one() -> i32\nret 1").unwrap();
    let slot = HookSlot::default();
    let call = || Vm::builder().hooks(&slot).build(&program)?.call("one", &[]);
    assert_eq!(std::thread::scope(|scope| scope.spawn(call).join().unwrap()), Ok(vec![1.into()]));
}
