//! Reads the profiles of dumps up to version 2 and of cores up to layout 3. They are rows of bare numbers:
//!
//! ```text
//!   calls | for each instruction: a count for each way, and then for an indirect call:
//!                                 4 times a reference and its count, and the count of misses
//! ```

use super::count::{Count, Counted};
use super::frozen::FrozenProfile;
use super::kinds::{ProfileKind, ways};
use crate::{Bci, Inst, MethodId};

/// Version 1 of the dump has no counts of misses. `method_of` gives the method for a reference.
/// `None` if the numbers do not fit the instructions.
pub fn read(
    mut numbers: &[u32],
    insts: &[Inst],
    has_misses: bool,
    method_of: impl Fn(u32) -> Option<MethodId>,
) -> Option<FrozenProfile> {
    let Some(&calls) = numbers.split_off_first() else { return Some(FrozenProfile::default()) };
    let mut counts = vec![Count { bci: Bci::ENTRY, of: Counted::CALLS, times: calls }];
    for (bci, inst) in (0..).map(Bci).zip(insts) {
        let mut note = |of, times| counts.push(Count { bci, of, times });
        let kind = if matches!(inst, Inst::BrTable { .. }) { ProfileKind::Case } else { ProfileKind::Branch };
        for way in 0..ways(inst) {
            note(Counted::seen(kind, way.into()), *numbers.split_off_first()?);
        }
        if ProfileKind::Target.is_taken_at(inst) {
            let (targets, _) = numbers.split_off(..8)?.as_chunks();
            let mut missed = if has_misses { *numbers.split_off_first()? } else { 0 };
            for &[reference, times] in targets {
                match method_of(reference) {
                    Some(method) => note(Counted::seen(ProfileKind::Target, method.0.into()), times),
                    None => missed = missed.saturating_add(times),
                }
            }
            note(Counted::missed(ProfileKind::Target), missed);
        }
    }
    numbers.is_empty().then(|| counts.into())
}
