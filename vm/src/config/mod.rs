//! How one VM is set up.

mod pass_names;
mod rule;

pub use rule::CONDITIONS;

use crate::aot::Folder;
use crate::digest::digest;
use crate::hooks::HookSlot;
use crate::injection::Injection;
use crate::tier::Tier;
use crate::tuning::Tuning;
use reprise_abi::Level;
use reprise_bytecode::{Declarations, MethodId, Pattern};
use reprise_jit::fault::Miscompile;
use reprise_jit::tuning::{BodyCounter, Options};
use rule::{Occasion, Phase, Rule};
use std::path::PathBuf;

/// What `--stress` sets: compile at the first chance, speculate on anything, and fail guards without need.
const STRESS: &str = "stress=3,tick-period=1,baseline=false,compile-heat=0,compile-heat-per-size=0,osr-outer-trips=0,deopt-limit=3,nursery=128";

#[derive(Clone, Default)]
pub struct Config {
    pub tier: Tier,
    /// Whether the application waits for each compilation.
    pub sync: bool,
    pub stress: bool,
    pub tuning: Tuning,
    /// The options before any rule with a condition.
    pub defaults: Options,
    rules: Vec<Rule>,
    pub compile_only: Option<Pattern>,
    pub trace_methods: Option<Pattern>,
    pub hooks: Option<HookSlot>,
    pub faults: Vec<Injection>,
    pub miscompiles: Vec<(Miscompile, Pattern)>,
    /// Whether each optimised body gets a `body-counter` of its own, as long as there are any.
    pub counts_by_body: bool,
    /// Whether to say a line for each compilation.
    pub verbose: bool,
    /// The methods whose compilations are traced to standard error.
    pub trace_jit: Option<Pattern>,
    pub aot_cache: Option<Folder>,
    /// The socket of a JIT server.
    pub jit_server: Option<PathBuf>,
    /// The run ends at the last entry that `entry-limit` allows, or else at its start, and leaves its state here.
    pub moment_file: Option<PathBuf>,
}

impl Config {
    pub fn enable_stress(&mut self) {
        self.stress = true;
        self.sync = true;
        self.set(STRESS).expect("the built-in settings are valid");
    }

    /// Applies `NAME=VALUE,...`. Each name is an option, a threshold or one of the [`CONDITIONS`].
    pub fn set(&mut self, spec: &str) -> Result<(), String> {
        let mut rule = Rule::default();
        let mut for_whole_vm = None;
        for item in reprise_dump::agent::split(spec) {
            let Some((name, value)) = item.split_once('=') else {
                return Err(format!("`{item}`: expected NAME=VALUE"));
            };
            let is_threshold = !rule.add(name, value)?;
            if is_threshold && !self.tuning.set(name, value)? {
                return Err(format!("there is no option `{name}`; `vm options` lists them"));
            }
            // What a NaN is must not depend on where a method is inlined.
            if is_threshold || name.replace('_', "-") == "exact-nans" {
                for_whole_vm = Some(name);
            }
        }
        if !rule.is_conditional() {
            rule.apply(&mut self.defaults);
        } else if let Some(name) = for_whole_vm {
            return Err(format!("`{name}` holds for the whole VM, and takes no condition"));
        }
        self.rules.push(rule);
        Ok(())
    }

    /// The options of the compilation with this number, counting from 1. Later rules win.
    pub fn options(&self, declarations: &Declarations, method: MethodId, level: Level, number: u32) -> Options {
        let phase = if number <= self.tuning.startup_compilations { Phase::Startup } else { Phase::Steady };
        let occasion = Occasion { declarations, method, level, phase, number };
        let mut options = self.defaults.clone();
        for rule in &self.rules {
            if rule.holds(&occasion) {
                rule.apply(&mut options);
            }
        }
        if self.counts_by_body && level != Level::Profiling {
            options.backend.body_counter = BodyCounter(number.try_into().ok());
        }
        options
    }

    /// Whether a setting depends on the numbers of compilations.
    pub(crate) fn counts_turns(&self) -> bool {
        self.tuning.compile_limit != u32::MAX || self.rules.iter().any(|rule| rule.number.is_some())
    }

    /// Whether the application thread waits for each compilation.
    pub(crate) fn waits_for_compiler(&self) -> bool {
        self.sync || self.tier.forced_level().is_some()
    }

    /// A digest that is the same for two runs if they want the same kind of code.
    pub(crate) fn variant(&self) -> u128 {
        let rules: Vec<&Rule> = self.rules.iter().filter(|rule| rule.sets_options()).collect();
        digest(&(self.tier, rules, &self.trace_methods, self.hooks.is_some(), self.tuning.record_depth))
    }

    /// Every pattern, after the flag that gave it.
    pub fn patterns(&self) -> Vec<(&'static str, &Pattern)> {
        let mut flags = vec![
            ("--compile-only", self.compile_only.as_ref()),
            ("--trace-methods", self.trace_methods.as_ref()),
            ("--trace-jit", self.trace_jit.as_ref()),
        ];
        for rule in &self.rules {
            flags.push(("--option", rule.methods.as_ref()));
        }
        for injection in &self.faults {
            flags.push(("--crash-in", Some(&injection.methods)));
        }
        for (_, pattern) in &self.miscompiles {
            flags.push(("--miscompile-in", Some(pattern)));
        }
        flags.into_iter().filter_map(|(flag, pattern)| Some((flag, pattern?))).collect()
    }
}
