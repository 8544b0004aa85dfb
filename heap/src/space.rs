//! A space: objects one after the other, with no gaps.
//!
//! ```text
//!   | closed | object | object | object | free      | closed               |
//!   zone     start                      top         open_end
//! ```

use crate::memory::{GRAIN, Memory};
use crate::zones::MIB;
use reprise_abi::heap::OVERRUN_BYTES;
use std::io;
use std::ops::Range;

/// How far into its zone a space may begin, after it has moved on again and again.
const MOST_DRIFT: u32 = 64 * MIB;

pub struct Space {
    zone: Range<u32>,
    pub start: u32,
    pub top: u32,
    open_end: u32,
    /// It is opened in multiples of this.
    step: u32,
}

impl Space {
    pub fn new(zone: Range<u32>, step: u32) -> Space {
        Space { start: zone.start, top: zone.start, open_end: zone.start, step, zone }
    }

    pub fn objects(&self) -> Range<u32> {
        self.start..self.top
    }

    pub fn bytes(&self) -> u32 {
        self.top - self.start
    }

    /// Makes sure that this many more bytes can be allocated.
    pub fn make_room(&mut self, memory: &mut Memory, bytes: u32) -> io::Result<()> {
        let end = (u64::from(self.top) + u64::from(bytes + OVERRUN_BYTES)).next_multiple_of(self.step.into());
        if end > u64::from(self.zone.end) {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        if end as u32 > self.open_end {
            memory.open(self.open_end..end as u32)?;
            self.open_end = end as u32;
        }
        Ok(())
    }

    /// There is room for it.
    #[inline]
    pub fn allocate(&mut self, bytes: u32) -> u32 {
        let object = self.top;
        self.top += bytes;
        object
    }

    /// Forgets its objects, and keeps the memory for this many bytes of new ones.
    pub fn reuse(&mut self, memory: &mut Memory, bytes: u32) {
        self.top = self.start;
        let end = (self.start + bytes + OVERRUN_BYTES).next_multiple_of(self.step);
        if end < self.open_end {
            memory.close(end..self.open_end);
            self.open_end = end;
        }
    }

    /// Forgets its objects, and begins again further on. So a reference that the collector was not told of points at
    /// closed memory for a long time, and not at some new object.
    pub fn move_on(&mut self, memory: &mut Memory) {
        memory.close(self.start..self.open_end);
        self.start = self.top.next_multiple_of(GRAIN.max(self.step));
        if self.start - self.zone.start > MOST_DRIFT {
            self.start = self.zone.start;
        }
        self.top = self.start;
        self.open_end = self.start;
    }
}
