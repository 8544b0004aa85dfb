//! The uops that compute a value from others.

use crate::machine::{Machine, Next, Paused, Uop};
use crate::operands::{Input, Slot};
use reprise_bytecode::meaning;

/// `dst = op a, b`
#[repr(C)]
pub struct Binary<O: meaning::Binary, A, B> {
    pub op: O,
    pub a: A,
    pub b: B,
    pub dst: Slot<O::Out>,
}

impl<O: meaning::Binary, A: Input<Value = O::In>, B: Input<Value = O::In>> Uop for Binary<O, A, B> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, mut machine: Machine) -> Paused {
        let a = self.a.read(&machine);
        let b = self.b.read(&machine);
        match O::apply(a, b) {
            Ok(result) => self.dst.write(&mut machine, result),
            Err(trap) => return machine.trap(trap.into()),
        }
        N::go(machine.past(self))
    }
}

/// `dst = op a`
#[repr(C)]
pub struct Unary<O: meaning::Unary, A> {
    pub op: O,
    pub a: A,
    pub dst: Slot<O::Out>,
}

impl<O: meaning::Unary, A: Input<Value = O::In>> Uop for Unary<O, A> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, mut machine: Machine) -> Paused {
        let a = self.a.read(&machine);
        match O::apply(a) {
            Ok(result) => self.dst.write(&mut machine, result),
            Err(trap) => return machine.trap(trap.into()),
        }
        N::go(machine.past(self))
    }
}

#[repr(C)]
pub struct Move<A: Input> {
    pub src: A,
    pub dst: Slot<A::Value>,
}

impl<A: Input> Uop for Move<A> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, mut machine: Machine) -> Paused {
        let value = self.src.read(&machine);
        self.dst.write(&mut machine, value);
        N::go(machine.past(self))
    }
}

/// `dst = if condition != 0 { a } else { b }`
#[repr(C)]
pub struct Select<C, A: Input, B> {
    pub condition: C,
    pub a: A,
    pub b: B,
    pub dst: Slot<A::Value>,
}

impl<C: Input<Value = u32>, A: Input, B: Input<Value = A::Value>> Uop for Select<C, A, B> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, mut machine: Machine) -> Paused {
        let condition = self.condition.read(&machine);
        let a = self.a.read(&machine);
        let b = self.b.read(&machine);
        let chosen = std::hint::select_unpredictable(condition != 0, a, b);
        self.dst.write(&mut machine, chosen);
        N::go(machine.past(self))
    }
}
