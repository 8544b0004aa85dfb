//! A method's profile as a request has it: a value, which no longer moves.

use super::count::{Count, Counted, Key};
use super::kinds::ProfileKind;
use crate::Bci;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::sync::Arc;

/// The counts that are not zero, by instruction and then by kind. So a recording that lacks a kind is whole: it has
/// seen nothing of that kind. A method that was never called has no counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Count>", into = "Vec<Count>")]
pub struct FrozenProfile(Arc<[Count]>);

/// What one kind has kept at one instruction.
#[derive(Default)]
pub struct SeenValues {
    /// The most frequent first.
    pub seen: Vec<SeenValue>,
    /// Unless this is zero, there were values that `seen` lacks.
    pub missed: u32,
}

pub struct SeenValue {
    /// As in [`Key::Seen`].
    pub key: u64,
    pub times: u32,
}

impl FrozenProfile {
    pub fn values(&self, bci: Bci, kind: ProfileKind) -> SeenValues {
        let start = self.partition_point(|count| (count.bci, count.of.kind) < (bci, kind));
        let mut values = SeenValues::default();
        for count in self[start..].iter().take_while(|count| count.bci == bci && count.of.kind == kind) {
            match count.of.key {
                Key::Seen(key) => values.seen.push(SeenValue { key, times: count.times }),
                Key::Missed => values.missed = count.times,
            }
        }
        values.seen.sort_by_key(|value| Reverse(value.times));
        values
    }
}

/// Of two counts of the same thing, the later holds.
impl From<Vec<Count>> for FrozenProfile {
    fn from(mut counts: Vec<Count>) -> FrozenProfile {
        counts.reverse();
        counts.sort_by_key(|count| (count.bci, count.of));
        counts.dedup_by_key(|count| (count.bci, count.of));
        counts.retain(|count| count.times > 0);
        let was_called = counts.first().is_some_and(|count| count.of == Counted::CALLS);
        if was_called { FrozenProfile(counts.into()) } else { FrozenProfile::default() }
    }
}

impl From<FrozenProfile> for Vec<Count> {
    fn from(profile: FrozenProfile) -> Vec<Count> {
        profile.to_vec()
    }
}

impl std::ops::Deref for FrozenProfile {
    type Target = [Count];

    fn deref(&self) -> &[Count] {
        &self.0
    }
}
