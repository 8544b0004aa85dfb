//! The helpers that work on many elements of an array at once. `natives` has their safety contract.
#![expect(unsafe_op_in_unsafe_fn)]

use super::instance::Instance;
use reprise_abi::heap::{FIRST_ELEMENT, Header, LENGTH, NULL};
use reprise_abi::{ArrayHelper, Ctx, Native, Trap};
use reprise_bytecode::{ClassId, V128};
use reprise_heap::Heap;
use std::ops::Range;

pub fn native_of(helper: ArrayHelper) -> Native {
    match helper {
        ArrayHelper::Fill => fill,
        ArrayHelper::Copy => copy,
        ArrayHelper::InitData => init_data,
        ArrayHelper::InitElem => init_elem,
        ArrayHelper::NewData => new_data,
        ArrayHelper::NewElem => new_elem,
    }
}

unsafe extern "C" fn fill(ctx: Ctx, array: u64, to: u64, count: u64, low: u64, high: u64) -> u64 {
    let value = V128::from_words([low, high]);
    or_trap(ctx, Instance::of(ctx).fill(array as u32, to as u32, count as u32, value))
}

unsafe extern "C" fn copy(ctx: Ctx, array: u64, to: u64, source: u64, from: u64, count: u64) -> u64 {
    or_trap(ctx, Instance::of(ctx).copy(array as u32, to as u32, source as u32, from as u32, count as u32))
}

unsafe extern "C" fn init_data(ctx: Ctx, array: u64, to: u64, from: u64, count: u64, segment: u64) -> u64 {
    or_trap(ctx, Instance::of(ctx).init_data(array as u32, to as u32, from as u32, count as u32, segment as u32))
}

unsafe extern "C" fn init_elem(ctx: Ctx, array: u64, to: u64, from: u64, count: u64, segment: u64) -> u64 {
    or_trap(ctx, Instance::of(ctx).init_elem(array as u32, to as u32, from as u32, count as u32, segment as u32))
}

unsafe extern "C" fn new_data(ctx: Ctx, from: u64, length: u64, class: u64, segment: u64, _: u64) -> u64 {
    or_trap(ctx, Instance::of(ctx).new_data(from as u32, length as u32, ClassId(class as u32), segment as u32))
}

unsafe extern "C" fn new_elem(ctx: Ctx, from: u64, length: u64, class: u64, segment: u64, _: u64) -> u64 {
    or_trap(ctx, Instance::of(ctx).new_elem(from as u32, length as u32, ClassId(class as u32), segment as u32))
}

unsafe fn or_trap(ctx: Ctx, outcome: Result<u32, Trap>) -> u64 {
    match outcome {
        Ok(array) => array.into(),
        Err(trap) => ctx.raise(trap),
    }
}

/// Each returns the array that it has written.
impl Instance {
    /// The element is in the low bytes of `value`.
    fn fill(&self, array: u32, to: u32, count: u32, value: V128) -> Result<u32, Trap> {
        self.write_elements(array, to, count, |heap, places| {
            let element_bytes = heap.layout_of(array).element_bytes as usize;
            let bytes = heap.memory.bytes_mut(places);
            let mut filled = usize::min(element_bytes, bytes.len());
            bytes[..filled].copy_from_slice(&value.0[..filled]);
            while filled < bytes.len() {
                let more = usize::min(filled, bytes.len() - filled);
                bytes.copy_within(..more, filled);
                filled += more;
            }
            Ok(())
        })
    }

    fn copy(&self, array: u32, to: u32, source: u32, from: u32, count: u32) -> Result<u32, Trap> {
        if source == NULL {
            return Err(Trap::NullArray);
        }
        self.write_elements(array, to, count, |heap, places| {
            let from = elements(heap, source, from, count)?;
            heap.memory.copy(from.start, places.start, places.len() as u32);
            Ok(())
        })
    }

    fn init_data(&self, array: u32, to: u32, from: u32, count: u32, segment: u32) -> Result<u32, Trap> {
        self.write_elements(array, to, count, |heap, places| {
            let bytes = self.data(segment, from, places.len() as u64)?;
            heap.memory.bytes_mut(places).copy_from_slice(bytes);
            Ok(())
        })
    }

    fn init_elem(&self, array: u32, to: u32, from: u32, count: u32, segment: u32) -> Result<u32, Trap> {
        self.write_elements(array, to, count, |heap, places| {
            let references = self.store.borrow().references(segment as usize, from, count)?;
            for (place, reference) in places.step_by(size_of::<u32>()).zip(references) {
                heap.memory.write(place, reference);
            }
            Ok(())
        })
    }

    /// A length that the segment does not have is its error, and not the heap's.
    unsafe fn new_data(&self, from: u32, length: u32, class: ClassId, segment: u32) -> Result<u32, Trap> {
        let declared = self.engine.program.declarations().class(class);
        self.data(segment, from, u64::from(length) * u64::from(declared.element().bytes()))?;
        let array = self.allocate(Header::of(declared, class.0), length)?;
        self.init_data(array, 0, from, length, segment)
    }

    unsafe fn new_elem(&self, from: u32, length: u32, class: ClassId, segment: u32) -> Result<u32, Trap> {
        let program = &self.engine.program;
        self.store.borrow().tables.elements(program, segment as usize, from, length)?;
        let array = self.allocate(Header::of(program.declarations().class(class), class.0), length)?;
        self.init_elem(array, 0, from, length, segment)
    }

    fn data(&self, segment: u32, from: u32, count: u64) -> Result<&[u8], Trap> {
        self.store.borrow().tables.data(&self.engine.program, segment as usize, from, count)
    }

    /// Checks that the array has those elements, lets `write` fill their places, and then does the barrier's work.
    fn write_elements(
        &self,
        array: u32,
        to: u32,
        count: u32,
        write: impl FnOnce(&mut Heap, Range<u32>) -> Result<(), Trap>,
    ) -> Result<u32, Trap> {
        if array == NULL {
            return Err(Trap::NullArray);
        }
        let mut objects = self.objects.borrow_mut();
        let heap = objects.heap();
        let places = elements(heap, array, to, count)?;
        write(heap, places.clone())?;
        if heap.layout_of(array).elements_are_references {
            heap.remember(places);
        }
        Ok(array)
    }
}

/// The places of some elements.
fn elements(heap: &Heap, array: u32, first: u32, count: u32) -> Result<Range<u32>, Trap> {
    if u64::from(first) + u64::from(count) > heap.memory.read(array + LENGTH).into() {
        return Err(Trap::ArrayOutOfBounds);
    }
    let element_bytes = heap.layout_of(array).element_bytes;
    let start = array + FIRST_ELEMENT + first * element_bytes;
    Ok(start..start + count * element_bytes)
}
