//! Whether one side is faster, judged from pairs of runs. The two runs of a pair are neighbours in time, so most of
//! what else the machine was doing cancels in their ratio.

use std::time::Duration;

/// A result counts if two sides of equal speed would give it less often than this.
const SIGNIFICANCE: f64 = 0.05;

/// The ratio of each pair, lowest first. There is at least one.
pub struct Ratios(Vec<f64>);

#[derive(Debug, PartialEq)]
pub enum Judgement {
    Faster,
    Slower,
    Unclear,
}

impl Ratios {
    /// Each is the time `with` the options divided by the time `without`.
    pub fn new(without: &[Duration], with: &[Duration]) -> Ratios {
        let mut ratios = Vec::new();
        for (without, with) in without.iter().zip(with) {
            // A time may be zero, and two such are equal.
            let tick = Duration::from_nanos(1);
            ratios.push((*with).max(tick).div_duration_f64((*without).max(tick)));
        }
        ratios.sort_by(f64::total_cmp);
        Ratios(ratios)
    }

    pub fn pairs(&self) -> usize {
        self.0.len()
    }

    pub fn lowest(&self) -> f64 {
        self.0[0]
    }

    pub fn highest(&self) -> f64 {
        self.0[self.pairs() - 1]
    }

    pub fn median(&self) -> f64 {
        self.0[(self.pairs() - 1) / 2].midpoint(self.0[self.pairs() / 2])
    }

    /// The pairs in which the options won.
    pub fn wins(&self) -> usize {
        self.0.iter().filter(|&&ratio| ratio < 1.0).count()
    }

    pub fn losses(&self) -> usize {
        self.0.iter().filter(|&&ratio| ratio > 1.0).count()
    }

    /// The sign test: between sides of equal speed, each pair is the toss of a coin.
    pub fn judge(&self) -> Judgement {
        let is_beyond_chance = |count| 2.0 * chance_of_at_least(count, self.pairs()) < SIGNIFICANCE;
        if is_beyond_chance(self.wins()) {
            Judgement::Faster
        } else if is_beyond_chance(self.losses()) {
            Judgement::Slower
        } else {
            Judgement::Unclear
        }
    }
}

fn chance_of_at_least(heads: usize, tosses: usize) -> f64 {
    let mut chance_of_exactly = 0.5_f64.powi(tosses as i32);
    let mut sum = 0.0;
    for count in 0..=tosses {
        if count >= heads {
            sum += chance_of_exactly;
        }
        chance_of_exactly *= (tosses - count) as f64 / (count + 1) as f64;
    }
    sum
}
