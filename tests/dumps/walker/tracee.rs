//! A `vm` that runs `marks.bc.in` under ptrace.
#![expect(unsafe_code)]

use crate::common::{Running, Sandbox, arch, eventually, is_call_on};
use nix::sys::ptrace;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;
use reprise_abi::{Registers, Span};
use reprise_outside::Root;
use reprise_stack::Role;
use reprise_stack::walk::{Guest, Memory};
use std::cell::Cell;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::process::Stdio;

/// Thresholds so low that a few dozen turns of the loop pass through every tier.
const TIERS: &str = "--sync --compile-only 'turn|called' -O tick-period=8,compile-heat=100,compile-heat-per-size=0 \
    -O osr-heat=1000,hot-calls=8,profiling-period=8,inline-depth=1,inline-tiny=40,prune-size=1,baseline=false";

pub fn source() -> String {
    let lines = include_str!("marks.bc.in").lines().zip(2..);
    lines.map(|(line, next)| line.replace("NEXT_LINE", &next.to_string()) + "\n").collect()
}

pub struct Tracee {
    pub running: Running,
    pub image: u64,
    pub context: u64,
    pid: Pid,
    /// After the last step.
    at: Cell<Registers>,
    /// The kernel's code for reading it.
    clock: Span,
    memory: std::fs::File,
    _sandbox: Sandbox,
}

impl Tracee {
    pub fn guest(&self) -> Guest {
        Guest { image: self.image, context: self.context }
    }

    /// Stops it in its first read or, with `input`, in the read after that has been used up.
    pub fn waiting(flags: &str, input: &[u8]) -> Tracee {
        Tracee::running(&source(), &format!("{TIERS} {flags}"), input)
    }

    /// Likewise for another program, with only these flags.
    pub fn running(source: &str, flags: &str, input: &[u8]) -> Tracee {
        let sandbox = Sandbox::new();
        sandbox.write("marks.bc", source);
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(input).unwrap();
        let running = Running::start(sandbox.command(&format!("run marks.bc {flags}")).stdin(Stdio::from(reader)));
        let pid = Pid::from_raw(running.child.id() as i32);
        let proc = |name: &str| std::fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap();
        eventually("a read of standard input", || is_call_on(&proc("syscall"), libc::SYS_read, 0).then_some(()));
        ptrace::seize(pid, ptrace::Options::PTRACE_O_EXITKILL).unwrap();
        ptrace::interrupt(pid).unwrap();
        waitpid(pid, None).unwrap();
        share_a_cpu(pid);
        writer.write_all(b"xy").unwrap();

        let memory = std::fs::File::open(format!("/proc/{pid}/mem")).unwrap();
        let maps = proc("maps");
        let span_of = |line: &str| {
            let mut bounds = line.split(['-', ' ']).map(|hex| u64::from_str_radix(hex, 16).unwrap());
            let start = bounds.next().unwrap();
            Span { start, len: bounds.next().unwrap() - start }
        };
        let clock = maps.lines().find(|line| line.ends_with("[vdso]")).map(span_of).unwrap_or_default();
        let at = Cell::default();
        let tracee = Tracee { running, image: 0, context: 0, pid, at, clock, memory, _sandbox: sandbox };
        let statics = maps.lines().filter(|line| line.contains(" rw-p ") && line.contains('/')).map(span_of);
        let root = Root::find(&tracee, statics).unwrap();
        let thread = root.threads().find(|thread| thread.role == Role::Application).unwrap();
        Tracee { image: thread.image, context: thread.context, ..tracee }
    }

    /// Runs one instruction. Also returns the slot, if that is where `exit` begins.
    pub fn step(&self) -> (Registers, u32) {
        let before = self.at.get();
        // The clock is read again if it has ticked meanwhile, and under emulation it always has.
        if self.clock.contains(before.pc) && before.link != 0 {
            let code = ptrace::read(self.pid, before.link as _).unwrap();
            ptrace::write(self.pid, before.link as _, arch::with_breakpoint(code)).unwrap();
            ptrace::cont(self.pid, None).unwrap();
            self.await_stop();
            ptrace::write(self.pid, before.link as _, code).unwrap();
        } else {
            ptrace::step(self.pid, None).unwrap();
            self.await_stop();
        }
        let all = ptrace::getregs(self.pid).unwrap();
        self.at.set(arch::walk_registers(&all));
        (self.at.get(), arch::slot_at_exit(&all))
    }

    fn await_stop(&self) {
        let status = waitpid(self.pid, None).unwrap();
        assert_eq!(status, WaitStatus::Stopped(self.pid, nix::sys::signal::SIGTRAP), "{:?}", self.running.output());
    }
}

/// Only one of the two runs at a time, and waking another CPU costs more than the step.
fn share_a_cpu(pid: Pid) {
    // SAFETY: all zeroes is an empty set, and the calls only read it.
    unsafe {
        let mut one: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut one);
        [0, pid.as_raw()].into_iter().for_each(|thread| _ = libc::sched_setaffinity(thread, size_of_val(&one), &one));
    }
}

impl Memory for Tracee {
    fn read_bytes(&self, address: u64, into: &mut [u8]) -> bool {
        self.memory.read_exact_at(into, address).is_ok()
    }
}
