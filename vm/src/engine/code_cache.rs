//! Executable memory, from cranelift-jit's memory provider. Code needs no linking, so installing it is a copy.
//!
//! No page is ever writable and executable at once. Another thread may be running the pages that are there, so each
//! body starts on a new one, and the provider then makes it executable and sees to the CPU's instruction cache.
//!
//! ```text
//!   arena | first page | body 0 ..... | .. body 1 ... | ...... body 2 | writable | inaccessible, and left out of cores |
//!                                       ^ where body 0 ended in its page
//! ```
#![expect(unsafe_code)]

use crate::space::advise;
use cranelift_jit::{ArenaMemoryProvider, BranchProtection, JITMemoryKind, JITMemoryProvider};
use nix::sys::mman::MmapAdvise;
use region::Protection;
use reprise_abi::Span;
use std::io;

const CACHE_LINE: u64 = 64;

/// Each change of a mapping is slow, so pages are made writable many at a time.
const OPENED_AHEAD: u64 = 128 << 10;

/// The provider looks through all that it has handed out each time that it is asked for more. Several arenas of
/// this size keep that time short however many bodies there are.
const LARGEST_ARENA: u64 = 32 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the code cache is full")]
    Full,
    #[error("its {0} bytes of code are more than one body may have")]
    TooLarge(u64),
    #[error("the code cache cannot grow: {0}")]
    System(#[from] io::Error),
}

pub struct CodeCache {
    /// In order of address.
    arenas: Vec<Arena>,
    /// The one that is being filled.
    current: usize,
    /// Where in its page the last body ended. Starting the next one there spreads bodies over the CPU's cache sets.
    colour: u64,
    pages: usize,
}

fn page_size() -> u64 {
    region::page::size() as u64
}

impl CodeCache {
    pub fn new(bytes: u64) -> io::Result<CodeCache> {
        let count = bytes.div_ceil(LARGEST_ARENA);
        let pages_each = bytes.div_ceil(count).div_ceil(page_size());
        let mut arenas = Vec::new();
        for _ in 0..count {
            arenas.push(Arena::new(pages_each * page_size())?);
        }
        arenas.sort_by_key(|arena| arena.free.start);
        Ok(CodeCache { arenas, current: 0, colour: 0, pages: (count * pages_each) as usize })
    }

    /// How many of the kernel's mappings one of this size may come to have.
    pub fn mappings(bytes: u64) -> usize {
        const IN_EACH_ARENA: usize = 5;
        bytes.div_ceil(LARGEST_ARENA) as usize * IN_EACH_ARENA
    }

    pub fn most_bodies(&self) -> usize {
        self.pages
    }

    /// Copies `code` to an address above all the code before it.
    pub fn add(&mut self, code: &[u8]) -> Result<Span, Error> {
        let len = code.len() as u64;
        if len > LARGEST_ARENA / 2 {
            return Err(Error::TooLarge(len));
        }
        let page_bytes = len.next_multiple_of(page_size());
        let with_room = (self.current..self.arenas.len()).find(|&index| self.arenas[index].free.len >= page_bytes);
        self.current = with_room.ok_or(Error::Full)?;
        let arena = &mut self.arenas[self.current];

        let offset = if self.colour + len <= page_bytes { self.colour } else { 0 };
        let placed = Span { start: arena.allocate(page_bytes)? + offset, len };
        // SAFETY: the pages are writable, and nothing refers to them yet.
        unsafe { (placed.start as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        arena.make_executable()?;
        self.colour = placed.end().next_multiple_of(CACHE_LINE) % page_size();
        Ok(placed)
    }
}

/// The provider panics if the kernel refuses a change of protection, as it may for a limit or a security policy. That
/// would end a correct program, so each kind of change is tried here first, where a refusal is an error.
struct Arena {
    provider: ArenaMemoryProvider,
    /// The pages that the provider has yet to hand out. It does so in order.
    free: Span,
    /// Those up to here are writable already.
    open_end: u64,
}

impl Arena {
    fn new(bytes: u64) -> io::Result<Arena> {
        let provider = ArenaMemoryProvider::new_with_size((page_size() + bytes) as usize).map_err(io::Error::other)?;
        let mut arena = Arena { provider, free: Span::default(), open_end: 0 };
        // The provider tells where its memory is only by handing some out.
        let start = arena.provider.allocate(1, page_size(), JITMemoryKind::Executable)? as u64;
        let first_page = Span { start, len: page_size() };
        protect(first_page, Protection::READ_EXECUTE)?;
        arena.make_executable()?;
        arena.free = Span { start: first_page.end(), len: bytes };
        arena.open_end = arena.free.start;
        advise(arena.free, MmapAdvise::MADV_DONTDUMP);
        Ok(arena)
    }

    /// Returns the address of so many bytes of whole pages, which are writable.
    fn allocate(&mut self, bytes: u64) -> io::Result<u64> {
        let pages = Span { start: self.free.start, len: bytes };
        if pages.end() > self.open_end {
            let end = u64::min(pages.end() + OPENED_AHEAD, self.free.end());
            let opened = Span { start: self.open_end, len: end - self.open_end };
            advise(opened, MmapAdvise::MADV_DODUMP);
            protect(opened, Protection::READ_WRITE)?;
            self.open_end = end;
        }
        let start = self.provider.allocate(bytes as usize, page_size(), JITMemoryKind::Executable)? as u64;
        assert_eq!(start, pages.start, "the provider hands out its pages in order");
        self.free = Span { start: pages.end(), len: self.free.len - bytes };
        Ok(start)
    }

    fn make_executable(&mut self) -> io::Result<()> {
        JITMemoryProvider::finalize(&mut self.provider, BranchProtection::None).map_err(io::Error::other)
    }
}

fn protect(pages: Span, protection: Protection) -> io::Result<()> {
    // SAFETY: the pages are an arena's, and hold no code yet.
    unsafe { region::protect(pages.start as *const u8, pages.len as usize, protection) }.map_err(io::Error::other)
}

impl Drop for Arena {
    /// The provider would leak its memory.
    fn drop(&mut self) {
        // SAFETY: the runtime keeps the code cache for as long as it can run code.
        unsafe { JITMemoryProvider::free_memory(&mut self.provider) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bodies_ascend_through_every_arena_until_the_cache_is_full() {
        let mut cache = CodeCache::new(3 * LARGEST_ARENA).unwrap();
        let code = vec![0xc3; LARGEST_ARENA as usize / 4];
        let placed: Vec<Span> = (0..12).map(|_| cache.add(&code).unwrap()).collect();
        assert!(placed.is_sorted_by(|low, high| low.end() <= high.start));
        assert!(matches!(cache.add(&[0xc3]), Err(Error::Full)));
    }

    #[test]
    fn small_bodies_start_in_different_cache_sets() {
        let mut cache = CodeCache::new(1 << 20).unwrap();
        let offsets = [100, 100, 4000].map(|len| cache.add(&vec![0xc3; len]).unwrap().start % page_size());
        assert_eq!(offsets, [0, 128, 0]);
    }
}
