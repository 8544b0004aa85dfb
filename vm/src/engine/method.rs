//! What the engine knows of a method that has been needed: its profile, its heat and its history.

use super::heat;
use super::history::{Activity, History};
use super::policy::{BackEdge, Facts};
use crate::locks::lock;
use reprise_abi::{CALLS, ProfileLayout};
use reprise_bytecode::{Bci, Flow, Inst, MethodId, Verified};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

pub struct Method {
    pub id: MethodId,
    pub code: Arc<Verified>,
    pub layout: ProfileLayout,
    /// The profile. Only the application thread writes it, and the heat.
    pub counters: Box<[AtomicU32]>,
    heat: AtomicU64,
    is_trivial: bool,
    /// Made at the first tick, which most methods never have.
    flow: OnceLock<Flow>,
    history: Mutex<History>,
}

impl Method {
    pub fn new(id: MethodId, code: Arc<Verified>) -> Method {
        let layout = ProfileLayout::new(&code);
        let counters = (0..layout.counters()).map(|_| AtomicU32::new(0)).collect();
        let is_trivial = code.insts.iter().all(|inst| inst.targets().is_empty() && !matches!(inst, Inst::Call(_)));
        let heat = AtomicU64::new(0);
        Method { id, code, layout, counters, heat, is_trivial, flow: OnceLock::new(), history: Mutex::default() }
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
        let flow = self.flow.get_or_init(|| Flow::new(&self.code));
        let length = heat::run_length(&self.code, flow, &self.layout, &self.counters, start);
        self.add_heat(runs * (length + heat::TRANSFER_HEAT));
    }

    fn count(&self, counter: u32) -> u32 {
        self.counters[counter as usize].load(Relaxed)
    }

    pub fn activity(&self) -> Activity {
        Activity { heat: self.heat(), calls: self.count(CALLS) }
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        lock(&self.history)
    }

    pub fn facts<'a>(&self, history: &'a History) -> Facts<'a> {
        Facts { size: self.size(), is_trivial: self.is_trivial, activity: self.activity(), history }
    }

    /// The back edges of the loops that hold the instruction at `bci`.
    pub fn loops_around(&self, bci: Bci) -> Vec<BackEdge> {
        let mut edges = Vec::new();
        for from in bci..self.size() as Bci {
            let first_counter = self.layout.first(from);
            for (counter, &to) in (first_counter..).zip(self.code.insts[from as usize].targets()) {
                if to <= bci {
                    edges.push(BackEdge { header: to, trips: self.count(counter) });
                }
            }
        }
        edges
    }

    pub fn frozen_profile(&self) -> Arc<[u32]> {
        self.counters.iter().map(|counter| counter.load(Relaxed)).collect()
    }
}
