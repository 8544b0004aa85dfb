//! The state of a thread at an event.
#![expect(unsafe_code)]

use crate::failure::{Failure, FailureCause};
use crate::settings::Event;
use reprise_abi::Registers;
use reprise_jit::{Phase, Progress};
use reprise_stack::arch::{GeneralRegisters, general_registers};
use reprise_stack::signal::Delivery;
use reprise_stack::{Cause, Identity, Signal, thread_id};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// It points into its thread, which stays parked while the agent uses it.
#[derive(Clone, Copy)]
pub struct Incident {
    pub event: Event,
    pub signal: Option<Signal>,
    /// For a fault of the hardware, the address that it names.
    pub address: Option<u64>,
    /// Zeroes, like no `registers`, unless a signal handler made this.
    pub at: Registers,
    pub registers: Option<GeneralRegisters>,
    pub cause: Option<Cause>,
    pub tid: u32,
    pub thread: Identity,
    pub progress: *const Progress,
    /// Missing unless the thread was compiling.
    pub phase: Option<Phase>,
}

impl Incident {
    pub fn here(event: Event, cause: Option<Cause>) -> Incident {
        let progress = Progress::current();
        Incident {
            event,
            signal: None,
            address: None,
            at: Registers::default(),
            registers: None,
            cause,
            tid: thread_id(),
            thread: Identity::current(),
            progress,
            // SAFETY: it is this thread's own.
            phase: unsafe { (*progress).phase() },
        }
    }

    pub fn of_signal(event: Event, delivery: &Delivery) -> Incident {
        Incident {
            signal: Some(delivery.signal),
            address: delivery.fault_address(),
            at: delivery.at(),
            registers: Some(general_registers(delivery.context)),
            ..Incident::here(event, delivery.cause())
        }
    }

    /// A panic or a hang, which count as SIGABRT though none has come.
    pub fn abort(cause: Option<Cause>) -> Incident {
        Incident { signal: Some(Signal::SIGABRT), ..Incident::here(Event::Abort, cause) }
    }

    /// The place of a panic in Rust source.
    pub fn panic_at(&self) -> Option<&str> {
        self.cause.as_ref()?.panic_at()
    }

    /// This allocates, so it is for diagnostic threads.
    pub fn failure(&self) -> Failure {
        let cause = match self.cause {
            None => FailureCause::Unknown,
            Some(Cause::Hang) => FailureCause::Hang,
            Some(other) => FailureCause::Other(other.to_string()),
        };
        // Where a stack overflows or a watchdog strikes is a matter of chance, and all aborts are in the C library.
        let is_plain_fault = self.address.is_some() && self.cause.is_none();
        let pc = if is_plain_fault {
            Some(self.at.pc)
        } else {
            self.panic_at().map(|place| BuildHasherDefault::<DefaultHasher>::new().hash_one(place))
        };
        Failure { phase: self.phase, signal: self.signal.unwrap_or(Signal::SIGABRT), cause, pc }
    }
}
