//! One count of a profile, as a `.bc` file states it and as a request holds it.

use super::kinds::{Kept, Observed, ProfileKind, ways};
use crate::{Bci, Declarations, Inst, MethodId, Space, Type, Value};
use serde::{Deserialize, Serialize};

/// How often one thing happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Count {
    /// The instruction that it happened at. Zero for [`Counted::CALLS`].
    pub bci: Bci,
    pub of: Counted,
    pub times: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Counted {
    pub kind: ProfileKind,
    pub key: Key,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Key {
    /// What the kind observed: the index of a way, a method or a class, or the bits of a value.
    Seen(u64),
    /// One value had to be forgotten, to note another.
    Missed,
}

impl Counted {
    pub const CALLS: Counted = Counted::seen(ProfileKind::Call, 0);
    /// A branch went to its label, or an exception went to a handler.
    pub const TAKEN: Counted = Counted::seen(ProfileKind::Branch, 0);
    pub const NOT_TAKEN: Counted = Counted::seen(ProfileKind::Branch, 1);

    pub const fn seen(kind: ProfileKind, key: u64) -> Counted {
        Counted { kind, key: Key::Seen(key) }
    }

    pub const fn missed(kind: ProfileKind) -> Counted {
        Counted { kind, key: Key::Missed }
    }

    pub fn case(index: u32) -> Counted {
        Counted::seen(ProfileKind::Case, index.into())
    }

    /// The method or the class that it names, if any.
    pub fn item(self) -> Option<(Space, u32)> {
        match (self.kind.row().observes, self.key) {
            (Observed::Callee, Key::Seen(index)) => Some((Space::Method, index as u32)),
            (Observed::ClassOfOperand, Key::Seen(index)) => Some((Space::Class, index as u32)),
            _ => None,
        }
    }

    pub fn method(self) -> Option<MethodId> {
        if let (Space::Method, index) = self.item()? { Some(MethodId(index)) } else { None }
    }
}

impl Count {
    /// Whether its instruction can do what it counts, and the program has any item that it names.
    pub fn fits(&self, insts: &[Inst], declared: &Declarations) -> bool {
        let has_its_item = match (self.of.item(), self.of.key) {
            (Some((space, _)), Key::Seen(index)) => index < declared.count(space) as u64,
            _ => true,
        };
        has_its_item && self.fits_code(insts)
    }

    /// The first half of that.
    pub fn fits_code(&self, insts: &[Inst]) -> bool {
        let Counted { kind, key } = self.of;
        if kind == ProfileKind::Call {
            return self.of == Counted::CALLS && self.bci == Bci::ENTRY;
        }
        let Some(inst) = insts.get(self.bci.index()) else { return false };
        let is_possible = match (kind.row().observes, key) {
            (Observed::Way, Key::Seen(way)) => way < ways(inst).into(),
            (Observed::Callee | Observed::Operand(_) | Observed::ClassOfOperand, _) => true,
            (Observed::Way, Key::Missed) | (Observed::Entry, _) => false,
        };
        is_possible && kind.is_taken_at(inst)
    }

    /// What follows the number in a `profile` line, like `taken`, `case 3` or `to Sort.ascending`. It must fit `insts`.
    pub fn words(&self, insts: &[Inst], regs: &[Type], name: impl Fn(Space, u32) -> String) -> String {
        let Counted { kind, key } = self.of;
        match (kind.row().kept, key) {
            (Kept::NamedWays(words), Key::Seen(way)) => words[way as usize].into(),
            (Kept::NumberedWays(word), Key::Seen(way)) => format!("{word} {way}"),
            (Kept::Values { seen, .. }, Key::Seen(bits)) => match self.of.item() {
                Some((space, index)) => format!("{seen} {}", name(space, index)),
                None => {
                    let reg = kind.register(&insts[self.bci.index()]).expect("it has seen an operand");
                    format!("{seen} {}", Value::from_bits(regs[reg.index()], bits))
                }
            },
            (Kept::Values { missed, .. }, Key::Missed) => missed.into(),
            (Kept::NamedWays(_) | Kept::NumberedWays(_), Key::Missed) => unreachable!("every way has a counter"),
        }
    }
}

/// A [`Counted`] in a core. Layouts 2 and 3 had a variant for each word.
#[derive(Serialize, Deserialize)]
enum Stored {
    Calls,
    Taken,
    NotTaken,
    Case(u32),
    Target(u32),
    Missed,
    Any(ProfileKind, Key),
}

impl From<Counted> for Stored {
    fn from(counted: Counted) -> Stored {
        Stored::Any(counted.kind, counted.key)
    }
}

impl From<Stored> for Counted {
    fn from(stored: Stored) -> Counted {
        match stored {
            Stored::Calls => Counted::CALLS,
            Stored::Taken => Counted::TAKEN,
            Stored::NotTaken => Counted::NOT_TAKEN,
            Stored::Case(index) => Counted::case(index),
            Stored::Target(method) => Counted::seen(ProfileKind::Target, method.into()),
            Stored::Missed => Counted::missed(ProfileKind::Target),
            Stored::Any(kind, key) => Counted { kind, key },
        }
    }
}
