//! The memory of another process, which keeps each page as it was when it was first read.

use crate::process::parts::read_in_parts;
use reprise_abi::Span;
use reprise_stack::walk::{Layout, Memory};
use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

const PAGE: usize = 4096;
/// A gigabyte, however damaged the process's tables are.
const MOST_PAGES: usize = (1 << 30) / PAGE;

pub struct CopiedMemory {
    /// Missing once nothing more is to be copied.
    source: Option<File>,
    /// By address.
    pages: RefCell<HashMap<u64, Box<[u8; PAGE]>>>,
    pub layout: Layout,
}

impl CopiedMemory {
    pub fn open(pid: u32) -> io::Result<CopiedMemory> {
        let source = File::open(format!("/proc/{pid}/mem"))?;
        Ok(CopiedMemory { source: Some(source), pages: RefCell::default(), layout: Layout::Current })
    }

    pub fn forget(&mut self) {
        self.pages.get_mut().clear();
    }

    /// Copies a list of `T`, as far as it can be read.
    pub fn keep<T>(&self, list: Span) {
        let end = list.start.saturating_add(list.len.saturating_mul(size_of::<T>() as u64));
        let mut address = list.start;
        while address < end && self.read_some(address, &mut [0]).is_some() {
            address = (address + 1).next_multiple_of(PAGE as u64);
        }
    }

    /// From now on, what has not been read is not there.
    pub fn seal(&mut self) {
        self.source = None;
    }

    /// Asks the process, and not the copy.
    pub fn is_still_there(&self, address: u64) -> bool {
        self.source.as_ref().is_some_and(|source| source.read_exact_at(&mut [0], address).is_ok())
    }

    /// Reads up to the end of one page. Returns how much that was.
    fn read_some(&self, address: u64, into: &mut [u8]) -> Option<usize> {
        let skipped = address as usize % PAGE;
        let first = address - skipped as u64;
        let mut pages = self.pages.borrow_mut();
        if !pages.contains_key(&first) && pages.len() < MOST_PAGES {
            let mut page = Box::new([0; PAGE]);
            self.source.as_ref()?.read_exact_at(&mut *page, first).ok()?;
            pages.insert(first, page);
        }
        let len = into.len().min(PAGE - skipped);
        into[..len].copy_from_slice(&pages.get(&first)?[skipped..][..len]);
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
