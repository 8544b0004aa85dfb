//! The intervals and verdicts of `vm compare`, on simulated machines. No clock is read.

use fastrand::Rng;
use reprise_vm::config::Config;
use reprise_workbench::compare::ratio::{Interval, NEGLIGIBLE, Ratio, Verdict};
use reprise_workbench::compare::sides::{Side, Sides};
use reprise_workbench::compare::verdict;
use std::convert::Infallible;

/// What disturbs the runs, beside a jitter of a few percent.
#[derive(Clone, Copy, Debug)]
enum Noise {
    JitterAlone,
    /// One run in ten takes up to three times as long.
    Outliers,
    /// A neighbour comes and goes, and costs 20% while it is there.
    Neighbour,
    /// Each run is 1% slower than the one before.
    Drift,
    /// The second run of a pair finds warm caches.
    WarmCaches,
    /// Two runs in four are slow. That keeps step with a side, if the sides simply take turns to go first.
    Periodic,
}

const NOISES: [Noise; 6] =
    [Noise::JitterAlone, Noise::Outliers, Noise::Neighbour, Noise::Drift, Noise::WarmCaches, Noise::Periodic];

struct Machine {
    noise: Noise,
    random: Rng,
    runs: i32,
    has_neighbour: bool,
}

impl Machine {
    fn new(noise: Noise, seed: u64) -> Machine {
        let mut random = Rng::with_seed(seed);
        Machine { noise, runs: 0, has_neighbour: random.bool(), random }
    }

    /// The factor by which the next run is slowed.
    fn slowdown(&mut self, jitter: f64) -> f64 {
        self.runs += 1;
        if self.random.f64() < 0.2 {
            self.has_neighbour = !self.has_neighbour;
        }
        let disturbance = match self.noise {
            Noise::Outliers if self.random.f64() < 0.1 => 1.0 + 2.0 * self.random.f64(),
            Noise::Neighbour if self.has_neighbour => 1.2,
            Noise::Drift => 1.01_f64.powi(self.runs),
            Noise::WarmCaches if self.runs % 2 == 0 => 0.9,
            Noise::Periodic if self.runs % 4 < 2 => 1.1,
            _ => 1.0,
        };
        let nearly_normal = (0..12).map(|_| self.random.f64()).sum::<f64>() - 6.0;
        disturbance * (jitter * nearly_normal).exp()
    }

    /// Compares programs that have these true ratios, in rounds as the tool does. Each has its own amount of jitter.
    fn compare(&mut self, truths: &[f64], rounds: usize) -> Ratio {
        let mut pairs = vec![Vec::new(); truths.len()];
        for _ in 0..rounds {
            for (program, &truth) in truths.iter().enumerate() {
                let jitter = 0.02 * (1 + program % 4) as f64;
                let first = Side::at_random(&mut self.random);
                let run = |side| {
                    let work = if side == Side::With { truth } else { 1.0 };
                    Ok::<f64, Infallible>(work * self.slowdown(jitter))
                };
                let Ok(pair) = Sides::in_order(first, run);
                pairs[program].push(pair);
            }
        }
        let ratios: Vec<Ratio> = pairs.iter().map(|pairs| Ratio::of(pairs).unwrap()).collect();
        Ratio::geometric_mean(&ratios).unwrap()
    }
}

/// In how many of 100 comparisons the outcome is this.
fn percent(noise: Noise, truths: &[f64], rounds: usize, is_counted: impl Fn(Ratio) -> bool) -> f64 {
    const TRIALS: u64 = 2000;
    let counted = (0..TRIALS).filter(|&seed| is_counted(Machine::new(noise, seed).compare(truths, rounds))).count();
    100.0 * counted as f64 / TRIALS as f64
}

fn percent_missed(noise: Noise, truths: &[f64], rounds: usize) -> f64 {
    let truth = truths.iter().product::<f64>().powf(1.0 / truths.len() as f64);
    percent(noise, truths, rounds, |ratio| {
        let Interval { low, high } = ratio.interval().unwrap();
        truth < low || high < truth
    })
}

const FOLDER: [f64; 7] = [1.0, 1.5, 0.9, 1.02, 1.0, 0.7, 1.1];

/// Were it exactly 1%, 2,000 trials would give 0.3% to 1.7%, but for one time in 500.
const MOST_MISSED: f64 = 1.7;

#[test]
fn the_interval_of_a_folder_holds_the_true_mean_99_times_in_100() {
    for noise in NOISES {
        for rounds in [2, 5, 10, 30] {
            let missed = percent_missed(noise, &FOLDER, rounds);
            assert!(missed <= MOST_MISSED, "{missed}% with {noise:?} in {rounds} rounds");
        }
    }
}

#[test]
fn the_interval_of_one_program_holds_its_true_ratio_99_times_in_100() {
    for noise in NOISES {
        // These make a pair's ratio either high or low, by the coin. No method can allow for that in a handful of tosses.
        let has_two_values = matches!(noise, Noise::WarmCaches | Noise::Periodic);
        let sizes: &[usize] = if has_two_values { &[12, 20, 30, 60] } else { &[2, 3, 5, 10, 12, 20, 30, 60] };
        for &rounds in sizes {
            let missed = percent_missed(noise, &[1.1], rounds);
            assert!(missed <= MOST_MISSED, "{missed}% with {noise:?} in {rounds} rounds");
        }
    }
}

#[test]
fn the_interval_is_no_wider_than_it_must_be() {
    assert!(percent_missed(Noise::JitterAlone, &[1.1], 10) >= 0.3);
    assert!(percent_missed(Noise::JitterAlone, &FOLDER, 10) >= 0.3);
}

#[test]
fn outliers_do_not_hide_a_gain() {
    let found = percent(Noise::Outliers, &[0.9; 11], 10, |ratio| ratio.verdict() == Verdict::Faster);
    assert!(found > 90.0, "{found}");
}

#[test]
fn the_runs_that_are_asked_for_give_a_verdict() {
    for truth in [1.0, 1.005, 0.98] {
        let mut settled = 0;
        for seed in 0..200 {
            let mut machine = Machine::new(Noise::JitterAlone, seed);
            let rounds = machine.compare(&[truth], 20).pairs_to_show(NEGLIGIBLE).unwrap();
            // By the jitter, about 250 are enough.
            assert!(rounds < 1000, "{rounds}");
            settled += usize::from(machine.compare(&[truth], rounds).verdict() != Verdict::TooFewRuns);
        }
        // The number is itself an estimate, from 20 pairs. It must do three times in four.
        assert!(settled >= 150, "{settled} of 200 for {truth}");
    }
}

fn ratio_of(ratios: &[f64]) -> Ratio {
    let pairs: Vec<Sides<f64>> = ratios.iter().map(|&with| Sides { without: 1.0, with }).collect();
    Ratio::of(&pairs).unwrap()
}

#[test]
fn an_interval_is_the_textbooks() {
    // The trimmed mean is 4.5. The winsorised sum of squares is 66.5, and t for 7 degrees of freedom is 3.4995.
    let ratio = ratio_of(&[-50.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 90.0].map(f64::exp));
    let margin = 3.4995 * (66.5_f64 / (8.0 * 7.0)).sqrt();
    let Interval { low, high } = ratio.interval().unwrap();
    assert!((ratio.value().ln() - 4.5).abs() < 1e-9);
    assert!((low.ln() - (4.5 - margin)).abs() < 1e-3 && (high.ln() - (4.5 + margin)).abs() < 1e-3, "{low} {high}");
}

#[test]
fn one_pair_has_no_interval_and_a_time_of_zero_no_ratio() {
    assert!(ratio_of(&[0.1]).interval().is_none());
    assert_eq!(ratio_of(&[0.1]).verdict(), Verdict::TooFewRuns);
    assert!(Ratio::of(&[Sides { without: 0.0, with: 1.0 }]).is_none());
    assert!(Ratio::of(&[]).is_none() && Ratio::geometric_mean(&[]).is_none());
    assert_eq!(Ratio::geometric_mean(&[ratio_of(&[1.0; 4]); 2]).unwrap().verdict(), Verdict::NoEffect);
}

#[test]
fn the_verdict_follows_from_the_interval() {
    for (low, high, verdict) in [
        (0.992, 1.008, Verdict::NoEffect),
        (1.002, 1.008, Verdict::NoEffect),
        (0.95, 0.999, Verdict::Faster),
        (1.001, 1.02, Verdict::Slower),
        (0.995, 1.02, Verdict::TooFewRuns),
        (0.98, 1.005, Verdict::TooFewRuns),
    ] {
        assert_eq!(Interval { low, high }.verdict(), verdict, "{low} to {high}");
    }
}

fn names(base: &str, options: &[&str]) -> Sides<String> {
    let mut config = Config::default();
    config.set(base).unwrap();
    verdict::names_by_options(&config, &options.iter().map(|&spec| spec.into()).collect::<Vec<String>>())
}

#[test]
fn a_side_is_named_by_its_values() {
    assert_eq!(names("verify=false", &["inline=false"]).without, "inline=true");
    assert_eq!(names("inline=false", &["inline=true"]).without, "inline=false");
    let several = names("inline-depth=2", &["inline_depth=0,methods=f(i32,i64)", "deopt-limit=1"]);
    assert_eq!(several.without, "inline-depth=2,methods=f(i32,i64) deopt-limit=50");
}

#[test]
fn the_words_name_the_faster_side_first() {
    let names = names("verify=false", &["inline=false"]);
    let words = |ratios: &[f64]| verdict::in_words(ratio_of(ratios), &names);
    assert_eq!(words(&[2.0; 5]), "inline=true is faster than inline=false, and takes 50.0% to 50.0% less time");
    assert_eq!(words(&[0.8; 5]), "inline=false is faster than inline=true, and takes 20.0% to 20.0% less time");
    assert_eq!(words(&[1.001, 0.999, 1.0, 1.0]), "no effect, within 1%");
    assert!(words(&[0.9, 1.1, 1.0, 1.2]).starts_with("too few runs: about "));
}

#[test]
fn a_pass_that_costs_more_than_it_saves_is_not_simply_faster() {
    let names = names("verify=false", &["inline=false"]);
    let speed = |run: f64, total: f64| verdict::on_speed(ratio_of(&[run; 5]), Some(ratio_of(&[total; 5])), &names);
    assert!(speed(1.1, 1.05).ends_with("less time"));
    assert!(speed(1.1, 0.9).starts_with("inline=true is faster"));
    assert!(speed(1.1, 0.9).ends_with("; but with loading and compiling, inline=false is faster"));
    assert_eq!(speed(1.0, 0.9), "no effect, within 1%; but with loading and compiling, inline=false is faster");
}
