//! The choice of where methods run.

/// Where methods run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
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
    pub(crate) fn to_vm(self) -> reprise_vm::Tier {
        match self {
            Tier::Auto => reprise_vm::Tier::Auto,
            Tier::Interp => reprise_vm::Tier::Interp,
            Tier::Warm => reprise_vm::Tier::Warm,
            Tier::Profiling => reprise_vm::Tier::Profiling,
            Tier::Hot => reprise_vm::Tier::Hot,
        }
    }
}
