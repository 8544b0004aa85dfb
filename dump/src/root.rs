//! The root descriptor: the one place from which a signal handler or a core reader finds the VM's threads.
#![expect(unsafe_code)]

use crate::Catalog;
use crate::crash::signal;
use crate::malloc_reserve;
use reprise_abi::{Ctx, LAYOUT_VERSION, Registers};
use reprise_jit::Progress;
use std::cell::Cell;
use std::marker::PhantomData;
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

/// The crash that leads the dump.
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
    /// The [`Ctx`] of the guest code that it runs, if any.
    pub context: AtomicU64,
    /// The [`Catalog`] of the VM that it works for, which begins with an image.
    pub catalog: AtomicU64,
    /// Its compiler's [`Progress`].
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

impl Fault {
    /// Returns whether this crash is the first.
    pub fn claim(&self, tid: u32, signal: i32, address: u64, at: Registers) -> bool {
        let first = self.tid.compare_exchange(0, tid, SeqCst, SeqCst).is_ok();
        if first {
            malloc_reserve::include_all();
            self.signal.store(signal as u32, SeqCst);
            self.address.store(address, SeqCst);
            self.registers.iter().zip([at.pc, at.sp, at.fp]).for_each(|(slot, value)| slot.store(value, SeqCst));
        }
        first
    }

    /// For the crash that has made its claim.
    pub fn explain(&self, cause: &str) {
        self.cause.iter().zip(cause.bytes()).for_each(|(slot, byte)| slot.store(byte, SeqCst));
    }
}

/// What the current thread is to the VM. Safe to read in a signal handler.
#[derive(Clone, Copy)]
pub struct Identity {
    pub role: Option<Role>,
    pub context: u64,
    pub catalog: *const Catalog,
    /// Missing if there are more threads than slots. Only a core reader notices.
    slot: Option<&'static Thread>,
}

thread_local! {
    static IDENTITY: Cell<Identity> = const { Cell::new(Identity { role: None, context: 0, catalog: std::ptr::null(), slot: None }) };
    static TID: Cell<u32> = const { Cell::new(0) };
}

pub fn identity() -> Identity {
    IDENTITY.get()
}

pub fn tid() -> u32 {
    if TID.get() == 0 {
        TID.set(nix::unistd::gettid().as_raw() as u32);
    }
    TID.get()
}

/// While this lives, the thread is the VM's: its crashes are dumped and its traps are caught.
pub struct Attached<'a> {
    outer: Identity,
    catalog: PhantomData<&'a Catalog>,
}

impl<'a> Attached<'a> {
    /// An attachment within another takes its place until it is dropped.
    ///
    /// # Safety
    /// `context`, if given, stays live as long as the result, and is described by `catalog`.
    pub unsafe fn running(role: Role, catalog: Option<&'a Catalog>, context: Option<Ctx>) -> Attached<'a> {
        signal::install();
        crate::crash::thread::prepare(role);
        ROOT.address.store(&raw const ROOT as u64, SeqCst);
        let outer = identity();
        if outer.role.is_none() && role != Role::Application {
            malloc_reserve::exclude();
        }
        let free = || ROOT.threads.iter().find(|slot| slot.tid.compare_exchange(0, tid(), SeqCst, SeqCst).is_ok());
        let (context, catalog) =
            (context.map_or(0, |ctx| ctx.0 as u64), catalog.map_or(std::ptr::null(), std::ptr::from_ref));
        publish(Identity { role: Some(role), context, catalog, slot: outer.slot.or_else(free) });
        Attached { outer, catalog: PhantomData }
    }

    /// For a thread that runs no guest code.
    pub fn new(role: Role, catalog: Option<&'a Catalog>) -> Attached<'a> {
        // SAFETY: there is no context.
        unsafe { Attached::running(role, catalog, None) }
    }
}

impl Drop for Attached<'_> {
    fn drop(&mut self) {
        let inner = identity();
        publish(self.outer);
        if let (Some(slot), None) = (inner.slot, self.outer.slot) {
            slot.context.store(0, SeqCst);
            slot.tid.store(0, SeqCst);
        }
    }
}

/// A signal may come between any two stores, so a context is never visible without its catalog.
fn publish(identity: Identity) {
    for step in [Identity { context: 0, ..IDENTITY.get() }, Identity { context: 0, ..identity }, identity] {
        IDENTITY.set(step);
        std::sync::atomic::compiler_fence(SeqCst);
        if let Some(slot) = identity.slot {
            slot.role.store(step.role.map_or(0, |role| role as u32), SeqCst);
            slot.catalog.store(step.catalog as u64, SeqCst);
            slot.context.store(step.context, SeqCst);
            slot.progress.store(Progress::current() as u64, SeqCst);
        }
    }
}
