//! A global allocator that gives diagnostic threads memory of their own, since a crashed thread may hold malloc's
//! lock. It takes no lock itself, so a thread may be stopped or diverted anywhere in it.
//!
//! A block's size is a power of two, and it is known by an offset. Offsets lie in segments, each twice as large as the
//! one before. A segment is mapped when it is first needed, so the arena takes little address space until a dump does:
//!
//! ```text
//!   offset   4 MiB      8 MiB                 16 MiB                                     32 MiB
//!            | segment 0 | segment 1           | segment 2                                | ...
//!                                   ^ used
//! ```
#![expect(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};

/// The size of the first segment, and its offset.
const FIRST_SEGMENT: usize = 4 << 20;
const SEGMENTS: usize = 13;
/// The smallest block. Free lists count in these, so that an offset fits 32 bits.
const GRAIN: usize = 16;
/// The largest alignment that a new mapping is sure to have.
const PAGE: usize = reprise_abi::arch::SMALLEST_PAGE;

struct Arena {
    /// Null until mapped, and never unmapped.
    segments: [AtomicPtr<u8>; SEGMENTS],
    /// The first offset that no block has had.
    used: AtomicUsize,
    /// For each power of two, the [`Head`] of a stack of free blocks. Each block begins with the grain of the next.
    free: [AtomicU64; usize::BITS as usize],
}

static ARENA: Arena = Arena {
    segments: [const { AtomicPtr::new(null_mut()) }; _],
    used: AtomicUsize::new(FIRST_SEGMENT),
    free: [const { AtomicU64::new(0) }; _],
};

thread_local! {
    static USES_ARENA: Cell<bool> = const { Cell::new(false) };
}

/// Switches this thread to the arena, for good.
pub fn enter() {
    // A small dump then needs no more address space, which may have run out by the time of a crash.
    ARENA.map(0);
    USES_ARENA.set(true);
}

/// Whether a block has ever come from the arena. None does unless [`Allocator`] is the program's global allocator.
pub fn is_in_use() -> bool {
    ARENA.used.load(Relaxed) != FIRST_SEGMENT
}

/// The top of a stack of free blocks.
#[derive(Clone, Copy)]
struct Head {
    /// The first block's offset in grains, or zero if there is none.
    grain: u32,
    /// It keeps a stale compare-and-swap from succeeding.
    changes: u32,
}

impl Head {
    fn unpack(word: u64) -> Head {
        Head { grain: word as u32, changes: (word >> 32) as u32 }
    }

    /// The word that replaces this head with the block at `grain`.
    fn replaced_by(self, grain: u32) -> u64 {
        (u64::from(self.changes.wrapping_add(1)) << 32) | u64::from(grain)
    }
}

/// The size of a segment, which is also the offset where it begins.
fn segment_size(segment: usize) -> usize {
    FIRST_SEGMENT << segment
}

fn segment_of(offset: usize) -> usize {
    (offset / FIRST_SEGMENT).ilog2() as usize
}

fn block_size(layout: Layout) -> usize {
    layout.size().max(layout.align()).max(GRAIN).next_power_of_two()
}

impl Arena {
    /// Returns whether the segment is there.
    fn map(&self, segment: usize) -> bool {
        if !self.segments[segment].load(Acquire).is_null() {
            return true;
        }
        let size = segment_size(segment);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the mapping is new, and is unmapped only if another thread has mapped the segment first.
        unsafe {
            let start = libc::mmap(null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
            if start == libc::MAP_FAILED {
                return false;
            }
            libc::madvise(start, size, libc::MADV_DONTDUMP);
            if self.segments[segment].compare_exchange(null_mut(), start.cast(), AcqRel, Acquire).is_err() {
                libc::munmap(start, size);
            }
        }
        true
    }

    fn address_of(&self, offset: usize) -> *mut u8 {
        let segment = segment_of(offset);
        self.segments[segment].load(Acquire).wrapping_add(offset - segment_size(segment))
    }

    /// `None` for a block of the system's allocator.
    #[inline]
    fn offset_of(&self, block: *mut u8) -> Option<usize> {
        if !is_in_use() {
            return None;
        }
        for (segment, start) in self.segments.iter().enumerate() {
            let start = start.load(Relaxed);
            let within = block.addr().wrapping_sub(start.addr());
            if !start.is_null() && within < segment_size(segment) {
                return Some(segment_size(segment) + within);
            }
        }
        None
    }

    fn link(&self, grain: u32) -> &AtomicU32 {
        // SAFETY: free lists hold only the offsets of blocks, which are aligned and stay mapped.
        unsafe { AtomicU32::from_ptr(self.address_of(grain as usize * GRAIN).cast()) }
    }

    fn take(&self, layout: Layout) -> *mut u8 {
        if layout.align() > PAGE {
            return null_mut();
        }
        let size = block_size(layout);
        match self.take_free(size).or_else(|| self.take_new(size)) {
            Some(offset) => self.address_of(offset),
            None => null_mut(),
        }
    }

    fn take_free(&self, size: usize) -> Option<usize> {
        let popped = self.free[size.ilog2() as usize].fetch_update(Acquire, Acquire, |word| {
            let head = Head::unpack(word);
            if head.grain == 0 { None } else { Some(head.replaced_by(self.link(head.grain).load(Relaxed))) }
        });
        Some(Head::unpack(popped.ok()?).grain as usize * GRAIN)
    }

    fn take_new(&self, size: usize) -> Option<usize> {
        loop {
            let used = self.used.load(Relaxed);
            let start = self.room_for(size, used)?;
            if self.used.compare_exchange(used, start + size, Relaxed, Relaxed).is_ok() {
                return Some(start);
            }
        }
    }

    /// The first offset from `used` on at which a block lies within one segment. That segment is then mapped.
    fn room_for(&self, size: usize, used: usize) -> Option<usize> {
        let aligned = used.next_multiple_of(size.min(PAGE));
        for segment in segment_of(aligned)..SEGMENTS {
            let start = aligned.max(segment_size(segment));
            let end = segment_size(segment + 1);
            if size <= end - start {
                return if self.map(segment) { Some(start) } else { None };
            }
        }
        None
    }

    fn give_back(&self, offset: usize, layout: Layout) {
        let grain = (offset / GRAIN) as u32;
        let _ = self.free[block_size(layout).ilog2() as usize].fetch_update(Release, Relaxed, |word| {
            let head = Head::unpack(word);
            if head.grain == grain {
                // Freed twice. `malloc` would abort too, so the crash that is being re-run shows as itself.
                std::process::abort();
            }
            self.link(grain).store(head.grain, Relaxed);
            Some(head.replaced_by(grain))
        });
    }
}

/// The system's allocator, except on diagnostic threads. A program that does not make it its global allocator gets no
/// dump of a crash inside `malloc`.
pub struct Allocator;

// SAFETY: a block goes back to whichever of the two allocators its address belongs to.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if USES_ARENA.get() {
            return ARENA.take(layout);
        }
        // SAFETY: the caller's contract is passed on, here and below.
        unsafe { System.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if !USES_ARENA.get() {
            // SAFETY: as above.
            return unsafe { System.alloc_zeroed(layout) };
        }
        let block = ARENA.take(layout);
        if !block.is_null() {
            // SAFETY: the block has this size.
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match ARENA.offset_of(block) {
            Some(offset) => ARENA.give_back(offset, layout),
            // Better a leak than a wait for malloc's lock.
            None if USES_ARENA.get() => {}
            // SAFETY: as above.
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let is_in_arena = ARENA.offset_of(block).is_some();
        // SAFETY: as above. The two blocks are distinct, and each has at least the bytes that are copied.
        unsafe {
            if !is_in_arena && !USES_ARENA.get() {
                return System.realloc(block, layout, size);
            }
            let resized = Layout::from_size_align_unchecked(size, layout.align());
            if is_in_arena && block_size(resized) == block_size(layout) {
                return block;
            }
            let moved = self.alloc(resized);
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_of_any_size_lie_apart_and_are_used_again() {
        let sizes = [1, 24, 5000, 3 << 20, 3 << 20, 40 << 20, 100];
        let layouts = sizes.map(|size| Layout::from_size_align(size, 8).unwrap());
        let blocks = layouts.map(|layout| ARENA.take(layout));
        for (index, block) in blocks.into_iter().enumerate() {
            let last = block.wrapping_add(sizes[index] - 1);
            assert_eq!(ARENA.offset_of(last), Some(ARENA.offset_of(block).unwrap() + sizes[index] - 1));
            assert_eq!(blocks.iter().filter(|other| (block..=last).contains(other)).count(), 1);
        }
        ARENA.give_back(ARENA.offset_of(blocks[3]).unwrap(), layouts[3]);
        assert_eq!(ARENA.take(layouts[3]), blocks[3]);
        assert!(ARENA.take(Layout::from_size_align(1 << 40, 8).unwrap()).is_null());
        assert_eq!(ARENA.offset_of(vec![0; 8].as_mut_ptr()), None);
    }
}
