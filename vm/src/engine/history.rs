//! What has been compiled for a method, and what came of it. This is plain data, for the policy to read.

use crate::entrance::Entrance;
use reprise_abi::Level;
use reprise_bytecode::Bci;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// How much a method has run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    pub heat: u64,
    pub calls: u32,
}

impl Activity {
    pub fn since(self, earlier: Activity) -> Activity {
        Activity { heat: self.heat.saturating_sub(earlier.heat), calls: self.calls.wrapping_sub(earlier.calls) }
    }

    pub fn heat_per_call(self) -> u64 {
        self.heat / u64::from(self.calls.max(1))
    }
}

#[derive(Default)]
pub struct History {
    pub bodies: BTreeMap<Entrance, CurrentBody>,
    /// The entrances whose compilations are waiting or running.
    pub queued: BTreeSet<Entrance>,
    /// The headers of the loops whose bodies have changed since the interpreter last ticked.
    pub changed_loops: Vec<Bci>,
    /// The activity when the last body came. What was earned before then has been paid for.
    pub settled: Activity,
    /// The heat when the method last got a baseline body.
    pub heat_at_baseline: u64,
    pub osr_compilations: u32,
    pub osr_entries: u32,
    pub unused_osr: UnusedOsr,
    pub invalidations: u32,
    /// Whether the method is never to be compiled again.
    pub given_up: bool,
    /// Why, if that is for the user to hear and has not been said.
    pub untold_refusal: Option<UntoldRefusal>,
}

/// The hot OSR bodies that one call has asked for in one loop after another, since the method last entered any.
#[derive(Default)]
pub struct UnusedOsr {
    /// The method's count of calls at the time.
    call: u32,
    /// From the header of the latest one's loop to just past its last back edge.
    last_loop: Range<Bci>,
    pub bodies: u32,
}

/// The body that an entrance leads to. An invalid body is still correct, and stays in use while it may be replaced.
#[derive(Clone, Copy)]
pub struct CurrentBody {
    /// Its number in the catalog.
    pub number: usize,
    pub address: u64,
    pub level: Level,
    pub failed_guards: u32,
}

pub struct UntoldRefusal {
    pub reason: String,
    /// The method's heat at the time.
    pub heat: u64,
}

impl History {
    pub fn body(&self, entrance: Entrance) -> Option<CurrentBody> {
        self.bodies.get(&entrance).copied()
    }

    pub fn ask_for_osr(&mut self, call: u32, this_loop: Range<Bci>) {
        self.osr_compilations += 1;
        let earlier = &self.unused_osr;
        // In an interpreter's dispatch loops, which lie in one another, an earlier body may yet be entered.
        let has_moved_on = earlier.last_loop.end <= this_loop.start || this_loop.end <= earlier.last_loop.start;
        let missed = if earlier.call == call && has_moved_on { earlier.bodies } else { 0 };
        self.unused_osr = UnusedOsr { call, last_loop: this_loop, bodies: missed + 1 };
    }

    /// Whether a body may be asked for: none is on its way, and the compiler has not refused the method.
    pub fn is_open(&self, entrance: Entrance) -> bool {
        !self.given_up && !self.queued.contains(&entrance)
    }

    pub fn has_body(&self, entrance: Entrance) -> bool {
        self.bodies.contains_key(&entrance)
    }

    /// Whether it has a body that counts nothing, and so stays for as long as it is valid.
    pub fn is_optimised(&self, entrance: Entrance) -> bool {
        self.body(entrance).is_some_and(|body| body.level != Level::Profiling)
    }

    /// The headers of the loops that are.
    pub fn optimised_loops(&self) -> impl Iterator<Item = Bci> {
        self.bodies.iter().filter(|(_, body)| body.level != Level::Profiling).filter_map(|(entrance, _)| entrance.osr())
    }
}
