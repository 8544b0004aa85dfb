//! How a case is to be run, so that the VM makes the body in question.

use reprise_abi::Level;
use reprise_bytecode::MethodId;
use reprise_harness::child::{EXACT_NANS, Setting, pattern_for};
use reprise_jit::{Marks, Numbering, Target};
use reprise_vm::Tier;

/// With these the first branch backwards is compiled for OSR at once, at this level.
pub fn eager_osr(level: Level) -> &'static str {
    match level {
        Level::Profiling => "tick-period=1,baseline-heat=0,baseline-heat-per-size=0",
        Level::Warm | Level::Hot => {
            "tick-period=1,baseline=false,compile-heat=0,compile-heat-per-size=0,osr-outer-trips=0"
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setup {
    /// If there is one, it is the only body, and the tier follows from it.
    pub body: Option<OnlyBody>,
    pub tier: Tier,
    /// Each is `NAME=VALUE`.
    pub options: Vec<String>,
    /// The same for the collector, whose options are no part of a request. A case has any only if it needs collections.
    pub collector: Vec<String>,
    /// Flags of the user's, each as its words.
    pub flags: Vec<Vec<String>>,
    pub environment: Environment,
}

/// What a request may have that no test can state.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Environment {
    pub hooks: bool,
    /// Without one it is this machine.
    pub target: Option<Target>,
    pub numbering: Option<Numbering>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OnlyBody {
    pub method: MethodId,
    pub level: Level,
    /// Whether it takes over at the method's first branch backwards.
    pub by_osr: bool,
}

impl Setup {
    pub fn tier(&self) -> Tier {
        match self.body {
            Some(OnlyBody { by_osr: true, .. }) => Tier::Auto,
            Some(OnlyBody { level, .. }) => forcing(level),
            None => self.tier,
        }
    }
}

/// The tier that compiles every method at this level.
fn forcing(level: Level) -> Tier {
    match level {
        Level::Warm => Tier::Warm,
        Level::Profiling => Tier::Profiling,
        Level::Hot => Tier::Hot,
    }
}

/// The options of a [`Setup`], from `NAME=VALUE,...` with those that are not the defaults. Every test has exact NaNs.
pub fn options_of(changes: &str) -> Vec<String> {
    changes.split(',').filter(|option| !["", EXACT_NANS].contains(option)).map(String::from).collect()
}

/// What gives the method of this name these marks.
pub fn marking(name: &str, marks: &Marks) -> Vec<Setting> {
    let pattern = pattern_for(name);
    let mut settings = Vec::new();
    for fault in &marks.faults {
        let place = match &fault.instruction {
            Some(mnemonic) => format!("{}/{mnemonic}:{pattern}", fault.place),
            None => format!("{}:{pattern}", fault.place),
        };
        settings.push(Setting::Crash { place, kind: fault.kind });
    }
    if let Some(place) = marks.miscompile {
        settings.push(Setting::Miscompile(format!("{place}:{pattern}")));
    }
    if marks.traced {
        settings.push(Setting::TraceMethods(pattern));
    }
    settings
}
