//! The ways in which one program is run. Options and passes come from the compiler's own lists, so a new one is varied
//! as soon as it is there.

use fastrand::Rng;
use reprise_harness::child::Setting;
use reprise_jit::PASSES;
use reprise_jit::tuning::Options;
use reprise_vm::Tier;

/// These are drawn apart from the others, since their defaults say nothing of their useful values.
const SPECIAL: [&str; 3] = ["verify", "transform-limit", "profiling-period"];

/// Without this, tiers may rightly differ.
const NEVER_VARIED: &str = "exact-nans";

/// The values to try for the options that are neither a number nor a switch.
const CHOICES: [&str; 2] = ["opt-level=none", "regalloc=single-pass"];

const FRUGAL: [&str; 3] = ["frugal-live=0", "frugal-live=1", "frugal-blocks=0"];

const VERIFY_HEAP: &str = "verify-heap=true";

/// About the size of an object.
const OBJECT_BYTES: u64 = 32;

#[derive(Clone)]
pub struct Variation {
    pub tier: Tier,
    pub stress: bool,
    /// Each is `NAME=VALUE`.
    pub options: Vec<String>,
    /// Likewise, those that say when to collect.
    pub collector: Vec<String>,
    /// Whether its bodies are dumped and compiled again, which takes three times as long.
    pub replays: bool,
}

impl Variation {
    /// For the run that the others are judged by.
    pub fn reference() -> Variation {
        Variation::plain(Tier::Interp, Vec::new())
    }

    pub fn plain(tier: Tier, collector: Vec<String>) -> Variation {
        Variation { tier, stress: false, options: Vec::new(), collector, replays: false }
    }

    /// For a program that allocates so many bytes. Speculation gets the most runs, since most can go wrong there.
    pub fn draw_all(allocated_bytes: u64, rng: &mut Rng) -> Vec<Variation> {
        let forced = [Tier::Warm, Tier::Profiling, Tier::Profiling, Tier::Hot, Tier::Hot][rng.usize(..5)];
        let stressed = if rng.u8(..6) == 0 { Tier::Hot } else { Tier::Auto };
        let mut variations = vec![
            Variation::draw(Tier::Auto, false, rng),
            Variation::draw(forced, false, rng),
            Variation::draw(stressed, rng.bool(), rng),
        ];
        if allocated_bytes == 0 {
            return variations;
        }
        for variation in &mut variations {
            variation.collector = collections(allocated_bytes, rng);
            // Such bodies keep their references in other ways.
            if rng.u8(..6) == 0 {
                variation.options.push(FRUGAL[rng.usize(..FRUGAL.len())].into());
            }
        }
        // It comes first, so that no compiler is suspected of what goes wrong without one.
        variations.insert(0, Variation::plain(Tier::Interp, collections(allocated_bytes, rng)));
        variations
    }

    fn draw(tier: Tier, stress: bool, rng: &mut Rng) -> Variation {
        let mut options = Vec::new();
        if tier == Tier::Auto && !stress {
            options.extend(thresholds(rng));
            options.push(format!("baseline={}", rng.u8(..8) > 0));
        }
        if rng.bool() {
            options.extend(compiler_options(rng));
        }
        if rng.u8(..3) == 0 {
            options.push("verify=true".into());
        }
        Variation { tier, stress, options, collector: Vec::new(), replays: rng.u8(..12) == 0 }
    }

    /// The same with `verify-heap`, if it collects without.
    pub fn verified(&self) -> Option<Variation> {
        if self.collector.is_empty() || self.collector.iter().any(|option| option == VERIFY_HEAP) {
            return None;
        }
        let mut verified = self.clone();
        verified.collector.push(VERIFY_HEAP.into());
        Some(verified)
    }

    /// All but the tier.
    pub fn settings(&self) -> Vec<Setting> {
        let mut settings = Vec::new();
        if self.stress {
            settings.push(Setting::Stress);
        }
        for options in [&self.options, &self.collector] {
            if !options.is_empty() {
                settings.push(Setting::Options(options.join(",")));
            }
        }
        settings
    }
}

/// A small nursery leaves allocation inline, and reuses memory at once. The other two close what has been evacuated, and
/// make each collection slow.
fn collections(allocated_bytes: u64, rng: &mut Rng) -> Vec<String> {
    let mut options = Vec::new();
    let forces = rng.u8(..3) == 0;
    if forces {
        let wanted = [20, 60, 200][rng.usize(..3)];
        let period = u64::min(allocated_bytes / OBJECT_BYTES / wanted, 100) + rng.u64(1..=2);
        options.push(format!("collect-every={period}"));
    }
    if !forces || rng.bool() {
        options.push(format!("nursery={}", [1, 16, 50, 128, 128, 600, 4096][rng.usize(..7)]));
    }
    if rng.bool() {
        options.push(VERIFY_HEAP.into());
    }
    options
}

/// So low that a run of a millisecond goes through every tier.
fn thresholds(rng: &mut Rng) -> Vec<String> {
    let choices: [(&str, &[u32]); 12] = [
        ("tick-period", &[1, 1, 2, 8]),
        ("baseline-heat", &[0, 30, 200, 10_000]),
        ("baseline-heat-per-size", &[0, 0, 1]),
        ("compile-heat", &[0, 100, 300, 1000, 3000]),
        ("compile-heat-per-size", &[0, 1, 3]),
        ("profiling-period", &[1, 4]),
        ("hot-calls", &[2, 8, u32::MAX, u32::MAX]),
        ("osr-heat", &[0, 500, 75_000]),
        ("osr-outer-trips", &[0, 4]),
        ("deopt-limit", &[1, 3, 50]),
        ("recompile-limit", &[1, 2, 4]),
        ("prune-size", &[0, 0, 4]),
    ];
    choices.iter().map(|(name, values)| format!("{name}={}", values[rng.usize(..values.len())])).collect()
}

/// A few that differ from their defaults. No pass may count on another, so those are left out too.
fn compiler_options(rng: &mut Rng) -> Vec<String> {
    let mut options = Vec::new();
    for setting in Options::default().settings() {
        let is_pass = PASSES.iter().any(|pass| pass.name == setting.name);
        let rarity = if is_pass { 16 } else { 8 };
        if SPECIAL.contains(&&*setting.name) || setting.name == NEVER_VARIED || rng.u8(..rarity) > 0 {
            continue;
        }
        if let Some(value) = other_value(&setting.value, rng)
            && Options::default().set(&setting.name, &value).is_ok()
        {
            options.push(format!("{}={value}", setting.name));
        }
    }
    for choice in CHOICES {
        if rng.u8(..4) == 0 {
            options.push(choice.into());
        }
    }
    if rng.u8(..3) == 0 {
        options.extend(["inline-tiny=400", "inline-size=400"].map(String::from));
    }
    // `vm bisect` counts on a body being right wherever its rewrites stop.
    if rng.u8(..8) == 0 {
        options.push(format!("transform-limit={}", rng.u8(..40)));
    }
    options
}

fn other_value(default: &str, rng: &mut Rng) -> Option<String> {
    if let Ok(switch) = default.parse::<bool>() {
        return Some((!switch).to_string());
    }
    let number: u64 = default.parse().ok()?;
    Some([0, 1, 2, number / 4, 2 * number][rng.usize(..5)].to_string())
}
