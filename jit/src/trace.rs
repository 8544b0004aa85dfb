//! How a compilation shows its work. Tracing never changes the code.

use crate::explain::{Decision, Profile};
use std::fmt::{Display, from_fn};

/// The listings that a compilation can show, in the order that it makes them. `@` and a hexadecimal site link the
/// lines of one to those of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Stage {
    Bytecode,
    /// Our IR after the builder, or after the pass of this name.
    #[strum(transparent)]
    Ir(&'static str),
    Profile,
    /// Each decision, taken or declined, with its reason.
    Plan,
    /// The bytecode of each inlined copy of a method.
    Inlined,
    /// CLIF, as it is lowered from our IR and after each of Cranelift's passes.
    Ilgen,
    UnreachableCode,
    ConstantPhis,
    Egraph,
    /// VCode on virtual registers.
    Lower,
    /// The register allocator's own account.
    AllocatorLog,
    /// VCode on real registers.
    Regalloc,
    Disassembly,
    /// Only of a body that keeps references in its frame.
    StackMaps,
}

/// The whole listing of a pass after which the IR reads as it did before.
pub const UNCHANGED: &str = "; unchanged\n";

impl Stage {
    /// As in a dump's `<pass name="NAME">`.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// How much to show.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Detail {
    None,
    /// The bytecode, the decisions and the machine code.
    Brief,
    /// Also the IR after each pass.
    #[default]
    Full,
    /// Also the register allocator's log.
    Verbose,
}

impl Detail {
    pub fn shows(self, stage: Stage) -> bool {
        let needed = match stage {
            Stage::Bytecode | Stage::Plan | Stage::Inlined | Stage::Disassembly | Stage::StackMaps => Detail::Brief,
            Stage::Ir(_) | Stage::Profile | Stage::Lower | Stage::Regalloc => Detail::Full,
            Stage::Ilgen | Stage::UnreachableCode | Stage::ConstantPhis | Stage::Egraph => Detail::Full,
            Stage::AllocatorLog => Detail::Verbose,
        };
        self >= needed
    }
}

pub trait Trace {
    fn wants(&self, stage: Stage) -> bool;

    /// Called as soon as there is something to show, so a crash loses nothing before it.
    fn record(&mut self, stage: Stage, text: &dyn Display);

    /// What [`Stage::Profile`] shows, as data.
    fn record_profiles(&mut self, _profiles: &[Profile]) {}

    fn wants_decisions(&self) -> bool {
        self.wants(Stage::Plan)
    }

    /// What [`Stage::Plan`] shows, as data.
    fn record_decisions(&mut self, _decisions: &[Decision]) {}
}

impl dyn Trace + '_ {
    pub(crate) fn show(&mut self, stage: Stage, text: impl Display) {
        if self.wants(stage) {
            self.record(stage, &text);
        }
    }
}

pub(crate) fn lines<I: IntoIterator<Item: Display> + Clone>(items: I) -> impl Display {
    from_fn(move |f| items.clone().into_iter().try_for_each(|item| writeln!(f, "{item}")))
}

pub struct NoTrace;

impl Trace for NoTrace {
    fn wants(&self, _: Stage) -> bool {
        false
    }

    fn record(&mut self, _: Stage, _: &dyn Display) {}
}
