//! Counts the values that a profile keeps. `reprise_abi::ProfileLayout` has a picture of the counters.
//! Under `count-operations`, it counts instructions too.

use super::object::in_heap;
use crate::machine::{Machine, Next, Paused, Uop};
use crate::operands::{Counter, Input, Slot};
use reprise_abi::heap::is_object;
use reprise_bytecode::meaning::Scalar;

/// The counters of one value site.
#[repr(C)]
pub struct Buckets {
    pub first: Counter,
    /// Their number less one.
    pub mask: u32,
}

impl Buckets {
    #[inline(always)]
    pub unsafe fn count<T: Scalar>(&self, value: T) {
        let width = (size_of::<T>() / size_of::<u32>()) as u32;
        let low = value.to_word() as u32;
        let high = (value.to_word() >> 32) as u32;
        let bucket = self.first.plus(2 * width * (low & self.mask));
        let times = bucket.plus(width);
        if bucket.get() != low || (width == 2 && bucket.plus(1).get() != high) {
            std::hint::cold_path();
            if times.get() != 0 {
                self.first.plus(2 * width * (self.mask + 1)).increment();
            }
            bucket.set(low);
            if width == 2 {
                bucket.plus(1).set(high);
            }
        }
        times.increment();
    }
}

/// Counts an operand of the instruction that follows.
#[repr(C)]
pub struct CountValue<T> {
    pub value: Slot<T>,
    pub buckets: Buckets,
}

impl<T: Scalar> Uop for CountValue<T> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        self.buckets.count(self.value.read(&machine));
        N::go(machine.past(self))
    }
}

/// Counts the class of an operand of the instruction that follows.
#[repr(C)]
pub struct CountHeader {
    pub reference: Slot,
    pub buckets: Buckets,
}

impl Uop for CountHeader {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        let reference = self.reference.read(&machine);
        let header = if is_object(reference) { in_heap::<u32>(&machine, reference).read() } else { 0 };
        self.buckets.count(header);
        N::go(machine.past(self))
    }
}

/// Begins a block of this many instructions.
#[repr(C)]
pub struct CountOperations {
    pub count: u32,
}

impl Uop for CountOperations {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        (*machine.context()).operations += u64::from(self.count);
        N::go(machine.past(self))
    }
}
