//! A global allocator that gives diagnostic threads memory of their own, since a crashed thread may hold malloc's
//! lock. It takes no lock itself, so a thread may be stopped or diverted anywhere in it.
#![expect(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

/// Address space only: pages come as they are used.
const RESERVED: usize = 16 << 30;
/// The smallest block. Free lists count in these.
const GRAIN: usize = 16;
const PAGE: usize = 4096;

/// Until the arena is mapped, an address that no allocation is near.
static BASE: AtomicUsize = AtomicUsize::new(1 << 63);
/// Offset zero ends a free list.
static USED: AtomicUsize = AtomicUsize::new(PAGE);
/// For each power of two, a stack of free blocks: the first one's offset, under a count of changes that keeps a
/// stale compare-and-swap from succeeding.
static FREE: [AtomicU64; usize::BITS as usize] = [const { AtomicU64::new(0) }; usize::BITS as usize];

thread_local! {
    static PRIVATE: Cell<bool> = const { Cell::new(false) };
}

/// The system's allocator, except on diagnostic threads. A program that does not make it its global allocator gets no
/// dump of a crash inside `malloc`.
pub struct Allocator;

/// Switches this thread to the arena, for good.
pub(crate) fn enter() {
    static MAPPED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    PRIVATE.set(*MAPPED.get_or_init(|| {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new mapping, which stays out of core files.
        unsafe {
            let base = libc::mmap(std::ptr::null_mut(), RESERVED, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
            if base != libc::MAP_FAILED {
                libc::madvise(base, RESERVED, libc::MADV_DONTDUMP);
                BASE.store(base as usize, Release);
            }
            base != libc::MAP_FAILED
        }
    }));
}

fn offset_of(block: *mut u8) -> Option<usize> {
    Some((block as usize).wrapping_sub(BASE.load(Relaxed))).filter(|&offset| offset < RESERVED)
}

fn class(layout: Layout) -> usize {
    layout.size().max(layout.align()).max(GRAIN).next_power_of_two().ilog2() as usize
}

/// The first word of a free block, which links it to the next.
fn link(grain: u32) -> &'static AtomicU32 {
    // SAFETY: free lists hold only aligned offsets into the arena, which is never unmapped.
    unsafe { AtomicU32::from_ptr((BASE.load(Relaxed) + grain as usize * GRAIN) as *mut u32) }
}

fn changed(head: u64, first: u32) -> u64 {
    (head >> 32).wrapping_add(1) << 32 | u64::from(first)
}

fn take(layout: Layout) -> *mut u8 {
    let size: usize = 1 << class(layout);
    let pop = |head: u64| (head as u32 != 0).then(|| changed(head, link(head as u32).load(Relaxed)));
    let reused = FREE[class(layout)].fetch_update(Acquire, Acquire, pop).map(|head| head as u32 as usize * GRAIN);
    let start = |used: usize| used.next_multiple_of(size.min(PAGE));
    let bump = |used: usize| start(used).checked_add(size).filter(|&end| end <= RESERVED && layout.align() <= PAGE);
    let offset = reused.or_else(|_| USED.fetch_update(Relaxed, Relaxed, bump).map(start));
    offset.map_or(std::ptr::null_mut(), |offset| (BASE.load(Relaxed) + offset) as *mut u8)
}

fn give_back(offset: usize, layout: Layout) {
    let grain = (offset / GRAIN) as u32;
    let _ = FREE[class(layout)].fetch_update(Release, Relaxed, |head| {
        if head as u32 == grain {
            // Freed twice. `malloc` would abort too, so the crash that is being re-run shows as itself.
            std::process::abort();
        }
        link(grain).store(head as u32, Relaxed);
        Some(changed(head, grain))
    });
}

// SAFETY: a block goes back to whichever of the two allocators its address belongs to.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is passed on, here and below.
        if PRIVATE.get() { take(layout) } else { unsafe { System.alloc(layout) } }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if !PRIVATE.get() {
            // SAFETY: as above.
            return unsafe { System.alloc_zeroed(layout) };
        }
        let block = take(layout);
        if !block.is_null() {
            // SAFETY: the block has this size.
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match offset_of(block) {
            Some(offset) => give_back(offset, layout),
            // Better a leak than a wait for malloc's lock.
            None if PRIVATE.get() => {}
            // SAFETY: as above.
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above. The two blocks are distinct, and each has at least the bytes that are copied.
        unsafe {
            if !PRIVATE.get() && offset_of(block).is_none() {
                return System.realloc(block, layout, size);
            }
            let resized = Layout::from_size_align_unchecked(size, layout.align());
            if offset_of(block).is_some() && class(resized) == class(layout) {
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
