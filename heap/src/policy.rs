//! When to collect, and how large the nursery is. All of the collector's numbers are here, and none of its work.

use crate::zones::MIB;

/// The nursery grows to this many times its first size, and never beyond `MOST_NURSERY`.
const NURSERY_GROWTH: u32 = 16;
const MOST_NURSERY: u32 = 32 * MIB;
/// It doubles if more than this part of it survives.
const CROWDED: u32 = 32;
/// It halves if less than this part survives, so many times in a row. Memory that it gives back costs page faults to get
/// again, and a nursery that is too small for one phase of a program promotes that phase's garbage.
const ROOMY: u32 = 512;
const ROOMY_TIMES: u32 = 8;
/// However little survives, a collection looks at each root and each card. The nursery has this many bytes for each.
const BYTES_PER_ROOT: u64 = 16;
/// The old generation may grow by this many first nurseries, even if it was empty.
const LEAST_GROWTH: u64 = 8;
/// Near the heap's limit it may still grow by this part of itself. Otherwise every collection would be a full one.
const LEAST_HEADROOM: u64 = 8;
/// And the nursery is not cut to less than this part of the limit.
const LEAST_SHARE: u64 = 64;
/// A program that has dropped its old objects may make no new ones. So a full collection also comes when this many
/// times their bytes have been allocated. This *patience* doubles each time that it was for nothing.
const LEAST_PATIENCE: u64 = 16;
const MOST_PATIENCE: u64 = 128;
/// An old space's zone has room for this and a nursery, even if the space begins some way into it.
const MOST_OLD: u32 = 1100 * MIB;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The most that the objects which can be reached may take.
    pub most_bytes: u64,
    /// The nursery's first size.
    pub nursery_bytes: u32,
    /// If not zero, everything is collected at each allocation whose number is a multiple of this.
    pub collect_every: u32,
    /// Whether guest code never allocates by itself, so that objects can be counted.
    pub sees_every_allocation: bool,
    pub verify: bool,
}

pub struct Policy {
    pub settings: Settings,
    pub nursery_bytes: u32,
    /// The size of the old generation at which a full collection is due.
    old_limit: u64,
    allocated_at_full: u64,
    patience: u64,
    /// How many young collections in a row have found the nursery roomy.
    roomy_times: u32,
    /// Whether the last full collection left too much. Nothing more is allocated until one leaves less.
    pub is_exhausted: bool,
    allocations: u64,
}

impl Policy {
    pub fn new(mut settings: Settings) -> Policy {
        let most_nursery = u64::min(settings.most_bytes / 4, MOST_NURSERY.into()) as u32;
        settings.nursery_bytes = settings.nursery_bytes.min(most_nursery).max(1);
        let mut policy = Policy {
            settings,
            nursery_bytes: settings.nursery_bytes,
            old_limit: 0,
            allocated_at_full: 0,
            patience: LEAST_PATIENCE,
            roomy_times: 0,
            is_exhausted: false,
            allocations: 0,
        };
        policy.old_limit = policy.limit_above(0);
        policy
    }

    /// Whether somebody is looking for bugs. Then it matters more that a stale reference shows than that collections
    /// are fast.
    pub fn is_careful(&self) -> bool {
        self.settings.verify || self.settings.collect_every > 0
    }

    /// If not, guest code may allocate by itself.
    pub fn wants_every_allocation(&self) -> bool {
        self.settings.sees_every_allocation || self.settings.collect_every > 0 || self.is_exhausted
    }

    /// Counts an allocation, and returns whether `collect-every` asks for a collection first.
    pub fn forces_collection(&mut self) -> bool {
        self.allocations += 1;
        let every = self.settings.collect_every;
        every > 0 && self.allocations.is_multiple_of(every.into())
    }

    /// `allocated` is since the heap was made.
    pub fn wants_full(&self, old_space: u32, old_generation: u64, allocated: u64) -> bool {
        let is_worth_a_look = old_generation > self.least_growth() / 2;
        let has_waited = allocated - self.allocated_at_full > self.patience * old_generation;
        self.is_exhausted || old_generation > self.old_limit || old_space > MOST_OLD || (is_worth_a_look && has_waited)
    }

    /// For what a full collection has left, with the object that is wanted.
    pub fn is_too_much(&self, old_space: u32, old_generation: u64) -> bool {
        old_generation > self.settings.most_bytes || old_space > MOST_OLD
    }

    /// Near the heap's limit the nursery is cut short, so that the limit is noticed soon after it is passed.
    pub fn nursery_beside(&self, old_generation: u64) -> u32 {
        let most = self.settings.most_bytes;
        let left = most.saturating_sub(old_generation).max(most / LEAST_SHARE);
        u64::min(self.nursery_bytes.into(), left) as u32
    }

    pub fn after_young(&mut self, survived: u32, roots_and_cards: u64) {
        let first = self.settings.nursery_bytes;
        let mut bytes = self.nursery_bytes;
        self.roomy_times = if survived < bytes / ROOMY { self.roomy_times + 1 } else { 0 };
        if survived > bytes / CROWDED {
            bytes *= 2;
        } else if self.roomy_times == ROOMY_TIMES {
            bytes /= 2;
            self.roomy_times = 0;
        }
        let bytes = u64::from(bytes.clamp(first, first * NURSERY_GROWTH));
        let most = u64::min(self.settings.most_bytes / 4, MOST_NURSERY.into());
        self.nursery_bytes = bytes.max(roots_and_cards * BYTES_PER_ROOT).min(most).max(1) as u32;
    }

    /// Sizes are of the old generation.
    pub fn after_full(&mut self, before: u64, after: u64, allocated: u64) {
        let was_worth_it = after < before / 2;
        self.patience = if was_worth_it { LEAST_PATIENCE } else { u64::min(2 * self.patience, MOST_PATIENCE) };
        self.allocated_at_full = allocated;
        self.old_limit = self.limit_above(after);
    }

    /// If the heap may double between two full collections, each byte that is allocated pays for at most two that are copied.
    fn limit_above(&self, live: u64) -> u64 {
        let doubled = live + live.max(self.least_growth());
        doubled.min(self.settings.most_bytes).max(live + live / LEAST_HEADROOM)
    }

    fn least_growth(&self) -> u64 {
        LEAST_GROWTH * u64::from(self.settings.nursery_bytes)
    }
}
