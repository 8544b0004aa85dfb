//! The ratio of two sides' times, its confidence interval, and the verdict that follows from that.
//!
//! The two runs of a pair are neighbours in time, so most of what else the machine was doing cancels in their ratio.
//! What is left has outliers. So a program's ratio is a *trimmed mean* of its pairs' logarithms, which leaves out the
//! lowest and the highest few, and the interval is Student's, with Yuen's standard error for such a mean.
//!
//! ```text
//! the pairs, sorted     .70  .98  1.01  1.02  1.02  1.03  1.04  1.06  1.09  1.80
//! for the mean               .98  1.01  1.02  1.02  1.03  1.04  1.06  1.09
//! for its variance      .98  .98  1.01  1.02  1.02  1.03  1.04  1.06  1.09  1.09
//! ```
//!
//! The interval is about these programs on this machine. It does not say what other programs would do.

use super::sides::Sides;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// How often an interval holds the true ratio. Whoever judges every change asks hundreds of times, and at the usual
/// 95% would keep one useless change in forty.
pub const CONFIDENCE: f64 = 0.99;

/// A difference below this is no effect. Two builds of the same code can differ by as much, through their layout alone.
pub const NEGLIGIBLE: f64 = 0.01;

/// The time `with` divided by the time `without`.
#[derive(Clone, Copy)]
pub struct Ratio {
    logarithm: f64,
    /// Of `logarithm`. A single pair tells nothing about it.
    error: Option<StandardError>,
    pairs: usize,
}

#[derive(Clone, Copy)]
struct StandardError {
    variance: f64,
    degrees_of_freedom: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

/// What the side `with` is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Faster,
    Slower,
    NoEffect,
    TooFewRuns,
}

impl Ratio {
    /// There is none without a pair, or if a time is zero.
    pub fn of(pairs: &[Sides<f64>]) -> Option<Ratio> {
        let mut logarithms: Vec<f64> = pairs.iter().map(|pair| (pair.with / pair.without).ln()).collect();
        if logarithms.is_empty() || logarithms.iter().any(|logarithm| !logarithm.is_finite()) {
            return None;
        }
        logarithms.sort_by(f64::total_cmp);
        let trimmed = trimmed_at_each_end(pairs.len());
        let middle = &logarithms[trimmed..pairs.len() - trimmed];
        Some(Ratio { logarithm: middle.mean(), error: StandardError::of(&logarithms, middle), pairs: pairs.len() })
    }

    /// Each program counts the same, however long it runs.
    pub fn geometric_mean(ratios: &[Ratio]) -> Option<Ratio> {
        let pairs = ratios.iter().map(|ratio| ratio.pairs).min()?;
        let logarithm = ratios.iter().map(|ratio| ratio.logarithm).mean();
        let errors: Option<Vec<StandardError>> = ratios.iter().map(|ratio| ratio.error).collect();
        Some(Ratio { logarithm, error: errors.as_deref().map(StandardError::of_mean), pairs })
    }

    pub fn value(self) -> f64 {
        self.logarithm.exp()
    }

    pub fn interval(self) -> Option<Interval> {
        let margin = self.error?.margin();
        Some(Interval { low: (self.logarithm - margin).exp(), high: (self.logarithm + margin).exp() })
    }

    pub fn verdict(self) -> Verdict {
        self.interval().map_or(Verdict::TooFewRuns, Interval::verdict)
    }

    /// About how many pairs of each program would tell a `difference`, such as 0.05, from none: so many that no
    /// interval can hold both. For [`NEGLIGIBLE`], that is enough for a verdict whatever the ratio is.
    pub fn pairs_to_show(self, difference: f64) -> Option<usize> {
        let error = self.error?;
        let mut pairs = self.pairs;
        loop {
            pairs += pairs.div_ceil(10);
            let growth = pairs as f64 / self.pairs as f64;
            if 2.0 * error.with_more_pairs(growth).margin() <= difference.ln_1p() {
                return Some(pairs);
            }
        }
    }
}

/// A fifth of many pairs, and none of fewer than 10. A few may nearly all lean one way by chance, and trimming the
/// rest would then hide the noise.
fn trimmed_at_each_end(pairs: usize) -> usize {
    (pairs / 5).saturating_sub(1)
}

impl Interval {
    /// The one rule of significance.
    pub fn verdict(self) -> Verdict {
        if 1.0 - NEGLIGIBLE <= self.low && self.high <= 1.0 + NEGLIGIBLE {
            Verdict::NoEffect
        } else if self.high < 1.0 {
            Verdict::Faster
        } else if self.low > 1.0 {
            Verdict::Slower
        } else {
            Verdict::TooFewRuns
        }
    }
}

impl StandardError {
    /// For the mean of `middle`, which is what trimming has left of `all`.
    fn of(all: &[f64], middle: &[f64]) -> Option<StandardError> {
        let &[lowest, .., highest] = middle else { return None };
        let winsorised = all.iter().map(|value| value.clamp(lowest, highest));
        let sum_of_squares = winsorised.population_variance() * all.len() as f64;
        let kept = middle.len() as f64;
        Some(StandardError { variance: sum_of_squares / (kept * (kept - 1.0)), degrees_of_freedom: kept - 1.0 })
    }

    /// For the mean of independent estimates. The degrees of freedom are Welch's and Satterthwaite's.
    fn of_mean(errors: &[StandardError]) -> StandardError {
        let count = errors.len() as f64;
        let sum: f64 = errors.iter().map(|error| error.variance).sum();
        let weights: f64 = errors.iter().map(|error| error.variance.powi(2) / error.degrees_of_freedom).sum();
        StandardError { variance: sum / count.powi(2), degrees_of_freedom: sum.powi(2) / weights }
    }

    fn with_more_pairs(self, growth: f64) -> StandardError {
        StandardError { variance: self.variance / growth, degrees_of_freedom: self.degrees_of_freedom * growth }
    }

    /// Half the width of the interval.
    fn margin(self) -> f64 {
        /// Beyond this the quantile no longer changes, and only gets harder to compute.
        const MOST_DEGREES: f64 = 1000.0;
        if self.variance == 0.0 {
            return 0.0;
        }
        let degrees = self.degrees_of_freedom.min(MOST_DEGREES);
        let student = StudentsT::new(0.0, 1.0, degrees).expect("there is a degree of freedom");
        student.inverse_cdf(CONFIDENCE.midpoint(1.0)) * self.variance.sqrt()
    }
}
