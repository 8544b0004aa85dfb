//! Stack maps: where a body's frame holds references, at each call in which the collector may run.
//!
//! ```text
//!     frame pointer -> |           |      safepoint, returning to 0x2c:  slot 16
//!                      | ...       |      safepoint, returning to 0x51:  slots 12 and 16
//!              slot 12 | reference |
//!              slot 16 | reference |      a slot is named by its distance below the frame pointer
//! ```
//!
//! No reference stays in a machine register across such a call. The collector brings the slots up to date, and the
//! code reads them again afterwards.

use reprise_abi::Site;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::fmt::{Display, from_fn};
use xxhash_rust::xxh3::Xxh3;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StackMaps {
    /// All that hold a reference at some time.
    pub slots: Vec<u32>,
    /// Those that do at every safepoint. Only a method that is too awkward for exact maps has any.
    pub always: Vec<u32>,
    /// In order of return address. One with no slots of its own may be missing.
    pub safepoints: Vec<Safepoint>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Safepoint {
    pub return_offset: u32,
    pub slots: Vec<u32>,
}

impl StackMaps {
    /// For maps that come from elsewhere, of a body with this many bytes.
    pub fn is_consistent(&self, code_bytes: usize) -> bool {
        let known = HashSet::<&u32>::from_iter(&self.slots);
        let mut named = self.safepoints.iter().flat_map(|safepoint| &safepoint.slots).chain(&self.always);
        self.slots.iter().all(|&slot| slot > 0 && slot.is_multiple_of(size_of::<u32>() as u32))
            && named.all(|slot| known.contains(slot))
            && self.safepoints.is_sorted_by_key(|safepoint| safepoint.return_offset)
            && self.safepoints.last().is_none_or(|last| last.return_offset as usize <= code_bytes)
    }

    /// The slots that are roots during the call which returns to this offset.
    pub fn at(&self, return_offset: u32) -> impl Iterator<Item = u32> + Clone {
        let found = self.safepoints.binary_search_by_key(&return_offset, |safepoint| safepoint.return_offset);
        let own = found.map_or(&[][..], |index| &self.safepoints[index].slots);
        own.iter().chain(&self.always).copied()
    }

    /// The same code with other maps is another body, so a replay compares this too. It is zero without any slot.
    pub fn hash(&self) -> u64 {
        if self.slots.is_empty() {
            return 0;
        }
        let mut hasher = Xxh3::new();
        let mut add = |label: u32, slots: &[u32]| {
            for word in [label, slots.len() as u32].iter().chain(slots) {
                hasher.update(&word.to_le_bytes());
            }
        };
        add(0, &self.slots);
        add(0, &self.always);
        for safepoint in &self.safepoints {
            add(safepoint.return_offset, &safepoint.slots);
        }
        hasher.digest()
    }

    /// `contents` says what each of the `slots` is for.
    ///
    /// ```text
    ///   slot 16: list
    ///   slot 12: node
    ///   @0005 safepoint 0x2c: 16
    ///   @0007 safepoint 0x51: 16, 12
    /// ```
    pub(crate) fn listing(&self, contents: &[String], site_at: impl Fn(u32) -> Site) -> impl Display {
        from_fn(move |f| {
            for (slot, content) in self.slots.iter().zip(contents) {
                writeln!(f, "slot {slot}: {content}")?;
            }
            if !self.always.is_empty() {
                writeln!(f, "at every safepoint: {}", list(&self.always))?;
            }
            for Safepoint { return_offset, slots } in &self.safepoints {
                writeln!(f, "{} safepoint {return_offset:#x}: {}", site_at(return_offset - 1), list(slots))?;
            }
            Ok(())
        })
    }
}

fn list(slots: &[u32]) -> String {
    if slots.is_empty() {
        return "none".into();
    }
    slots.iter().map(u32::to_string).collect::<Vec<String>>().join(", ")
}
