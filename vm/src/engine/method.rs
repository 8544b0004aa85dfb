//! What the engine knows of a method that has been needed.

use reprise_abi::{CALLS, Level, ProfileLayout};
use reprise_bytecode::{Bci, Inst, MethodId, Verified};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard};

pub struct Method {
    pub id: MethodId,
    pub code: Arc<Verified>,
    pub layout: ProfileLayout,
    pub counters: Box<[AtomicU32]>,
    /// Only the application thread writes it.
    heat: AtomicU64,
    bodies: Mutex<Bodies>,
}

/// The ways into a method's compiled code.
#[derive(Default)]
pub struct Bodies {
    pub entrances: Vec<Entrance>,
    /// The heat and the calls when the last body came. What was earned before then has been paid for.
    pub settled: (u64, u32),
    pub osr_compilations: u32,
    pub osr_entries: u32,
    pub invalidations: u32,
    /// Whether it is never to be compiled again.
    pub given_up: bool,
}

pub struct Entrance {
    /// A loop header, or `None` for calls.
    pub osr: Option<Bci>,
    pub body: Option<Current>,
    pub queued: bool,
    /// Whether the interpreter looks for the body each time round the loop.
    pub watched: bool,
}

/// An invalid body is still correct. It stays in use until its replacement comes.
#[derive(Clone, Copy)]
pub struct Current {
    pub number: usize,
    pub address: u64,
    pub level: Level,
    pub failed_guards: u32,
}

impl Method {
    pub fn new(id: MethodId, code: Arc<Verified>) -> Method {
        let layout = ProfileLayout::new(&code);
        let counters = (0..layout.counters()).map(|_| AtomicU32::new(0)).collect();
        Method { id, code, layout, counters, heat: AtomicU64::new(0), bodies: Mutex::default() }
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

    pub fn count(&self, counter: u32) -> u32 {
        self.counters[counter as usize].load(Relaxed)
    }

    pub fn calls(&self) -> u32 {
        self.count(CALLS)
    }

    /// Whether a profile could tell the compiler anything.
    pub fn is_trivial(&self) -> bool {
        self.code.insts.iter().all(|inst| inst.targets().is_empty() && !matches!(inst, Inst::Call(_)))
    }

    pub fn frozen_profile(&self) -> Arc<[u32]> {
        self.counters.iter().map(|counter| counter.load(Relaxed)).collect()
    }

    pub fn bodies(&self) -> MutexGuard<'_, Bodies> {
        super::lock(&self.bodies)
    }
}

impl Bodies {
    pub fn entrance(&mut self, osr: Option<Bci>) -> &mut Entrance {
        let known = self.entrances.iter().position(|entrance| entrance.osr == osr);
        let index = known.unwrap_or_else(|| {
            self.entrances.push(Entrance { osr, body: None, queued: false, watched: false });
            self.entrances.len() - 1
        });
        &mut self.entrances[index]
    }

    pub fn current(&self, osr: Option<Bci>) -> Option<Current> {
        self.entrances.iter().find(|entrance| entrance.osr == osr)?.body
    }
}
