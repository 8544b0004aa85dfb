//! The uops that choose what runs next within a method. Each counts its choice in the profile.

use super::tick::tick;
use crate::machine::{Dispatch, Machine, Next, Paused, Uop};
use crate::operands::{Counter, Input};
use reprise_abi::Trap;
use std::cell::Cell;

/// Where a branch leads. The distance is filled in once all code is there, and the mask changes while it runs.
#[repr(C)]
pub struct Target {
    /// In bytes, from this struct to the uop.
    pub distance: Cell<i32>,
    /// Taking the branch ticks when the count's bits under this mask are zero.
    pub tick_mask: Cell<u32>,
}

#[inline(always)]
unsafe fn follow(mut machine: Machine, target: &Target, counter: Counter) -> Paused {
    let origin = machine.ip.with_addr(std::ptr::from_ref(target).addr());
    machine.ip = origin.offset(target.distance.get() as isize);
    if counter.increment() & target.tick_mask.get() == 0 {
        return tick(machine.ip, machine.frame, machine.ctx, counter.0);
    }
    machine.go_in_bounded_stack::<Dispatch>()
}

#[repr(C)]
pub struct Jump {
    pub counter: Counter,
    pub target: Target,
}

impl Uop for Jump {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        follow(machine, &self.target, self.counter)
    }
}

/// Branches if `(condition != 0) == WHEN`.
#[repr(C)]
pub struct Branch<const WHEN: bool, C> {
    pub condition: C,
    /// Taken, and then not taken.
    pub counters: Counter,
    pub target: Target,
}

impl<const WHEN: bool, C: Input<Value = u32>> Uop for Branch<WHEN, C> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        let holds = self.condition.read(&machine) != 0;
        if holds == WHEN {
            return follow(machine, &self.target, self.counters);
        }
        self.counters.plus(1).increment();
        N::go(machine.past(self))
    }
}

/// A [`Target`] for each entry follows it in the code.
#[repr(C)]
pub struct Switch<A> {
    pub index: A,
    /// The entry for every index that has none of its own.
    pub last: u32,
    /// One for each entry.
    pub counters: Counter,
}

impl<A: Input<Value = u32>> Uop for Switch<A> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        let entry = self.index.read(&machine).min(self.last);
        let target = machine.past(self).ip.cast::<Target>().add(entry as usize);
        follow(machine, &*target, self.counters.plus(entry))
    }
}

/// Counts that an instruction with a handler has not gone there.
#[repr(C)]
pub struct Count {
    pub counter: Counter,
}

impl Uop for Count {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        self.counter.increment();
        N::go(machine.past(self))
    }
}

/// Bounds the native stack in a long stretch of code that has no branch, call or return to do so.
#[repr(C)]
pub struct Checkpoint;

impl Uop for Checkpoint {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        machine.past(self).go_in_bounded_stack::<N>()
    }
}

#[repr(C)]
pub struct Unreachable;

impl Uop for Unreachable {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        machine.trap(Trap::Unreachable)
    }
}
