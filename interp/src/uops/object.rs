//! The uops on references and objects. `reprise_abi::heap` has the layouts.

use super::memory::InMemory;
use crate::machine::{Machine, Next, Paused, Uop};
use crate::operands::{Input, Slot};
use reprise_abi::Trap;
use reprise_abi::heap::{CARD_SHIFT, CARDS, FIRST_ELEMENT, I31_TAG, LENGTH, NULL, TypeTest, YOUNG_END, is_object};
use reprise_bytecode::meaning::Scalar;
use std::marker::PhantomData;

#[inline(always)]
pub(super) unsafe fn in_heap<M>(machine: &Machine, place: u32) -> *mut M {
    ((*machine.context()).heap.base + u64::from(place)) as *mut M
}

/// A field or an element. The uops that get and set are generic over it.
pub trait Member: 'static {
    /// Its place in the heap.
    unsafe fn find(&self, machine: &Machine) -> Result<u32, Trap>;
}

/// An array's length is a field too.
#[repr(C)]
pub struct Field<R> {
    pub object: R,
    pub offset: u32,
    pub if_null: Trap,
}

impl<R: Input<Value = u32>> Member for Field<R> {
    #[inline(always)]
    unsafe fn find(&self, machine: &Machine) -> Result<u32, Trap> {
        match self.object.read(machine) {
            NULL => Err(self.if_null),
            object => Ok(object.wrapping_add(self.offset)),
        }
    }
}

/// Its operands are in slots. There would be too many handlers otherwise.
#[repr(C)]
pub struct Element {
    pub array: Slot,
    pub index: Slot,
    pub element_bytes: u32,
    /// Of element 0, or of its high word.
    pub offset: u32,
}

impl Member for Element {
    #[inline(always)]
    unsafe fn find(&self, machine: &Machine) -> Result<u32, Trap> {
        let array = self.array.read(machine);
        let index = self.index.read(machine);
        if array == NULL {
            return Err(Trap::NullArray);
        }
        if index >= in_heap::<u32>(machine, array.wrapping_add(LENGTH)).read() {
            return Err(Trap::ArrayOutOfBounds);
        }
        Ok(array.wrapping_add(FIRST_ELEMENT + self.offset).wrapping_add(index.wrapping_mul(self.element_bytes)))
    }
}

#[repr(C)]
pub struct GetMember<M, T, P> {
    pub in_memory: PhantomData<M>,
    pub member: P,
    pub dst: Slot<T>,
}

impl<M: InMemory, T: Scalar, P: Member> Uop for GetMember<M, T, P> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, mut machine: Machine) -> Paused {
        let place = match self.member.find(&machine) {
            Ok(place) => place,
            Err(trap) => return machine.trap(trap),
        };
        let word = in_heap::<M>(&machine, place).read_unaligned().widen();
        self.dst.write(&mut machine, T::from_word(word));
        N::go(machine.past(self))
    }
}

#[repr(C)]
pub struct SetMember<const BARRIER: bool, M, P, V> {
    pub in_memory: PhantomData<M>,
    pub member: P,
    pub value: V,
}

impl<const BARRIER: bool, M: InMemory, P: Member, V: Input> Uop for SetMember<BARRIER, M, P, V> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        let place = match self.member.find(&machine) {
            Ok(place) => place,
            Err(trap) => return machine.trap(trap),
        };
        let word = self.value.read(&machine).to_word();
        in_heap::<M>(&machine, place).write_unaligned(M::narrow(word));
        if BARRIER && word < u64::from(YOUNG_END) {
            in_heap::<u8>(&machine, place >> CARD_SHIFT).wrapping_offset(CARDS as isize).write(1);
        }
        N::go(machine.past(self))
    }
}

/// Gives 1 if the reference has the type, and else 0.
#[repr(C)]
pub struct Test<R> {
    pub reference: R,
    pub test: TypeTest,
    /// The answer for null.
    pub of_null: u32,
    pub dst: Slot,
}

impl<R: Input<Value = u32>> Test<R> {
    #[inline(always)]
    unsafe fn answer(&self, machine: &Machine) -> u32 {
        let reference = self.reference.read(machine);
        if reference == NULL {
            return self.of_null;
        }
        let is_i31 = reference & I31_TAG != 0;
        let holds = match self.test {
            TypeTest::Never => false,
            TypeTest::Always => true,
            TypeTest::I31 => is_i31,
            TypeTest::Header(range) => is_object(reference) && range.has(in_heap::<u32>(machine, reference).read()),
            TypeTest::I31OrHeader(range) => is_i31 || range.has(in_heap::<u32>(machine, reference).read()),
            TypeTest::Signature(range) => {
                range.has((*machine.ctx.cell(reprise_abi::Slot::NULL).add(reference as usize)).signature)
            }
        };
        holds.into()
    }
}

impl<R: Input<Value = u32>> Uop for Test<R> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, mut machine: Machine) -> Paused {
        let answer = self.answer(&machine);
        self.dst.write(&mut machine, answer);
        N::go(machine.past(self))
    }
}

/// Gives the reference itself if it has the type, and else traps.
#[repr(C)]
pub struct Cast<R> {
    pub test: Test<R>,
    pub otherwise: Trap,
}

impl<R: Input<Value = u32>> Uop for Cast<R> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, mut machine: Machine) -> Paused {
        if self.test.answer(&machine) == 0 {
            return machine.trap(self.otherwise);
        }
        let reference = self.test.reference.read(&machine);
        self.test.dst.write(&mut machine, reference);
        N::go(machine.past(self))
    }
}
