//! The memory of another process: first as it is being copied, page by page, and then as the copy.

use crate::parts::read_in_parts;
use reprise_abi::Span;
use reprise_stack::walk::{Layout, Memory};
use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

/// So much can be read or not as a whole.
const PAGE: usize = reprise_abi::arch::SMALLEST_PAGE;
/// A gigabyte, however damaged the process's tables are.
const MOST_PAGES: usize = (1 << 30) / PAGE;
/// Likewise, the time for each stage of the copying.
const MOST_TIME: Duration = Duration::from_secs(2);

/// What was copied. Nothing else is there.
pub struct CopiedMemory {
    /// By address.
    pages: HashMap<u64, Box<[u8; PAGE]>>,
    layout: Layout,
}

/// Keeps each page as it was when it was first read.
pub struct Copier {
    source: File,
    copied: RefCell<CopiedMemory>,
    deadline: Instant,
}

fn page_of(address: u64) -> u64 {
    address - address % PAGE as u64
}

impl CopiedMemory {
    /// Reads up to the end of one page. Returns how much that was.
    fn read_some(&self, address: u64, into: &mut [u8]) -> Option<usize> {
        let rest_of_page = &self.pages.get(&page_of(address))?[address as usize % PAGE..];
        let len = into.len().min(rest_of_page.len());
        into[..len].copy_from_slice(&rest_of_page[..len]);
        Some(len)
    }
}

impl Memory for CopiedMemory {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn read_bytes(&self, address: u64, into: &mut [u8]) -> bool {
        read_in_parts(address, into, |address, rest| self.read_some(address, rest))
    }
}

impl Copier {
    pub fn open(pid: u32) -> io::Result<Copier> {
        Ok(Copier {
            source: File::open(format!("/proc/{pid}/mem"))?,
            copied: RefCell::new(CopiedMemory { pages: HashMap::new(), layout: Layout::Current }),
            deadline: Instant::now() + MOST_TIME,
        })
    }

    /// Forgets all that it has read.
    pub fn start_again(&mut self, layout: Layout) {
        *self.copied.get_mut() = CopiedMemory { pages: HashMap::new(), layout };
        self.allow_more_time();
    }

    pub fn allow_more_time(&mut self) {
        self.deadline = Instant::now() + MOST_TIME;
    }

    /// If so, nothing more is copied.
    pub fn is_at_its_limit(&self) -> bool {
        Instant::now() > self.deadline || self.copied.borrow().pages.len() >= MOST_PAGES
    }

    /// Copies a list of `T`, as far as it can be read.
    pub fn keep<T>(&self, list: Span) {
        let end = list.start.saturating_add(list.len.saturating_mul(size_of::<T>() as u64));
        let mut address = list.start;
        while address < end && !self.is_at_its_limit() && self.copy_page(page_of(address)).is_some() {
            address = page_of(address) + PAGE as u64;
        }
    }

    /// Asks the process, and not the copy.
    pub fn is_still_there(&self, address: u64) -> bool {
        self.source.read_exact_at(&mut [0], address).is_ok()
    }

    pub fn finish(self) -> CopiedMemory {
        self.copied.into_inner()
    }

    fn copy_page(&self, address: u64) -> Option<()> {
        if self.copied.borrow().pages.contains_key(&address) {
            return Some(());
        }
        if self.is_at_its_limit() {
            return None;
        }
        let mut page = Box::new([0; PAGE]);
        self.source.read_exact_at(&mut *page, address).ok()?;
        self.copied.borrow_mut().pages.insert(address, page);
        Some(())
    }
}

impl Memory for Copier {
    fn layout(&self) -> Layout {
        self.copied.borrow().layout
    }

    fn read_bytes(&self, address: u64, into: &mut [u8]) -> bool {
        read_in_parts(address, into, |address, rest| {
            self.copy_page(page_of(address))?;
            self.copied.borrow().read_some(address, rest)
        })
    }
}
