//! What the current thread is to the VM. A signal handler may ask.

use crate::root::{Role, Thread};
use reprise_jit::Progress;
use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

/// Where the guest code of a thread can be found, in this process or in another's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guest {
    /// The address of its VM's [`reprise_abi::Image`].
    pub image: u64,
    /// The [`reprise_abi::Ctx`] that it runs with.
    pub context: u64,
}

#[derive(Clone, Copy)]
pub struct Identity {
    /// Missing on a thread that is not the VM's.
    pub role: Option<Role>,
    /// The address of the context that it runs guest code with, or zero.
    pub(crate) context: u64,
    /// The address of its VM's catalog, which is that of the image too, or zero.
    pub catalog: u64,
    /// Missing if there are more threads than slots. Only a core reader notices.
    pub(crate) slot: Option<&'static Thread>,
}

thread_local! {
    static IDENTITY: Cell<Identity> = const { Cell::new(Identity { role: None, context: 0, catalog: 0, slot: None }) };
    static THREAD_ID: Cell<u32> = const { Cell::new(0) };
}

/// The kernel's number for this thread.
pub fn thread_id() -> u32 {
    if THREAD_ID.get() == 0 {
        THREAD_ID.set(nix::unistd::gettid().as_raw() as u32);
    }
    THREAD_ID.get()
}

impl Identity {
    pub fn current() -> Identity {
        IDENTITY.get()
    }

    /// `None` unless the thread runs guest code.
    pub fn guest(self) -> Option<Guest> {
        if self.context == 0 { None } else { Some(Guest { image: self.catalog, context: self.context }) }
    }

    /// Makes this the thread's identity. A signal may come between any two stores, and must never find a context with
    /// another VM's catalog. So the old context goes first, and the new one comes last.
    pub(crate) fn assume(self) {
        Identity { context: 0, ..Identity::current() }.store(self.slot);
        Identity { context: 0, ..self }.store(self.slot);
        self.store(self.slot);
    }

    fn store(self, slot: Option<&Thread>) {
        IDENTITY.set(self);
        compiler_fence(SeqCst);
        if let Some(slot) = slot {
            slot.role.store(self.role.map_or(0, |role| role as u32), SeqCst);
            slot.catalog.store(self.catalog, SeqCst);
            slot.context.store(self.context, SeqCst);
            slot.progress.store(Progress::current() as u64, SeqCst);
        }
    }
}
