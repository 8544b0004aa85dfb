//! The objects that the host has. It never sees a reference, which a collection would make stale, but a *handle*.

use reprise_heap::{BadReference, Generation, Visit};
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// No handle is ever used twice, in any VM. So one that has been given up, or is another VM's, is simply unknown.
static NEXT_HANDLE: AtomicU64 = AtomicU64::new(1);

#[derive(Default)]
pub struct Handles {
    references: BTreeMap<u64, u32>,
}

/// Stands for all the handles that are made from now on.
#[derive(Clone, Copy)]
pub struct Mark(u64);

impl Handles {
    pub fn add(&mut self, reference: u32) -> u64 {
        let handle = NEXT_HANDLE.fetch_add(1, Relaxed);
        self.references.insert(handle, reference);
        handle
    }

    pub fn get(&self, handle: u64) -> Option<u32> {
        self.references.get(&handle).copied()
    }

    pub fn mark(&self) -> Mark {
        Mark(self.references.last_key_value().map_or(0, |(&last, _)| last + 1))
    }

    pub fn release_since(&mut self, mark: Mark) {
        self.references.split_off(&mark.0);
    }

    pub fn release_all(&mut self) {
        self.references.clear();
    }

    pub fn visit(&mut self, _: Generation, visit: Visit) -> Result<usize, BadReference> {
        self.references.values_mut().try_for_each(visit)?;
        Ok(self.references.len())
    }

    pub fn collected(&self, _: Generation) {}
}
