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

/// Keeps each page as it was when it was first read.
pub struct Copier {
    /// Missing once the copy is finished. Then nothing is there but what was copied.
    source: Option<File>,
    /// By address.
    pages: RefCell<HashMap<u64, Box<[u8; PAGE]>>>,
    layout: Layout,
    deadline: Instant,
}

fn page_of(address: u64) -> u64 {
    address - address % PAGE as u64
}

impl Copier {
    pub fn open(pid: u32) -> io::Result<Copier> {
        Ok(Copier {
            source: Some(File::open(format!("/proc/{pid}/mem"))?),
            pages: RefCell::default(),
            layout: Layout::Current,
            deadline: Instant::now() + MOST_TIME,
        })
    }

    /// Forgets all that it has read.
    pub fn start_again(&mut self, layout: Layout) {
        self.pages.get_mut().clear();
        self.layout = layout;
        self.allow_more_time();
    }

    pub fn allow_more_time(&mut self) {
        self.deadline = Instant::now() + MOST_TIME;
    }

    /// If so, nothing more is copied.
    pub fn is_at_its_limit(&self) -> bool {
        Instant::now() > self.deadline || self.pages.borrow().len() >= MOST_PAGES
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
        self.source.as_ref().is_some_and(|source| source.read_exact_at(&mut [0], address).is_ok())
    }

    pub fn finish(self) -> Copier {
        Copier { source: None, ..self }
    }

    fn copy_page(&self, address: u64) -> Option<()> {
        if self.pages.borrow().contains_key(&address) {
            return Some(());
        }
        if self.is_at_its_limit() {
            return None;
        }
        let source = self.source.as_ref()?;
        let mut page = Box::new([0; PAGE]);
        source.read_exact_at(&mut *page, address).ok()?;
        self.pages.borrow_mut().insert(address, page);
        Some(())
    }
}

impl Memory for Copier {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn read_bytes(&self, address: u64, into: &mut [u8]) -> bool {
        read_in_parts(address, into, |address, rest| {
            self.copy_page(page_of(address))?;
            let pages = self.pages.borrow();
            let rest_of_page = &pages[&page_of(address)][address as usize % PAGE..];
            let len = rest.len().min(rest_of_page.len());
            rest[..len].copy_from_slice(&rest_of_page[..len]);
            Some(len)
        })
    }
}
