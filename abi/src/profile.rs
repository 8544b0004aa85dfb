//! Where a method's live counters are. The interpreter and `profiling` bodies write the same array of `u32`s.
//!
//! ```text
//!   calls | for each instruction: a counter for each of its ways, and then a value site for each kind that keeps values
//!
//!   a value site:   value, times | value, times | ... | missed
//!                   '- bucket -'
//! ```
//!
//! A value goes to the bucket `value % buckets`, which takes no search. If that has counted another value, `missed`
//! goes up and the new value takes the bucket over, with its count.

use crate::heap::Header;
use reprise_bytecode::profile::{Count, Counted, FrozenProfile, Kept, Observed, ProfileKind, ways};
use reprise_bytecode::{Bci, MethodId, Reg, Type, Verified};

/// The counter of calls to the method.
pub const CALLS: u32 = 0;

pub struct ProfileLayout {
    /// Each instruction's first counter, and then the number of counters.
    first: Vec<u32>,
    /// In the order of the code.
    value_sites: Vec<ValueSite>,
}

/// The counters in which one kind keeps values at one instruction.
#[derive(Clone, Copy)]
pub struct ValueSite {
    bci: Bci,
    pub kind: ProfileKind,
    /// Where the value is before the instruction runs. Without one, it is the reference to an indirect call's callee.
    pub register: Option<Reg>,
    pub first: u32,
    pub buckets: u32,
    /// How many counters a value takes, the low half first. A bucket is twice as long, so `times` may have padding.
    pub width: u32,
}

impl ValueSite {
    pub fn missed(&self) -> u32 {
        self.first + self.buckets * 2 * self.width
    }

    /// Whether its values are the headers of the objects that the register refers to. Zero stands for no object.
    pub fn counts_headers(&self) -> bool {
        self.kind.row().observes == Observed::ClassOfOperand
    }

    fn freeze(&self, read: impl Fn(u32) -> u32, counts: &mut Vec<Count>) {
        let mut note = |of, times| counts.push(Count { bci: self.bci, of, times });
        let mut missed = read(self.missed());
        for bucket in (self.first..self.missed()).step_by(2 * self.width as usize) {
            let times = read(bucket + self.width);
            let low = read(bucket);
            let high = if self.width == 2 { read(bucket + 1) } else { 0 };
            let key = match self.register {
                Some(_) if self.counts_headers() => Header(low).class().map(|class| class.0.into()),
                Some(_) => Some(u64::from(high) << 32 | u64::from(low)),
                None => MethodId::from_reference(low).map(|method| method.0.into()),
            };
            match key {
                Some(key) if times > 0 => note(Counted::seen(self.kind, key), times),
                None if self.counts_headers() => missed = missed.saturating_add(times),
                _ => {}
            }
        }
        note(Counted::missed(self.kind), missed);
    }
}

impl ProfileLayout {
    pub fn new(code: &Verified) -> ProfileLayout {
        let mut first = Vec::with_capacity(code.insts.len() + 1);
        let mut value_sites = Vec::new();
        let mut next = CALLS + 1;
        for (bci, inst) in code.numbered() {
            first.push(next);
            next += ways(inst);
            ProfileKind::for_each_at(inst, |kind| {
                let Kept::Values { buckets, .. } = kind.row().kept else { return };
                let register = kind.register(inst);
                let ty = register.map_or(Type::I32, |reg| code.regs[reg.index()]);
                let width = if matches!(ty, Type::I32 | Type::F32 | Type::Ref(_)) { 1 } else { 2 };
                let site = ValueSite { bci, kind, register, first: next, buckets, width };
                next = site.missed() + 1;
                value_sites.push(site);
            });
        }
        first.push(next);
        ProfileLayout { first, value_sites }
    }

    /// The counter of the instruction's first way.
    #[inline]
    pub fn first(&self, bci: Bci) -> u32 {
        self.first[bci.index()]
    }

    /// The instruction that a counter belongs to, which may be any but [`CALLS`].
    pub fn owner(&self, counter: u32) -> Bci {
        Bci::new(self.first.partition_point(|&first| first <= counter) - 1)
    }

    #[inline]
    pub fn value_sites(&self, bci: Bci) -> &[ValueSite] {
        // A site takes three counters or more. Most instructions have fewer, and need no search.
        if self.first(bci.next()) - self.first(bci) < 3 {
            return &[];
        }
        let start = self.value_sites.partition_point(|site| site.bci < bci);
        let end = self.value_sites.partition_point(|site| site.bci <= bci);
        &self.value_sites[start..end]
    }

    /// The site that keeps the callees of the indirect call at `bci`.
    pub fn callees(&self, bci: Bci) -> ValueSite {
        *self.value_sites(bci).iter().find(|site| site.register.is_none()).expect("it is an indirect call")
    }

    pub fn counters(&self) -> usize {
        self.first[self.first.len() - 1] as usize
    }

    /// `read` gives the present value of a counter.
    pub fn freeze(&self, code: &Verified, read: impl Fn(u32) -> u32) -> FrozenProfile {
        let mut counts = vec![Count { bci: Bci::ENTRY, of: Counted::CALLS, times: read(CALLS) }];
        for (bci, inst) in code.numbered() {
            // Most instructions have no counters, and most of the others never ran.
            if (self.first(bci)..self.first(bci.next())).all(|counter| read(counter) == 0) {
                continue;
            }
            ProfileKind::for_each_at(inst, |kind| {
                if kind.row().observes == Observed::Way {
                    for way in 0..ways(inst) {
                        let times = read(self.first(bci) + way);
                        counts.push(Count { bci, of: Counted::seen(kind, way.into()), times });
                    }
                }
            });
        }
        for site in &self.value_sites {
            site.freeze(&read, &mut counts);
        }
        counts.into()
    }
}
