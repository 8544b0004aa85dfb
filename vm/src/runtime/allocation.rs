//! The way from the runtime into the heap, which may collect.
#![expect(unsafe_op_in_unsafe_fn)]

use super::bad_reference;
use super::instance::Instance;
use super::objects::Objects;
use super::roots::Stopped;
use reprise_abi::heap::Header;
use reprise_abi::{Ctx, Trap};
use reprise_heap::{Failure, Heap, NEVER_USED};
use std::io;

/// Guest code has found no room in the nursery. `natives` has the safety contract.
pub unsafe extern "C" fn allocate(ctx: Ctx, header: u64, length: u64, _: u64, _: u64, _: u64) -> u64 {
    match Instance::of(ctx).allocate(Header(header as u32), length as u32) {
        Ok(object) => object.into(),
        Err(trap) => ctx.raise(trap),
    }
}

/// Likewise, for several objects that guest code then makes by itself.
pub unsafe extern "C" fn reserve(ctx: Ctx, bytes: u64, objects: u64, _: u64, _: u64, _: u64) -> u64 {
    match Instance::of(ctx).with_heap(objects as u32, |heap, stopped| heap.reserve(bytes as u32, stopped)) {
        Ok(()) => 0,
        Err(trap) => ctx.raise(trap),
    }
}

impl Instance {
    /// Guest code learns of the heap, if it is new.
    pub fn make_heap(&self) -> io::Result<()> {
        let mut objects = self.objects.borrow_mut();
        if objects.heap.is_none() {
            let tuning = &self.engine.config.tuning;
            let heap = objects.make_heap(self.engine.program.declarations(), tuning)?;
            let view = heap.lend();
            let evidence = &self.engine.catalog.evidence;
            evidence.describe_heap(view.base, tuning.verify_heap, NEVER_USED, heap.most_fixed_bytes());
            // SAFETY: only this thread uses the field.
            unsafe { (*self.ctx.context()).heap = view };
        }
        Ok(())
    }

    /// An object that is zero, but for its header and any length. No reference that is not a root is any good after this.
    ///
    /// # Safety
    /// As for [`Stopped::new`].
    pub unsafe fn allocate(&self, header: Header, length: u32) -> Result<u32, Trap> {
        self.with_heap(1, |heap, stopped| heap.allocate(header, length, stopped))
    }

    /// For `work` that makes room for so many objects, and may collect.
    unsafe fn with_heap<T>(
        &self,
        objects: u32,
        work: impl FnOnce(&mut Heap, &mut Stopped) -> Result<T, Failure>,
    ) -> Result<T, Trap> {
        self.make_heap().map_err(|_| Trap::OutOfMemory)?;
        let mut store = self.store.borrow_mut();
        let Objects { heap: Some(heap), roots, .. } = &mut *self.objects.borrow_mut() else {
            unreachable!("it was just made")
        };
        let view = &raw mut (*self.ctx.context()).heap;
        heap.take_back(*view);
        if !self.engine.config.tuning.trust_barrier {
            heap.remember_all();
        }
        let mut stopped = Stopped::new(&self.engine, roots, &mut store.tables);
        let allocated = work(heap, &mut stopped);
        *view = heap.lend();
        if allocated.is_ok() && self.engine.config.tuning.count_allocations {
            self.engine.stats.allocated_objects.add(objects.into());
        }
        match allocated {
            Ok(object) => Ok(object),
            Err(Failure::OutOfMemory) => {
                // A collection that found no room to copy to has never ended.
                stopped.set_collecting(false);
                Err(Trap::OutOfMemory)
            }
            Err(Failure::BadReference(bad)) => {
                bad_reference::abort(&self.engine, &stopped.roots.poisons, bad, stopped.bad_root)
            }
        }
    }

    /// Brings `--stats` up to date with what guest code has allocated by itself.
    pub fn count_allocation(&self) {
        let Objects { heap: Some(heap), counted_bytes, .. } = &mut *self.objects.borrow_mut() else { return };
        // SAFETY: only this thread uses the field.
        heap.take_back(unsafe { (*self.ctx.context()).heap });
        self.engine.stats.allocated_bytes.add(heap.allocated_bytes() - *counted_bytes);
        *counted_bytes = heap.allocated_bytes();
    }
}
