//! Makes up profiles for methods to state. An untrue one lets cold code run and guards fail, which a true one seldom does.

use super::numbers::Numbers;
use crate::edit::{EditableMethod, TestCase};
use fastrand::Rng;
use reprise_bytecode::profile::{Observed, ways};
use reprise_bytecode::{Counted, Declarations, Inst, ProfileKind};

pub const CALLS: u32 = 1000;

/// From hardly ever, through about as often as any other way, to round and round a loop.
const TIMES: [u32; 7] = [1, 1, 400, 500, 600, CALLS, 50_000];

pub struct Profiler<'a> {
    pub declared: &'a Declarations,
    pub numbers: &'a Numbers,
    /// Whether some ways are never taken. What lies behind those is mostly not compiled.
    pub may_be_zero: bool,
}

/// Gives every method a profile.
pub fn make_up_all(case: &mut TestCase, rng: &mut Rng) {
    let numbers = Numbers::of(case.methods.iter().flatten());
    for method in case.methods.iter_mut().flatten() {
        let profiler = Profiler { declared: &case.declarations, numbers: &numbers, may_be_zero: rng.u8(..3) == 0 };
        method.calls = Some(CALLS);
        for index in 0..method.lines.len() {
            method.lines[index].counts = profiler.counts(&method.lines[index].inst, method, rng);
        }
    }
}

impl Profiler<'_> {
    /// Of each kind that this instruction of the method has.
    pub fn counts(&self, inst: &Inst, method: &EditableMethod, rng: &mut Rng) -> Vec<(Counted, u32)> {
        let mut kinds = Vec::new();
        ProfileKind::for_each_at(inst, |kind| kinds.push(kind));
        let mut counts = Vec::new();
        for kind in kinds {
            let keys = self.keys(kind, inst, method, rng);
            for &key in &keys {
                let times = match keys.len() {
                    1 => CALLS,
                    _ if self.may_be_zero && rng.u8(..4) == 0 => 0,
                    _ => TIMES[rng.usize(..TIMES.len())],
                };
                counts.push((Counted::seen(kind, key), times));
            }
            if kind.row().observes != Observed::Way && rng.u8(..4) == 0 {
                counts.push((Counted::missed(kind), 3));
            }
        }
        counts
    }

    /// What the instruction is to have seen.
    fn keys(&self, kind: ProfileKind, inst: &Inst, method: &EditableMethod, rng: &mut Rng) -> Vec<u64> {
        let values = [1, 1, 1, 2, 3][rng.usize(..5)];
        let mut keys: Vec<u64> = match (kind.row().observes, kind.register(inst), inst) {
            (Observed::Way, ..) => (0..ways(inst).into()).collect(),
            (Observed::Callee, _, Inst::Call(call)) => {
                let params = self.declared.signature_of_callee(call.callee).params.len();
                let mut likely: Vec<_> = self.declared.method_ids().collect();
                likely.retain(|&id| self.declared.signature(id).params.len() == params);
                rng.choose_multiple(likely, values).into_iter().map(|id| id.0.into()).collect()
            }
            (Observed::Operand(_), Some(reg), _) => {
                (0..values).map(|_| self.numbers.draw(method.type_of(reg), rng) as u64).collect()
            }
            (Observed::ClassOfOperand, ..) => rng.choose_multiple(0..self.declared.classes.len() as u64, values),
            (Observed::Callee | Observed::Operand(_) | Observed::Entry, ..) => Vec::new(),
        };
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}
