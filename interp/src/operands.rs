//! The fields that uops are made of. Each is aligned to four bytes at most, so that a uop has no padding.
//! `machine` has the safety contract.
#![expect(unsafe_code, unsafe_op_in_unsafe_fn)]

use crate::machine::Machine;
use reprise_bytecode::Type;
use reprise_bytecode::meaning::Scalar;
use std::marker::PhantomData;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// A place that a uop reads a value from. A uop is generic over it, and so has a handler for each of the three.
pub trait Input: 'static {
    type Value: Scalar;

    unsafe fn read(&self, machine: &Machine) -> Self::Value;
}

/// A slot of the frame.
#[repr(transparent)]
pub struct Slot<T = u32> {
    /// In bytes from the start of the frame.
    offset: u32,
    value: PhantomData<T>,
}

impl<T: Scalar> Slot<T> {
    pub fn at(offset: u32) -> Slot<T> {
        Slot { offset, value: PhantomData }
    }

    #[inline(always)]
    pub unsafe fn address(&self, machine: &Machine) -> *mut u64 {
        machine.frame.byte_add(self.offset as usize).cast()
    }

    /// Puts a result in the slot, and in the accumulator for the next uop.
    #[inline(always)]
    pub unsafe fn write(&self, machine: &mut Machine, value: T) {
        let word = value.to_word();
        self.address(machine).write(word);
        if matches!(T::TYPE, Type::F64) {
            machine.float_acc = f64::from_bits(word);
        } else {
            machine.acc = word;
        }
    }
}

impl<T: Scalar> Input for Slot<T> {
    type Value = T;

    #[inline(always)]
    unsafe fn read(&self, machine: &Machine) -> T {
        self.address(machine).cast::<T>().read()
    }
}

/// The accumulator. It takes no room in the code.
#[repr(transparent)]
pub struct Acc<T = u32>(pub PhantomData<T>);

impl<T: Scalar> Input for Acc<T> {
    type Value = T;

    #[inline(always)]
    unsafe fn read(&self, machine: &Machine) -> T {
        let word = if matches!(T::TYPE, Type::F64) { machine.float_acc.to_bits() } else { machine.acc };
        T::from_word(word)
    }
}

/// An immediate: a constant in the code.
#[repr(C, packed(4))]
pub struct Imm<T = u32>(pub T);

impl<T: Scalar> Input for Imm<T> {
    type Value = T;

    #[inline(always)]
    unsafe fn read(&self, _: &Machine) -> T {
        self.0
    }
}

/// A counter of the method's profile. Only this thread writes it; it is atomic because compile threads read it.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Counter(pub *const AtomicU32);

impl Counter {
    /// The counter that lies `distance` further on.
    #[inline(always)]
    pub unsafe fn plus(self, distance: u32) -> Counter {
        Counter(self.0.add(distance as usize))
    }

    #[inline(always)]
    pub unsafe fn get(self) -> u32 {
        (*self.0).load(Relaxed)
    }

    #[inline(always)]
    pub unsafe fn set(self, value: u32) {
        (*self.0).store(value, Relaxed);
    }

    /// Returns the new count.
    #[inline(always)]
    pub unsafe fn increment(self) -> u32 {
        let count = self.get().wrapping_add(1);
        self.set(count);
        count
    }
}
