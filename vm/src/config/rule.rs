//! Options that hold for only some compilations, as in `inline-depth=0,methods=Fib.*`.

use reprise_abi::Level;
use reprise_bytecode::{Declarations, MethodId, Pattern};
use reprise_jit::tuning::Options;

/// What makes a rule hold for only some compilations.
pub const CONDITIONS: [&str; 4] = ["methods", "level", "phase", "compilation"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    Startup,
    Steady,
}

/// What a rule can depend on.
pub struct Occasion<'a> {
    pub declarations: &'a Declarations,
    pub method: MethodId,
    pub level: Level,
    pub phase: Phase,
    /// Compilations count from 1.
    pub number: u32,
}

/// Options for the compilations that meet all its conditions.
#[derive(Clone, Debug, Default, Hash)]
pub struct Rule {
    pub methods: Option<Pattern>,
    level: Option<Level>,
    phase: Option<Phase>,
    pub number: Option<u32>,
    /// Each option's name and value.
    settings: Vec<(String, String)>,
}

impl Rule {
    /// Adds a condition or an option. Returns `Ok(false)` if `name` is neither.
    pub fn add(&mut self, name: &str, value: &str) -> Result<bool, String> {
        let expected = |what: &str| format!("`{name}={value}`: expected {what}");
        match name {
            "methods" => self.methods = Some(value.parse()?),
            "level" => self.level = Some(value.parse().map_err(|_| expected("warm, profiling or hot"))?),
            "phase" => self.phase = Some(value.parse().map_err(|_| expected("startup or steady"))?),
            "compilation" => self.number = Some(value.parse().map_err(|_| expected("a number"))?),
            _ => {
                let is_option = Options::default().set(name, value)?;
                if !is_option {
                    return Ok(false);
                }
                self.settings.push((name.into(), value.into()));
            }
        }
        Ok(true)
    }

    pub fn is_conditional(&self) -> bool {
        self.methods.is_some() || self.level.is_some() || self.phase.is_some() || self.number.is_some()
    }

    pub fn sets_options(&self) -> bool {
        !self.settings.is_empty()
    }

    pub fn holds(&self, occasion: &Occasion) -> bool {
        self.level.is_none_or(|level| level == occasion.level)
            && self.phase.is_none_or(|phase| phase == occasion.phase)
            && self.number.is_none_or(|number| number == occasion.number)
            && self.methods.as_ref().is_none_or(|pattern| pattern.matches(occasion.declarations, occasion.method))
    }

    pub fn apply(&self, options: &mut Options) {
        for (name, value) in &self.settings {
            options.set(name, value).expect("`add` has tried it");
        }
    }
}
