//! The server's counters. They are static, so that a dump can read them without a lock.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use strum::{EnumCount, VariantNames};

#[derive(Clone, Copy, EnumCount, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Counter {
    Connections,
    /// Those that were ended for a bad greeting or message, or for being one too many.
    DroppedConnections,
    Requests,
    CacheHits,
    Compilations,
    Declined,
    Crashes,
    WorkersStarted,
    CachedBodies,
    CachedBytes,
    CompileMicroseconds,
}

static COUNTERS: [AtomicU64; Counter::COUNT] = [const { AtomicU64::new(0) }; Counter::COUNT];

impl Counter {
    pub fn add(self, count: u64) {
        COUNTERS[self as usize].fetch_add(count, Relaxed);
    }

    pub fn set(self, value: u64) {
        COUNTERS[self as usize].store(value, Relaxed);
    }
}

pub type Values = [u64; Counter::COUNT];

pub fn values() -> Values {
    COUNTERS.each_ref().map(|counter| counter.load(Relaxed))
}

/// A worker gets the server's values with each task, for its dump to show.
pub fn adopt(values: Values) {
    for (counter, value) in COUNTERS.iter().zip(values) {
        counter.store(value, Relaxed);
    }
}

pub fn named() -> Vec<(&'static str, u64)> {
    Counter::VARIANTS.iter().copied().zip(values()).collect()
}
