//! All that the builder and the passes may know.

use crate::options::Options;
use reprise_abi::Level;
use reprise_bytecode::{Bci, Declarations, FrozenProfile, MethodId, Verified};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub struct Input<'a> {
    pub declarations: &'a Arc<Declarations>,
    /// The method to compile, then those that it may inline.
    pub units: Vec<Unit>,
    pub oversized: &'a [Oversized],
    pub level: Level,
    /// The loop header that an OSR body starts at.
    pub osr: Option<Bci>,
    /// Whether hooks may be attached while the code runs.
    pub hooks: bool,
    pub options: &'a Options,
}

#[derive(Clone, Debug)]
pub struct Unit {
    pub method: MethodId,
    pub code: Arc<Verified>,
    pub profile: FrozenProfile,
    /// Whether it reports its entry and exit.
    pub traced: bool,
}

/// A callee that was too large to inline under any profile, and so has no unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Oversized {
    pub method: MethodId,
    pub least_size: u32,
}

/// The lowest [`crate::Method::size`] that any profile could give. Long lists of arguments or cases count too.
pub fn least_size(code: &Verified) -> u32 {
    (code.insts.len() / 4).max(code.weight() / 8) as u32
}
