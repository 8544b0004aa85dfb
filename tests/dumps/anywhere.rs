//! Crashes at instructions that no flag can aim at. These tests stop `vm` as a debugger does.

use crate::common::dumps::{before_exec, signal_thread, start_echo, whole_dump};
use crate::common::{Running, Sandbox, Xml, arch};
use libc::{SIGSEGV, user_regs_struct};
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;
use std::io::Write;
use std::ops::Range;

/// An instruction in a way that holds for every run, wherever things are mapped.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Spot {
    CodeCache(u64),
    Vm(u64),
    Library,
}

/// The echo program, with input to work on, and its application thread stopped.
struct Debugged {
    sandbox: Sandbox,
    vm: Running,
    pid: Pid,
    code_cache: Range<u64>,
    executable: Range<u64>,
}

impl Debugged {
    fn new() -> Debugged {
        let sandbox = Sandbox::new();
        let vm = start_echo(&sandbox, "--dump trace=none");
        let pid = Pid::from_raw(vm.child.id() as i32);
        ptrace::seize(pid, Options::empty())
            .and_then(|()| ptrace::interrupt(pid))
            .and_then(|()| waitpid(pid, None))
            .unwrap();
        vm.child.stdin.as_ref().unwrap().write_all(b"aaaaaaaa").unwrap();
        let maps = std::fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
        // From the first to the last mapping of code whose line ends like this. The code cache has several.
        let code = |ending: &str| {
            let lines = maps.lines().filter(|line| line.contains(" r-xp ") && line.trim_end().ends_with(ending));
            let bounds = lines.flat_map(|line| line.split([' ', '-']).take(2));
            let bounds: Vec<u64> = bounds.map(|bound| u64::from_str_radix(bound, 16).unwrap()).collect();
            bounds[0]..bounds[bounds.len() - 1]
        };
        let code_cache = code(" 0");
        let executable = code("/vm");
        Debugged { sandbox, vm, pid, code_cache, executable }
    }

    fn registers(&self) -> user_regs_struct {
        ptrace::getregs(self.pid).unwrap()
    }

    fn pc(&self) -> u64 {
        arch::walk_registers(&self.registers()).pc
    }

    fn change(&self, change: impl FnOnce(&mut user_regs_struct)) {
        let mut registers = self.registers();
        change(&mut registers);
        ptrace::setregs(self.pid, registers).unwrap();
    }

    fn step(&self) -> Spot {
        ptrace::step(self.pid, None).unwrap();
        assert_eq!(waitpid(self.pid, None), Ok(WaitStatus::Stopped(self.pid, Signal::SIGTRAP)));
        match self.pc() {
            pc if self.code_cache.contains(&pc) => Spot::CodeCache(pc - self.code_cache.start),
            pc if self.executable.contains(&pc) => Spot::Vm(pc - self.executable.start),
            _ => Spot::Library,
        }
    }

    /// Steps to the start of `Leaf.add`, the only body that is entered once the program is in its loop.
    fn step_to_leaf(&self) -> Vec<Spot> {
        let at_prologue = || ptrace::read(self.pid, self.pc() as _).unwrap() as u32 == arch::PROLOGUE;
        let mut passed = vec![self.step()];
        while !(matches!(passed.last(), Some(Spot::CodeCache(_))) && at_prologue()) {
            passed.push(self.step());
        }
        passed
    }

    /// Runs at full speed to a breakpoint at `spot`, and takes that out again.
    fn run_to(&self, spot: Spot) {
        let pc = match spot {
            Spot::CodeCache(offset) => self.code_cache.start + offset,
            Spot::Vm(offset) => self.executable.start + offset,
            Spot::Library => panic!("the tests do not aim there"),
        };
        let code = ptrace::read(self.pid, pc as _).unwrap();
        ptrace::write(self.pid, pc as _, arch::with_breakpoint(code))
            .and_then(|()| ptrace::cont(self.pid, None))
            .unwrap();
        assert_eq!(waitpid(self.pid, None), Ok(WaitStatus::Stopped(self.pid, Signal::SIGTRAP)));
        ptrace::write(self.pid, pc as _, code).unwrap();
        self.change(|registers| arch::set_pc(registers, pc));
    }

    /// Lets it go on, with `signal` if there is one, to a death by SIGSEGV.
    fn crash(self, signal: Option<Signal>) -> Xml {
        ptrace::detach(self.pid, signal).unwrap();
        self.vm.finish().dies_by(SIGSEGV);
        whole_dump(&self.sandbox)
    }
}

#[test]
fn the_nearest_body_comes_first_at_every_instruction_of_a_loop() {
    /// Enough to pass through a trampoline into the host function, or back.
    const BEYOND: usize = 16;
    let survey = Debugged::new();
    survey.step_to_leaf();
    let lap = survey.step_to_leaf();
    let Some(&Spot::CodeCache(leaf)) = lap.last() else { unreachable!() };
    let is_near_a_body = |index: usize| {
        lap[index.saturating_sub(BEYOND)..lap.len().min(index + BEYOND)]
            .iter()
            .any(|spot| matches!(spot, Spot::CodeCache(_)))
    };
    let spots = (0..lap.len()).filter(|&index| is_near_a_body(index) && !lap[..index].contains(&lap[index]));
    let mut innermost = Vec::new();
    for spot in spots.map(|index| lap[index]).filter(|&spot| spot != Spot::Library) {
        let vm = Debugged::new();
        vm.run_to(spot);
        let dump = vm.crash(Some(Signal::SIGSEGV));
        // Bodies lie in the order of their first calls, so the leaf is the last.
        let in_leaf = matches!(spot, Spot::CodeCache(offset) if offset >= leaf);
        let expected = &["Leaf.add", "Echo.all", "main"][usize::from(!in_leaf)..];
        assert_eq!(dump.all("recompilation", "method"), expected, "at {spot:?}");
        assert_eq!(dump.results(), vec!["identical"; expected.len()], "at {spot:?}");
        assert_eq!(dump.first("stack", "problem"), "", "at {spot:?}");
        innermost.push(dump.first("frame", "kind"));
    }
    assert!(["compiled", "trampoline", "host"].iter().all(|&kind| innermost.contains(&kind.into())), "{innermost:?}");
}

#[test]
fn after_a_wild_call_or_jump_the_nearest_body_comes_first() {
    // A call has only left its return address. Two instructions later there is a frame, and a jump is as wild.
    for (steps, pc) in [(0, 0), (0, 0xdead_beef_0000), (2, 0x10)] {
        let vm = Debugged::new();
        vm.step_to_leaf();
        (0..steps).for_each(|_| _ = vm.step());
        vm.change(|registers| arch::set_pc(registers, pc));
        let dump = vm.crash(None);
        assert_eq!([dump.first("event", "pc"), dump.first("stack", "problem")], [&format!("{pc:#x}"), "wild-pc"]);
        assert_eq!(dump.all("recompilation", "method"), ["Echo.all", "main"]);
    }
}

#[test]
fn ruined_stack_registers_cost_only_the_callers() {
    let vm = Debugged::new();
    vm.step_to_leaf();
    let has_link = arch::walk_registers(&vm.registers()).link != 0;
    vm.change(|registers| arch::set_sp_and_fp(registers, 0x1000, 0x2000));
    let dump = vm.crash(None);
    // A link register still leads to the first caller.
    let (problem, found) = if has_link { ("bad-frame-pointer", 2) } else { ("unreadable", 1) };
    assert_eq!(dump.first("stack", "problem"), problem);
    assert_eq!(dump.all("recompilation", "method"), ["Leaf.add", "Echo.all"][..found]);
    assert_eq!(dump.results(), vec!["identical"; found]);
}

#[test]
fn an_access_out_of_bounds_that_the_trap_table_does_not_list_is_a_crash() {
    const BEYOND_THE_MEMORY: u64 = 0x4000_0000;
    let sandbox = Sandbox::new();
    let honest = "memory 1\nmethod main(at: i32)\n value = load.i32 [at]\n call print_i32(value)\n";
    sandbox
        .write("load.bc", honest)
        .vm(&format!("run load.bc {BEYOND_THE_MEMORY} --tier warm"))
        .exits(3)
        .says("out of bounds");
    assert!(sandbox.dumps().is_empty());

    // The same access as a miscompile would make it. The context pointer is the start of the memory.
    let vm = Debugged::new();
    vm.step_to_leaf();
    let memory = arch::context_at_entry(&vm.registers());
    ptrace::write(vm.pid, vm.pc() as _, arch::load_from_context(BEYOND_THE_MEMORY)).unwrap();
    let dump = vm.crash(None);
    assert_eq!(dump.first("event", "address"), format!("{:#x}", memory + BEYOND_THE_MEMORY));
    assert_eq!([dump.first("event", "kind"), dump.first("event", "method")], ["gpf", "Leaf.add"]);
    assert_eq!(dump.results(), ["diverged", "identical", "identical"]);
}

#[test]
fn a_signal_after_any_system_call_from_start_to_exit_is_fatal_and_dumped() {
    let mut dumped = 0;
    for calls in 1.. {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command("run programs/fib.bc 2 --tier warm --dump trace=none");
        // One arena, so that the dump cannot count on `malloc` when the signal comes in `brk` or `mmap`.
        let vm = Running::start(before_exec(command.env("MALLOC_ARENA_MAX", "1"), ptrace::traceme));
        let pid = Pid::from_raw(vm.child.id() as i32);
        waitpid(pid, None).unwrap();
        // Until its first change of the signal mask, the process is the dynamic loader's.
        let mut loaded = false;
        for _ in 0..2 * calls {
            ptrace::syscall(pid, None).and_then(|()| waitpid(pid, None)).unwrap();
            match arch::system_call(&ptrace::getregs(pid).unwrap()) {
                libc::SYS_exit_group => return assert!(dumped > 20, "only {dumped} runs were tried"),
                call => loaded |= call == libc::SYS_rt_sigprocmask,
            }
        }
        signal_thread(&vm, pid.as_raw(), SIGSEGV);
        ptrace::detach(pid, None).unwrap();
        vm.finish().dies_by(SIGSEGV);
        if loaded {
            assert_eq!(whole_dump(&sandbox).all("event", "signal"), ["SIGSEGV"], "after {calls} calls");
            dumped += 1;
        }
    }
}
