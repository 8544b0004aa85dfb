//! `-O entry-limit=N`: the last body that `compile-limit` allows is entered N times, and then no more. That is how
//! `vm reduce` finds the one activation in which a body goes wrong.
//!
//! The body's code stays as it is. Its cell keeps leading to the thunk, so each call comes by the runtime.

use crate::space::Space;
use crate::tuning::Tuning;
use reprise_stack::Installed;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, Release};

pub struct Meter {
    limit: u32,
    /// The body's number in the catalog, and its address.
    body: OnceLock<(usize, u64)>,
    entries: AtomicU32,
}

pub enum Admission {
    Allowed,
    /// The last entry that is allowed, to the body with this number.
    Last(usize),
    Refused,
}

impl Meter {
    /// There is none without a limit.
    pub fn new(tuning: &Tuning) -> Option<Meter> {
        if tuning.entry_limit == u32::MAX {
            return None;
        }
        Some(Meter { limit: tuning.entry_limit, body: OnceLock::new(), entries: AtomicU32::new(0) })
    }

    /// Begins to count the entries of a body that has just been installed. `thunk` is that of its method.
    pub fn watch(&self, space: &Space, number: usize, installed: &Installed, thunk: u64) {
        let method = installed.request.root().method;
        let address = installed.code.start;
        self.body.get_or_init(|| (number, address));
        let entry = &space.cell(method.into()).entry;
        if entry.load(Relaxed) == address {
            entry.store(thunk, Release);
        }
    }

    /// The program is about to enter the body at this address.
    pub fn admit(&self, address: u64) -> Admission {
        let Some(&(number, _)) = self.body.get().filter(|&&(_, watched)| watched == address) else {
            return Admission::Allowed;
        };
        if self.entries.load(Relaxed) == self.limit {
            return Admission::Refused;
        }
        let entries = self.entries.fetch_add(1, Relaxed) + 1;
        if entries == self.limit { Admission::Last(number) } else { Admission::Allowed }
    }
}
