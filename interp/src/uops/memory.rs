//! The uops that read and write the program's memory, and the context.

use crate::machine::{Machine, Next, Paused, Uop};
use crate::operands::{Input, Slot};
use reprise_abi::Trap;
use reprise_bytecode::meaning::Scalar;
use std::marker::PhantomData;

/// An integer as the memory holds it. Its type gives the width, and says whether a load extends the sign.
pub trait InMemory: Copy + 'static {
    fn widen(self) -> u64;
    fn narrow(word: u64) -> Self;
}

macro_rules! in_memory {
    ($($ty:ty),*) => {$(
        impl InMemory for $ty {
            #[inline(always)]
            fn widen(self) -> u64 {
                self as u64
            }

            #[inline(always)]
            fn narrow(word: u64) -> $ty {
                word as $ty
            }
        }
    )*};
}

// A `u128` is for the low word of a vector. That uop checks the bounds of both, so no store is done by half.
in_memory!(u8, i8, u16, i16, u32, i32, u64, u128);

/// The place of an `M` in the memory, if all of it is in bounds. Compiled code leaves that check to guard pages;
/// here a fault would come from Rust code, which no trap table covers.
#[inline(always)]
unsafe fn place<M>(machine: &Machine, address: u32, offset: u32) -> Option<*mut M> {
    let start = u64::from(address) + u64::from(offset);
    let end = start + size_of::<M>() as u64;
    if end > (*machine.context()).memory_bytes {
        return None;
    }
    Some(machine.ctx.0.add(start as usize).cast())
}

/// Loads an `M`, and widens it to a `T`.
#[repr(C)]
pub struct Load<M, T, A> {
    pub in_memory: PhantomData<M>,
    pub address: A,
    pub offset: u32,
    pub dst: Slot<T>,
}

impl<M: InMemory, T: Scalar, A: Input<Value = u32>> Uop for Load<M, T, A> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, mut machine: Machine) -> Paused {
        let address = self.address.read(&machine);
        let Some(place) = place::<M>(&machine, address, self.offset) else {
            return machine.trap(Trap::MemoryOutOfBounds);
        };
        let word = place.read_unaligned().widen();
        self.dst.write(&mut machine, T::from_word(word));
        N::go(machine.past(self))
    }
}

/// Narrows a value to an `M`, and stores it.
#[repr(C)]
pub struct Store<M, A, V> {
    pub in_memory: PhantomData<M>,
    pub address: A,
    pub offset: u32,
    pub value: V,
}

impl<M: InMemory, A: Input<Value = u32>, V: Input> Uop for Store<M, A, V> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        let address = self.address.read(&machine);
        let Some(place) = place::<M>(&machine, address, self.offset) else {
            return machine.trap(Trap::MemoryOutOfBounds);
        };
        let word = self.value.read(&machine).to_word();
        place.write_unaligned(M::narrow(word));
        N::go(machine.past(self))
    }
}

/// Reads a global or a transfer slot.
#[repr(C)]
pub struct Get<T> {
    /// From the context pointer.
    pub offset: i32,
    pub dst: Slot<T>,
}

impl<T: Scalar> Uop for Get<T> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, mut machine: Machine) -> Paused {
        let value = machine.ctx.at::<T>(self.offset).read();
        self.dst.write(&mut machine, value);
        N::go(machine.past(self))
    }
}

/// Writes a global or a transfer slot.
#[repr(C)]
pub struct Set<V> {
    /// From the context pointer.
    pub offset: i32,
    pub value: V,
}

impl<V: Input> Uop for Set<V> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        let value = self.value.read(&machine);
        machine.ctx.at::<V::Value>(self.offset).write(value);
        N::go(machine.past(self))
    }
}
