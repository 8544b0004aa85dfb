//! Makes a thread the VM's.
#![expect(unsafe_code)]

use crate::archive::Build;
use crate::catalog::Catalog;
use crate::identity::{Identity, thread_id};
use crate::root::{ROOT, Role};
use crate::{panic, signal, threads};
use reprise_abi::Ctx;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::Release;

/// While this lives, the thread is the VM's: its traps are caught, and any other fault or a panic is a crash.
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
        Attached::prepare_process();
        threads::prepare(role);
        let outer = Identity::current();
        let inner = Identity {
            role: Some(role),
            context: context.map_or(0, |ctx| ctx.0 as u64),
            catalog: catalog.map_or(0, Catalog::address),
            slot: outer.slot.or_else(|| ROOT.take_slot(thread_id())),
        };
        inner.assume();
        Attached { outer, catalog: PhantomData }
    }

    /// For a thread that runs no guest code.
    pub fn new(role: Role, catalog: Option<&'a Catalog>) -> Attached<'a> {
        // SAFETY: there is no context.
        unsafe { Attached::running(role, catalog, None) }
    }

    /// Installs the signal handlers and the panic hook, as the first attachment otherwise does. Whoever wants to see
    /// panics before that hook calls this before setting its own.
    pub fn prepare_process() {
        ROOT.build.store(Build::publish(), Release);
        signal::install();
        panic::install_hook();
    }
}

impl Drop for Attached<'_> {
    fn drop(&mut self) {
        let inner = Identity::current();
        self.outer.assume();
        if self.outer.slot.is_none()
            && let Some(slot) = inner.slot
        {
            slot.free();
        }
    }
}
