//! The record of each optional transformation, made or declined.

use reprise_abi::Site;
use reprise_bytecode::{Bci, Declarations, MethodId};
use std::fmt::{Display, from_fn};

#[derive(Clone, Debug)]
pub struct Decision {
    /// Its place among the transformations that were made, from 1. The option `transform-limit` counts these.
    pub number: Option<u32>,
    pub action: Action,
    pub reason: Reason,
    /// Where it applies.
    pub method: MethodId,
    pub bci: Bci,
    pub site: Site,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Action {
    /// Run Cranelift's optimiser.
    Egraph,
    /// Replace a block by a deoptimisation.
    Prune,
    /// Replace the unseen cases of a `br_table` by one deoptimisation.
    PruneCases,
    /// Move a block out of line.
    MoveAway,
    /// Test an indirect call for this target, and call it directly.
    Guard(MethodId),
    /// Deoptimise if an indirect call passes none of its guards.
    PruneTargets,
    Inline(MethodId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    OptLevel,
    NeverRan,
    RarelyRan,
    CommonTarget,
    NoOtherTarget,
    Tiny,
    HotSite,
    // Reasons to decline.
    OverLimit,
    NoSpeculation,
    SmallerThanGuard,
    StateTooLarge,
    RareTarget,
    OtherTargetsSeen,
    HostFunction,
    TooLarge,
    TooRare,
    TooDeep,
    TooRecursive,
    OverBudget,
}

impl Decision {
    /// The action's name, as in `inline`.
    pub fn step(&self) -> &'static str {
        self.action.into()
    }

    /// The method that is inlined or guarded for.
    pub fn callee(&self) -> Option<MethodId> {
        if let Action::Guard(callee) | Action::Inline(callee) = self.action { Some(callee) } else { None }
    }

    /// The method that this decision inlined, if it did.
    pub fn inlined(&self) -> Option<MethodId> {
        self.callee().filter(|&callee| self.number.is_some() && self.action == Action::Inline(callee))
    }

    /// `@0003 #2 inline Fib.fib in Fib.fib at 3: hot-site`, with `declined` for a number if it was.
    pub fn display(&self, declared: &Declarations) -> impl Display {
        from_fn(move |f| {
            let number = self.number.map_or("declined".into(), |number| format!("#{number}"));
            write!(f, "@{:04x} {number} {}", self.site, self.step())?;
            self.callee().iter().try_for_each(|&callee| write!(f, " {}", declared.display_name(callee)))?;
            write!(f, " in {} at {}: {}", declared.display_name(self.method), self.bci, self.reason)
        })
    }
}
