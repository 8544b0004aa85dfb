//! The table of profile kinds. The counters' layout, the counting in each tier, the `profile` lines of a `.bc` file and
//! every stored form follow from it.

use crate::{Callee, ClassId, Declarations, Inst, ObjectOp, Operand, RefType, Reg};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// Declares [`ProfileKind`] from its rows.
macro_rules! kinds {
    ($($kind:ident => $row:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::VariantArray)]
        #[strum(serialize_all = "kebab-case")]
        pub enum ProfileKind {
            $($kind,)*
        }

        impl ProfileKind {
            #[inline(always)]
            pub fn row(self) -> Row {
                match self {
                    $(ProfileKind::$kind => $row,)*
                }
            }

            /// Every instruction of every method that runs comes here. So it is no loop, and the rows' tests are inlined.
            #[inline(always)]
            pub fn for_each_at(inst: &Inst, mut visit: impl FnMut(ProfileKind)) {
                $(if ProfileKind::$kind.is_taken_at(inst) {
                    visit(ProfileKind::$kind);
                })*
            }
        }
    };
}

// A dump holds a kind's name. A core holds its place in this table, so a new one comes last.
kinds! {
    Call => Row {
        at: |_| false,
        place: "the method's header",
        observes: Observed::Entry,
        kept: Kept::NamedWays(&["calls"]),
    },
    Branch => Row {
        at: |inst| !inst.targets().is_empty() && !matches!(inst, Inst::BrTable { .. }),
        place: "a `br`, a `br_if`, a `br_unless` or an instruction with a handler, which can go that way",
        observes: Observed::Way,
        kept: Kept::NamedWays(&["taken", "not_taken"]),
    },
    Case => Row {
        at: |inst| matches!(inst, Inst::BrTable { .. }),
        place: "a `br_table`, and give the index of one of its labels, from 0",
        observes: Observed::Way,
        kept: Kept::NumberedWays("case"),
    },
    Target => Row {
        at: |inst| matches!(inst, Inst::Call(call) if !matches!(call.callee, Callee::Direct(_))),
        place: "a `call_indirect` or a `call_ref`",
        observes: Observed::Callee,
        kept: Kept::Values { buckets: 4, seen: "to", missed: "missed" },
    },
    Divisor => Row {
        at: |inst| matches!(inst, Inst::Binary { op, .. } if op.is_integer_division()),
        place: "a `div`, `divu`, `rem` or `remu` of integers, whose divisor is a register",
        observes: Observed::Operand(1),
        kept: Kept::Values { buckets: 1, seen: "divisor", missed: "divisor_changes" },
    },
    Class => Row {
        at: |inst| class_checked_by(inst).is_some(),
        place: "a `ref.cast` or a `ref.test` of a register for a struct or an array type",
        observes: Observed::ClassOfOperand,
        kept: Kept::Values { buckets: 1, seen: "class", missed: "class_changes" },
    },
}

pub struct Row {
    at: fn(&Inst) -> bool,
    /// The same in words, to end the message "`taken` must follow ...".
    pub place: &'static str,
    pub observes: Observed,
    pub kept: Kept,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observed {
    /// That the method was called.
    Entry,
    /// Which of its [`ways`] the instruction went.
    Way,
    /// The method that an indirect call found in its table, or was given.
    Callee,
    /// The operand with this index, before the instruction runs. A constant is not observed.
    Operand(usize),
    /// The class of the object that the first operand refers to. Anything else, such as null, counts as missed.
    ClassOfOperand,
}

/// Each comes with the words that a `profile` line has for it.
#[derive(Clone, Copy)]
pub enum Kept {
    /// A counter for each way, as in `990 taken`.
    NamedWays(&'static [&'static str]),
    /// Likewise, as in `900 case 3`.
    NumberedWays(&'static str),
    /// A few values with their counts, and how often one had to be forgotten, as in `900 to up, 4 missed`.
    /// The number of buckets is a power of two.
    Values { buckets: u32, seen: &'static str, missed: &'static str },
}

impl ProfileKind {
    #[inline(always)]
    pub fn is_taken_at(self, inst: &Inst) -> bool {
        let observes_operand = matches!(self.row().observes, Observed::Operand(_) | Observed::ClassOfOperand);
        (self.row().at)(inst) && (!observes_operand || self.register(inst).is_some())
    }

    /// Where it is taken: whether the tiers spend time on it. A check for a class without subtypes says all by itself.
    pub fn is_worth_counting(self, inst: &Inst, declared: &Declarations) -> bool {
        match class_checked_by(inst) {
            Some(class) if self == ProfileKind::Class => declared.class_tree.subtypes(class.0).count() > 1,
            _ => true,
        }
    }

    /// The register that this kind observes at an instruction, if any.
    pub fn register(self, inst: &Inst) -> Option<Reg> {
        let index = match self.row().observes {
            Observed::Operand(index) => index,
            Observed::ClassOfOperand => 0,
            Observed::Entry | Observed::Way | Observed::Callee => return None,
        };
        if !(self.row().at)(inst) {
            return None;
        }
        let mut operands: SmallVec<[Operand; 2]> = SmallVec::new();
        inst.for_each_operand(|operand| operands.push(operand));
        match *operands.get(index)? {
            Operand::Reg(reg) => Some(reg),
            Operand::Const(_) => None,
        }
    }
}

#[inline(always)]
fn class_checked_by(inst: &Inst) -> Option<ClassId> {
    let Inst::Object { op: ObjectOp::Cast { ty, .. } | ObjectOp::Test { ty, .. }, .. } = *inst else { return None };
    if let RefType::Class(class) = ty { Some(class) } else { None }
}

/// How many ways an instruction chooses from: its targets or its handler, and then the next instruction if it may go on.
#[inline]
pub fn ways(inst: &Inst) -> u32 {
    let targets = inst.targets().len() as u32;
    if targets > 0 && inst.falls_through() { targets + 1 } else { targets }
}
