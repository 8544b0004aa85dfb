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

#[cfg(test)]
mod tests;

use super::heat::TRANSFER_HEAT;
use super::history::{Activity, History};
use crate::entrance::Entrance;
use crate::tier::Tier;
use crate::tuning::Tuning;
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

/// What the policy asks of the engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Make a baseline body, at once.
    Baseline(Entrance),
    /// Queue a hot body.
    Optimise(Entrance),
    /// Take the body out of use.
    Retire(Entrance),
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

    fn uses_baseline(self) -> bool {
        self.tier == Tier::Auto && self.tuning.baseline
    }

    /// The baseline body that an interpreted method's heat calls for, if any.
    pub fn baseline_body(self, method: Facts, tick: Tick) -> Option<Entrance> {
        let history = method.history;
        let price = u64::from(self.tuning.baseline_heat) + u64::from(self.tuning.baseline_heat_per_size) * method.size;
        if !self.uses_baseline() || method.activity.heat < price {
            return None;
        }
        let lacks_body = |entrance| history.is_open(entrance) && !history.has_body(entrance);
        if method.activity.calls > 1 && lacks_body(Entrance::Call) {
            return Some(Entrance::Call);
        }
        // What still runs in the interpreter is a long call, which needs a body of its own.
        let Tick::Loop(header) = tick else {
            return None;
        };
        let is_earned = method.activity.heat - history.heat_at_baseline >= price;
        if is_earned && lacks_body(Entrance::Loop(header)) { Some(Entrance::Loop(header)) } else { None }
    }

    /// The hot body that a method's heat calls for, if any.
    pub fn hot_body(self, method: Facts, tick: Tick) -> Option<Entrance> {
        let history = method.history;
        if !self.tiers_up() || history.given_up || !history.queued.is_empty() {
            return None;
        }
        let earned = method.activity.since(history.settled);
        if earned.heat < self.price_of_cranelift(method) && earned.calls < self.tuning.hot_calls {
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
        if self.shares_core && self.uses_baseline() {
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
    pub fn after_osr_entry(self, method: Facts) -> Option<Action> {
        let history = method.history;
        let limit = self.tuning.osr_entries;
        let is_called_often = history.osr_entries >= limit && method.activity.calls >= limit;
        let lacks_body = history.is_open(Entrance::Call) && !history.is_optimised(Entrance::Call);
        if self.tiers_up() && is_called_often && lacks_body { Some(Action::Optimise(Entrance::Call)) } else { None }
    }

    /// Whether this failure of a guard is the one that makes its body invalid.
    pub fn invalidates(self, failed_guards: u32) -> bool {
        failed_guards == self.tuning.deopt_limit.max(1)
    }

    /// An invalid body gives way to a baseline body, which counts until the method has earned another hot one. If nothing
    /// can take its place, as when the code cache is full, the interpreter is faster than failing for ever.
    pub fn after_failed_guard(self, history: &History, entrance: Entrance, failed_guards: u32) -> Option<Action> {
        if history.given_up && failed_guards >= self.tuning.deopt_limit {
            Some(Action::Retire(entrance))
        } else if !self.invalidates(failed_guards) || !history.is_open(entrance) {
            None
        } else if self.uses_baseline() {
            Some(Action::Baseline(entrance))
        } else {
            Some(Action::Optimise(entrance))
        }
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
