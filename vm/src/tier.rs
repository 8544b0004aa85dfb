//! The choice of where methods run.

use reprise_abi::Level;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, EnumString, IntoStaticStr, VariantArray};

/// Where methods run.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumMessage,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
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
    /// The level that every method is compiled at before it first runs, if there is one.
    pub(crate) fn forced_level(self) -> Option<Level> {
        match self {
            Tier::Auto | Tier::Interp => None,
            Tier::Warm => Some(Level::Warm),
            Tier::Profiling => Some(Level::Profiling),
            Tier::Hot => Some(Level::Hot),
        }
    }
}
