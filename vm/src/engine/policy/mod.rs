//! When to compile what.
//!
//! Every decision is a pure function of plain data: the thresholds, and the [`Facts`] of one method. The engine
//! gathers the facts and acts on the answer.
//!
//! ```text
//!            a little heat                 much heat
//!   interp ----------------> profiling --------------------> hot
//!                            (baseline) <-------------------
//!                                        guards keep failing
//! ```
//!
//! A method that the baseline compiler does not take waits for much heat in the interpreter:
//!
//! ```text
//!            nothing to profile
//!   interp ----------------------> warm
//!     |  small, and the compiler is idle
//!     +--------------------------> profiling --> hot --+
//!     |  otherwise, from the interpreter's profile ^   | guards keep failing: again with what was learnt,
//!     +--------------------------------------------+---+ and at last without speculation
//! ```

#[cfg(test)]
mod tests;

use super::heat::TRANSFER_HEAT;
use super::history::{Activity, History};
use crate::entrance::Entrance;
use crate::tier::Tier;
use crate::tuning::Tuning;
use reprise_abi::Level;
use reprise_bytecode::Bci;

#[derive(Clone, Copy)]
pub struct Policy<'a> {
    pub tuning: &'a Tuning,
    pub tier: Tier,
    pub stress: bool,
    /// Whether compile threads take their time from the program, for want of another core.
    pub shares_core: bool,
}

/// What the policy knows of a method.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    /// In instructions.
    pub size: u64,
    /// Whether it has no branch and no call, so that a profile could tell nothing.
    pub is_trivial: bool,
    pub suits_baseline: bool,
    pub activity: Activity,
    pub history: &'a History,
}

/// What has just been counted.
#[derive(Clone, Copy)]
pub enum Tick {
    /// A call, or a branch that goes forward.
    Onward,
    /// A branch back to the header of a loop.
    Loop(Bci),
}

/// A branch back to the header of a loop, and how often it was taken.
#[derive(Clone, Copy)]
pub struct BackEdge {
    pub header: Bci,
    pub trips: u32,
}

impl Policy<'_> {
    /// Whether heat leads to compilations at all.
    pub fn tiers_up(self) -> bool {
        self.tier == Tier::Auto || (self.stress && self.tier == Tier::Hot)
    }

    /// The interpreter ticks when the bits of a counter under this mask are zero.
    pub fn tick_mask(self) -> u32 {
        if !self.tiers_up() {
            return u32::MAX;
        }
        self.tuning.tick_period.clamp(1, 1 << 20).next_power_of_two() - 1
    }

    /// `--stress` is after hot bodies, and gets there without a step between.
    fn uses_baseline(self, method: Facts) -> bool {
        self.tier == Tier::Auto && !self.stress && method.suits_baseline
    }

    /// The baseline body that an interpreted method's heat calls for, if any.
    pub fn baseline_after_tick(self, method: Facts, tick: Tick) -> Option<Entrance> {
        let history = method.history;
        let price = u64::from(self.tuning.baseline_heat) + u64::from(self.tuning.baseline_heat_per_size) * method.size;
        if !self.uses_baseline(method) || method.activity.heat < price {
            return None;
        }
        if method.activity.calls > 1 && !history.has_body(Entrance::Call) {
            return Some(Entrance::Call);
        }
        // What still runs in the interpreter is a long call, which needs a body of its own.
        let Tick::Loop(header) = tick else {
            return None;
        };
        let is_earned = method.activity.heat - history.heat_at_baseline >= price;
        if is_earned && !history.has_body(Entrance::Loop(header)) { Some(Entrance::Loop(header)) } else { None }
    }

    /// Whether an invalid body gives way to a baseline body, which counts until the method has earned another hot one.
    pub fn falls_back(self, method: Facts) -> bool {
        self.uses_baseline(method)
    }

    /// The body from Cranelift that a method's heat calls for, if any.
    pub fn after_tick(self, method: Facts, tick: Tick) -> Option<Entrance> {
        let history = method.history;
        if !self.tiers_up() || history.given_up || !history.queued.is_empty() {
            return None;
        }
        let earned = method.activity.since(history.settled);
        if earned.heat < self.price_of_cranelift(method) {
            return None;
        }

        let has_call_body = history.is_optimised(Entrance::Call);
        let has_long_calls = self.has_long_calls(method, earned);
        let may_have_osr = history.osr_compilations < self.tuning.osr_limit.saturating_mul(2);
        let wants_osr = has_long_calls || (self.stress && has_call_body);
        if wants_osr && may_have_osr {
            match tick {
                Tick::Loop(header) => Some(Entrance::Loop(header)),
                Tick::Onward => None,
            }
        } else if has_call_body {
            None
        } else {
            Some(Entrance::Call)
        }
    }

    /// The heat that a body from Cranelift costs.
    fn price_of_cranelift(self, method: Facts) -> u64 {
        let price = u64::from(self.tuning.compile_heat) + u64::from(self.tuning.compile_heat_per_size) * method.size;
        if self.shares_core && self.uses_baseline(method) {
            return price.saturating_mul(self.tuning.one_core_factor.into());
        }
        price
    }

    /// Whether single calls run so long that a body for the next call would come too late.
    fn has_long_calls(self, method: Facts, mut earned: Activity) -> bool {
        // Once a method has a body, the interpreter gets it back only through failed guards.
        if let Some(body) = method.history.body(Entrance::Call) {
            earned.calls = earned.calls.saturating_add(body.failed_guards);
        }
        if earned.calls <= 1 && !self.stress {
            return true;
        }
        // A huge method can run long without a loop, and then OSR has nowhere to enter.
        let most_without_loop = method.size * (1 + TRANSFER_HEAT);
        earned.heat_per_call() > most_without_loop.max(self.tuning.osr_heat.into())
    }

    /// Where to enter, when the loop at `inner` wants an OSR body: at the outermost of the loops `around` it that goes
    /// round often. Such a body keeps the inner loops whole, and is still of use if the inner loop has ended by the
    /// time that it is ready.
    pub fn osr_header(self, method: Facts, inner: Bci, around: &[BackEdge]) -> Bci {
        let often = self.tuning.osr_outer_trips.saturating_mul(method.activity.calls);
        let mut header = inner;
        for edge in around {
            if often > 0 && edge.trips >= often && !method.history.is_optimised(Entrance::Loop(edge.header)) {
                header = header.min(edge.header);
            }
        }
        header
    }

    /// A method that is called again and again should not go through the interpreter and OSR each time.
    pub fn after_osr_entry(self, method: Facts) -> Option<Entrance> {
        let limit = self.tuning.osr_entries;
        let is_called_often = method.history.osr_entries >= limit && method.activity.calls >= limit;
        if self.tiers_up() && is_called_often && !method.history.is_optimised(Entrance::Call) {
            return Some(Entrance::Call);
        }
        None
    }

    /// Whether the method's profiling body has seen enough for a hot one.
    pub fn has_ripe_profile(self, method: Facts) -> bool {
        let Some(body) = method.history.body(Entrance::Call) else {
            return false;
        };
        let calls = method.activity.since(method.history.settled).calls;
        self.tiers_up() && body.level == Level::Profiling && calls >= self.tuning.hot_calls
    }

    /// Whether this failure of a guard is the one that makes its body invalid.
    pub fn invalidates(self, failed_guards: u32) -> bool {
        failed_guards == self.tuning.deopt_limit.max(1)
    }

    /// Whether a body that has failed so many guards is taken out of use. It is invalid and nothing can take its place,
    /// as when the code cache is full. The interpreter is faster than failing for ever.
    pub fn retires(self, history: &History, failed_guards: u32) -> bool {
        history.given_up && failed_guards >= self.tuning.deopt_limit
    }

    /// The level for a compilation that is starting. `backlog` is how many others wait.
    pub fn level(self, method: Facts, entrance: Entrance, backlog: usize) -> Level {
        if let Some(level) = self.tier.forced_level() {
            return level;
        }
        if method.is_trivial {
            return Level::Warm;
        }
        let is_first_body = entrance == Entrance::Call && !method.history.has_body(Entrance::Call);
        if !is_first_body || method.suits_baseline {
            return Level::Hot;
        }
        let is_small = method.size <= self.tuning.profiling_size.into();
        let has_short_calls = method.activity.heat_per_call() < self.tuning.profiling_heat.into();
        if backlog == 0 && is_small && has_short_calls { Level::Profiling } else { Level::Hot }
    }

    /// Whether a body may have guards. One without them never becomes invalid, so recompilation ends.
    ///
    /// A method that is one loop after another leaves each OSR body at that loop's end. So that it needs no body for
    /// every loop, speculation stops there too.
    pub fn may_speculate(self, history: &History, entrance: Entrance) -> bool {
        if history.invalidations >= self.tuning.recompile_limit {
            return false;
        }
        if entrance == Entrance::Call {
            return true;
        }
        history.osr_compilations <= self.tuning.osr_limit && !self.waits_for_osr(history, entrance)
    }

    /// Whether the program waits for the body that it has just asked for, if the compiler is idle. In a large method of
    /// one loop after another, each loop ends before its OSR body is ready. So after a few of those it waits once, for a
    /// body that runs them all.
    pub fn waits_for_osr(self, history: &History, entrance: Entrance) -> bool {
        entrance != Entrance::Call && history.unused_osr.bodies > self.tuning.osr_misses
    }

    /// Whether a method that the compiler has refused matters enough to the run to tell the user.
    pub fn refusal_matters(self, heat_since_refusal: u64) -> bool {
        self.tier.forced_level().is_some() || heat_since_refusal >= self.tuning.refusal_heat.into()
    }
}
