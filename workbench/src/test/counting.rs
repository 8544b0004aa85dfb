//! Judges a file's bounds. Counting changes the code, so it takes runs of its own, beside those that judge the results.

use super::bounds::{Bound, Counts, Relation};
use super::expectations::{Expectations, Line};
use anyhow::{Result, anyhow};
use reprise_harness::child::{Observation, Setting};
use reprise_vm::Tier;
use std::collections::HashMap;
use std::sync::OnceLock;

/// Runs the program in a tier, with more settings.
pub type Observe<'a> = &'a dyn Fn(Tier, &[Setting]) -> Result<Observation>;

pub struct Counting {
    /// Each with the tiers that it is about.
    bounds: Vec<(Bound, Vec<Tier>)>,
    /// What each of the file's tiers has counted, once a case has needed it.
    counts: HashMap<Tier, OnceLock<Result<Counts>>>,
}

impl Counting {
    pub fn new(expectations: &Expectations, tiers: &[Tier]) -> Result<Counting> {
        let mut bounds = Vec::new();
        for line in expectations.bounds() {
            let bound = Bound::parse(line)?;
            let about = bound.tiers(tiers)?;
            bounds.push((bound, about));
        }
        Ok(Counting { bounds, counts: tiers.iter().map(|&tier| (tier, OnceLock::new())).collect() })
    }

    pub fn has_bounds(&self) -> bool {
        !self.bounds.is_empty()
    }

    pub fn has_bounds_beyond(&self, tier: Tier) -> bool {
        self.bounds.iter().any(|(_, tiers)| !tiers.contains(&tier))
    }

    /// A line for each bound that does not hold in this tier.
    pub fn failures(&self, tier: Tier, observe: Observe) -> Vec<String> {
        let mut failures = Vec::new();
        for (bound, tiers) in self.bounds.iter().filter(|(_, tiers)| tiers.contains(&tier)) {
            match self.breach(bound, tier, tiers, observe) {
                Ok(None) => {}
                Ok(Some(count)) => failures.push(format!("expected `{}`, but the count is {count}", bound.line)),
                Err(error) => failures.push(format!("{error:#}")),
            }
        }
        failures.dedup();
        failures
    }

    /// The count that breaks the bound, if one does. No tier may count too much, but one that counts enough will do.
    fn breach(&self, bound: &Bound, tier: Tier, tiers: &[Tier], observe: Observe) -> Result<Option<u64>> {
        let count = self.count(bound, tier, observe)?;
        if bound.is_too_high(count) {
            return Ok(Some(count));
        }
        if bound.is_too_low(count) {
            let highest = self.highest(bound, tiers, observe)?;
            if bound.is_too_low(highest) {
                return Ok(Some(highest));
            }
        }
        Ok(None)
    }

    /// Each line with `=` that no longer holds, and the line that would.
    pub fn corrections(&self, observe: Observe) -> Result<Vec<(Line, Line)>> {
        let mut corrections = Vec::new();
        for (bound, tiers) in self.bounds.iter().filter(|(bound, _)| bound.relation == Relation::Exactly) {
            let count = self.highest(bound, tiers, observe)?;
            if count != bound.limit {
                corrections.push((bound.line.clone(), bound.with_limit(count)));
            }
        }
        Ok(corrections)
    }

    fn highest(&self, bound: &Bound, tiers: &[Tier], observe: Observe) -> Result<u64> {
        let mut highest = 0;
        for &tier in tiers {
            highest = highest.max(self.count(bound, tier, observe)?);
        }
        Ok(highest)
    }

    fn count(&self, bound: &Bound, tier: Tier, observe: Observe) -> Result<u64> {
        match self.counts[&tier].get_or_init(|| Counts::of(&observe(tier, &Counts::settings())?)) {
            Ok(counts) => bound.count_in(counts),
            Err(error) => Err(anyhow!("cannot count in the tier `{tier}`: {error:#}")),
        }
    }
}
