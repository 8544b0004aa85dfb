//! Which parts of the program's memory get huge pages. They make memory that is used densely faster, but one byte that is
//! touched costs 2 MiB. So they are given on credit, as the memory grows:
//!
//! ```text
//!   | used | used |      |      | huge | huge | small pages ...
//!    \___________/ \__________________________/
//!      paid off      on credit, up to `huge-pages`
//! ```
//!
//! A program that asks for more than the whole credit at once is setting room aside, and that gets none.

use crate::space::advise;
use nix::sys::mman::MmapAdvise;
use reprise_abi::Span;
use reprise_abi::arch::{HUGE_PAGE as HUGE, SMALLEST_PAGE};

pub struct HugePages {
    /// In huge pages.
    credit: usize,
    /// The numbers of those that have not been seen in use.
    owed: Vec<usize>,
}

impl HugePages {
    pub fn new(credit_in_mib: u32) -> HugePages {
        HugePages { credit: ((credit_in_mib as usize) << 20) / HUGE, owed: Vec::new() }
    }

    /// The memory has just grown from `old_len` bytes.
    pub fn grown(&mut self, memory: &[u8], old_len: usize) {
        let new = old_len.div_ceil(HUGE)..memory.len().div_ceil(HUGE);
        if new.is_empty() || new.len() > self.credit {
            return;
        }
        if self.owed.len() + new.len() > self.credit {
            self.owed.retain(|&number| !is_well_used(&memory[number * HUGE..][..HUGE]));
        }
        let granted = new.len().min(self.credit - self.owed.len());
        self.owed.extend(new.start..new.start + granted);
        let pages = Span { start: (memory.as_ptr() as usize + new.start * HUGE) as u64, len: (granted * HUGE) as u64 };
        advise(pages, MmapAdvise::MADV_HUGEPAGE);
    }
}

/// Whether at least half of a few small pages, spread over it, hold anything.
fn is_well_used(huge_page: &[u8]) -> bool {
    const SAMPLES: usize = 16;
    const EMPTY: [u8; SMALLEST_PAGE] = [0; SMALLEST_PAGE];
    let samples = huge_page.chunks(HUGE / SAMPLES).map(|part| &part[..EMPTY.len()]);
    samples.filter(|&sample| sample != EMPTY).count() >= SAMPLES / 2
}
