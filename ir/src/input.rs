//! All that the builder and the passes may know.

use crate::options::Options;
use reprise_abi::Level;
use reprise_bytecode::{Bci, Declarations, MethodId, Verified};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub struct Input<'a> {
    pub declarations: &'a Arc<Declarations>,
    /// If the declarations are only a slice of a program: the index that each method has in the whole program.
    /// Profiles name call targets by those.
    pub method_numbers: Option<&'a [u32]>,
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
    /// A frozen copy of its counters, laid out by [`reprise_abi::ProfileLayout`]. Empty if there is no profile.
    pub profile: Arc<[u32]>,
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

/// The method that the running program refers to by `reference`. See [`Input::method_numbers`].
pub fn referenced_method(declared: &Declarations, method_numbers: Option<&[u32]>, reference: u32) -> Option<MethodId> {
    let number = MethodId::from_reference(reference)?;
    match method_numbers {
        Some(numbers) => numbers.iter().position(|&other| other == number.0).map(MethodId::new),
        None => (number.index() < declared.methods.len()).then_some(number),
    }
}
