//! What the engine knows of a method that has been needed: its profile, its heat and its history.

use super::heat;
use super::history::{Activity, History};
use super::policy::{BackEdge, Facts};
use crate::locks::lock;
use reprise_abi::{CALLS, ProfileLayout};
use reprise_bytecode::{Bci, FrozenProfile, MethodId, Verified};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

/// How many counters a tick of baseline code may read, on average.
const COUNTERS_FOR_EACH_TICK: usize = 128;

pub struct Method {
    pub id: MethodId,
    pub code: Arc<Verified>,
    pub layout: ProfileLayout,
    /// The profile. Only the application thread writes it, and the heat.
    pub counters: Box<[AtomicU32]>,
    heat: AtomicU64,
    /// How many more ticks of baseline code pass before the heat is added up again.
    ticks_to_skip: AtomicU32,
    /// By counter: the heat of one count. Made at the first tick of a baseline body.
    weights: OnceLock<Box<[u32]>>,
    /// By header: the last back edge of each loop. Made when there is an OSR body.
    loop_ends: OnceLock<BTreeMap<Bci, Bci>>,
    history: Mutex<History>,
}

impl Method {
    pub fn new(id: MethodId, code: Arc<Verified>) -> Method {
        let layout = ProfileLayout::new(&code);
        let counters = (0..layout.counters()).map(|_| AtomicU32::new(0)).collect();
        Method {
            id,
            code,
            layout,
            counters,
            heat: AtomicU64::new(0),
            ticks_to_skip: AtomicU32::new(0),
            weights: OnceLock::new(),
            loop_ends: OnceLock::new(),
            history: Mutex::default(),
        }
    }

    pub fn size(&self) -> u64 {
        self.code.insts.len() as u64
    }

    pub fn heat(&self) -> u64 {
        self.heat.load(Relaxed)
    }

    pub fn add_heat(&self, heat: u64) {
        self.heat.store(self.heat() + heat, Relaxed);
    }

    /// Adds the heat of so many runs that began at `start`.
    pub fn add_runs(&self, start: Bci, runs: u64) {
        let length = heat::run_length(&self.code, &self.layout, &self.counters, start);
        self.add_heat(runs * (length + heat::TRANSFER_HEAT));
    }

    /// Raises the heat to what the whole profile adds up to. That reads every counter, so a method with many does it
    /// only at some of its ticks.
    pub fn recount_heat(&self) {
        let to_skip = self.ticks_to_skip.load(Relaxed);
        if to_skip > 0 {
            return self.ticks_to_skip.store(to_skip - 1, Relaxed);
        }
        self.ticks_to_skip.store((self.counters.len() / COUNTERS_FOR_EACH_TICK) as u32, Relaxed);

        let weights = self.weights.get_or_init(|| heat::weights(&self.code, &self.layout));
        let mut counted = 0;
        for (counter, &weight) in self.counters.iter().zip(weights) {
            counted += u64::from(counter.load(Relaxed)) * u64::from(weight);
        }
        self.heat.store(self.heat().max(counted), Relaxed);
    }

    fn count(&self, counter: u32) -> u32 {
        self.counters[counter as usize].load(Relaxed)
    }

    pub fn activity(&self) -> Activity {
        Activity { heat: self.heat(), calls: self.count(CALLS) }
    }

    pub fn facts<'a>(&self, history: &'a History) -> Facts<'a> {
        Facts { size: self.size(), activity: self.activity(), history }
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        lock(&self.history)
    }

    /// The branch that a counter belongs to, and the target that it counts.
    pub fn edge(&self, counter: u32) -> (Bci, Bci) {
        let from = self.layout.owner(counter);
        let way = counter - self.layout.first(from);
        (from, self.code.inst(from).targets()[way as usize])
    }

    /// Whether the instruction at `bci` is in a loop that has a hot OSR body.
    pub fn is_in_optimised_loop(&self, bci: Bci) -> bool {
        self.history().optimised_loops().any(|header| header <= bci && bci <= self.loop_end(header))
    }

    /// The last branch back to the header.
    pub fn loop_end(&self, header: Bci) -> Bci {
        let ends = self.loop_ends.get_or_init(|| {
            let mut ends = BTreeMap::new();
            for (from, inst) in self.code.numbered() {
                ends.extend(inst.targets().iter().filter(|&&to| to <= from).map(|&to| (to, from)));
            }
            ends
        });
        ends.get(&header).copied().unwrap_or(header)
    }

    /// The back edges of the loops that hold the instruction at `bci`.
    pub fn loops_around(&self, bci: Bci) -> Vec<BackEdge> {
        let mut edges = Vec::new();
        for from in (bci.0..self.code.end().0).map(Bci) {
            let first_counter = self.layout.first(from);
            for (counter, &to) in (first_counter..).zip(self.code.inst(from).targets()) {
                if to <= bci {
                    edges.push(BackEdge { header: to, trips: self.count(counter) });
                }
            }
        }
        edges
    }

    pub fn frozen_profile(&self) -> FrozenProfile {
        self.layout.freeze(&self.code, |counter| self.count(counter))
    }
}
