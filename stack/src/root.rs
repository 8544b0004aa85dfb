//! The root descriptor: the one place from which a core reader finds a process's VMs, and its crash.
//!
//! ```text
//!   Root ---- fault, and its details
//!     |------ build
//!     '------ threads[] --- context --> the chain of records, and through it the stack
//!                       |-- catalog --> Image --> methods[], the log of events, bodies[] --> their requests
//!                       '-- progress -> the request that the thread is compiling
//! ```
//!
//! Cores outlive builds, so a change to these types needs a new [`LAYOUT_VERSION`] and a reader for the old one.

use crate::arch::{Cpu, GeneralRegisters};
use crate::cause::{Cause, ShortText};
use nix::sys::signal::Signal;
use reprise_abi::{LAYOUT_VERSION, Registers};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

pub const MAGIC: [u8; 16] = *b"\x7fReprise root\0\0\x01";
pub const THREADS: usize = 128;
pub const CAUSE_BYTES: usize = 256;

/// The signals that are crashes.
pub const FATAL_SIGNALS: [Signal; 7] =
    [Signal::SIGSEGV, Signal::SIGILL, Signal::SIGFPE, Signal::SIGBUS, Signal::SIGTRAP, Signal::SIGABRT, Signal::SIGSYS];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::FromRepr)]
#[strum(serialize_all = "lowercase")]
#[repr(u32)]
pub enum Role {
    Application = 1,
    Compile,
    /// It examines the other threads, and survives its own faults.
    Diagnostic,
}

/// The first three fields stay as they are in every layout version.
#[repr(C)]
pub struct Root {
    pub magic: [u8; 16],
    /// Its own address, which tells it from a stray copy of the magic.
    pub address: AtomicU64,
    pub layout_version: u64,
    pub fault: Fault,
    pub threads: [Thread; THREADS],
    /// The address of an [`crate::archive::Build`]. Layout 1 ends before this.
    pub build: AtomicU64,
    pub details: FaultDetails,
}

/// The first crash, which is the one that the process dies of.
#[repr(C)]
pub struct Fault {
    /// Zero until there is one.
    pub tid: AtomicU32,
    pub signal: AtomicU32,
    pub address: AtomicU64,
    /// As a [`reprise_abi::FramePosition`].
    pub registers: [AtomicU64; 3],
    /// A panic's message or the like, filled up with zeroes.
    pub cause: [AtomicU8; CAUSE_BYTES],
}

/// What a dump says of the [`Fault`] beside that.
#[repr(C)]
pub struct FaultDetails {
    /// Nonzero if an instruction faulted, so that the fault's address means something.
    pub has_address: AtomicU64,
    /// All zero unless a signal handler saw the crash. Their number is all that differs from one CPU to another.
    pub registers: [AtomicU64; Cpu::HOST.register_names.len()],
    /// The place of a panic in Rust source, filled up with zeroes.
    pub panic_at: [AtomicU8; CAUSE_BYTES],
}

/// A crash, as its thread reports it.
pub struct Crash<'a> {
    pub tid: u32,
    pub signal: Signal,
    pub address: Option<u64>,
    pub at: Registers,
    pub registers: Option<GeneralRegisters>,
    pub cause: Option<&'a Cause>,
}

#[repr(C)]
pub struct Thread {
    /// Zero in a free slot.
    pub tid: AtomicU32,
    /// A [`Role`].
    pub role: AtomicU32,
    /// The [`reprise_abi::Ctx`] of the guest code that it runs, if any.
    pub context: AtomicU64,
    /// The catalog of the VM that it works for, which begins with an [`reprise_abi::Image`].
    pub catalog: AtomicU64,
    /// Its compiler's [`reprise_jit::Progress`].
    pub progress: AtomicU64,
}

pub static ROOT: Root = Root {
    magic: MAGIC,
    address: AtomicU64::new(0),
    layout_version: LAYOUT_VERSION as u64,
    fault: Fault {
        tid: AtomicU32::new(0),
        signal: AtomicU32::new(0),
        address: AtomicU64::new(0),
        registers: [const { AtomicU64::new(0) }; 3],
        cause: [const { AtomicU8::new(0) }; CAUSE_BYTES],
    },
    threads: [const {
        Thread {
            tid: AtomicU32::new(0),
            role: AtomicU32::new(0),
            context: AtomicU64::new(0),
            catalog: AtomicU64::new(0),
            progress: AtomicU64::new(0),
        }
    }; THREADS],
    build: AtomicU64::new(0),
    details: FaultDetails {
        has_address: AtomicU64::new(0),
        registers: [const { AtomicU64::new(0) }; Cpu::HOST.register_names.len()],
        panic_at: [const { AtomicU8::new(0) }; CAUSE_BYTES],
    },
};

impl Root {
    /// A free slot, if there is one.
    pub(crate) fn take_slot(&self, tid: u32) -> Option<&Thread> {
        self.address.store(std::ptr::from_ref(self) as u64, SeqCst);
        self.threads.iter().find(|slot| slot.tid.compare_exchange(0, tid, SeqCst, SeqCst).is_ok())
    }

    /// Records a crash unless there has been one.
    pub fn claim(&self, crash: Crash) {
        if self.fault.tid.compare_exchange(0, crash.tid, SeqCst, SeqCst).is_ok() {
            self.record(crash);
        }
    }

    /// For a caller that knows this crash to be the first. It mends whatever a wild store has left here.
    pub fn record(&self, crash: Crash) {
        let Root { fault, details, .. } = self;
        fault.tid.store(crash.tid, SeqCst);
        fault.signal.store(crash.signal as u32, SeqCst);
        fault.address.store(crash.address.unwrap_or(0), SeqCst);
        store_words(&fault.registers, &[crash.at.pc, crash.at.sp, crash.at.fp]);
        details.has_address.store(crash.address.is_some().into(), SeqCst);
        store_words(&details.registers, crash.registers.as_ref().map_or(&[], GeneralRegisters::values));
        let cause = crash.cause.map(ShortText::of);
        store_text(&fault.cause, cause.as_ref().map_or("", ShortText::as_str));
        store_text(&details.panic_at, crash.cause.and_then(Cause::panic_at).unwrap_or(""));
    }
}

fn store_words(slots: &[AtomicU64], words: &[u64]) {
    for (slot, word) in slots.iter().zip(words.iter().copied().chain(std::iter::repeat(0))) {
        slot.store(word, SeqCst);
    }
}

fn store_text(slots: &[AtomicU8], text: &str) {
    for (slot, byte) in slots.iter().zip(text.bytes().chain(std::iter::repeat(0))) {
        slot.store(byte, SeqCst);
    }
}

impl Thread {
    pub(crate) fn free(&self) {
        self.context.store(0, SeqCst);
        self.tid.store(0, SeqCst);
    }
}

impl Fault {
    pub fn is_of_thread(&self, tid: u32) -> bool {
        self.tid.load(SeqCst) == tid
    }

    /// The signal that the process is to die by. A wild store must not turn it into one that stops or is ignored.
    pub fn fatal_signal(&self) -> Signal {
        let number = self.signal.load(SeqCst);
        FATAL_SIGNALS.into_iter().find(|&signal| signal as u32 == number).unwrap_or(Signal::SIGABRT)
    }
}
