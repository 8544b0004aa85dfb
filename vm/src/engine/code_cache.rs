//! Executable memory. Code needs no linking, so installing it is a copy.
//!
//! Bodies share pages, yet no page is ever writable and executable at once. Only the application thread runs them, so
//! that thread may simply make the last page writable for a moment. A compile thread cannot, since the program may be
//! running there. It *replaces* the page, in one step, by a copy that also has the new body:
//!
//! ```text
//!   the cache   | body 0 | body 1 ...|.. body 1 |           |            executable all the while
//!                                    ^ mremap
//!   a draft                          |.. body 1 | body 2 ...|.. body 2 |  written, and then made executable
//! ```
#![expect(unsafe_code)]

use crate::space::advise;
use crate::{arch, mappings};
use nix::sys::mman::{MRemapFlags, MapFlags, MmapAdvise, ProtFlags, mmap_anonymous, mprotect, mremap, munmap};
use reprise_abi::Span;
use std::ffi::c_void;
use std::io;
use std::num::NonZero;
use std::ptr::NonNull;

/// Each body starts on one.
const CACHE_LINE: u64 = 64;

/// Each draft stays a mapping of its own, and a process may have only so many. So the draft that fills a chunk of this
/// size replaces all of it.
const CHUNK: u64 = 256 << 10;

const LARGEST_BODY: u64 = 16 << 20;

/// The catalog sets room aside for each body that there may be. A cache of any size takes this many, and a large one
/// takes one for each [`USUAL_BODY`].
const MANY_BODIES: u64 = 1 << 16;
const USUAL_BODY: u64 = 4 << 10;

const EXECUTABLE: ProtFlags = ProtFlags::PROT_READ.union(ProtFlags::PROT_EXEC);
const WRITABLE: ProtFlags = ProtFlags::PROT_READ.union(ProtFlags::PROT_WRITE);

/// The program cannot go on after that.
const LOST_CODE: &str = "the code cache has lost code that is in use";

/// What the application thread does while code is added.
#[derive(Clone, Copy, PartialEq)]
pub enum ProgramIs {
    Running,
    /// It is the one that adds the code.
    Paused,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the code cache is full")]
    Full,
    #[error("its {0} bytes of code are more than one body may have")]
    TooLarge(u64),
    #[error("the code cache cannot grow: {0}")]
    System(#[from] io::Error),
}

/// All its numbers are offsets in its pages.
pub struct CodeCache {
    pages: Pages,
    /// Where the code ends, and how far it may go.
    end: u64,
    limit: u64,
    /// No draft begins below this.
    settled: u64,
    room_for_bodies: usize,
}

fn page_size() -> u64 {
    region::page::size() as u64
}

impl CodeCache {
    pub fn new(bytes: u64) -> io::Result<CodeCache> {
        // It is executable from the start, since perf does not notice a mapping that moves.
        let pages = Pages::new(bytes.next_multiple_of(page_size()), EXECUTABLE, MapFlags::empty())?;
        advise(pages.span, MmapAdvise::MADV_DONTDUMP);
        let room_for_bodies = u64::max(bytes / USUAL_BODY, MANY_BODIES).min(bytes / CACHE_LINE) as usize;
        let cache = CodeCache { pages, end: 0, limit: bytes, settled: 0, room_for_bodies };
        cache.put_chunk_in_cores(0);
        Ok(cache)
    }

    /// How many of the kernel's mappings it may come to have, beside one for each full chunk.
    pub fn mappings() -> usize {
        (CHUNK / page_size()) as usize + 2
    }

    /// How many more it takes at most.
    pub fn room_for_bodies(&self) -> usize {
        self.room_for_bodies
    }

    /// Copies `code` to an address above all the code before it. Another thread may run it only after
    /// [`arch::show_new_code_to_all_threads`].
    pub fn add_body(&mut self, code: &[u8], program: ProgramIs) -> Result<Span, Error> {
        if code.len() as u64 > LARGEST_BODY {
            return Err(Error::TooLarge(code.len() as u64));
        }
        let room = self.room_for_bodies.checked_sub(1).ok_or(Error::Full)?;
        let placed = self.add(code, program)?;
        self.room_for_bodies = room;
        Ok(placed)
    }

    /// Likewise for code that is no body.
    pub fn add(&mut self, code: &[u8], program: ProgramIs) -> Result<Span, Error> {
        let start = self.end.next_multiple_of(CACHE_LINE);
        let end = start + code.len() as u64;
        if end > self.limit {
            return Err(Error::Full);
        }
        let fills_a_chunk = end / CHUNK > self.end / CHUNK;
        if fills_a_chunk {
            mappings::claim(1).map_err(io::Error::other)?;
            self.replace_pages(u64::max(self.end / CHUNK * CHUNK, self.settled), start, code)?;
            self.put_chunk_in_cores(end);
        } else if program == ProgramIs::Running {
            self.replace_pages(self.end / page_size() * page_size(), start, code)?;
        } else {
            self.write_in_place(start, code)?;
        }
        self.end = end;
        Ok(self.span(start, end))
    }

    /// Adds a body whose first instruction faults, though its bytes are as they should be. It gets pages of its own.
    pub fn add_forbidden(&mut self, code: &[u8], program: ProgramIs) -> Result<Span, Error> {
        self.end_page();
        let placed = self.add_body(code, program)?;
        self.end_page();
        // SAFETY: no other body has these pages, and the crash is what was asked for.
        unsafe { protect(placed, ProtFlags::PROT_READ)? };
        Ok(placed)
    }

    fn write_in_place(&self, start: u64, code: &[u8]) -> io::Result<()> {
        let end = start + code.len() as u64;
        let pages = self.span(start / page_size() * page_size(), end);
        let placed = self.span(start, end);
        // SAFETY: no thread runs the pages meanwhile, and nothing refers to the new bytes yet.
        unsafe {
            protect(pages, WRITABLE)?;
            (placed.start as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len());
            arch::flush_new_code(placed);
            let restored = protect(pages, EXECUTABLE);
            assert!(restored.is_ok() || self.end == 0, "{LOST_CODE}: {restored:?}");
            restored
        }
    }

    /// Those from `first` on.
    fn replace_pages(&self, first: u64, start: u64, code: &[u8]) -> io::Result<()> {
        let kept = self.span(first, self.end);
        let end = (start + code.len() as u64).next_multiple_of(page_size());
        let draft = Pages::new(end - first, WRITABLE, MapFlags::MAP_POPULATE)?;
        // SAFETY: the draft is large enough for both parts, and nothing else knows of it. The cache's code is readable.
        unsafe {
            let to = draft.span.start as *mut u8;
            to.copy_from_nonoverlapping(kept.start as *const u8, kept.len as usize);
            to.add((start - first) as usize).copy_from_nonoverlapping(code.as_ptr(), code.len());
        }
        // SAFETY: the pages there are the cache's, and all the code in them is in the draft too.
        unsafe { draft.take_the_place_of(kept.start) }
    }

    /// From `offset` to the chunk's end. What lies beyond is empty, and is left out.
    fn put_chunk_in_cores(&self, offset: u64) {
        let end = u64::min((offset / CHUNK + 1) * CHUNK, self.pages.span.len);
        advise(self.span(offset, end), MmapAdvise::MADV_DODUMP);
    }

    /// The addresses between two offsets.
    fn span(&self, start: u64, end: u64) -> Span {
        Span { start: self.pages.span.start + start, len: end - start }
    }

    /// The pages so far get no more code, and are never replaced.
    fn end_page(&mut self) {
        self.end = self.end.next_multiple_of(page_size());
        self.settled = self.end;
        self.put_chunk_in_cores(self.end);
    }
}

/// A mapping of our own.
struct Pages {
    span: Span,
}

impl Pages {
    fn new(bytes: u64, protection: ProtFlags, flags: MapFlags) -> io::Result<Pages> {
        let length = NonZero::new(bytes as usize).expect("there is always some code");
        // SAFETY: without `MAP_FIXED`, a new mapping takes the place of no other.
        let start = unsafe { mmap_anonymous(None, length, protection, flags | MapFlags::MAP_PRIVATE) }?;
        Ok(Pages { span: Span { start: start.as_ptr() as u64, len: bytes } })
    }

    /// Makes them executable, and moves them there. A thread that runs there meanwhile finds the old pages or these.
    ///
    /// # Safety
    /// The pages there are ours, and these are the same wherever those are in use.
    unsafe fn take_the_place_of(self, address: u64) -> io::Result<()> {
        let len = self.span.len as usize;
        let flags = MRemapFlags::MREMAP_MAYMOVE | MRemapFlags::MREMAP_FIXED;
        arch::flush_new_code(self.span);
        // SAFETY: by this function's contract.
        unsafe {
            protect(self.span, EXECUTABLE)?;
            if let Err(refusal) = mremap(pointer(self.span.start), len, len, flags, Some(pointer(address))) {
                // A kernel that runs out of memory halfway has unmapped the old pages already.
                protect(Span { start: address, ..self.span }, EXECUTABLE).expect(LOST_CODE);
                return Err(refusal.into());
            }
        }
        // Their old address may be somebody else's by now.
        std::mem::forget(self);
        Ok(())
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the runtime keeps the code cache for as long as it can run code, and nothing refers to a draft.
        let _ = unsafe { munmap(pointer(self.span.start), self.span.len as usize) };
    }
}

/// # Safety
/// The pages are ours, and nothing uses them in a way that this forbids. The span starts at the first of them.
unsafe fn protect(pages: Span, protection: ProtFlags) -> io::Result<()> {
    // SAFETY: by this function's contract.
    Ok(unsafe { mprotect(pointer(pages.start), pages.len as usize, protection) }?)
}

fn pointer(address: u64) -> NonNull<c_void> {
    NonNull::new(address as *mut c_void).expect("no mapping is at zero")
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::Relaxed;

    fn bytes_of(span: Span) -> &'static [u8] {
        // SAFETY: each test keeps its cache for longer.
        unsafe { std::slice::from_raw_parts(span.start as *const u8, span.len as usize) }
    }

    fn mappings_in(span: Span) -> usize {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let starts = maps.lines().map(|line| u64::from_str_radix(line.split('-').next().unwrap(), 16).unwrap());
        starts.filter(|&start| span.contains(start)).count()
    }

    #[test]
    fn bodies_share_pages_in_few_mappings_until_the_cache_is_full() {
        let bytes = 8 * CHUNK;
        let mut cache = CodeCache::new(bytes).unwrap();
        let body = |number: u64| vec![number as u8; 1000];
        let mut placed = Vec::new();
        for number in 0..bytes / 1024 {
            let program = if number % 3 == 0 { ProgramIs::Running } else { ProgramIs::Paused };
            placed.push(cache.add_body(&body(number), program).unwrap());
            if number % 63 == 0 {
                assert!(mappings_in(cache.pages.span) <= CodeCache::mappings() + 8);
            }
        }
        assert!(matches!(cache.add_body(&[0], ProgramIs::Paused), Err(Error::Full)));
        for (number, &span) in (0..).zip(&placed) {
            assert_eq!(span.start, placed[0].start + 1024 * number);
            assert_eq!(bytes_of(span), body(number));
        }
    }

    #[test]
    fn another_thread_never_misses_a_page_that_is_being_replaced() {
        let mut cache = CodeCache::new(1 << 20).unwrap();
        let first = cache.add_body(&[7; 64], ProgramIs::Paused).unwrap();
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    assert_eq!(std::hint::black_box(bytes_of(first)), [7; 64]);
                }
            });
            for _ in 0..CHUNK / CACHE_LINE {
                cache.add_body(&[1], ProgramIs::Running).unwrap();
            }
            is_done.store(true, Relaxed);
        });
    }
}
