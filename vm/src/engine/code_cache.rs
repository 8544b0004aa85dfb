//! Executable memory. Code needs no linking, so installing it is a copy and a change of protection.
//!
//! No page is ever writable and executable at once. Another thread may be running the pages that are there, so each
//! body starts on a new one.
#![expect(unsafe_code)]

use crate::space::Reservation;
use nix::sys::mman::MmapAdvise;
use region::Protection;
use reprise_abi::Span;

const CACHE_LINE: u64 = 64;

pub struct CodeCache {
    reservation: Reservation,
    used: u64,
    /// Where in its page the last body ended. Starting the next one there spreads bodies over the CPU's cache sets.
    colour: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the code cache is full")]
    Full,
    #[error("the code cache cannot grow: {0}")]
    System(#[from] region::Error),
}

impl CodeCache {
    pub fn new(bytes: u64) -> region::Result<CodeCache> {
        Ok(CodeCache { reservation: Reservation::new(bytes)?, used: 0, colour: 0 })
    }

    pub fn most_bodies(&self) -> usize {
        self.reservation.span.len as usize / region::page::size()
    }

    /// Copies `code` to an address above all the code before it.
    pub fn add(&mut self, code: &[u8]) -> Result<Span, Error> {
        let (page, len) = (region::page::size() as u64, code.len() as u64);
        let pages = Span { start: self.reservation.span.start + self.used, len: len.next_multiple_of(page) };
        if pages.end() > self.reservation.span.end() {
            return Err(Error::Full);
        }
        let colour = if self.colour + len <= pages.len { self.colour } else { 0 };
        let placed = Span { start: pages.start + colour, len };
        self.reservation.advise(pages, MmapAdvise::MADV_DODUMP);
        self.reservation.protect(pages, Protection::READ_WRITE)?;
        // SAFETY: the pages are writable now, and nothing refers to them yet.
        unsafe { (placed.start as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        self.reservation.protect(pages, Protection::READ_EXECUTE)?;
        (self.used, self.colour) = (self.used + pages.len, placed.end().next_multiple_of(CACHE_LINE) % page);
        Ok(placed)
    }
}
