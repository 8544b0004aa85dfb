//! The ways in which one program is run. Options and passes come from the compiler's own lists, so a new one is varied
//! as soon as it is there.

use super::plan::Source;
use crate::edit::eager_osr;
use crate::trials::RARE_COLLECTIONS;
use fastrand::Rng;
use reprise_abi::Level;
use reprise_harness::child::Setting;
use reprise_jit::PASSES;
use reprise_jit::tuning::Options;
use reprise_vm::Tier;
use serde::{Deserialize, Serialize};

/// These are drawn apart from the others, since their defaults say nothing of their useful values.
const SPECIAL: [&str; 3] = ["verify", "transform-limit", "profiling-period"];

/// Without this, tiers may rightly differ.
const NEVER_VARIED: &str = "exact-nans";

/// Each of these changes much of the code, so it is tried more often than other options.
const CHOICES: [&str; 3] = ["opt-level=none", "regalloc=single-pass", "fixed-context=false"];

const FRUGAL: [&str; 3] = ["frugal-live=0", "frugal-live=1", "frugal-blocks=0"];

const VERIFY_HEAP: &str = "verify-heap=true";

/// A bug shows only if a collection comes at the right moment, and that moment differs between tiers.
const OTHER_MOMENTS: [&str; 5] = [
    "nursery=1,verify-heap=true",
    "nursery=50,verify-heap=true",
    "nursery=300,verify-heap=true",
    "collect-every=7,verify-heap=true",
    "nursery=64",
];

/// A small program allocates too little for the later ones.
const NURSERIES: [u32; 7] = [1, 16, 50, 128, 128, 600, 4096];

/// About the size of an object.
const OBJECT_BYTES: u64 = 32;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Variation {
    pub tier: Tier,
    pub stress: bool,
    /// Each is `NAME=VALUE`.
    pub options: Vec<String>,
    /// Likewise, those that say when to collect.
    pub collector: Vec<String>,
    /// Likewise, the program's own, which its reference run has too.
    pub shared: Vec<String>,
    /// Whether it is of a small program, whose caller is not compiled.
    pub is_small: bool,
    /// Whether the methods report their entries and exits.
    pub traces: bool,
    /// Whether it is also made by a real `vm run`, whose bodies are dumped and compiled again.
    pub replays: bool,
    /// Whether a real `vm run` checks its guards. A run in the worker always does.
    pub checks_guards: bool,
}

impl Variation {
    /// For the run that this one is judged by. That needs neither a compiler nor the collector.
    pub fn reference(&self) -> Variation {
        self.plain(Tier::Interp, vec![RARE_COLLECTIONS.into()])
    }

    /// Of the same program, with the same output.
    pub fn plain(&self, tier: Tier, collector: Vec<String>) -> Variation {
        Variation {
            tier,
            collector,
            shared: self.shared.clone(),
            is_small: self.is_small,
            traces: self.traces,
            ..Variation::default()
        }
    }

    /// The other runs of a program whose reference run this is.
    pub fn draw_all(&self, source: &Source, rng: &mut Rng) -> Vec<Variation> {
        let mut variations = match source {
            Source::Generator { .. } | Source::WasmSmith { .. } => Variation::of_large_program(rng),
            Source::Sweep(_) => {
                [Tier::Profiling, Tier::Warm, Tier::Hot].map(|tier| Variation::draw(tier, false, rng)).into()
            }
            &Source::Mutant { edits, .. } => Variation::of_mutant(edits, rng),
        };
        for variation in &mut variations {
            variation.shared = self.shared.clone();
            variation.is_small = self.is_small;
            variation.traces = matches!(source, Source::Mutant { .. }) && rng.u8(..16) == 0;
            variation.replays = rng.u32(..if self.is_small { 1000 } else { 16 }) == 0;
        }
        variations
    }

    /// For a program that has allocated so many bytes in this reference run.
    pub fn add_collections(
        &self,
        variations: &mut Vec<Variation>,
        source: &Source,
        allocated_bytes: u64,
        rng: &mut Rng,
    ) {
        for variation in variations.iter_mut() {
            variation.collector = collections(source, allocated_bytes, rng);
            // Such bodies keep their references in other ways.
            if rng.u8(..6) == 0 {
                variation.options.push(FRUGAL[rng.usize(..FRUGAL.len())].into());
            }
        }
        if !self.is_small {
            // It comes first, so that no compiler is suspected of what goes wrong without one.
            variations.insert(0, self.plain(Tier::Interp, collections(source, allocated_bytes, rng)));
        }
    }

    /// Speculation gets the most runs, since most can go wrong there. A baseline run costs next to nothing.
    fn of_large_program(rng: &mut Rng) -> Vec<Variation> {
        let forced = if rng.u8(..3) == 0 { Tier::Warm } else { Tier::Hot };
        let third = match rng.u8(..4) {
            0 => Variation::draw(Tier::Auto, true, rng),
            1 => Variation::draw(Tier::Auto, false, rng),
            _ => Variation::draw(forced, rng.u8(..4) == 0, rng),
        };
        vec![Variation::draw(Tier::Profiling, false, rng), Variation::draw(Tier::Auto, false, rng), third]
    }

    /// The first is the one that its file test is about.
    fn of_mutant(edits: u32, rng: &mut Rng) -> Vec<Variation> {
        let mut first = Variation::draw(Tier::Hot, false, rng);
        if edits == 0 || rng.bool() {
            first.options = vec!["verify=true".into()];
        }
        let baseline = Variation::draw(Tier::Profiling, false, rng);
        let by_osr = |level| Variation { options: vec![eager_osr(level).into()], ..Variation::default() };
        let third = match rng.u8(..10) {
            0 => Variation::draw(Tier::Warm, false, rng),
            1 | 2 => Variation::draw(Tier::Hot, true, rng),
            3 => Variation::draw(Tier::Auto, rng.bool(), rng),
            4 => by_osr(Level::Hot),
            5 => by_osr(Level::Profiling),
            _ => return vec![first, baseline],
        };
        vec![first, baseline, third]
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
        Variation { tier, stress, options, ..Variation::default() }
    }

    pub fn in_tier(self, tier: Tier) -> Variation {
        Variation { tier, ..self }
    }

    /// Itself, and if it collects, the same with collections at other moments.
    pub fn at_every_moment(&self) -> Vec<Variation> {
        let mut all = vec![self.clone()];
        if !self.collector.is_empty() {
            all.extend(OTHER_MOMENTS.map(|options| Variation { collector: vec![options.into()], ..self.clone() }));
        }
        all
    }

    /// The same with `verify-heap`, if it collects without.
    pub fn verified(&self) -> Option<Variation> {
        if self.collector.is_empty() || self.collector.iter().any(|option| option.contains(VERIFY_HEAP)) {
            return None;
        }
        let mut verified = self.clone();
        verified.collector.push(VERIFY_HEAP.into());
        Some(verified)
    }

    pub fn traced(&self) -> Option<&'static str> {
        self.traces.then_some("m?")
    }

    /// All but the tier.
    pub fn settings(&self) -> Vec<Setting> {
        let mut settings = Vec::new();
        if self.stress {
            settings.push(Setting::Stress);
        }
        if self.checks_guards {
            settings.push(Setting::CheckGuards);
        }
        settings.extend(self.traced().map(|pattern| Setting::TraceMethods(pattern.into())));
        for options in [&self.shared, &self.options, &self.collector] {
            if !options.is_empty() {
                settings.push(Setting::Options(options.join(",")));
            }
        }
        settings
    }
}

/// A small nursery leaves allocation inline, and reuses memory at once. The other two close what has been evacuated, and
/// make each collection slow.
fn collections(source: &Source, allocated_bytes: u64, rng: &mut Rng) -> Vec<String> {
    let mut options = Vec::new();
    let may_be_slow = !source.is_small() || (matches!(source, Source::Mutant { .. }) && rng.u8(..4) == 0);
    let forces = may_be_slow && rng.u8(..3) == 0;
    if forces {
        let wanted = [20, 60, 200][rng.usize(..3)];
        let period = u64::min(allocated_bytes / OBJECT_BYTES / wanted, 100) + rng.u64(1..=2);
        options.push(format!("collect-every={period}"));
    }
    if !forces || rng.bool() {
        let choices = if source.is_small() { 4 } else { NURSERIES.len() };
        options.push(format!("nursery={}", NURSERIES[rng.usize(..choices)]));
    }
    if may_be_slow && rng.bool() {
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
