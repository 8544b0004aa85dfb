//! When to compile what. `reprise_jit::tuning` has the thresholds.
//!
//! ```text
//!            nothing to profile
//!   interp ----------------------> warm
//!     |  small, and the compiler is idle
//!     +--------------------------> profiling --> hot --+
//!     |  otherwise, from the interpreter's profile ^   | guards keep failing: again with what was learnt,
//!     +--------------------------------------------+---+ and at last without speculation
//! ```

use super::Engine;
use super::method::{Bodies, Method};
use super::queue::Job;
use reprise_abi::{CALLS, Level};
use reprise_bytecode::Bci;
use reprise_interp::{Edge, Prepared};
use reprise_jit::fault::Place;
use std::sync::Arc;

/// What a taken branch or a call costs beside its block, in instructions.
const TRANSFER_WEIGHT: u64 = 4;

impl Engine {
    /// The mask for the interpreter's counters.
    pub fn tick_mask(&self) -> u32 {
        if self.tiers_up() {
            self.config.tuning.tick_period.clamp(1, 1 << 20).next_power_of_two() - 1
        } else {
            u32::MAX
        }
    }

    fn tiers_up(&self) -> bool {
        self.config.tier == crate::Tier::Auto || self.config.stress && self.config.tier == crate::Tier::Hot
    }

    /// The interpreter has come round on `counter`. Returns the OSR body to go on in, if there is one.
    pub fn interpreter_tick(self: &Arc<Self>, method: &Arc<Method>, code: &Prepared, counter: u32) -> Option<u64> {
        let edge = code.edge(counter);
        let back_edge = Some(edge.to).filter(|&to| counter != CALLS && to <= edge.from);
        let osr_body = |bodies: &Bodies| back_edge.and_then(|header| bodies.current(Some(header)));
        let mut bodies = method.bodies();
        let wanted = if osr_body(&bodies).is_some() {
            bodies.osr_entries += 1;
            let limit = self.config.tuning.osr_entries;
            (bodies.osr_entries >= limit && method.calls() >= limit && bodies.current(None).is_none()).then_some(None)
        } else {
            method.add_heat((u64::from(self.tick_mask()) + 1) * (u64::from(edge.weight) + TRANSFER_WEIGHT));
            self.wanted(method, &bodies, back_edge.map(|_| edge))
        };
        if let Some(osr) = wanted.filter(|_| self.tiers_up()) {
            self.submit(method, bodies, osr);
            bodies = method.bodies();
        }
        for entrance in bodies.entrances.iter_mut().filter(|entrance| entrance.body.is_some() && !entrance.watched) {
            entrance.osr.into_iter().for_each(|header| code.watch_loop(header));
            entrance.watched = true;
        }
        osr_body(&bodies).map(|body| body.address)
    }

    /// The entrance that the method's heat calls for, if any.
    fn wanted(&self, method: &Method, bodies: &Bodies, back_edge: Option<Edge>) -> Option<Option<Bci>> {
        let tuning = &self.config.tuning;
        let (heat, calls) = (method.heat() - bodies.settled.0, method.calls().wrapping_sub(bodies.settled.1));
        let threshold = u64::from(tuning.compile_heat) + u64::from(tuning.compile_heat_per_size) * method.size();
        if heat < threshold || bodies.given_up || bodies.entrances.iter().any(|entrance| entrance.queued) {
            return None;
        }
        // Once a method has a body, the interpreter gets it back only through failed guards.
        let calls = calls.saturating_add(bodies.current(None).map_or(0, |body| body.failed_guards));
        let long_calls = calls <= 1 && !self.config.stress || heat / u64::from(calls.max(1)) > tuning.osr_heat.into();
        match bodies.current(None) {
            None if !long_calls => return Some(None),
            Some(_) if !long_calls && !self.config.stress => return None,
            _ => {}
        }
        if bodies.osr_compilations >= tuning.osr_limit.saturating_mul(2) {
            return bodies.current(None).is_none().then_some(None);
        }
        back_edge.map(|edge| Some(self.osr_header(method, bodies, edge)))
    }

    /// A method that is one loop after another leaves each OSR body at that loop's end. So that it needs no body for
    /// every loop, speculation stops here too.
    pub(super) fn may_speculate(&self, Job { method, osr }: &Job) -> bool {
        let (bodies, tuning) = (method.bodies(), &self.config.tuning);
        bodies.invalidations < tuning.recompile_limit && (osr.is_none() || bodies.osr_compilations <= tuning.osr_limit)
    }

    /// The outermost loop around a back edge that goes round often. A body that starts there keeps the inner loops
    /// whole, and is still of use if the inner loop has ended by the time that it is ready.
    fn osr_header(&self, method: &Method, bodies: &Bodies, edge: Edge) -> Bci {
        let trips = self.config.tuning.osr_outer_trips.saturating_mul(method.calls());
        let later = (edge.from..).zip(&method.code.insts[edge.from as usize..]);
        let edges = later.flat_map(|(from, inst)| (method.layout.first(from)..).zip(inst.targets()));
        let outer = edges.filter(|&(counter, &to)| {
            trips > 0 && method.count(counter) >= trips && bodies.current(Some(to)).is_none()
        });
        outer.map(|(_, &to)| to).fold(edge.to, Bci::min)
    }

    /// A profiling body has come round.
    pub fn profiling_tick(self: &Arc<Self>, method: &Arc<Method>) {
        method.add_heat(u64::from(self.config.defaults.passes.profiling_period) * method.size());
        let bodies = method.bodies();
        let ripe = method.calls().wrapping_sub(bodies.settled.1) >= self.config.tuning.hot_calls;
        if self.tiers_up() && ripe && bodies.current(None).is_some_and(|body| body.level == Level::Profiling) {
            self.submit(method, bodies, None);
        }
    }

    /// A guard of the body with this number has failed. Each invalidation counts towards `recompile-limit`, after
    /// which bodies have no guards: so recompilation ends.
    pub fn guard_failed(self: &Arc<Self>, method: &Arc<Method>, osr: Option<Bci>, number: usize) {
        /// What a deoptimisation costs, in instructions.
        const WEIGHT: u64 = 200;
        method.add_heat(WEIGHT);
        let mut bodies = method.bodies();
        let Some(body) = bodies.entrance(osr).body.as_mut().filter(|body| body.number == number) else { return };
        body.failed_guards = body.failed_guards.saturating_add(1);
        if body.failed_guards == self.config.tuning.deopt_limit.max(1) {
            bodies.invalidations += 1;
            self.stats.invalidations.add(1);
            self.log(format_args!("invalid: body {number} of {}, whose guards keep failing", self.name(method.id)));
            self.submit(method, bodies, osr);
        }
    }

    /// The level for a job that is starting. `backlog` is how many others wait.
    pub(super) fn level_for(&self, Job { method, osr }: &Job, backlog: usize) -> Level {
        let tuning = &self.config.tuning;
        let first = osr.is_none() && method.bodies().current(None).is_none();
        let short_calls = method.heat() / u64::from(method.calls().max(1)) < tuning.profiling_heat.into();
        // A fault that waits for the inliner should not hang on whether the program lasts until a second compilation.
        let awaited = self.config.faults.iter().any(|fault| fault.fault.place == Place::Inline);
        match self.config.tier.forced_level() {
            Some(level) => level,
            None if awaited || !first => Level::Hot,
            None if method.is_trivial() => Level::Warm,
            None if backlog == 0 && short_calls && method.size() <= tuning.profiling_size.into() => Level::Profiling,
            None => Level::Hot,
        }
    }
}
