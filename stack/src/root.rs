//! The root descriptor: the one place from which a core reader finds a process's VMs, and its crash.
//!
//! ```text
//!   Root ---- fault
//!     '------ threads[] --- context --> the chain of records, and through it the stack
//!                       |-- catalog --> Image --> methods[], bodies[], the log of events
//!                       '-- progress -> what the thread is compiling
//! ```
//!
//! Cores outlive builds, so a change to these types needs a new [`LAYOUT_VERSION`] and a reader for the old one.

use crate::cause::{Cause, ShortText};
use nix::sys::signal::Signal;
use reprise_abi::{LAYOUT_VERSION, Registers};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

pub const MAGIC: [u8; 16] = *b"\x7fReprise root\0\0\x01";
pub const THREADS: usize = 128;
pub const CAUSE_BYTES: usize = 256;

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
}

/// The first crash, which is the one that the process dies of.
#[repr(C)]
pub struct Fault {
    /// Zero until there is one.
    pub tid: AtomicU32,
    pub signal: AtomicU32,
    pub address: AtomicU64,
    /// As [`Registers`].
    pub registers: [AtomicU64; 3],
    /// A panic's message or the like, filled up with zeroes.
    pub cause: [AtomicU8; CAUSE_BYTES],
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
};

impl Root {
    /// A free slot, if there is one.
    pub(crate) fn take_slot(&self, tid: u32) -> Option<&Thread> {
        self.address.store(std::ptr::from_ref(self) as u64, SeqCst);
        self.threads.iter().find(|slot| slot.tid.compare_exchange(0, tid, SeqCst, SeqCst).is_ok())
    }
}

impl Thread {
    pub(crate) fn free(&self) {
        self.context.store(0, SeqCst);
        self.tid.store(0, SeqCst);
    }
}

impl Fault {
    /// Records a crash unless there has been one. Returns whether this is the first.
    pub fn claim(&self, tid: u32, signal: Signal, address: Option<u64>, at: Registers, cause: Option<&Cause>) -> bool {
        if self.tid.compare_exchange(0, tid, SeqCst, SeqCst).is_err() {
            return false;
        }
        self.signal.store(signal as u32, SeqCst);
        self.address.store(address.unwrap_or(0), SeqCst);
        for (slot, value) in self.registers.iter().zip([at.pc, at.sp, at.fp]) {
            slot.store(value, SeqCst);
        }
        if let Some(cause) = cause {
            for (slot, byte) in self.cause.iter().zip(ShortText::of(cause).as_str().bytes()) {
                slot.store(byte, SeqCst);
            }
        }
        true
    }

    pub fn is_of_thread(&self, tid: u32) -> bool {
        self.tid.load(SeqCst) == tid
    }

    /// The signal that the process is to die by.
    pub fn fatal_signal(&self) -> Signal {
        Signal::try_from(self.signal.load(SeqCst) as i32).unwrap_or(Signal::SIGABRT)
    }
}
