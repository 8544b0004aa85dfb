//! A parked thread, as the writer takes it. Since it is in this process, a dump can have a little more than plain data.
#![expect(unsafe_code)]

use super::thread::{Compiling, Thread};
use crate::crash::attempt::attempt;
use crate::crash::incident::Incident;
use crate::crash::mailbox::Pending;
use crate::crash::{ending, listener};
use crate::settings::DumpStep;
use reprise_abi::Registers;
use reprise_bytecode::MethodId;
use reprise_jit::{Progress, Request, StoppedCompilation};
use reprise_stack::arch::Cpu;
use reprise_stack::{Catalog, Signal};
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

pub struct ParkedThread<'a> {
    incident: &'a Incident,
    is_fatal: bool,
    since: Instant,
}

impl<'a> ParkedThread<'a> {
    pub fn new(pending: &'a Pending, limit: Duration) -> ParkedThread<'a> {
        let parked = ParkedThread { incident: &pending.incident, is_fatal: pending.is_fatal, since: Instant::now() };
        // This puts the names from DWARF into the methods' records, where the writer reads them.
        let _ = attempt(limit, || parked.catalog().map(Catalog::symbols));
        parked
    }

    pub fn thread(&self) -> Thread {
        let incident = self.incident;
        let progress = self.progress();
        let compiling = |phase| Compiling { phase, method: progress.method(), request: progress.published() };
        let hit_breakpoint = incident.signal == Some(Signal::SIGTRAP) && incident.address.is_some();
        let pc =
            if hit_breakpoint { incident.at.pc - Cpu::HOST.passed_breakpoint.len() as u64 } else { incident.at.pc };
        Thread {
            event: incident.event,
            signal: incident.signal,
            address: incident.address,
            cause: incident.cause.map(|cause| cause.to_string()),
            panic_at: incident.panic_at().map(String::from),
            failure: Some(incident.failure()),
            tid: incident.tid,
            role: incident.thread.role,
            registers: incident.registers,
            image: incident.thread.catalog,
            guest: incident.thread.guest(),
            guest_at: Registers { pc, ..incident.at },
            compiling: incident.phase.map(compiling),
        }
    }

    fn catalog(&self) -> Option<&'a Catalog> {
        // SAFETY: the thread's attachment borrows the catalog, and the thread is parked.
        unsafe { Catalog::at(self.incident.thread.catalog) }
    }

    fn progress(&self) -> &'a Progress {
        // SAFETY: it lives as long as the thread, which is parked.
        unsafe { &*self.incident.progress }
    }

    /// What the thread's compilation had made.
    pub fn stopped_compilation(&self) -> Option<StoppedCompilation<'_>> {
        self.incident.phase?;
        // SAFETY: the thread is parked, and every use of the result is an attempt.
        unsafe { StoppedCompilation::of(self.progress()) }
    }

    /// The request as the VM would make it now.
    pub fn refresh(&self, request: &Request) -> Option<Request> {
        self.catalog()?.refresh.get()?(request)
    }

    /// When the event came, by the clock of the log.
    pub fn time_in_log(&self) -> Option<Duration> {
        Some(self.since.saturating_duration_since(self.catalog()?.log.started()))
    }

    /// Whether a crash is waiting for this dump to end.
    pub fn gives_way(&self) -> bool {
        !self.is_fatal && ending::is_crashing()
    }

    /// Carries out a fault that was injected into this step. A step that is about no method matches any pattern.
    pub fn inject_fault(&self, step: DumpStep, method: Option<MethodId>) {
        let Some(settings) = listener::settings() else { return };
        for fault in settings.faults.iter().filter(|fault| fault.step == step) {
            if let Some(catalog) = self.catalog()
                && let Some(method) = method
                && !fault.methods.matches(catalog.program.declarations(), method)
            {
                continue;
            }
            let reached = fault.reached.fetch_add(1, SeqCst) + 1;
            if reached == fault.after {
                fault.kind.strike();
            }
        }
    }
}
