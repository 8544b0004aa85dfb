//! All in this crate that depends on the machine. All of it may run in signal handlers.
//!
//! A core may be from any CPU, so what it takes to *read* a thread is a [`Cpu`], of which every build has all.
//! What *acts* on a thread of this process is in `host`.

mod aarch64;
mod cpu;
mod host;
mod x86_64;

pub(crate) use cpu::FrameShape;
pub use cpu::{Cpu, GeneralRegisters};
pub use host::{SystemCall, general_registers, traced_registers};
pub(crate) use host::{call_that_overflowed, is_stack_probe, probe, recover_probe, system_call, unwind_guest};

const CPUS: [&Cpu; 2] = [&aarch64::CPU, &x86_64::CPU];

impl Cpu {
    pub const HOST: &Cpu = if cfg!(target_arch = "aarch64") { &aarch64::CPU } else { &x86_64::CPU };

    pub fn of_elf_machine(machine: u16) -> Option<&'static Cpu> {
        CPUS.into_iter().find(|cpu| cpu.elf_machine == machine)
    }
}

const _: () = assert!(Cpu::HOST.frame.entry_record_below_fp == reprise_abi::arch::ENTRY_RECORD_BELOW_FP);
