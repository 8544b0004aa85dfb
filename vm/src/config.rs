//! How one VM is set up.

use crate::HookSlot;
use crate::aot::Folder;
use crate::injection::Injection;
use crate::tuning::Tuning;
use reprise_abi::Level;
use reprise_bytecode::{Declarations, MethodId, Pattern};
use reprise_jit::fault::Miscompile;
use reprise_jit::tuning::Options;
use std::path::PathBuf;

/// Where methods run.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumMessage,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Tier {
    /// Interpret first, and compile what gets hot
    #[default]
    Auto,
    /// Never compile
    Interp,
    /// Plain compiled code, from each method's first call
    Warm,
    /// Compiled code that counts branches and targets, from the first call
    Profiling,
    /// Compiled code with inlining, from the first call
    Hot,
}

impl Tier {
    pub(crate) fn forced_level(self) -> Option<Level> {
        match self {
            Tier::Auto | Tier::Interp => None,
            Tier::Warm => Some(Level::Warm),
            Tier::Profiling => Some(Level::Profiling),
            Tier::Hot => Some(Level::Hot),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    Startup,
    Steady,
}

/// What a [`Rule`] can depend on.
pub struct Occasion<'a> {
    pub declarations: &'a Declarations,
    pub method: MethodId,
    pub level: Level,
    pub phase: Phase,
    /// Compilations count from 1.
    pub number: u32,
}

/// What makes a [`Rule`] hold for only some compilations.
pub const CONDITIONS: [&str; 4] = ["methods", "level", "phase", "compilation"];

/// Options for the compilations that meet all its conditions.
#[derive(Clone, Debug, Default)]
struct Rule {
    methods: Option<Pattern>,
    level: Option<Level>,
    phase: Option<Phase>,
    number: Option<u32>,
    settings: Vec<(String, String)>,
}

/// A profiling body is soon replaced. While the program starts, having it early counts for more than having it fast.
const STARTUP_RULE: &str = "opt-level=none,level=profiling,phase=startup";

/// What `--stress` sets: compile at the first chance, speculate on anything, and fail guards without need.
const STRESS: &str =
    "stress=3,tick-period=1,compile-heat=0,compile-heat-per-size=0,profiling-size=0,osr-outer-trips=0,deopt-limit=3";

#[derive(Clone)]
pub struct Config {
    pub tier: Tier,
    /// Whether the application waits for each compilation.
    pub sync: bool,
    pub stress: bool,
    pub tuning: Tuning,
    pub defaults: Options,
    rules: Vec<Rule>,
    pub compile_only: Option<Pattern>,
    pub trace_methods: Option<Pattern>,
    pub hooks: Option<HookSlot>,
    pub faults: Vec<Injection>,
    pub miscompiles: Vec<(Miscompile, Pattern)>,
    /// Whether to say a line for each compilation.
    pub verbose: bool,
    /// The methods whose compilations are traced to standard error.
    pub trace_jit: Option<Pattern>,
    pub aot_cache: Option<Folder>,
    /// The socket of a JIT server.
    pub jit_server: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Config {
        let mut config = Config {
            tier: Tier::Auto,
            sync: false,
            stress: false,
            tuning: Tuning::default(),
            defaults: Options::default(),
            rules: Vec::new(),
            compile_only: None,
            trace_methods: None,
            hooks: None,
            faults: Vec::new(),
            miscompiles: Vec::new(),
            verbose: false,
            trace_jit: None,
            aot_cache: None,
            jit_server: None,
        };
        config.set(STARTUP_RULE).expect("the built-in rule is valid");
        config
    }
}

impl Config {
    pub fn enable_stress(&mut self) {
        (self.stress, self.sync) = (true, true);
        self.set(STRESS).expect("the built-in settings are valid");
    }

    /// Applies `NAME=VALUE,...`, among which may be [`CONDITIONS`].
    pub fn set(&mut self, spec: &str) -> Result<(), String> {
        let (mut rule, mut tuning) = (Rule::default(), None);
        for item in reprise_dump::agent::split(spec) {
            let (name, value) = item.split_once('=').ok_or_else(|| format!("`{item}`: expected NAME=VALUE"))?;
            let expected = |what: &str| format!("`{item}`: expected {what}");
            match name {
                "methods" => rule.methods = Some(value.parse()?),
                "level" => rule.level = Some(value.parse().map_err(|_| expected("warm, profiling or hot"))?),
                "phase" => rule.phase = Some(value.parse().map_err(|_| expected("startup or steady"))?),
                "compilation" => rule.number = Some(value.parse().map_err(|_| expected("a number"))?),
                _ if Options::default().set(name, value)? => rule.settings.push((name.into(), value.into())),
                _ if self.tuning.set(name, value)? => tuning = Some(name),
                _ => return Err(format!("there is no option `{name}`; `vm options` lists them")),
            }
        }
        let conditional =
            rule.methods.is_some() || rule.level.is_some() || rule.phase.is_some() || rule.number.is_some();
        if let Some(name) = tuning.filter(|_| conditional) {
            return Err(format!("`{name}` holds for the whole VM, and takes no condition"));
        }
        if !conditional {
            rule.apply(&mut self.defaults);
        }
        self.rules.push(rule);
        Ok(())
    }

    /// Later rules win.
    pub fn options_for(&self, occasion: &Occasion) -> Options {
        let mut options = self.defaults.clone();
        self.rules.iter().filter(|rule| rule.holds(occasion)).for_each(|rule| rule.apply(&mut options));
        options
    }

    /// Whether a setting depends on the numbers of compilations.
    pub fn counts_turns(&self) -> bool {
        self.tuning.compile_limit != u32::MAX || self.rules.iter().any(|rule| rule.number.is_some())
    }

    /// A text that is the same for two runs if they want the same kind of code.
    pub fn variant(&self) -> String {
        let rules: Vec<&Rule> = self.rules.iter().filter(|rule| !rule.settings.is_empty()).collect();
        let planted = self.faults.iter().filter(|injection| injection.fault.place.is_in_code());
        let planted: Vec<_> = planted.map(|injection| (&injection.fault, &injection.methods)).collect();
        format!("{:?}", (self.tier, rules, &self.trace_methods, self.hooks.is_some(), planted))
    }

    /// Every pattern, after the flag that gave it.
    pub fn patterns(&self) -> Vec<(&'static str, &Pattern)> {
        let single = [
            ("--compile-only", &self.compile_only),
            ("--trace-methods", &self.trace_methods),
            ("--trace-jit", &self.trace_jit),
        ];
        let single = single.into_iter().filter_map(|(flag, pattern)| Some((flag, pattern.as_ref()?)));
        single
            .chain(self.rules.iter().filter_map(|rule| Some(("--option", rule.methods.as_ref()?))))
            .chain(self.faults.iter().map(|fault| ("--crash-in", &fault.methods)))
            .chain(self.miscompiles.iter().map(|(_, pattern)| ("--miscompile-in", pattern)))
            .collect()
    }
}

impl Rule {
    fn holds(&self, occasion: &Occasion) -> bool {
        self.level.is_none_or(|level| level == occasion.level)
            && self.phase.is_none_or(|phase| phase == occasion.phase)
            && self.number.is_none_or(|number| number == occasion.number)
            && self.methods.as_ref().is_none_or(|pattern| pattern.matches(occasion.declarations, occasion.method))
    }

    fn apply(&self, options: &mut Options) {
        for (name, value) in &self.settings {
            options.set(name, value).expect("`Config::set` has tried it");
        }
    }
}
