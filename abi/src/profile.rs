//! Where a method's counters are. The interpreter and `profiling` bodies write the same array of `u32`s.
//!
//! ```text
//!   calls | br_if: taken, not taken | br: taken | br_table: one for each label | call_indirect: see below | ...
//!
//!   call_indirect:  reference, count | reference, count | reference, count | reference, count | missed
//! ```
//!
//! An instruction with a handler is a branch too. Its first counters are: it threw, and it did not.

use reprise_bytecode::{Bci, Callee, Count, Counted, Inst, MethodId, Verified};
use std::cmp::Reverse;
use std::ops::Range;

/// The counter of calls to the method.
pub const CALLS: u32 = 0;

/// An indirect call notes its target in way `reference % TARGET_WAYS`, which takes no search.
pub const TARGET_WAYS: u32 = Count::MOST_TARGETS;

/// Among an indirect call's counters: how often a target took over the way of another. Those two share a count, and
/// only the later one is known. So unless this is zero, the call had targets that the profile does not name.
pub const MISSED: u32 = 2 * TARGET_WAYS;

pub struct ProfileLayout {
    /// Each instruction's first counter, and then the number of counters.
    first: Vec<u32>,
}

impl ProfileLayout {
    pub fn new(code: &Verified) -> ProfileLayout {
        let mut first = Vec::with_capacity(code.insts.len() + 1);
        let mut next = CALLS + 1;
        for inst in &code.insts {
            first.push(next);
            next += edge_counters(inst);
            if is_indirect_call(inst) {
                next += MISSED + 1;
            }
        }
        first.push(next);
        ProfileLayout { first }
    }

    pub fn first(&self, bci: Bci) -> u32 {
        self.first[bci as usize]
    }

    /// The instruction that a counter belongs to, which may be any but [`CALLS`].
    pub fn owner(&self, counter: u32) -> Bci {
        self.first.partition_point(|&first| first <= counter) as Bci - 1
    }

    /// The counters of the targets of the indirect call at `bci`, which are its last.
    pub fn targets(&self, bci: Bci) -> Range<usize> {
        let end = self.range(bci).end;
        end - (MISSED as usize + 1)..end
    }

    pub fn range(&self, bci: Bci) -> Range<usize> {
        self.first(bci) as usize..self.first(bci + 1) as usize
    }

    pub fn counters(&self) -> usize {
        self.first[self.first.len() - 1] as usize
    }

    /// The counters for the profile that the method's text states, if it states one.
    pub fn stated(code: &Verified) -> Option<Vec<u32>> {
        if code.profile.is_empty() {
            return None;
        }
        let layout = ProfileLayout::new(code);
        let mut counters = vec![0; layout.counters()];
        for &Count { bci, of, times } in &code.profile {
            let own = &mut counters[layout.range(bci)];
            match of {
                Counted::Calls => counters[CALLS as usize] = times,
                Counted::Taken => own[0] = times,
                Counted::NotTaken => own[1] = times,
                Counted::Case(index) => own[index as usize] = times,
                Counted::Missed => counters[layout.targets(bci)][MISSED as usize] = times,
                // Nothing counts on from a stated profile, so any free way will do.
                Counted::Target(method) => {
                    let (ways, _) = counters[layout.targets(bci)].as_chunks_mut::<2>();
                    if let Some(way) = ways.iter_mut().find(|way| way[0] == 0 || way[0] == method.reference()) {
                        *way = [method.reference(), times];
                    }
                }
            }
        }
        Some(counters)
    }

    /// The reverse of [`ProfileLayout::stated`]: the counters that are not zero, as a text would state them.
    /// `method_of` gives the method for a reference. A target that it does not know counts as missed.
    pub fn describe(code: &Verified, counters: &[u32], method_of: impl Fn(u32) -> Option<MethodId>) -> Vec<Count> {
        let layout = ProfileLayout::new(code);
        if counters.len() != layout.counters() || counters[CALLS as usize] == 0 {
            return Vec::new();
        }
        let mut counts = vec![Count { bci: 0, of: Counted::Calls, times: counters[CALLS as usize] }];
        for (bci, inst) in (0..).zip(&code.insts) {
            let own = &counters[layout.range(bci)];
            let mut note = |of: Counted, times: u32| counts.push(Count { bci, of, times });
            if is_indirect_call(inst) {
                let Targets { seen, mut missed } = Targets::new(&counters[layout.targets(bci)]);
                for target in seen {
                    match method_of(target.reference) {
                        Some(method) => note(Counted::Target(method), target.count),
                        None => missed = missed.saturating_add(target.count),
                    }
                }
                note(Counted::Missed, missed);
            }
            if let Inst::BrTable { .. } = inst {
                (0..).zip(own).for_each(|(index, &times)| note(Counted::Case(index), times));
            } else if !inst.targets().is_empty() {
                [Counted::Taken, Counted::NotTaken].into_iter().zip(own).for_each(|(of, &times)| note(of, times));
            }
        }
        counts.retain(|count| count.times > 0);
        counts
    }

    /// Brings counters that were laid out without [`MISSED`], as version 1 of the dump has them, to this layout.
    pub fn add_missed_counters(code: &Verified, mut old: &[u32]) -> Option<Vec<u32>> {
        let layout = ProfileLayout::new(code);
        let mut new = old.split_off(..1)?.to_vec();
        for (bci, inst) in (0..).zip(&code.insts) {
            let added = usize::from(is_indirect_call(inst));
            new.extend(old.split_off(..layout.range(bci).len() - added)?);
            new.resize(new.len() + added, 0);
        }
        old.is_empty().then_some(new)
    }
}

/// One for each target, and one for the next instruction if there is a choice.
fn edge_counters(inst: &Inst) -> u32 {
    let targets = inst.targets().len() as u32;
    if targets > 0 && inst.falls_through() { targets + 1 } else { targets }
}

fn is_indirect_call(inst: &Inst) -> bool {
    matches!(inst, Inst::Call(call) if matches!(call.callee, Callee::Indirect { .. }))
}

/// What the counters of one indirect call say.
pub struct Targets {
    /// The most frequent first.
    pub seen: Vec<SeenTarget>,
    pub missed: u32,
}

#[derive(Clone, Copy)]
pub struct SeenTarget {
    pub reference: u32,
    pub count: u32,
}

impl Targets {
    /// Without a profile, `counters` is empty.
    pub fn new(counters: &[u32]) -> Targets {
        let (ways, rest) = counters.as_chunks::<2>();
        let mut seen: Vec<SeenTarget> =
            ways.iter().map(|&[reference, count]| SeenTarget { reference, count }).collect();
        seen.retain(|target| target.count > 0);
        seen.sort_by_key(|target| Reverse(target.count));
        Targets { seen, missed: rest.first().copied().unwrap_or(0) }
    }
}
