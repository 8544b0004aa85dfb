//! Where a method's counters are. The interpreter and `profiling` bodies write the same array of `u32`s.

use reprise_bytecode::{Bci, Callee, Inst, Verified};

/// The counter of calls to the method.
pub const CALLS: u32 = 0;

/// An indirect call records its target in way `reference % TARGET_WAYS`, as the reference and then a count. That
/// takes no branch. Targets that share a way share a count, which costs speed but never correctness.
pub const TARGET_WAYS: u32 = 4;

/// The counters of each instruction:
///
/// | instruction | counters |
/// | --- | --- |
/// | `br_if`, `br_unless` | taken, not taken |
/// | `br` | taken |
/// | `br_table` | one for each entry |
/// | `call_indirect` | two for each of [`TARGET_WAYS`] |
pub struct ProfileLayout {
    /// One more than there are instructions.
    first: Vec<u32>,
}

impl ProfileLayout {
    pub fn new(code: &Verified) -> ProfileLayout {
        let mut first = Vec::with_capacity(code.insts.len() + 1);
        let end = code.insts.iter().fold(CALLS + 1, |next, inst| {
            first.push(next);
            next + match inst {
                Inst::BrIf { .. } => 2,
                Inst::Call(call) if matches!(call.callee, Callee::Indirect { .. }) => 2 * TARGET_WAYS,
                _ => inst.targets().len() as u32,
            }
        });
        first.push(end);
        ProfileLayout { first }
    }

    pub fn first(&self, bci: Bci) -> u32 {
        self.first[bci as usize]
    }

    pub fn range(&self, bci: Bci) -> std::ops::Range<usize> {
        self.first(bci) as usize..self.first(bci + 1) as usize
    }

    pub fn counters(&self) -> usize {
        self.first[self.first.len() - 1] as usize
    }
}
