//! What the writer is told of a thread. It finds the rest in memory.

use crate::failure::Failure;
use crate::format::Node;
use crate::settings::Event;
use reprise_abi::Registers;
use reprise_bytecode::MethodId;
use reprise_jit::Phase;
use reprise_stack::arch::GeneralRegisters;
use reprise_stack::walk::Guest;
use reprise_stack::{Role, Signal};

/// A thread that stands still.
pub struct Thread {
    pub event: Event,
    pub signal: Option<Signal>,
    /// For a fault of the hardware, the address that it names.
    pub address: Option<u64>,
    pub cause: Option<String>,
    /// The place of a panic in Rust source.
    pub panic_at: Option<String>,
    /// What a re-run of its compilation should do. Missing if the thread was only looked at from outside.
    pub failure: Option<Failure>,
    pub tid: u32,
    /// Missing on a thread that is not the VM's.
    pub role: Option<Role>,
    pub registers: Option<GeneralRegisters>,
    /// The address of its VM's [`reprise_abi::Image`], or zero.
    pub image: u64,
    /// Missing unless it runs guest code.
    pub guest: Option<Guest>,
    /// Where a walk of that code begins.
    pub guest_at: Registers,
    pub compiling: Option<Compiling>,
}

#[derive(Clone, Copy)]
pub struct Compiling {
    pub phase: Phase,
    pub method: MethodId,
    /// Its address in the archive, or zero.
    pub request: u64,
}

impl Thread {
    pub fn pc(&self) -> Option<u64> {
        self.registers.as_ref().map(|registers| registers.for_walk().pc)
    }

    fn kind(&self) -> String {
        match self.role {
            Some(role) => role.to_string(),
            None => "other".into(),
        }
    }

    /// `SIGSEGV on the application thread`
    pub(super) fn bare_headline(&self) -> String {
        let mut line = match self.signal {
            Some(signal) => signal.to_string(),
            None => format!("{} event", self.event),
        };
        if let Some(cause) = &self.cause {
            line += &format!(" ({cause})");
        }
        line + &format!(" on the {} thread", self.kind())
    }

    /// What is known of the event without looking at any memory.
    pub(super) fn bare_event(&self) -> Node {
        Node::new("event")
            .with("kind", self.event)
            .with_some("signal", self.signal)
            .with("threadKind", self.kind())
            .with("thread", self.tid)
            .with_some("pc", self.pc().map(|pc| format!("{pc:#x}")))
            .with_some("address", self.address.map(|address| format!("{address:#x}")))
            .with_some("cause", self.cause.as_ref())
            .with_some("panicAt", self.panic_at.as_ref())
    }
}
