//! What a run did, for `--stats`.

use serde::Serialize;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default, Serialize)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, count: u64) {
        self.0.fetch_add(count, Relaxed);
    }

    pub fn raise_to(&self, count: u64) {
        self.0.fetch_max(count, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Default, Serialize)]
pub struct Stats {
    pub methods_interpreted: Counter,
    pub warm_bodies: Counter,
    pub profiling_bodies: Counter,
    pub hot_bodies: Counter,
    /// These four also count under their level. The first are those that the application thread made.
    pub baseline_bodies: Counter,
    pub osr_bodies: Counter,
    pub aot_loaded: Counter,
    pub remote_bodies: Counter,
    pub aot_rejected: Counter,
    pub aot_stored: Counter,
    pub failed_compilations: Counter,
    pub inlined_calls: Counter,
    pub guards: Counter,
    pub code_bytes: Counter,
    pub compile_microseconds: Counter,
    /// Of those, the time that the application thread spent on baseline bodies.
    pub baseline_microseconds: Counter,
    /// Of those, the time that went into freezing profiles and options as requests.
    pub request_microseconds: Counter,
    /// The time that went into what only a replay needs: hashing code, and keeping it with its request.
    pub record_nanoseconds: Counter,
    pub osr_entries: Counter,
    pub deoptimisations: Counter,
    pub invalidations: Counter,
    /// Under `count-operations=true`. They are those of the IR, but bytecode in the interpreter and in baseline bodies.
    pub executed_operations: Counter,
    pub collections: Counter,
    /// Of those, the ones that looked at every object.
    pub full_collections: Counter,
    pub allocated_bytes: Counter,
    /// Under `count-allocations=true`.
    pub allocated_objects: Counter,
    pub collection_microseconds: Counter,
    pub longest_pause_microseconds: Counter,
}
