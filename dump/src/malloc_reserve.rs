//! Keeps the address space that `malloc` has only reserved out of core files.
//!
//! glibc reserves 64 MiB for each thread's heap. The kernel leaves the unused part out of a core, but gcore writes all
//! of it unless it is marked. The mark stays as the heap grows into that part, so it is taken off the tables that
//! the core reader needs, and at a crash off everything.
#![expect(unsafe_code)]

use reprise_abi::Span;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// The size of a thread's heap, and its alignment.
const HEAP_BYTES: u64 = 64 << 20;
/// So much of it stays in cores in any case.
const KEPT_BYTES: u64 = 1 << 20;

static ENABLED: AtomicBool = AtomicBool::new(false);
/// Each heap's reserve, with the address up to which it has been put back.
static EXCLUDED: boxcar::Vec<(Span, AtomicU64)> = boxcar::Vec::new();

/// Only for a process whose threads are all ours, since a heap may pass from one thread to another.
pub fn enable() {
    ENABLED.store(cfg!(target_env = "gnu"), Relaxed);
}

/// To be called by a new thread.
pub fn exclude() {
    /// In the word before a block.
    const IN_THREAD_HEAP: u64 = 4;
    /// Too large to come from the thread's cache, which may hold blocks of other heaps.
    const PROBE_BYTES: usize = 4096;
    if !ENABLED.load(Relaxed) || crate::is_crashing() {
        return;
    }
    // SAFETY: the block is freed once, and glibc keeps a word of flags just before it.
    let (block, flags) = unsafe {
        let block = std::hint::black_box(libc::malloc(PROBE_BYTES).cast::<u64>());
        let flags = if block.is_null() { 0 } else { block.sub(1).read_volatile() };
        libc::free(block.cast());
        (block as u64, flags)
    };
    let reserve = Span { start: block / HEAP_BYTES * HEAP_BYTES + KEPT_BYTES, len: HEAP_BYTES - KEPT_BYTES };
    if flags & IN_THREAD_HEAP != 0 && EXCLUDED.iter().all(|(_, (known, _))| known.start != reserve.start) {
        EXCLUDED.push((reserve, AtomicU64::new(0)));
        advise(reserve, libc::MADV_DONTDUMP);
    }
}

/// Makes sure that cores have these items.
pub(crate) fn include<T>(items: &[T]) {
    let Span { start, .. } = Span::of(items);
    let end = start + size_of_val(items) as u64;
    for (_, (reserve, included)) in EXCLUDED.iter().filter(|(_, (reserve, _))| reserve.contains(end.wrapping_sub(1))) {
        // All below it too, or the heap would fall apart into many mappings. And a little more, to be called seldom.
        let end = end.next_multiple_of(KEPT_BYTES);
        if included.load(Relaxed) < end {
            advise(Span { len: end - reserve.start, ..*reserve }, libc::MADV_DODUMP);
            included.fetch_max(end, Relaxed);
        }
    }
}

/// Safe in a signal handler.
pub(crate) fn include_all() {
    EXCLUDED.iter().for_each(|(_, &(reserve, _))| advise(reserve, libc::MADV_DODUMP));
}

fn advise(pages: Span, advice: i32) {
    // SAFETY: this advice changes nothing but core files.
    unsafe { libc::madvise(pages.start as *mut _, pages.len as usize, advice) };
}
