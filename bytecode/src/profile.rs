//! A profile as a `.bc` file states it, so that speculation can be tested without a warm-up.

use crate::inst::{Bci, Callee, Inst};
use crate::types::MethodId;
use serde::{Deserialize, Serialize};

/// How often one thing happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Count {
    /// The instruction that it happened at. Zero for [`Counted::Calls`].
    pub bci: Bci,
    pub of: Counted,
    pub times: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Counted {
    /// The method was called.
    Calls,
    /// A `br`, `br_if` or `br_unless` went to its label, or an exception went to a handler.
    Taken,
    NotTaken,
    /// A `br_table` went to the label with this index.
    Case(u32),
    /// A `call_indirect` went to this method.
    Target(MethodId),
    /// A `call_indirect` had to forget one target to note another.
    Missed,
}

impl Count {
    /// The most targets that a profile has for one call.
    pub const MOST_TARGETS: u32 = 4;

    pub fn target(&self) -> Option<MethodId> {
        if let Counted::Target(method) = self.of { Some(method) } else { None }
    }

    /// Whether its instruction can do what it counts, in a program with so many methods.
    pub(crate) fn check(&self, insts: &[Inst], methods: usize) -> Result<(), &'static str> {
        let inst = insts.get(self.bci as usize);
        let is_indirect = matches!(inst, Some(Inst::Call(call)) if matches!(call.callee, Callee::Indirect { .. }));
        let has_handler = inst.is_some_and(|inst| inst.handler().is_some());
        let may_go_on = has_handler && inst.is_some_and(Inst::falls_through);
        let (fits, problem) = match self.of {
            Counted::Calls => (true, ""),
            Counted::Taken => (
                has_handler || matches!(inst, Some(Inst::Br { .. } | Inst::BrIf { .. })),
                "`taken` must follow a `br`, a `br_if` or a `br_unless`, or an instruction with a handler",
            ),
            Counted::NotTaken => (
                may_go_on || matches!(inst, Some(Inst::BrIf { .. })),
                "`not_taken` must follow a `br_if` or a `br_unless`, or a call or a `catch` with a handler",
            ),
            Counted::Case(index) => (
                matches!(inst, Some(Inst::BrTable { targets, .. }) if (index as usize) < targets.len()),
                "`case` must follow a `br_table`, and give the index of one of its labels, from 0",
            ),
            Counted::Target(method) => (is_indirect && method.index() < methods, "`to` must follow a `call_indirect`"),
            Counted::Missed => (is_indirect, "`missed` must follow a `call_indirect`"),
        };
        if fits { Ok(()) } else { Err(problem) }
    }
}
