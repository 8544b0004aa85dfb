//! The crashes that a request can carry, and how the command line and a dump spell them.

use reprise_ir::{BUILD, PASSES, Pass};
use serde::{Deserialize, Serialize};
use std::fmt;
use strum::{Display, EnumIter, EnumMessage, EnumString, FromRepr, VariantNames};

/// Cores hold a place by its position here, so a new one comes last.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumString, EnumIter, EnumMessage)]
#[strum(serialize_all = "lowercase")]
pub enum Place {
    /// half way through turning the method's IR into Cranelift's
    Ilgen,
    /// in the pass `inline`, for a hot body that is, or inlines, the method
    Inline,
    /// in Cranelift's optimiser
    Optimize,
    /// as Cranelift begins to select machine instructions
    Lower,
    /// as Cranelift begins to allocate registers
    Regalloc,
    /// as Cranelift begins to encode machine instructions
    Emit,
    /// while the finished code is packed for the code cache
    Install,
    /// in the method's compiled code, on entry; inlined copies and OSR bodies too
    Body,
    /// in a host function of that name, or in one that the method calls
    Host,
    /// in the interpreter, on entry to the method
    Interp,
    /// in an OSR body of the method, as it takes over from the interpreter
    Osr,
    /// in the deoptimiser, while it rebuilds a frame of the method
    Deopt,
    /// on the diagnostic thread, as it re-runs a compilation of the method
    Dump,
    /// in the baseline compiler
    Baseline,
    /// as a pass ends: `build`, or any that `vm passes` lists
    #[strum(default)]
    Pass(String),
}

impl Place {
    /// Any name is a place, since a dump may be from a build with other passes. This takes only those of this build.
    pub fn named(name: &str) -> Option<Place> {
        match name.parse().ok()? {
            Place::Pass(name) if name != BUILD && PASSES.iter().all(|pass| pass.name != name) => None,
            place => Some(place),
        }
    }

    /// The pass that it is in, if any.
    pub fn pass(&self) -> Option<&'static Pass> {
        let name = self.to_string();
        PASSES.iter().copied().find(|pass| pass.name == name)
    }

    pub fn is_in_compiler(&self) -> bool {
        match self {
            Place::Baseline | Place::Pass(_) | Place::Inline | Place::Ilgen => true,
            Place::Optimize | Place::Lower | Place::Regalloc | Place::Emit | Place::Install => true,
            Place::Body | Place::Host | Place::Interp | Place::Osr | Place::Deopt | Place::Dump => false,
        }
    }

    /// Whether the compiler plants the fault in the code that it makes.
    pub fn is_in_code(&self) -> bool {
        matches!(self, Place::Body | Place::Osr)
    }
}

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
    EnumString,
    FromRepr,
    VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
#[repr(u8)]
pub enum Kind {
    #[default]
    Segv,
    Ill,
    Fpe,
    Bus,
    Trap,
    Abort,
    Panic,
    StackOverflow,
    /// Corrupts the heap, so that the allocator aborts while it holds its lock.
    Heap,
    Hang,
}

/// A crash to plant in one compilation or its code. It prints as `PLACE[/MNEMONIC]=KIND`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fault {
    pub place: Place,
    /// If set, the compiler crashes only if it has met an instruction with this mnemonic.
    pub instruction: Option<String>,
    pub kind: Kind,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.place)?;
        if let Some(mnemonic) = &self.instruction {
            write!(f, "/{mnemonic}")?;
        }
        write!(f, "={}", self.kind)
    }
}

impl std::str::FromStr for Fault {
    type Err = strum::ParseError;

    fn from_str(text: &str) -> Result<Fault, strum::ParseError> {
        let (place, kind) = text.split_once('=').ok_or(strum::ParseError::VariantNotFound)?;
        let (place, instruction) = match place.split_once('/') {
            Some((place, mnemonic)) => (place, Some(mnemonic.into())),
            None => (place, None),
        };
        Ok(Fault { place: place.parse()?, instruction, kind: kind.parse()? })
    }
}
